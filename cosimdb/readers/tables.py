"""Rows of cells, and where among them the header is."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from cosimdb.readers.bad_rows import RowError

Row = tuple[int, Sequence[Any]]
"""The line on which a row starts, and its cells."""

IsColumn = Callable[[str], bool]
"""Whether a cell is a name that the caller would expect in a header."""

TOP_ROWS = 30


class Table(NamedTuple):
    name: str
    header: list[str]
    rows: Iterator[Row]
    line: int = 0  # of the header
    recognised: bool = True  # if not, the header is only the first full row, and may be data
    titles: Sequence[Row] = ()  # the rows above the header
    delimiter: str = ""

    def fitted(self, cells: Sequence[Any], pad: bool = False) -> Sequence[Any]:
        """The cells, as many as the header has. Only empty ones are dropped."""
        width = len(self.header)
        missing = self.header[len(cells) :]
        if filled(cells[width:]) or (any(missing) and not pad):
            raise RowError(
                f"the row has {len(cells)} fields, where {width} are expected. "
                "Put quotes round a field that holds a separator or a line break."
            )
        return [*cells[:width], *[""] * len(missing)]

    def without_header(self, names: list[str]) -> "Table":
        """The same rows under these names, with the supposed header as the first of them."""
        rows = chain(self.titles, [(self.line, self.header)], self.rows)
        return Table(self.name, names, rows)

    def without_titles(self) -> "Table":
        """Keep, of the rows above the header, only those that could be data: a lone id."""
        kept = [row for row in self.titles if not re.search(r"^#|\S[ =]\S", str(row[1][0]))]
        return self._replace(titles=kept)


def filled(cells: Sequence[Any]) -> int:
    return sum(cell is not None and str(cell).strip() != "" for cell in cells)


def find_header(top: Sequence[Sequence[Any]], is_column: IsColumn) -> tuple[int, int]:
    """The header's position among the first rows, and how many of its names are known.

    What stands above it is a title. A row is never taken for a title if it is as full as the
    header, unless every name of the header is known.
    """
    candidates, fullest = [], 0
    for position, cells in enumerate(top):
        known = len({cell.lower() for cell in cells if isinstance(cell, str) and is_column(cell)})
        count = filled(cells)
        if known and (count > fullest or (known == count > 1 and position <= 5)):
            candidates.append((known, count > 1, -position))
        fullest = max(fullest, count)
    if candidates:
        known, _, position = max(candidates)
        return -position, known
    counts = [filled(cells) for cells in top]
    usual = Counter(reversed(counts)).most_common(1)[0][0] if counts else 0
    return next((i for i, count in enumerate(counts) if count >= min(usual, 2)), 0), 0


def as_table(name: str, rows: Iterator[Row], is_column: IsColumn) -> Table:
    top = list(islice(rows, TOP_ROWS))
    if not top:
        return Table(name, [], rows)
    position, known = find_header([cells for _, cells in top], is_column)
    line, cells = top[position]
    header = [str(cell).strip() for cell in cells]
    # Files that were joined with `cat` repeat their header.
    body = (row for row in chain(top[position + 1 :], rows) if known < 2 or row[1] != cells)
    return Table(name, header, body, line, known > 0, top[:position])
