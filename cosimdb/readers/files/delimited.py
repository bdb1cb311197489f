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
from cosimdb.readers.files.tables import Row, UnsplitLine

ONE_COLUMN = "\x1f"
"""The delimiter of a file with one column. No text holds it."""
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')
_FORMULA_GUARD = re.compile(r"'[\s'=+\-@]")


class Dialect(NamedTuple):
    delimiter: str
    width: int  # the number of columns
    spaced: bool = False  # a space follows each delimiter


def delimited_rows(blocks: Iterable[Block], file: str, dialect: Dialect) -> Iterator[Row]:
    """Yield every row that is not blank. A stray quote spoils its own line at most."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD))
    blank_characters = f"{dialect.delimiter} \t\r\n\xa0"
    if dialect.delimiter != ONE_COLUMN:
        blank_characters += '"'
    lines = _LineQueue(blocks)
    for first_number, block in lines.blocks:
        if rows := _split_block(block, dialect, blank_characters):
            yield from enumerate(rows, first_number)
            continue
        lines.waiting.extend(enumerate(block, first_number))
        while lines.waiting:
            number, line = next(lines)
            is_blank = not line.strip(blank_characters) and line.count('"') % 2 == 0
            if is_blank:
                continue
            try:
                if '"' in line or dialect.spaced:
                    cells = _split_quoted_row(line, lines, dialect)
                else:
                    cells = _split_line(line, dialect.delimiter)
            except csv.Error:
                cause = 'a quote is out of place. Write a quote inside a quoted field as "".'
                yield number, UnsplitLine(RowError(cause, file, number, line))
            except OverflowError:
                cause = f"{limits.TOO_LONG} Is a quote left open?"
                raise InputError(cause, file, number) from None
            else:
                yield number, list(map(unguard, cells))


def rejoin_commas(cells: Sequence[Any], delimiter: str, width: int) -> Sequence[Any]:
    """Undo the splitting at commas that belong to a name, if that gives the row its width.

    >>> rejoin_commas(["01", "Oats", " rye and barley"], ",", 2)
    ['01', 'Oats, rye and barley']
    """
    if len(cells) <= width or delimiter != ",":
        return cells
    joined = [cells[0]]
    for cell in cells[1:]:
        if cell[:1] == " " and len(joined) > 1:
            joined[-1] += f",{cell}"
        else:
            joined.append(cell)
    return joined if len(joined) == width else cells


def _split_line(line: str, delimiter: str) -> list[str]:
    return line.rstrip("\r\n").split(delimiter)


def _split_block(
    block: list[str], dialect: Dialect, blank_characters: str
) -> list[list[str]] | None:
    """Split a block at once, or return None unless each of its lines is a whole row.

    This is the fast path, and most blocks take it.
    """
    if dialect.spaced:
        return None
    stripped_lines = [line.strip(blank_characters) for line in block]
    if not all(stripped_lines):
        return None
    text = "".join(block)
    if '"' in text:
        try:
            rows = list(csv.reader(block, delimiter=dialect.delimiter, strict=True))
        except csv.Error:
            return None
    else:
        rows = [_split_line(line, dialect.delimiter) for line in block]
    if len(rows) != len(block) or set(map(len, rows)) != {dialect.width}:
        return None
    if _FORMULA_GUARD.search(text):
        return [list(map(unguard, row)) for row in rows]
    return rows


class _LineQueue:
    """Numbered lines that can be put back after a quote turns out to be stray."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = iter(blocks)
        self.waiting: deque[tuple[int, str]] = deque()
        self._characters_reread = 0

    def put_back(self, lines: list[tuple[int, str]]) -> None:
        self.waiting.extendleft(reversed(lines))
        # If every line opens a quote that never closes, rereading takes quadratic time.
        self._characters_reread += sum(len(line) for _, line in lines[1:])
        if self._characters_reread > 2 * limits.MAX_RECORD:
            raise OverflowError

    def __iter__(self) -> "_LineQueue":
        return self

    def __next__(self) -> tuple[int, str]:
        if not self.waiting:
            first_number, block = next(self.blocks)
            self.waiting.extend(enumerate(block, first_number))
        return self.waiting.popleft()


def _split_quoted_row(line: str, lines: _LineQueue, dialect: Dialect) -> list[str]:
    """Return the cells of the row that starts with this line, and may go on over further ones.

    Many TSV files know no quoting. So there a quote is an ordinary character when quoting fails,
    or would join lines that are whole rows.
    """
    is_tsv = dialect.delimiter == "\t"
    is_whole_tsv_row = is_tsv and line.count("\t") + 1 == dialect.width
    taken: list[tuple[int, str]] = []

    def row_lines() -> Iterator[str]:
        yield line
        size = len(line)
        for number, next_line in lines:
            taken.append((number, next_line))
            size += len(next_line)
            if size > limits.MAX_RECORD:
                raise OverflowError
            if is_whole_tsv_row and next_line.count("\t") + 1 == dialect.width:
                return
            yield next_line

    reader = csv.reader(
        row_lines(), delimiter=dialect.delimiter, strict=True, skipinitialspace=dialect.spaced
    )
    try:
        cells = next(reader)
        if not is_whole_tsv_row or len(cells) == dialect.width:
            return cells
    except csv.Error:
        if not is_tsv:
            lines.put_back(taken)
            raise
    lines.put_back(taken)
    return list(map(_unquote, _split_line(line, "\t")))


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED_CELL.fullmatch(cell) else cell
