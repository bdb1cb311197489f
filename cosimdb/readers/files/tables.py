"""Rows of cells under a header."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from cosimdb.readers.bad_rows import RowError

Row = tuple[int, Sequence[Any]]
"""The line on which a row starts, and its cells."""

Sample = Sequence[Sequence[Any]]
"""The cells of a table's first rows."""

_TITLE = re.compile(r"^#|\S[ =]\S")  # a comment, several words, or a setting such as sep=;


class UnsplitLine(list[Any]):
    """An empty row that stands for a line that could not be split, and carries the reason."""

    def __init__(self, error: RowError) -> None:
        self.error = error


class Table(NamedTuple):
    """A header, and rows that can be read once."""

    name: str
    header: list[str]
    rows: Iterator[Row]
    header_line: int = 0  # 0 if the names do not come from a row
    recognised: bool = True  # if not, the header is only the first full row, and may be data
    titles: Sequence[Row] = ()  # the rows above the header
    delimiter: str = ""
    header_cells: Sequence[Any] = ()  # as they stand in the file

    def peek(self, count: int) -> tuple["Table", list[Sequence[Any]]]:
        """Return a table that still has all the rows, and the cells of the first so many."""
        top = list(islice(self.rows, count))
        whole = self._replace(rows=chain(top, self.rows))
        return whole, [cells for _, cells in top if cells]

    def fit_to_header(self, cells: Sequence[Any], pad: bool = False) -> Sequence[Any]:
        """Return as many cells as the header has.

        Raise if a surplus cell is filled, or, without `pad`, if a named column has no cell.
        """
        if isinstance(cells, UnsplitLine):
            raise cells.error
        width = len(self.header)
        missing = self.header[len(cells) :]
        if count_filled(cells[width:]) or (any(missing) and not pad):
            raise RowError(
                f"the row has {len(cells)} fields, where {width} are expected. "
                "Put quotes round a field that holds a separator or a line break.",
                row=cells,
            )
        return list(cells[:width]) + [""] * len(missing)

    def with_header_as_data(self, names: list[str]) -> "Table":
        """Return the table under these names, with its titles and its supposed header as rows."""
        rows = chain(self.titles, [(self.header_line, self.header_cells)], self.rows)
        return Table(self.name, names, rows, delimiter=self.delimiter)

    def without_titles(self) -> "Table":
        """Drop the rows above the header, except those that could be data, such as a lone id."""
        kept = [
            (line, cells)
            for line, cells in self.titles
            if not cells or not _TITLE.search(str(cells[0]))
        ]
        return self._replace(titles=kept)


def count_filled(cells: Sequence[Any]) -> int:
    return sum(cell is not None and str(cell).strip() != "" for cell in cells)


def column_texts(sample: Sample, position: int) -> list[str]:
    """Return the cells of one column that are not empty, as text."""
    cells = [row[position] for row in sample if len(row) > position]
    texts = [str(cell).strip() for cell in cells if cell is not None]
    return [text for text in texts if text]
