"""Operations on sparse matrices."""

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr


@inline
def entries(starts: np.ndarray, row: int) -> range:
    """The places of a row's entries. Unsigned, so that indexing needs no check for a minus."""
    return range(np.uint64(starts[row]), np.uint64(starts[row + 1]))


@inline
def largest(values: np.ndarray, places: np.ndarray, best: np.ndarray) -> int:
    """Fill `best` with the largest positive values, falling, and `places` with where they are.

    Of equal values the earlier wins. Returns how many there were room for.
    """
    found, room, floor = 0, len(places), values.dtype.type(0)
    for first in range(0, len(values), 32):
        block, above = values[first : first + 32], False
        for place in range(len(block)):  # one vector comparison rules most blocks out
            above |= block[place] > floor
        for place in range(len(block) if above else 0):
            value = block[place]
            if value > floor:
                rank = min(found, room - 1)
                while rank and best[rank - 1] < value:
                    best[rank], places[rank] = best[rank - 1], places[rank - 1]
                    rank -= 1
                best[rank], places[rank] = value, first + place
                found = min(found + 1, room)
                if found == room:
                    floor = best[room - 1]
    return found


@inline
def append_largest(
    row: np.ndarray, limit: int, columns: np.ndarray, values: np.ndarray, size: int
) -> int:
    """Add a dense row's largest positive entries to a matrix of `size`. Returns its new size."""
    if limit < len(row):
        return size + largest(row, columns[size : size + limit], values[size : size + limit])
    for column in range(len(row)):
        if row[column] > 0:
            columns[size], values[size] = column, row[column]
            size += 1
    return size


@kernel
def top_k(matrix: Csr, limit: int) -> Csr:
    """Cut each row of a positive matrix to its largest entries."""
    starts = np.zeros(len(matrix.starts), np.int64)
    columns, values = np.empty_like(matrix.columns), np.empty_like(matrix.values)
    places, best = np.empty(limit, np.int32), np.empty(limit, matrix.values.dtype)
    size = 0
    for row in range(len(starts) - 1):
        first, stop = matrix.starts[row], matrix.starts[row + 1]
        count = stop - first
        crowded = count > limit
        if crowded:
            count = largest(matrix.values[first:stop], places, best)
        for rank in range(count):
            entry = first + (places[rank] if crowded else rank)
            columns[size], values[size] = matrix.columns[entry], matrix.values[entry]
            size += 1
        starts[row + 1] = size
    return Csr(starts, columns[:size], values[:size])


@inline
def add_row(matrix: Csr, row: int, factor: float, total: np.ndarray) -> None:
    """total += factor × matrix[row]"""
    for entry in entries(matrix.starts, row):
        total[np.uint32(matrix.columns[entry])] += factor * matrix.values[entry]


@inline
def dot_row(matrix: Csr, row: int, vector: np.ndarray) -> float:
    total = vector.dtype.type(0)
    for entry in entries(matrix.starts, row):
        total += matrix.values[entry] * vector[np.uint32(matrix.columns[entry])]
    return total


@kernel
def compact_columns(columns: np.ndarray) -> np.ndarray:
    """Number the columns in use from 0, in place and in order. Returns their old numbers."""
    width = 0
    for column in columns:
        width = max(width, column + 1)
    # A bit for each column stays in the cache where a table of new numbers would not.
    used = np.zeros(width // 64 + 1, np.uint64)
    for column in columns:
        used[np.uint32(column >> 6)] |= np.uint64(1) << np.uint64(column & 63)
    before, old, count = np.empty(len(used), np.int32), np.empty(len(columns), np.int32), 0
    for block in range(len(used)):
        before[block], bits = count, used[block]
        while bits:
            old[count] = block * 64 + _ones((bits - np.uint64(1)) & ~bits)
            bits &= bits - np.uint64(1)
            count += 1
    for entry in range(len(columns)):
        block, bit = np.uint32(columns[entry] >> 6), np.uint64(columns[entry] & 63)
        columns[entry] = before[block] + _ones(used[block] & ~(~np.uint64(0) << bit))
    return old[:count].copy()


@inline
def _ones(bits: np.uint64) -> int:
    """The compiler turns this loop into one instruction."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@kernel
def top_k_product(left: Csr, right: Csr, width: int, limit: int, without: Csr | None = None) -> Csr:
    """left × right, for positive matrices, with each row cut to its largest entries.

    The result is 0 wherever `without` has an entry.
    """
    rows = len(left.starts) - 1
    starts = np.zeros(rows + 1, np.int64)
    columns, values = np.empty(rows * limit, np.int32), np.empty(rows * limit, right.values.dtype)
    total = np.empty(width, right.values.dtype)
    for row in range(rows):
        total[:] = 0
        for entry in entries(left.starts, row):
            add_row(right, left.columns[entry], left.values[entry], total)
        if without is not None:
            for entry in entries(without.starts, row):
                total[without.columns[entry]] = 0
        starts[row + 1] = append_largest(total, limit, columns, values, starts[row])
    return Csr(starts, columns[: starts[rows]], values[: starts[rows]])


@kernel
def count_columns(columns: np.ndarray, amount: int, totals: np.ndarray) -> None:
    for column in columns:
        totals[np.uint32(column)] += amount
