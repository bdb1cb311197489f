"""What the cells of a taxonomy's columns show, whatever the columns are called.

This tests the roles that names suggest. Where those fail, it gives the user an option to try.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from shlex import quote

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import shown
from cosimdb.readers.files.tables import Sample, column
from cosimdb.readers.guessing.headers import are_codes

Roles = dict[str, list[int]]
"""The positions of the columns that have each role."""

HOW_TO_NAME = (
    "Give --taxonomy-columns with each column's role, as in id,parent,name or "
    "id=COLUMN,name=COLUMN."
)
_WORDED = re.compile(r"^(?!.*://)\D+$|[^\W\d] | [^\W\d]")


def completed(roles: Roles, width: int, sample: Sample) -> Roles:
    """The roles, and those that other columns seem to have and that the result would lack."""
    free = [i for i in range(width) if not any(i in found for found in roles.values())]
    ids = [i for i in free if _are_ids(column(sample, i), len(sample))]
    # Row numbers are ids only if nothing else is, or if a column of parents points to them.
    serial = [str(number + 1) for number in range(len(sample))]
    ids.sort(key=lambda i: (not _parent_column(sample, i, free), column(sample, i) == serial))
    if "level id" in roles and "level" in roles and repeats(column(sample, roles["level id"][-1])):
        names = name_column(sample, [*roles.get("name", ()), *roles.get("description", ()), *free])
        if names and (leaves := roles.get("id") or ids[:1]):
            return {"level id": roles["level id"] + leaves, "level": roles["level"] + names}
    if roles.keys() & {"level", "level id", "path"}:
        return roles
    roles = dict(roles)
    if "parent" in roles:  # the ids are in the column that the parents point to
        parents = set(column(sample, roles["parent"][0]))
        hits = {
            i: len(parents.intersection(column(sample, i))) for i in (*roles.get("name", ()), *free)
        }
        best = max(hits, key=hits.__getitem__, default=0)
        ids = [i for i in free if i == best] if hits.get(best) else ids
    if "id" not in roles and ids:
        roles["id"] = ids[:1]
    if "id" not in roles and "parent" not in roles:
        levels = [i for i in range(width) if are_worded(column(sample, i)) or not column(sample, i)]
        if len(levels) == width > 1 and len(roles) < 2 and are_levels(levels, sample, small=0):
            return {"level": levels}
    if own := roles.get("id") or roles.get("name"):
        roles.setdefault("parent", _parent_column(sample, own[0], free))
        if not are_worded(column(sample, own[0])):
            roles.setdefault("name", name_column(sample, free))
    return {role: found for role, found in roles.items() if found}


def doubt(problem: str, roles: Roles, header: Sequence[str], sample: Sample) -> RowError:
    """An error that spells out --taxonomy-columns. The names of no header are all empty."""
    tops = column(sample, 0)
    if not any(header) and ((repeats(tops) and tops.count(tops[0]) == 1) or is_headed(sample)):
        header, sample = [str(cell).strip() for cell in sample[0]], sample[1:]
    roles = completed(roles, len(header), sample) if sample else {}
    given = {i: role for role, found in roles.items() for i in found if role != "translations"}
    if len(given) < 2:
        return RowError(f"{problem}. {HOW_TO_NAME}")
    parts = [given.get(i, "-") for i in range(max(given) + 1)]
    if all(header[i] and "," not in header[i] and header.count(header[i]) == 1 for i in given):
        parts = [f"{role}={header[i]}" for i, role in given.items()]
    return RowError(
        f"{problem}. The first row is {shown(list(sample[0]), 120)}. Give each column's role; "
        f"by their contents, that is --taxonomy-columns {quote(','.join(parts))}"
    )


def is_headed(sample: Sample) -> bool:
    """Whether a word stands above codes, in a row that shares nothing with the others."""
    cells = column(sample, 0)
    others = {str(cell) for row in sample[1:] for cell in row if cell != ""}
    alone = len(sample) > 2 and others.isdisjoint(map(str, sample[0]))
    return alone and are_codes(cells[1:]) and not are_codes(cells[:1])


def are_levels(levels: Sequence[int], sample: Sample, small: int = 20) -> bool:
    """Whether these columns run from the top down: a value has one value above it, and any but
    a `small` list branches somewhere."""
    branches = len(sample) < small
    for upper, lower in pairwise(levels):
        cells = (column([row], upper) + column([row], lower) for row in sample)
        pairs = {tuple(pair) for pair in cells if len(pair) == 2}
        if len(pairs) > 1.1 * len({child for _, child in pairs}):
            return False
        branches |= len(pairs) >= 1.5 * len({parent for parent, _ in pairs}) > 0
    return branches


def name_column(sample: Sample, among: Iterable[int]) -> list[int]:
    """The first column of short texts that are mostly there, and differ about as much as any."""
    distinct = {}
    for i in among:
        cells = column(sample, i)
        short = sum(map(len, cells)) < 150 * len(cells)
        if short and len(cells) >= 0.9 * len(sample) and are_worded(cells):
            distinct[i] = len(set(cells))
    least = max(0.8 * max(distinct.values(), default=0), len(sample) // 2 + 1)
    return [i for i, count in distinct.items() if count >= least][:1]


def _parent_column(sample: Sample, own: int, among: Iterable[int]) -> list[int]:
    """The first column that holds other rows' ids, and leaves the top without."""
    ids = set(column(sample, own))
    for i in among:
        cells = [cell for cell in column(sample, i) if cell != "0"]
        loops = any(column([row], i) == column([row], own) for row in sample)
        if 0 < len(cells) < len(sample) and ids.issuperset(cells) and not loops:
            return [i]
    return []


def _are_ids(cells: list[str], rows: int) -> bool:
    return are_codes(cells) and len(set(cells)) > 0.9 * rows


def repeats(cells: list[str]) -> bool:
    return len(set(cells)) < len(cells)


def are_worded(cells: list[str]) -> bool:
    return 2 * sum(map(bool, map(_WORDED.search, cells))) > len(cells)
