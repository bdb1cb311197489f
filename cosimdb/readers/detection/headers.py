"""Detect how lines are split into cells and which row is the header, and find columns in it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import listed
from cosimdb.readers.columns import column_key
from cosimdb.readers.detection.codes import CODE, are_codes
from cosimdb.readers.files.delimited import ONE_COLUMN, Dialect, delimited_rows, rejoin_commas
from cosimdb.readers.files.tables import Row, Sample, Table, UnsplitLine, column_texts, count_filled

IsColumn = Callable[[str], bool]
"""Tells whether a cell is a name that the caller would expect in a header: a *known* name."""

_DIALECT_LINES = 500
"""The lines on which each delimiter is tried. More is better evidence, and takes longer."""
_HEADER_ROWS = 30
"""The rows among which the header is sought. More allows longer titles, and more false headers."""
_SURE_NAME = re.compile(r"id|code|uri|parent|child|path|name")
_INNER_DELIMITER = re.compile(r"[,;|\t]\S")
NUMBERED_LEVEL = re.compile(r"(?:(?:category|cat) ?)?(?:level|lvl|tier|l) ?(\d{1,3})(?: name)?")
_SUBCATEGORY = re.compile(r"(?:main )?((?:sub ?)*)category")


class _DialectFit(NamedTuple):
    dialect: Dialect
    known_names: int  # in the header
    regularity: float  # the share of rows that have the dialect's width


def detect_dialect(sample: list[str], kind: str, is_column: IsColumn) -> Dialect | None:
    """Return the dialect that shows a known header, else the one with the most regular rows.

    Return None if the kind is "lines" and they are no table, but prose that may hold commas.
    """
    sample = sample[:_DIALECT_LINES]
    is_tsv = kind == "tsv" and any("\t" in line for line in sample)
    delimiters = "\t" if is_tsv else "\t;,|"
    fits = [_try_delimiter(sample, delimiter, is_column) for delimiter in delimiters]
    best = max(fits, key=lambda fit: (fit.dialect.width > 1, fit.known_names, fit.regularity))
    delimiter = best.dialect.delimiter
    is_regular = best.regularity > 0.9

    unsplit = _try_delimiter(sample, ONE_COLUMN, is_column)
    if unsplit.known_names:
        beats_one_column = best.known_names > 1
    else:
        beats_one_column = best.known_names > 0 or is_regular
    has_columns = best.dialect.width > 1 and (beats_one_column or delimiter == "\t")
    if kind != "lines":
        return best.dialect if has_columns else unsplit.dialect

    # Nothing has said that this file is a table, so it takes more evidence.
    if not has_columns:
        has_text_header = bool(sample) and column_key(sample[0].strip('"\r\n')) == "text"
        return unsplit.dialect if has_text_header else None
    if best.known_names > 1 or (delimiter == "\t" and best.regularity > 0.5):
        return best.dialect
    looks_like_prose = f"{delimiter} " in sample[0]
    if is_regular and len(sample) > 1 and not looks_like_prose:
        return best.dialect
    return None


def _try_delimiter(sample: list[str], delimiter: str, is_column: IsColumn) -> _DialectFit:
    numbered_rows = delimited_rows([(1, sample)], "", Dialect(delimiter, width=0))
    rows = [cells for _, cells in numbered_rows if cells]
    if not rows:
        return _DialectFit(Dialect(delimiter, width=1), known_names=0, regularity=0)

    def is_one_column(name: str) -> bool:
        # A header that this delimiter leaves whole may well end in a known name.
        return is_column(name.strip(' "')) and not _INNER_DELIMITER.search(name)

    position, known_names = _find_header(rows[:_HEADER_ROWS], is_one_column)
    rows = rows[position:]
    header = rows[0]
    if known_names:
        width = len(header)
    else:
        widths = Counter(len(rejoin_commas(row, delimiter, 2)) for row in rows)
        width = max(widths, key=widths.__getitem__)
    spaced = delimiter != "\t" and width > 1 and all(name[:1] == " " for name in header[1:])
    regular_rows = sum(len(rejoin_commas(row, delimiter, width)) == width for row in rows)
    return _DialectFit(Dialect(delimiter, width, spaced), known_names, regular_rows / len(rows))


def _find_header(top: Sample, is_column: IsColumn) -> tuple[int, int]:
    """Return the header's position among the first rows, and how many of its names are known.

    What stands above it is a title. A row is never taken for a title if it is as full as the
    header, unless every name of the header is known.
    """
    counts = [count_filled(cells) for cells in top]
    known_names: dict[int, int] = {}  # for each row that could be the header
    for position, (cells, count) in enumerate(zip(top, counts, strict=True)):
        known = len({cell.lower() for cell in cells if isinstance(cell, str) and is_column(cell)})
        is_fullest_yet = count > max(counts[:position], default=0)
        is_wholly_known = known == count and count > 1 and position <= 5
        if known and (is_fullest_yet or is_wholly_known):
            known_names[position] = known
    if known_names:
        best = max(known_names, key=lambda position: (known_names[position], counts[position] > 1))
        return best, known_names[best]

    # With no known name, a title is a lone cell above rows that mostly have several.
    frequencies = Counter(count for count in reversed(counts) if count)
    usual_count = max(frequencies, key=frequencies.__getitem__, default=0)
    least = min(usual_count, 2)
    return next(position for position, count in enumerate(counts) if count >= least), 0


def as_table(name: str, rows: Iterator[Row], is_column: IsColumn) -> Table:
    """Return the rows as a table, under the one that is most likely their header."""
    top = list(islice(rows, _HEADER_ROWS))
    if not top:
        return Table(name, [], rows)
    position, known_names = _find_header([cells for _, cells in top], is_column)
    header_line, header_cells = top[position]
    if isinstance(header_cells, UnsplitLine):
        raise header_cells.error
    body: Iterator[Row] = chain(top[position + 1 :], rows)
    if known_names > 1:  # files that were joined with `cat` repeat their header
        body = (row for row in body if row[1] != header_cells)
    return Table(
        name,
        header=[str(cell).strip() for cell in header_cells],
        rows=body,
        header_line=header_line,
        recognised=known_names > 0,
        titles=top[:position],
        header_cells=header_cells,
    )


def is_header(first_row: Sequence[str], sample: Sample, is_column: IsColumn) -> bool:
    """Return whether the first row names the columns. In edge lists and crosswalks it may not."""
    names = [name for name in first_row if name]
    known_names = sum(map(is_column, names))
    if known_names >= min(2, len(names)):
        return True
    values = {str(cell).strip() for row in sample for cell in row}
    if values.intersection(names):
        return False
    if any(_SURE_NAME.fullmatch(column_key(name)) for name in names):
        return True
    above_codes = [
        name
        for position, name in enumerate(first_row)
        if _is_unlike_code(name) and are_codes(column_texts(sample, position))
    ]
    if not above_codes:
        return False
    words = [word for name in above_codes for word in column_key(name).split()]
    if known_names or any(map(_SURE_NAME.fullmatch, words)):
        return True
    return len(above_codes) > 1 and len(sample) > 1


def _is_unlike_code(name: str) -> bool:
    is_short_code = len(name) < 3 and CODE.fullmatch(name)
    return bool(name) and not is_short_code and not re.search(r"\d", name)


def named_columns(
    names: Sequence[str], wanted: Iterable[str], option: str, required: bool = True
) -> list[int]:
    """Return the positions of the columns that an option names. An exact spelling comes first.

    Raise if a name fits several columns, or if it is `required` and fits none.
    """
    positions = []
    for name in wanted:
        found = [i for i, other in enumerate(names) if other == name]
        if not found:
            found = [i for i, other in enumerate(names) if column_key(other) == column_key(name)]
        if len(found) > 1 or (required and not found):
            raise RowError(
                f"{option} {name!r} fits {len(found) or 'no'} columns. "
                f"The columns are {listed(names)}."
            )
        positions += found
    return positions


def level_columns(keys: Sequence[str], least: int = 2) -> list[int]:
    """Return columns such as "Tier 1", "Tier 2" or "category", "subcategory", from the top down."""
    numbered = []  # each column's depth and position
    subcategories = []
    for position, name in enumerate(keys):
        if match := NUMBERED_LEVEL.fullmatch(name):
            numbered.append((int(match[1]), position))
        if match := _SUBCATEGORY.fullmatch(name):
            subcategories.append((match[1].count("sub"), position))
    if len(subcategories) > 1 and "department" in keys:
        subcategories.append((-1, keys.index("department")))
    for levels in (numbered, subcategories):
        depths = {depth for depth, _ in levels}
        if len(levels) >= least and len(depths) == len(levels):
            return [position for _, position in sorted(levels)]
    return []
