"""Which columns of a crosswalk hold the old and the new ids."""

import re
from collections.abc import Sequence
from shlex import quote

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import listed
from cosimdb.readers.fields import key
from cosimdb.readers.guessing.document_columns import named_columns
from cosimdb.readers.layout import Layout

_ENDING = r"(?: (?:ids?|codes?|category|categories|labels?|uri))*"
_OLD = re.compile(rf"(?:old|from|source|previous|before){_ENDING}")
_NEW = re.compile(rf"(?:new|to|target|current|after){_ENDING}")
_CODE = re.compile(r".{0,30}(?:code|\bid)(?: ?\d+)?")
_YEAR = re.compile(r"(?<!\d)(?:(?:19|20)\d\d|[0-6]\d)(?!\d)")


def is_crosswalk_column(name: str, layout: Layout) -> bool:
    given = map(key, filter(None, (layout.crosswalk_columns or "").split(",")))
    return key(name) in given or any(p.fullmatch(key(name)) for p in (_OLD, _NEW, _CODE))


def names_both(names: Sequence[str], layout: Layout) -> bool:
    """Whether a JSON object is one row, and not a mapping of old ids to new."""
    return sum(is_crosswalk_column(name, layout) for name in names) > 1


def old_and_new(header: Sequence[str], layout: Layout) -> list[int]:
    """By the option, else by name, else the two columns of codes from left to right."""
    if layout.crosswalk_columns:
        given = layout.crosswalk_columns.split(",")
        found = named_columns(header, given, "--crosswalk-columns")
    else:
        keys = list(map(key, header))
        old, new, codes = (
            [i for i, name in enumerate(keys) if pattern.fullmatch(name)]
            for pattern in (_OLD, _NEW, _CODE)
        )
        found = codes if len(codes) == 2 else [i for i, name in enumerate(keys) if name]
        if old and new:
            return [old[0], new[0]]
        if len(found) == 2 and (found[0] in new or found[1] in old):
            return found[::-1]
        years = [int(year[0]) for i in found if (year := _YEAR.search(keys[i]))]
        if len(found) == len(years) == 2 and years[0] > years[1]:
            left, right = (header[i] for i in found)
            raise RowError(
                "the later edition stands first. To go from the earlier to the later, give "
                f"--crosswalk-columns {quote(f'{right},{left}')}; swap the two to go back."
            )
    if len(found) != 2:
        raise RowError(
            f"the columns are {listed(header)}. Say which hold the old and the new ids, "
            "with --crosswalk-columns OLD,NEW."
        )
    return found
