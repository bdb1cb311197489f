"""How many candidates to give."""


class AtMost(int):
    """A `top` that is only a ceiling, so a model that ranks fewer candidates does not warn."""


DEFAULT_TOP = AtMost(5)
