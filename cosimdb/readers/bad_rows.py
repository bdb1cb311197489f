"""Rows that cannot be used: counted, then reported together or set aside in a file."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

from cosimdb.errors import InputError

Reject = Callable[[InputError], None]


class RowError(InputError):
    """One bad row, with its content so that it can be set aside. Reading can go on after it.

    `id` is the one that its document would have had, if that can be told.
    """

    def __init__(
        self, cause: str, file: str = "", line: int = 0, row: Any = None, id: str | None = None
    ) -> None:
        super().__init__(cause, file, line)
        self.row = row
        self.id = id


class UnknownLabelError(RowError):
    """A row's label is not in the taxonomy."""


def refuse(error: InputError) -> None:
    """The `reject` of a caller who wants to stop at the first bad row."""
    raise error from None


class BadRows:
    """Pass this as `reject`, and call `check` when every row has been read."""

    def __init__(self, keep: bool = False) -> None:
        """With `keep`, the rows are kept for `lines`, and are no error."""
        self.count = 0
        self.ids: set[str] = set()  # of the kept rows
        self.without_id = 0  # the kept rows whose ids cannot be told
        self._keep = keep
        self._first: InputError | None = None
        self._unknown = 0
        self._spool: IO[bytes] | None = None

    def __call__(self, error: InputError) -> None:
        self.count += 1
        self._unknown += isinstance(error, UnknownLabelError)
        self._first = self._first or error
        if self._keep:
            self._set_aside(error)

    def check(self) -> None:
        """Raise one error for all the bad rows, unless they are kept."""
        if (first := self._first) and not self._keep:
            raise InputError(f"{first.cause} {self._summary()}", first.file, first.line)

    def lines(self) -> Iterator[bytes]:
        """The kept rows as JSON Lines, each with its place and its fault."""
        if self._spool:
            self._spool.seek(0)
            while line := self._spool.readline():
                yield line

    def _summary(self) -> str:
        if self.count == 1:
            return "To set this row aside and go on, give --rejects FILE."
        unknown = f", {self._unknown:,} with unknown labels" if self._unknown else ""
        return (
            f"Bad rows after it: {self.count - 1:,} more ({self.count:,} in all{unknown}). "
            "To set them aside and go on, give --rejects FILE."
        )

    def _set_aside(self, error: InputError) -> None:
        import tempfile

        if isinstance(error, RowError) and error.id:
            self.ids.add(error.id)
        else:
            self.without_id += 1
        row = getattr(error, "row", None)
        fields = {str(k): v for k, v in row.items()} if isinstance(row, Mapping) else {"row": row}
        fields["rejected"] = {"file": error.file, "line": error.line, "cause": error.cause}
        line = json.dumps(fields, ensure_ascii=False, default=str, skipkeys=True) + "\n"
        self._spool = self._spool or tempfile.TemporaryFile()  # noqa: SIM115
        self._spool.write(line.encode(errors="backslashreplace"))
