"""Rows that cannot be used: counted, then reported together or set aside in a file."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

from cosimdb.errors import InputError

Reject = Callable[[InputError], None]
"""Takes each bad row from a reader, which then goes on."""


class RowError(InputError):
    """One bad row, with its content so that it can be set aside. Reading can go on after it.

    `id` is the one that its document would have had, if that can be told: see `row_ids`.
    """

    def __init__(
        self, cause: str, file: str = "", line: int = 0, row: Any = None, id: str | None = None
    ) -> None:
        super().__init__(cause, file, line)
        self.row = row
        self.id = id


class UnknownLabelError(RowError):
    """A row's label is not in the taxonomy."""


@contextmanager
def fatal_at(file: str, line: int = 0) -> Iterator[None]:
    """Turn a RowError into one that ends the reading, at this place unless it has its own."""
    try:
        yield
    except RowError as error:
        raise InputError(error.cause, error.file or file, error.line or line) from None


class BadRows:
    """Collects bad rows. Pass it as `reject`, and call `check` when every row has been read."""

    def __init__(self, keep: bool = False) -> None:
        """With `keep`, the rows are kept for `lines`, and `check` lets them pass."""
        self.count = 0
        self.ids: set[str] = set()  # of the kept rows
        self.without_id = 0  # the kept rows whose ids cannot be told
        self._keep = keep
        self._first: InputError | None = None
        self._with_unknown_labels = 0
        self._spool: IO[bytes] | None = None

    def __call__(self, error: InputError) -> None:
        self.count += 1
        if isinstance(error, UnknownLabelError):
            self._with_unknown_labels += 1
        if self._first is None:
            self._first = error
        if self._keep:
            self._set_aside(error)

    def check(self) -> None:
        """Raise one error for all the bad rows, unless they are kept."""
        first = self._first
        if first and not self._keep:
            raise InputError(f"{first.cause} {self._summary()}", first.file, first.line)

    def lines(self) -> Iterator[bytes]:
        """Yield the kept rows as JSON Lines, each with its place and its fault."""
        if self._spool:
            self._spool.seek(0)
            while line := self._spool.readline():
                yield line

    def _summary(self) -> str:
        if self.count == 1:
            return "To set this row aside and go on, give --rejects FILE."
        totals = f"{self.count:,} in all"
        if self._with_unknown_labels:
            totals += f", {self._with_unknown_labels:,} with unknown labels"
        return (
            f"Bad rows after it: {self.count - 1:,} more ({totals}). "
            "To set them aside and go on, give --rejects FILE."
        )

    def _set_aside(self, error: InputError) -> None:
        import tempfile  # slow to import, and seldom needed

        if isinstance(error, RowError) and error.id:
            self.ids.add(error.id)
        else:
            self.without_id += 1
        row = getattr(error, "row", None)
        if isinstance(row, Mapping):
            record = {str(name): value for name, value in row.items()}
        else:
            record = {"row": row}
        record["rejected"] = {"file": error.file, "line": error.line, "cause": error.cause}
        line = json.dumps(record, ensure_ascii=False, default=str, skipkeys=True) + "\n"
        if self._spool is None:
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._spool.write(line.encode(errors="backslashreplace"))
