"""CSV and TSV, as programs write them and as people save them."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.bad_rows import Reject, RowError
from cosimdb.readers.cells import unguard
from cosimdb.readers.streams import Lines, Stream
from cosimdb.readers.tables import TOP_ROWS, IsColumn, Row, find_header

ONE_COLUMN = "\x1f"  # a delimiter that no text holds
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


class Dialect(NamedTuple):
    delimiter: str
    width: int
    known: int  # names in the header
    regularity: float  # the share of rows that have this width
    spaced: bool  # a space follows each delimiter


def sniff(stream: Stream, kind: str, is_column: IsColumn) -> Dialect:
    """The delimiter that shows a known header, else the one that makes the most regular rows."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD))
    sample = stream.sample[:500]
    tabbed = kind == "tsv" and any("\t" in line for line in sample)
    dialects = [_try(sample, d, is_column) for d in ("\t" if tabbed else "\t;,|")]
    best = max(dialects, key=lambda d: (d.width > 1, d.known, d.regularity))
    single = _try(sample, ONE_COLUMN, is_column)
    if best.width > 1 and (best.known > 1 or (best.regularity > 0.9 and not single.known)):
        return best
    plausible = best.known > single.known or (tabbed and not single.known)
    return best if best.width > 1 and (plausible or best.delimiter == "\t") else single


def _try(sample: list[str], delimiter: str, is_column: IsColumn) -> Dialect:
    lenient = Dialect(delimiter, 0, 0, 0, False)
    split = _rows(enumerate(sample), "", lenient, lambda error: None)
    rows = [cells for _, cells in split]
    if not rows:
        return Dialect(delimiter, 1, 0, 0, False)
    position, known = find_header(rows[:TOP_ROWS], lambda name: is_column(name.strip(' "')))
    header, widths = rows[position], Counter(len(row) for row in rows[position:])
    width = len(header) if known else widths.most_common(1)[0][0]
    spaced = delimiter != "\t" and width > 1 and all(name[:1] == " " for name in header[1:])
    return Dialect(delimiter, width, known, widths[width] / widths.total(), spaced)


def delimited_rows(stream: Stream, dialect: Dialect, reject: Reject) -> Iterator[Row]:
    """Every row that is not blank. A stray quote spoils its own line at most."""
    return _rows(stream.lines(), stream.name, dialect, reject)


def _rows(source: Lines, file: str, dialect: Dialect, reject: Reject) -> Iterator[Row]:
    lines, delimiter = _Rewindable(source), dialect.delimiter
    blank = f"{delimiter} \t\r\n\xa0" + ("" if delimiter == ONE_COLUMN else '"')
    for number, line in lines:
        if not line.strip(blank) and line.count('"') % 2 == 0:
            continue
        if '"' not in line and not dialect.spaced:
            cells = line.rstrip("\r\n").split(delimiter)
        else:
            try:
                cells = _quoted_row(line, lines, dialect)
            except csv.Error:
                cause = 'a quote is out of place. Write a quote inside a quoted field as "".'
                reject(RowError(cause, file, number, line))
                continue
            except OverflowError:
                cause = f"{limits.TOO_LONG} Is a quote left open?"
                raise InputError(cause, file, number) from None
        yield number, [unguard(cell) for cell in cells]


class _Rewindable:
    """Lines that can be put back after a quote turns out to be stray."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._waiting: deque[tuple[int, str]] = deque()
        self._reread = 0

    def put_back(self, lines: list[tuple[int, str]]) -> None:
        self._waiting.extendleft(reversed(lines))
        # If every line opens a quote that never closes, rereading takes quadratic time.
        self._reread += sum(len(line) for _, line in lines[1:])
        if self._reread > 2 * limits.MAX_RECORD:
            raise OverflowError

    def __iter__(self) -> "_Rewindable":
        return self

    def __next__(self) -> tuple[int, str]:
        return self._waiting.popleft() if self._waiting else next(self._lines)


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
    cells = line.rstrip("\r\n").split("\t")
    return [c[1:-1].replace('""', '"') if _QUOTED.fullmatch(c) else c for c in cells]
