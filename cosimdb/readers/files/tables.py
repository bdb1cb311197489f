"""Rows of cells under a header."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import RowError

Row = tuple[int, Sequence[Any]]
"""The line on which a row starts, and its cells."""

Sample = Sequence[Sequence[Any]]
"""The cells of a table's first rows."""


class Unsplit(list[Any]):
    """The cells of a line that could not be split: none. It keeps its place among the rows."""

    def __init__(self, error: RowError) -> None:
        self.error = error


class Table(NamedTuple):
    name: str
    header: list[str]
    rows: Iterator[Row]
    line: int = 0  # of the header; 0 if the names do not come from a row
    recognised: bool = True  # if not, the header is only the first full row, and may be data
    titles: Sequence[Row] = ()  # the rows above the header
    delimiter: str = ""
    first: Sequence[Any] = ()  # the header's cells as they stand

    def sampled(self, count: int) -> tuple["Table", list[Sequence[Any]]]:
        """The table, still whole, and its first rows."""
        top = list(islice(self.rows, count))
        return self._replace(rows=chain(top, self.rows)), [cells for _, cells in top if cells]

    def fitted(self, cells: Sequence[Any], pad: bool = False) -> Sequence[Any]:
        """The cells, as many as the header has. Only empty ones are dropped."""
        if isinstance(cells, Unsplit):
            raise cells.error
        width = len(self.header)
        missing = self.header[len(cells) :]
        if filled(cells[width:]) or (any(missing) and not pad):
            raise RowError(
                f"the row has {len(cells)} fields, where {width} are expected. "
                "Put quotes round a field that holds a separator or a line break.",
                row=cells,
            )
        return [*cells[:width], *[""] * len(missing)]

    def without_header(self, names: list[str]) -> "Table":
        """The same rows under these names, with the supposed header as the first of them."""
        rows = chain(self.titles, [(self.line, self.first)], self.rows)
        return Table(self.name, names, rows, delimiter=self.delimiter)

    def without_titles(self) -> "Table":
        """Keep, of the rows above the header, only those that could be data: a lone id."""
        title = re.compile(r"^#|\S[ =]\S")
        kept = [(n, row) for n, row in self.titles if not (row and title.search(str(row[0])))]
        return self._replace(titles=kept)


@contextmanager
def located(file: str, line: int = 0) -> Iterator[None]:
    """Give a place to errors that were raised without one."""
    try:
        yield
    except RowError as error:
        raise InputError(error.cause, error.file or file, error.line or line) from None


def filled(cells: Sequence[Any]) -> int:
    return sum(cell is not None and str(cell).strip() != "" for cell in cells)


def column(sample: Sample, position: int) -> list[str]:
    """The cells of one column that are not empty, as text."""
    cells = (row[position] for row in sample if len(row) > position)
    return [text for cell in cells if cell is not None and (text := str(cell).strip())]
