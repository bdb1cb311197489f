"""Detect which columns of a crosswalk hold the old and the new ids."""

import re
from collections.abc import Sequence
from shlex import quote

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import listed
from cosimdb.readers.columns import column_key
from cosimdb.readers.detection.headers import named_columns
from cosimdb.readers.layout import Layout

_ENDING = r"(?: (?:ids?|codes?|category|categories|labels?|uri))*"
_OLD_COLUMN = re.compile(rf"(?:old|from|source|previous|before){_ENDING}")
_NEW_COLUMN = re.compile(rf"(?:new|to|target|current|after){_ENDING}")
_CODE_COLUMN = re.compile(r".{0,30}(?:code|\bid)(?: ?\d+)?")
_YEAR = re.compile(r"(?<!\d)(?:(?:19|20)\d\d|[0-6]\d)(?!\d)")


def is_crosswalk_column(name: str, layout: Layout) -> bool:
    name = column_key(name)
    given = [column_key(part) for part in (layout.crosswalk_columns or "").split(",") if part]
    patterns = (_OLD_COLUMN, _NEW_COLUMN, _CODE_COLUMN)
    return name in given or any(pattern.fullmatch(name) for pattern in patterns)


def is_crosswalk_row(names: Sequence[str], layout: Layout) -> bool:
    """Return whether a JSON object with these keys is one row, and not a map of old ids to new."""
    return sum(is_crosswalk_column(name, layout) for name in names) > 1


def old_and_new_columns(header: Sequence[str], layout: Layout) -> list[int]:
    """Return the positions of the old and the new ids. Raise a RowError if in doubt."""
    if layout.crosswalk_columns:
        found = named_columns(header, layout.crosswalk_columns.split(","), "--crosswalk-columns")
    else:
        found = _detect_columns(header)
    if len(found) != 2:
        raise RowError(
            f"the columns are {listed(header)}. Say which hold the old and the new ids, "
            "with --crosswalk-columns OLD,NEW."
        )
    return found


def _detect_columns(header: Sequence[str]) -> list[int]:
    """Return the columns that are named as old and new, else those of codes, else all."""
    keys = list(map(column_key, header))
    old = [i for i, name in enumerate(keys) if _OLD_COLUMN.fullmatch(name)]
    new = [i for i, name in enumerate(keys) if _NEW_COLUMN.fullmatch(name)]
    if old and new:
        return [old[0], new[0]]
    found = [i for i, name in enumerate(keys) if _CODE_COLUMN.fullmatch(name)]
    if len(found) != 2:
        found = [i for i, name in enumerate(keys) if name]
    if len(found) != 2:
        return found

    left, right = found
    if left in new or right in old:
        return [right, left]
    left_year = _YEAR.search(keys[left])
    right_year = _YEAR.search(keys[right])
    if left_year and right_year and int(left_year[0]) > int(right_year[0]):
        swapped = quote(f"{header[right]},{header[left]}")
        raise RowError(
            "the later edition stands first. To go from the earlier to the later, give "
            f"--crosswalk-columns {swapped}; swap the two to go back."
        )
    return found
