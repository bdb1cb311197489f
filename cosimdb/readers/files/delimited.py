"""CSV and TSV, as programs write them and as people save them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import unguard
from cosimdb.readers.files.streams import Block
from cosimdb.readers.files.tables import Row, Unsplit

ONE_COLUMN = "\x1f"  # a delimiter that no text holds
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_GUARD = re.compile(r"'[\s'=+\-@]")


class Dialect(NamedTuple):
    delimiter: str
    width: int
    spaced: bool = False  # a space follows each delimiter


def delimited_rows(blocks: Iterable[Block], file: str, dialect: Dialect) -> Iterator[Row]:
    """Every row that is not blank. A stray quote spoils its own line at most."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD))
    lines, delimiter = _Rewindable(blocks), dialect.delimiter
    blank = f"{delimiter} \t\r\n\xa0" + ("" if delimiter == ONE_COLUMN else '"')
    for first, block in lines.blocks:
        if rows := _row_for_each_line(block, dialect, blank):
            yield from enumerate(rows, first)
            continue
        lines.waiting.extend(enumerate(block, first))
        while lines.waiting:
            number, line = next(lines)
            if not line.strip(blank) and line.count('"') % 2 == 0:
                continue
            try:
                quoted = '"' in line or dialect.spaced
                cells = _quoted_row(line, lines, dialect) if quoted else _split(line, delimiter)
            except csv.Error:
                cause = 'a quote is out of place. Write a quote inside a quoted field as "".'
                yield number, Unsplit(RowError(cause, file, number, line))
            except OverflowError:
                cause = f"{limits.TOO_LONG} Is a quote left open?"
                raise InputError(cause, file, number) from None
            else:
                yield number, list(map(unguard, cells))


def rejoined(cells: Sequence[Any], delimiter: str, width: int) -> Sequence[Any]:
    """Undo the splitting at commas that belong to a name, if that gives the row its width.

    >>> rejoined(["01", "Oats", " rye and barley"], ",", 2)
    ['01', 'Oats, rye and barley']
    """
    if len(cells) <= width or delimiter != ",":
        return cells
    joined = [cells[0]]
    for cell in cells[1:]:
        joined.append(f"{joined.pop()},{cell}" if cell[:1] == " " and len(joined) > 1 else cell)
    return joined if len(joined) == width else cells


def _split(line: str, delimiter: str) -> list[str]:
    return line.rstrip("\r\n").split(delimiter)


def _row_for_each_line(block: list[str], dialect: Dialect, blank: str) -> list[list[str]] | None:
    """Most blocks hold nothing but whole rows, and are split at once."""
    text, delimiter = "".join(block), dialect.delimiter
    if dialect.spaced or not all([line.strip(blank) for line in block]):  # noqa: C419 - faster
        return None
    try:
        reader = csv.reader(block, delimiter=delimiter, strict=True)
        rows = list(reader) if '"' in text else [_split(line, delimiter) for line in block]
    except csv.Error:
        return None
    if len(rows) != len(block) or set(map(len, rows)) != {dialect.width}:
        return None
    return [list(map(unguard, row)) for row in rows] if _GUARD.search(text) else rows


class _Rewindable:
    """Lines that can be put back after a quote turns out to be stray."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = iter(blocks)
        self.waiting: deque[tuple[int, str]] = deque()
        self._reread = 0

    def put_back(self, lines: list[tuple[int, str]]) -> None:
        self.waiting.extendleft(reversed(lines))
        # If every line opens a quote that never closes, rereading takes quadratic time.
        self._reread += sum(len(line) for _, line in lines[1:])
        if self._reread > 2 * limits.MAX_RECORD:
            raise OverflowError

    def __iter__(self) -> "_Rewindable":
        return self

    def __next__(self) -> tuple[int, str]:
        if not self.waiting:
            first, block = next(self.blocks)
            self.waiting.extend(enumerate(block, first))
        return self.waiting.popleft()


def _quoted_row(line: str, lines: _Rewindable, dialect: Dialect) -> list[str]:
    """A row that may go on over further lines. Many TSV files know no quoting, so there a
    quote is only a character when quoting fails or would join lines that are whole rows."""
    tabbed = dialect.delimiter == "\t"
    whole = tabbed and line.count("\t") + 1 == dialect.width
    taken: list[tuple[int, str]] = []

    def following() -> Iterator[str]:
        yield line
        size = 0
        for item in lines:
            taken.append(item)
            if (size := size + len(item[1])) > limits.MAX_RECORD - len(line):
                raise OverflowError
            if whole and item[1].count("\t") + 1 == dialect.width:
                return
            yield item[1]

    reader = csv.reader(
        following(), delimiter=dialect.delimiter, strict=True, skipinitialspace=dialect.spaced
    )
    try:
        cells = next(reader)
        if not whole or len(cells) == dialect.width:
            return cells
    except csv.Error:
        if not tabbed:
            lines.put_back(taken)
            raise
    lines.put_back(taken)
    cells = _split(line, "\t")
    return [c[1:-1].replace('""', '"') if _QUOTED.fullmatch(c) else c for c in cells]
