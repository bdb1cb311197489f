"""The options of classifying, for the command line, Python and HTTP alike.

A field that is added to `ClassifyOptions` becomes an option of `cosimdb classify`, a keyword of
the store's `classify` methods and a key of the HTTP requests. `model/classifier.py` acts on it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from cosimdb.errors import CosimError

DEFAULT_TOP = 5
EVERY_CANDIDATE = 1000
"""As `top`, it is more than any method ranks."""


def _option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class ClassifyOptions:
    top: int | None = _option(None, f"How many candidates to give. Default: {DEFAULT_TOP}.")
    precision: float | None = _option(
        None, "Answer only where this share will be right, such as 0.95."
    )
    level: int | None = _option(None, "Answer at this depth of the hierarchy. The top is 1.")
    only: tuple[str, ...] = _option((), "Answer only in or below this category. May be repeated.")
    explain: bool = _option(False, "Give each candidate's reasons.")

    def __post_init__(self) -> None:
        if self.only != ():  # which may be given as one id, as any list, or as None
            given: Any = self.only
            if given is None:
                given = ()
            elif isinstance(given, str) or not isinstance(given, Iterable):
                given = (given,)
            object.__setattr__(self, "only", tuple(map(str, given)))
        if self.top is not None and self.top < 1:
            raise CosimError(f"--top must be at least 1, not {self.top}.")
        if self.precision is not None and not 0 < self.precision < 1:
            raise CosimError(
                f"the precision lies between 0 and 1, such as 0.95, not {self.precision}."
            )
        if self.level is not None and self.level < 1:
            raise CosimError(
                f"--level counts from 1, the top of the hierarchy, and cannot be {self.level}."
            )

    @property
    def candidates(self) -> int:
        """The most candidates to give. `top` is None unless the user asked for a number."""
        return self.top or DEFAULT_TOP


CLASSIFY_OPTIONS = {option.name: option for option in fields(ClassifyOptions)}
