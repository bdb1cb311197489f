"""What each category's documents and name say about each term.

A cell is one 32-bit number for a category and a term: how many of the category's documents have
the term, whether its name does, and the term's mean weight in them. A name counts as a document.
The number of documents is exact, and the mean weight is rounded.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import entries

WEIGHT_STEPS, NAMED, DOCUMENTS_SHIFT = 1023, 1 << 10, 11
MOST_HOLDERS = (1 << 20) - 1
MOST_ROWS = 1 << 15
"""The categories whose occurrences can be sorted together."""
_UNIT = 65535


class Counts(NamedTuple):
    """A row of cells for each category, sorted by term."""

    base: Csr
    changes: Csr  # these cells replace those of the base; 0 takes one away
    document_frequency: np.ndarray  # float32, for each term: the documents and names that have it
    sizes: np.ndarray  # float32, for each category: its documents and its name
    squared_norms: np.ndarray  # float64, for each category: the squared length of its centroid


@inline
def cell_documents(cell: np.int32) -> np.float32:
    return np.float32(cell >> np.int32(DOCUMENTS_SHIFT))


@inline
def cell_weight(cell: np.int32) -> np.float32:
    """The term's entry in the category's centroid: the sum of its weights."""
    root = np.float32(cell & np.int32(WEIGHT_STEPS)) * np.float32(1 / WEIGHT_STEPS)
    return cell_documents(cell) * root * root


@kernel
def occurrences(vectors: Csr, members: Lists) -> np.ndarray:
    """A number for each term of each category's documents, which sorts by category and term."""
    size = 0
    for document in members.items:
        size += vectors.starts[document + 1] - vectors.starts[document]
    found, size = np.empty(size, np.int64), 0
    for row in range(len(members.starts) - 1):
        for member in entries(members.starts, row):
            for entry in entries(vectors.starts, members.items[member]):
                units = np.int64(min(vectors.values[entry], 1) * _UNIT + 0.5)
                found[np.uint64(size)] = row << 48 | np.int64(vectors.columns[entry]) << 16 | units
                size += 1
    return found


@kernel
def recount(
    counts: Counts, first: int, stop: int, ordered: np.ndarray, sign: int, named: bool
) -> Csr:
    """The cells that change when sorted occurrences are added (+1) or taken away (−1).

    The rows are the categories from `first` to `stop`, whose `squares` are updated in place.
    """
    starts, size, place = np.zeros(stop - first + 1, np.int64), 0, 0
    terms, cells = np.empty(len(ordered), np.int32), np.empty(len(ordered), np.int32)
    base, changes = counts.base, counts.changes
    for category in range(first, stop):
        low, high, square = base.starts[category], changes.starts[category], 0.0
        while place < len(ordered) and ordered[np.uint64(place)] >> 48 == category - first:
            run, number, units = ordered[np.uint64(place)] >> 16, 0, 0
            while place < len(ordered) and ordered[np.uint64(place)] >> 16 == run:
                number, units = number + 1, units + (ordered[np.uint64(place)] & _UNIT)
                place += 1
            term = np.int32(run & 0xFFFFFFFF)
            low, old = _seek(base, low, base.starts[category + 1], term, np.int32(0))
            high, old = _seek(changes, high, changes.starts[category + 1], term, old)
            number = min((old >> DOCUMENTS_SHIFT) + sign * number, MOST_HOLDERS)
            new = np.int32(0)
            if number > 0:
                mean = min(max((cell_weight(old) + sign * units / _UNIT) / number, 1e-6), 1.0)
                mark = NAMED * (sign > 0) if named else old & NAMED
                new = np.int32(
                    number << DOCUMENTS_SHIFT | mark | int(np.sqrt(mean) * WEIGHT_STEPS + 0.5)
                )
            square += np.float64(cell_weight(new)) ** 2 - np.float64(cell_weight(old)) ** 2
            terms[np.uint64(size)], cells[np.uint64(size)] = term, new
            size += 1
        counts.squared_norms[category] += square
        starts[category - first + 1] = size
    return Csr(starts, terms[:size], cells[:size])


@inline
def _seek(rows: Csr, place: int, stop: int, term: int, missing: np.int32) -> tuple[int, np.int32]:
    """Move along a row to a term. Gives the new place, and the term's cell or else `missing`."""
    while place + 16 < stop and rows.columns[np.uint64(place + 16)] <= term:
        place += 16
    while place < stop and rows.columns[np.uint64(place)] < term:
        place += 1
    if place < stop and rows.columns[np.uint64(place)] == term:
        return place, rows.values[np.uint64(place)]
    return place, missing


@kernel
def overlay(below: Csr, above: Csr, keep_zeros: bool) -> Csr:
    """Sorted rows in which the entries of one matrix replace those of another."""
    room = len(below.columns) + len(above.columns) + 1
    starts, size = np.zeros(len(below.starts), np.int64), np.uint64(0)
    columns, values = np.empty(room, np.int32), np.empty(room, np.int32)
    one = np.uint64(1)
    for row in range(len(starts) - 1):
        low, stop = np.uint64(below.starts[row]), np.uint64(below.starts[row + 1])
        for high in entries(above.starts, row):
            while low < stop and below.columns[low] < above.columns[high]:
                columns[size], values[size] = below.columns[low], below.values[low]
                low, size = low + one, size + one
            low += np.uint64(low < stop and below.columns[low] == above.columns[high])
            columns[size], values[size] = above.columns[high], above.values[high]
            size += np.uint64(keep_zeros or above.values[high] != 0)
        for rest in range(low, stop):
            columns[size], values[size] = below.columns[rest], below.values[rest]
            size += one
        starts[row + 1] = size
    return Csr(starts, columns[:size], values[:size])
