"""A kernel with the types of its arguments, as one line of text, and the list of all in use."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from numba.core import types

LIST = Path(__file__).with_suffix(".txt")
"""`python -m tools.signatures` writes it. A paragraph holds what one kind of job needs."""


@cache
def jobs() -> list[list[str]]:
    return [paragraph.splitlines() for paragraph in LIST.read_text("utf-8").split("\n\n")]


def spell(function: Any, arguments: Any) -> str:
    return f"{_name(function)}({', '.join(map(_spell, arguments))})"


def parse(signature: str) -> tuple[Any, tuple[Any, ...]]:
    """The kernel and the types of its arguments.

    >>> kernel, arguments = parse("kernels.ragged._count_before(int64[::1], boolean[::1])")
    >>> spell(kernel, arguments)
    'kernels.ragged._count_before(int64[::1], boolean[::1])'
    """
    name, _, arguments = signature.partition("(")
    calls = re.sub(r"(\w+\.[\w.]+)\(", r"named('\1', ", arguments)
    words = vars(types) | {"named": _named, "readonly": lambda array: array.copy(readonly=True)}
    return _find(name), tuple(eval(f"[{calls[:-1]}]", words))


def _spell(kind: Any) -> str:
    if isinstance(kind, types.NamedTuple | types.NamedUniTuple):
        return spell(kind.instance_class, kind.types)
    if isinstance(kind, types.Tuple | types.UniTuple):
        return f"Tuple([{', '.join(map(_spell, kind.types))}])"
    if isinstance(kind, types.Omitted):
        return f"Omitted({kind.value!r})"
    if isinstance(kind, types.Array) and kind.aligned:
        steps = [":"] * kind.ndim
        if kind.layout != "A":
            steps[-1 if kind.layout == "C" else 0] = "::1"
        array = f"{_spell(kind.dtype)}[{', '.join(steps)}]"
        return array if kind.mutable else f"readonly({array})"
    return "boolean" if kind == types.boolean else str(kind)


def _named(name: str, *fields: Any) -> Any:
    return types.BaseTuple.from_types(fields, _find(name))


def _name(thing: Any) -> str:
    return f"{thing.__module__.removeprefix('cosimdb.')}.{thing.__name__}"


def _find(name: str) -> Any:
    module, _, member = name.rpartition(".")
    return getattr(import_module(f"cosimdb.{module}"), member)
