"""How lines are split into cells, and which row, if any, is the header."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from cosimdb.readers.fields import key
from cosimdb.readers.files.delimited import ONE_COLUMN, Dialect, delimited_rows, rejoined
from cosimdb.readers.files.tables import Row, Sample, Table, column, filled

IsColumn = Callable[[str], bool]
"""Whether a cell is a name that the caller would expect in a header."""

_TOP_ROWS = 30
_SURE_NAMES = re.compile(r"id|code|uri|parent|child|path|name")
_CODE = re.compile(r"(?=\S*\d)\S+|[A-Z]{1,4}|[a-z]+://\S+")


class _Fit(NamedTuple):
    dialect: Dialect
    known: int  # names in the header
    regularity: float  # the share of rows that have the dialect's width


def find_dialect(sample: list[str], kind: str, is_column: IsColumn) -> Dialect | None:
    """The delimiter that shows a known header, else the one that makes the most regular rows.

    None if the kind is "lines" and they are no table, but prose that may hold commas.
    """
    sample = sample[:500]
    tabbed = kind == "tsv" and any("\t" in line for line in sample)
    fits = [_try(sample, d, is_column) for d in ("\t" if tabbed else "\t;,|")]
    best = max(fits, key=lambda fit: (fit.dialect.width > 1, fit.known, fit.regularity))
    single, delimiter = _try(sample, ONE_COLUMN, is_column), best.dialect.delimiter
    regular = best.regularity > 0.9
    likely = best.known > min(1, single.known) or (regular and not single.known)
    if best.dialect.width == 1 or not (likely or delimiter == "\t"):
        named = bool(sample) and key(sample[0].strip('"\r\n')) == "text"
        return single.dialect if kind != "lines" or named else None
    if kind != "lines" or best.known > 1 or (delimiter == "\t" and best.regularity > 0.5):
        return best.dialect
    return best.dialect if regular and sample[1:] and f"{delimiter} " not in sample[0] else None


def _try(sample: list[str], delimiter: str, is_column: IsColumn) -> _Fit:
    split = delimited_rows([(1, sample)], "", Dialect(delimiter, 0))
    rows = [cells for _, cells in split if cells]
    if not rows:
        return _Fit(Dialect(delimiter, 1), 0, 0)
    # A header that this delimiter leaves whole may well end in a known name.
    position, known = _find_header(
        rows[:_TOP_ROWS],
        lambda name: is_column(name.strip(' "')) and not re.search(r"[,;|\t]\S", name),
    )
    header, rows = rows[position], rows[position:]
    widths = Counter(len(rejoined(row, delimiter, 2)) for row in rows)
    width = len(header) if known else widths.most_common(1)[0][0]
    spaced = delimiter != "\t" and width > 1 and all(name[:1] == " " for name in header[1:])
    regular = sum(len(rejoined(row, delimiter, width)) == width for row in rows)
    return _Fit(Dialect(delimiter, width, spaced), known, regular / len(rows))


def _find_header(top: Sample, is_column: IsColumn) -> tuple[int, int]:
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
    usual = Counter(filter(None, reversed(counts))).most_common(1)
    least = min(usual[0][0], 2) if usual else 0
    return next(i for i, count in enumerate(counts) if count >= least), 0


def as_table(name: str, rows: Iterator[Row], is_column: IsColumn) -> Table:
    top = list(islice(rows, _TOP_ROWS))
    if not top:
        return Table(name, [], rows)
    position, known = _find_header([cells for _, cells in top], is_column)
    line, cells = top[position]
    if not cells:
        Table(name, [], rows).fitted(cells)  # no line could be split, and this says why
    header = [str(cell).strip() for cell in cells]
    # Files that were joined with `cat` repeat their header.
    body = (row for row in chain(top[position + 1 :], rows) if known < 2 or row[1] != cells)
    return Table(name, header, body, line, known > 0, top[:position], first=cells)


def has_header(first: Sequence[str], sample: Sample, is_column: IsColumn) -> bool:
    """Whether the first row names the columns. Edge lists and crosswalks often have no header."""
    names = [name for name in first if name]
    known = sum(map(is_column, names))
    if known >= min(2, len(names)):
        return True
    if set(names) & {str(cell).strip() for row in sample for cell in row}:
        return False
    if any(_SURE_NAMES.fullmatch(key(name)) for name in names):
        return True
    above_codes = [
        name
        for i, name in enumerate(first)
        if name and not (_CODE.fullmatch(name) and len(name) < 3) and not re.search(r"\d", name)
        if are_codes(column(sample, i))
    ]
    telling = any(_SURE_NAMES.fullmatch(word) for name in above_codes for word in key(name).split())
    return bool(above_codes) and (known > 0 or telling or min(len(above_codes), len(sample)) > 1)


def are_codes(cells: Sequence[str]) -> bool:
    """
    >>> are_codes(["01.1", "A", "http://x/y"]), are_codes(["Fruit", "Grade 2"])
    (True, False)
    """
    return bool(cells) and sum(map(bool, map(_CODE.fullmatch, cells))) >= 0.9 * len(cells)
