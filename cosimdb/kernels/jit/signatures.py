"""Signatures as text, and the list of all that the commands use.

A signature is a kernel with the types of its arguments, written like a call:

    kernels.sparse.count_columns(int32[::1], int64, float32[::1])

Scalars and arrays are in numba's notation. A named tuple is its class, called with its fields.
"""

import ast
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from numba import types

LIST = Path(__file__).with_suffix(".txt")
"""`python -m tools.signatures` writes it. A paragraph holds what one kind of job adds."""


@cache
def jobs() -> list[list[str]]:
    """Return the listed signatures, grouped by the kind of job that first needs them."""
    return [paragraph.splitlines() for paragraph in LIST.read_text("utf-8").split("\n\n")]


def spell(function: Any, argument_types: Iterable[Any]) -> str:
    """Return the signature of a kernel, or of a named tuple's class, with these types."""
    module = function.__module__.removeprefix("cosimdb.")
    return f"{module}.{function.__name__}({_spell_types(argument_types)})"


def parse(signature: str) -> tuple[Any, tuple[Any, ...]]:
    """Return the kernel that a signature names, and the types of its arguments.

    >>> kernel, argument_types = parse("kernels.ragged._count_before(int64[::1], boolean[::1])")
    >>> spell(kernel, argument_types)
    'kernels.ragged._count_before(int64[::1], boolean[::1])'
    """
    call: Any = ast.parse(signature, mode="eval").body
    return _import(call.func), _parse_types(call.args)


def _spell_types(numba_types: Iterable[Any]) -> str:
    return ", ".join(map(_spell_type, numba_types))


def _spell_type(numba_type: Any) -> str:
    if isinstance(numba_type, types.NamedTuple | types.NamedUniTuple):
        return spell(numba_type.instance_class, numba_type.types)
    if isinstance(numba_type, types.Tuple | types.UniTuple):
        return f"Tuple([{_spell_types(numba_type.types)}])"
    if isinstance(numba_type, types.Omitted):
        return f"Omitted({numba_type.value!r})"
    if isinstance(numba_type, types.Array) and numba_type.aligned:
        return _spell_array(numba_type)
    if numba_type == types.boolean:
        return "boolean"  # it prints as "bool", which older versions of numba.types lack
    return str(numba_type)


def _spell_array(array: Any) -> str:
    axes = [":"] * array.ndim
    if array.layout == "C":
        axes[-1] = "::1"
    elif array.layout == "F":
        axes[0] = "::1"
    text = f"{_spell_type(array.dtype)}[{', '.join(axes)}]"
    return text if array.mutable else f"readonly({text})"


def _parse_types(nodes: list[ast.expr]) -> tuple[Any, ...]:
    return tuple(map(_parse_type, nodes))


def _parse_type(node: ast.expr) -> Any:
    match node:
        case ast.Name(name):
            return getattr(types, name)
        case ast.Subscript(dtype, ast.Tuple(axes)):
            return _parse_array(dtype, axes)
        case ast.Subscript(dtype, axis):
            return _parse_array(dtype, [axis])
        case ast.Call(ast.Name("readonly"), [array]):
            return _parse_type(array).copy(readonly=True)
        case ast.Call(ast.Name("Omitted"), [default]):
            return types.Omitted(ast.literal_eval(default))
        case ast.Call(ast.Name("Tuple"), [ast.List(items)]):
            return types.Tuple(_parse_types(items))
        case ast.Call(class_name, fields):
            return _named_tuple(_import(class_name), _parse_types(fields))
    raise ValueError(f"not a type: {ast.unparse(node)}")


def _parse_array(dtype: ast.expr, axes: list[Any]) -> Any:
    if axes[-1].step:
        layout = "C"
    elif axes[0].step:
        layout = "F"
    else:
        layout = "A"
    return types.Array(_parse_type(dtype), len(axes), layout)


def _named_tuple(tuple_class: type, fields: tuple[Any, ...]) -> Any:
    """Return the type that numba gives an instance. It has another for fields all of one type."""
    if len(set(fields)) == 1:
        return types.NamedUniTuple(fields[0], len(fields), tuple_class)
    return types.NamedTuple(fields, tuple_class)


def _import(dotted_name: ast.expr) -> Any:
    module, _, member = ast.unparse(dotted_name).rpartition(".")
    return getattr(import_module(f"cosimdb.{module}"), member)
