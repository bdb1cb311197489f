"""A command's options and arguments, made from the annotations of its function."""

import inspect
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import click


class Option:
    """`Annotated[int, Option(help=...)]`. Without `names`, it is named after the parameter."""

    def __init__(self, *names: str, min: int | None = None, max: int | None = None, **details: Any):
        self.names, self.bounds, self.details = names, (min, max), details


class Argument(Option):
    """A value that is known by its place."""


def for_click(parameter: inspect.Parameter) -> click.Parameter:
    kind, declared = get_args(parameter.annotation)
    kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind  # without its `| None`
    several, required = get_origin(kind) is list, parameter.default is parameter.empty
    details = {"type": _type(get_args(kind)[0] if several else kind, declared), **declared.details}
    if several:
        details["callback"] = lambda context, option, values: list(values) or None
    if isinstance(declared, Argument):
        return click.Argument([parameter.name], required, nargs=-1 if several else 1, **details)
    if parameter.default is not None:
        details |= {"default": parameter.default, "show_default": kind is not bool}
    names = declared.names or ["--" + parameter.name.replace("_", "-")]
    details |= {"is_flag": True} if kind is bool else {"multiple": several}
    return click.Option([*names, parameter.name], **details)


def _type(kind: type, declared: Option) -> Any:
    if kind is Path:
        return click.Path(path_type=Path)
    return kind if declared.bounds == (None, None) else click.IntRange(*declared.bounds)
