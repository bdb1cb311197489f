"""The methods that can be compared, and how they are named: `flat-svm`, `paper:routes=3`."""

from collections.abc import Sequence
from typing import NamedTuple

from cosimdb.errors import CosimError
from cosimdb.registry import METHODS
from cosimdb.settings import Settings, read_settings


class Contender(NamedTuple):
    """One of cosimdb's own methods with its settings, or one of the other systems."""

    title: str  # as the user gave it
    settings: Settings | None  # None for another system
    sets_without: bool = False  # the title gives the setting `without`, so it must be checked

    @property
    def takes_signals(self) -> bool:
        """Whether it can use more than the words, such as fields."""
        return self.settings is not None and METHODS[self.settings.method].takes_signals


def choose(titles: Sequence[str], stored: Settings) -> list[Contender]:
    """Return the contenders that the titles name, once each, or all of them if there are none.

    cosimdb's own methods start from the `stored` settings.
    """
    titles = titles or [*METHODS, *_system_names()]
    return [_parse(title, stored) for title in dict.fromkeys(titles)]


def _parse(title: str, stored: Settings) -> Contender:
    name, _, assignments = title.partition(":")
    if name in METHODS:
        values = read_settings(None, assignments.split(",") if assignments else [])
        settings = stored.changed(values | {"method": name})
        return Contender(title, settings, sets_without="without" in values)
    if name not in _system_names():
        known = ", ".join([*METHODS, *_system_names()])
        raise CosimError(f"there is no method {name!r}. Choose from: {known}.")
    if assignments:
        raise CosimError(f"{name} takes no settings; only {' and '.join(METHODS)} do.")
    return Contender(name, None)


def _system_names() -> list[str]:
    from cosimdb.compare.systems import SYSTEMS  # only these need scikit-learn

    return list(SYSTEMS)
