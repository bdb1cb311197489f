"""Detect the roles of a taxonomy's columns from their cells, whatever the columns are called.

This tests the roles that names suggest. Where those fail, it gives the user an option to try.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from shlex import quote

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import shown
from cosimdb.readers.detection.codes import are_codes
from cosimdb.readers.files.tables import Sample, column_texts

CategoryRoles = dict[str, list[int]]
"""The positions of the columns that have each role."""

ROLES_ADVICE = (
    "Give --taxonomy-columns with each column's role, as in id,parent,name or "
    "id=COLUMN,name=COLUMN."
)
_WORDS = re.compile(r"^(?!.*://)\D+$|[^\W\d] | [^\W\d]")  # no digit, or a letter beside a space
_LONGEST_NAMES = 150
"""The mean length from which a column holds descriptions, and not names."""


def complete_roles(roles: CategoryRoles, width: int, sample: Sample) -> CategoryRoles:
    """Return the roles, with those that other columns seem to have and the result would lack."""
    taken = {i for columns in roles.values() for i in columns}
    free = [i for i in range(width) if i not in taken]
    ids = _id_columns(sample, free)
    if "level id" in roles and "level" in roles:
        return _with_leaf_level(roles, sample, free, ids)
    if roles.keys() & {"level", "level id", "path"}:
        return roles

    roles = dict(roles)
    if "parent" in roles:
        candidates = [*roles.get("name", ()), *free]
        target = _referenced_column(sample, roles["parent"][0], candidates)
        if target is not None:
            ids = [target] if target in free else []
    if "id" not in roles and ids:
        roles["id"] = ids[:1]
    if not roles.keys() & {"id", "parent"} and len(roles) < 2 and _are_all_levels(sample, width):
        return {"level": list(range(width))}
    if identifying := roles.get("id") or roles.get("name"):
        roles.setdefault("parent", _parent_column(sample, identifying[0], free))
        if not are_words(column_texts(sample, identifying[0])):
            roles.setdefault("name", name_column(sample, free))
    return {role: columns for role, columns in roles.items() if columns}


def _id_columns(sample: Sample, free: list[int]) -> list[int]:
    """Return the columns of codes that hardly repeat, the likeliest ids first."""
    found = []
    for position in free:
        cells = column_texts(sample, position)
        if are_codes(cells) and len(set(cells)) > 0.9 * len(sample):
            found.append(position)
    row_numbers = [str(number + 1) for number in range(len(sample))]

    def rank(position: int) -> tuple[bool, bool]:
        # Row numbers are ids only if nothing else is, or if a column of parents points to them.
        has_parents = bool(_parent_column(sample, position, free))
        return not has_parents, column_texts(sample, position) == row_numbers

    return sorted(found, key=rank)


def _with_leaf_level(
    roles: CategoryRoles, sample: Sample, free: list[int], ids: list[int]
) -> CategoryRoles:
    """Return the levels with one more, if the lowest repeats and rows have their own ids."""
    if not has_repeats(column_texts(sample, roles["level id"][-1])):
        return roles
    leaf_ids = roles.get("id") or ids[:1]
    leaf_names = name_column(sample, [*roles.get("name", ()), *roles.get("description", ()), *free])
    if not leaf_ids or not leaf_names:
        return roles
    return {"level id": roles["level id"] + leaf_ids, "level": roles["level"] + leaf_names}


def _referenced_column(sample: Sample, parent_column: int, candidates: list[int]) -> int | None:
    """Return the column that holds the most of the parents, or None if none holds any."""
    parents = set(column_texts(sample, parent_column))
    hits = {i: len(parents.intersection(column_texts(sample, i))) for i in candidates}
    if not any(hits.values()):
        return None
    return max(hits, key=hits.__getitem__)


def _are_all_levels(sample: Sample, width: int) -> bool:
    columns = [column_texts(sample, i) for i in range(width)]
    if width < 2 or not all(are_words(cells) for cells in columns if cells):
        return False
    return are_levels(range(width), sample, must_branch_from=0)


def unclear_roles(
    problem: str, roles: CategoryRoles, header: Sequence[str], sample: Sample
) -> RowError:
    """Return an error that spells out the --taxonomy-columns that the cells suggest.

    For a table with no header, the names in `header` are all empty.
    """
    if not any(header):
        first_column = column_texts(sample, 0)
        only_top_is_unique = has_repeats(first_column) and first_column.count(first_column[0]) == 1
        if only_top_is_unique or starts_with_header(sample):
            header = [str(cell).strip() for cell in sample[0]]
            sample = sample[1:]
    roles = complete_roles(roles, len(header), sample) if sample else {}
    role_of = {i: role for role, found in roles.items() for i in found if role != "translations"}
    if len(role_of) < 2:
        return RowError(f"{problem}. {ROLES_ADVICE}")
    names = [header[i] for i in role_of]
    if all(name and "," not in name and header.count(name) == 1 for name in names):
        parts = [f"{role}={header[i]}" for i, role in role_of.items()]
    else:
        parts = [role_of.get(i, "-") for i in range(max(role_of) + 1)]
    return RowError(
        f"{problem}. The first row is {shown(list(sample[0]), 120)}. Give each column's role; "
        f"by their contents, that is --taxonomy-columns {quote(','.join(parts))}"
    )


def starts_with_header(sample: Sample) -> bool:
    """Return whether a word stands above codes, in a row that shares nothing with the others."""
    if len(sample) <= 2:
        return False
    other_cells = {str(cell) for row in sample[1:] for cell in row if cell != ""}
    if other_cells.intersection(map(str, sample[0])):
        return False
    first_column = column_texts(sample, 0)
    return are_codes(first_column[1:]) and not are_codes(first_column[:1])


def are_levels(columns: Sequence[int], sample: Sample, must_branch_from: int = 20) -> bool:
    """Return whether these columns run from the top down.

    Nearly every value must have one value above it. And some level must branch, unless the sample
    has under `must_branch_from` rows.
    """
    branches = False
    for upper, lower in pairwise(columns):
        edges = set()
        for row in sample:
            edge = column_texts([row], upper) + column_texts([row], lower)
            if len(edge) == 2:
                edges.add(tuple(edge))
        parents = {parent for parent, _ in edges}
        children = {child for _, child in edges}
        if len(edges) > 1.1 * len(children):
            return False
        if edges and len(edges) >= 1.5 * len(parents):
            branches = True
    return branches or len(sample) < must_branch_from


def name_column(sample: Sample, candidates: Iterable[int]) -> list[int]:
    """Return the first column, if any, of short texts that differ about as much as any's do."""
    distinct_counts = {}
    for position in candidates:
        cells = column_texts(sample, position)
        are_short = sum(map(len, cells)) < _LONGEST_NAMES * len(cells)
        mostly_filled = len(cells) >= 0.9 * len(sample)
        if are_short and mostly_filled and are_words(cells):
            distinct_counts[position] = len(set(cells))
    least = max(0.8 * max(distinct_counts.values(), default=0), len(sample) // 2 + 1)
    return [position for position, count in distinct_counts.items() if count >= least][:1]


def _parent_column(sample: Sample, id_column: int, candidates: Iterable[int]) -> list[int]:
    """Return the first column, if any, that holds other rows' ids, and none for the roots."""
    ids = set(column_texts(sample, id_column))
    for position in candidates:
        parents = [cell for cell in column_texts(sample, position) if cell != "0"]
        if not 0 < len(parents) < len(sample) or not ids.issuperset(parents):
            continue
        has_loop = any(
            column_texts([row], position) == column_texts([row], id_column) for row in sample
        )
        if not has_loop:
            return [position]
    return []


def has_repeats(cells: list[str]) -> bool:
    return len(set(cells)) < len(cells)


def are_words(cells: list[str]) -> bool:
    """Return whether most of the cells look like names, and not like codes."""
    return 2 * sum(bool(_WORDS.search(cell)) for cell in cells) > len(cells)
