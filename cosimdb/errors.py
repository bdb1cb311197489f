"""Mistakes that the user can put right. Each message names the cause and the way out."""

from collections.abc import Iterator
from contextlib import contextmanager


class CosimError(Exception):
    """The request cannot be carried out, and the store is unchanged."""


class OptionError(CosimError):
    """An option that does not fit this store's model, though the store itself is sound."""


class InputError(CosimError):
    """A file, or one row of it, cannot be used. An empty `file` or a `line` of 0 is left out."""

    def __init__(self, cause: str, file: str = "", line: int = 0) -> None:
        super().__init__(cause, file, line)
        self.cause = cause
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = f"{self.file}, line {self.line}" if self.line else self.file
        return f"{place}: {self.cause}" if place else self.cause


class StoreBusyError(CosimError):
    """Another process is writing to the store."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into an error that says how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CosimError(
            f"this needs the package {error.name}. In the cosimdb checkout, run: "
            f"pip install '.[{extra}]'"
        ) from error
