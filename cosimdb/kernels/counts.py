"""What each category's documents and name say about each term. A name counts as a document.

A *cell* is one int32 for a category and a term:

    bits 11-30    how many of the category's documents have the term
    bit  10       whether the category's name has it
    bits  0-9     the square root of its mean weight in those documents, in steps of 1 / 1023

The root gives finer steps to small weights, which most are.

An *occurrence* is one int64 for a term in a document of a category. Sorting occurrences brings
together those that belong to one cell:

    bits 48-62    the category, counted from the first of its batch
    bits 16-47    the term
    bits  0-15    its weight in the document, in steps of 1 / 65535
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import entries

# The fields of a cell.
DOCUMENTS_SHIFT = 11
MOST_DOCUMENTS = (1 << 20) - 1
NAMED = 1 << 10
WEIGHT_STEPS = (1 << 10) - 1  # also the mask
_SMALLEST_MEAN = 1e-6
"""The floor of a mean weight, which rounding could otherwise take below 0 as documents leave."""

# The fields of an occurrence.
_CATEGORY_SHIFT = 48
_TERM_SHIFT = 16
_TERM_MASK = (1 << 32) - 1
_OCCURRENCE_STEPS = (1 << 16) - 1  # also the mask
MOST_ROWS = 1 << 15
"""The most categories in one batch of occurrences."""

_SEEK_STRIDE = 16
"""The cells that `_seek` skips at a time. Raising it suits sparse changes to a long row."""


class Counts(NamedTuple):
    """A row of cells for each category, sorted by term."""

    base: Csr
    changes: Csr  # these cells replace those of the base; 0 takes one away
    document_frequency: np.ndarray  # float32, for each term: the documents and names that have it
    sizes: np.ndarray  # float32, for each category: its documents and its name
    squared_norms: np.ndarray  # float64, for each category: the squared length of its centroid


@inline
def cell_documents(cell: np.int32) -> np.float32:
    """Return how many of the category's documents have the term."""
    return np.float32(cell >> np.int32(DOCUMENTS_SHIFT))


@inline
def cell_is_named(cell: np.int32) -> bool:
    """Return whether the category's name has the term."""
    return cell & np.int32(NAMED) != 0


@inline
def cell_weight(cell: np.int32) -> np.float32:
    """Return the sum of the term's weights, which is its entry in the category's centroid."""
    root_of_mean = np.float32(cell & np.int32(WEIGHT_STEPS)) * np.float32(1 / WEIGHT_STEPS)
    return cell_documents(cell) * root_of_mean * root_of_mean


@kernel
def occurrences(vectors: Csr, members: Lists) -> np.ndarray:
    """Return the occurrences of a batch, unsorted. `members` lists each category's documents."""
    total = 0
    for document in members.items:
        total += vectors.starts[document + 1] - vectors.starts[document]
    found = np.empty(total, np.int64)
    size = 0
    for category in range(len(members.starts) - 1):
        for member in entries(members.starts, category):
            for entry in entries(vectors.starts, members.items[member]):
                term = np.int64(vectors.columns[entry])
                steps = np.int64(min(vectors.values[entry], 1) * _OCCURRENCE_STEPS + 0.5)
                found[np.uint64(size)] = category << _CATEGORY_SHIFT | term << _TERM_SHIFT | steps
                size += 1
    return found


@kernel
def recount(
    counts: Counts, first: int, stop: int, ordered: np.ndarray, sign: int, named: bool
) -> Csr:
    """Return the cells that change when sorted occurrences are added (+1) or taken away (−1).

    The rows are the categories from `first` to `stop`, whose `squared_norms` are updated in place.
    `named` says that the occurrences come from names.
    """
    base = counts.base
    changes = counts.changes
    starts = np.zeros(stop - first + 1, np.int64)
    terms = np.empty(len(ordered), np.int32)
    cells = np.empty(len(ordered), np.int32)
    size = 0
    place = 0
    for category in range(first, stop):
        row = category - first
        in_base = base.starts[category]
        in_changes = changes.starts[category]
        norm_change = 0.0
        while place < len(ordered) and ordered[np.uint64(place)] >> _CATEGORY_SHIFT == row:
            term, documents, steps = _sum_occurrences(ordered, place)
            place += documents
            in_base, old = _seek(base, in_base, base.starts[category + 1], term, np.int32(0))
            in_changes, old = _seek(changes, in_changes, changes.starts[category + 1], term, old)
            new = _updated_cell(old, documents, steps, sign, named)
            norm_change += np.float64(cell_weight(new)) ** 2 - np.float64(cell_weight(old)) ** 2
            terms[np.uint64(size)] = term
            cells[np.uint64(size)] = new
            size += 1
        counts.squared_norms[category] += norm_change
        starts[row + 1] = size
    return Csr(starts, terms[:size], cells[:size])


@inline
def _sum_occurrences(ordered: np.ndarray, first: int) -> tuple[np.int32, int, int]:
    """Return the term, number and total weight in steps of one cell's occurrences, from `first`."""
    key = ordered[np.uint64(first)] >> _TERM_SHIFT  # the category and the term
    place = first
    steps = 0
    while place < len(ordered) and ordered[np.uint64(place)] >> _TERM_SHIFT == key:
        steps += ordered[np.uint64(place)] & _OCCURRENCE_STEPS
        place += 1
    return np.int32(key & _TERM_MASK), place - first, steps


@inline
def _updated_cell(old: np.int32, documents: int, steps: int, sign: int, named: bool) -> np.int32:
    """Return a cell with some documents and their total weight added or taken away."""
    count = min((old >> DOCUMENTS_SHIFT) + sign * documents, MOST_DOCUMENTS)
    if count <= 0:
        return np.int32(0)
    weight = cell_weight(old) + sign * steps / _OCCURRENCE_STEPS
    mean = min(max(weight / count, _SMALLEST_MEAN), 1.0)
    root_steps = int(np.sqrt(mean) * WEIGHT_STEPS + 0.5)
    name_bit = old & NAMED
    if named:
        name_bit = NAMED if sign > 0 else 0
    return np.int32(count << DOCUMENTS_SHIFT | name_bit | root_steps)


@inline
def _seek(rows: Csr, place: int, stop: int, term: int, missing: np.int32) -> tuple[int, np.int32]:
    """Move along a row to a term. Return the new place, and the term's cell or else `missing`."""
    while place + _SEEK_STRIDE < stop and rows.columns[np.uint64(place + _SEEK_STRIDE)] <= term:
        place += _SEEK_STRIDE
    while place < stop and rows.columns[np.uint64(place)] < term:
        place += 1
    if place < stop and rows.columns[np.uint64(place)] == term:
        return place, rows.values[np.uint64(place)]
    return place, missing


@kernel
def overlay(below: Csr, above: Csr, keep_zeros: bool) -> Csr:
    """Merge two matrices with sorted rows. Where both have an entry, that of `above` wins.

    Unless `keep_zeros` is set, a 0 in `above` takes the entry away.
    """
    room = len(below.columns) + len(above.columns)
    starts = np.zeros(len(below.starts), np.int64)
    columns = np.empty(room, np.int32)
    values = np.empty(room, np.int32)
    one = np.uint64(1)
    size = np.uint64(0)
    for row in range(len(starts) - 1):
        lower = np.uint64(below.starts[row])
        stop = np.uint64(below.starts[row + 1])
        for upper in entries(above.starts, row):
            column = above.columns[upper]
            while lower < stop and below.columns[lower] < column:
                columns[size] = below.columns[lower]
                values[size] = below.values[lower]
                size += one
                lower += one
            if lower < stop and below.columns[lower] == column:
                lower += one
            if keep_zeros or above.values[upper] != 0:
                columns[size] = column
                values[size] = above.values[upper]
                size += one
        for rest in range(lower, stop):
            columns[size] = below.columns[rest]
            values[size] = below.values[rest]
            size += one
        starts[row + 1] = size
    return Csr(starts, columns[:size], values[:size])
