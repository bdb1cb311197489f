"""Row operations on sparse matrices, and selection of each row's largest entries.

Here and in the other kernels, indices in inner loops are cast to `np.uint32` or `np.uint64`.
numba lets a negative index count from the end, as Python does, so it tests each signed index. That
test costs time and can keep a loop from using SIMD. What is added to a `np.uint64` is cast too,
since its sum with a signed integer is not unsigned.
"""

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr

SCREENING_BLOCK = 32
"""The values that `largest` tests at once. A longer block needs fewer tests, but is less often
ruled out."""

# A set of columns is kept as bits: column c is bit (c & 63) of word (c >> 6).
_WORD_SHIFT = 6
_BIT_MASK = 63
_ONE_BIT = np.uint64(1)


@inline
def entries(starts: np.ndarray, row: int) -> range:
    """Return the places of a row's entries, as unsigned numbers."""
    return range(np.uint64(starts[row]), np.uint64(starts[row + 1]))


@inline
def longest_row(matrix: Csr) -> int:
    """Return the most entries that any row has."""
    longest = 0
    for row in range(len(matrix.starts) - 1):
        longest = max(longest, matrix.starts[row + 1] - matrix.starts[row])
    return longest


@inline
def add_row(matrix: Csr, row: int, factor: float, total: np.ndarray) -> None:
    """Add factor × matrix[row] to a dense vector."""
    for entry in entries(matrix.starts, row):
        total[np.uint32(matrix.columns[entry])] += factor * matrix.values[entry]


@inline
def dot_row(matrix: Csr, row: int, vector: np.ndarray) -> float:
    """Return the dot product of matrix[row] and a dense vector."""
    total = vector.dtype.type(0)
    for entry in entries(matrix.starts, row):
        total += matrix.values[entry] * vector[np.uint32(matrix.columns[entry])]
    return total


@inline
def multiply_row(left: Csr, row: int, right: Csr, product: np.ndarray) -> None:
    """Set a dense vector to left[row] × right."""
    product[:] = 0
    for entry in entries(left.starts, row):
        add_row(right, left.columns[entry], left.values[entry], product)


@inline
def largest(values: np.ndarray, places: np.ndarray, best: np.ndarray) -> int:
    """Fill `best` with the largest positive values, falling, and `places` with where they are.

    Return how many were found, which is at most `len(places)`. Of equal values the earlier wins.
    """
    room = len(places)
    found = 0
    threshold = values.dtype.type(0)
    for first in range(0, len(values), SCREENING_BLOCK):
        block = values[first : first + SCREENING_BLOCK]
        if not _any_above(block, threshold):
            continue
        for place in range(len(block)):
            if block[place] > threshold:
                insert_sorted(best, places, min(found, room - 1), block[place], first + place)
                found = min(found + 1, room)
                if found == room:
                    threshold = best[room - 1]
    return found


@inline
def _any_above(values: np.ndarray, threshold: float) -> bool:
    """Return whether any value is above the threshold. With no early exit, it can use SIMD."""
    above = False
    for place in range(len(values)):
        above |= values[place] > threshold
    return above


@inline
def insert_sorted(
    values: np.ndarray, items: np.ndarray, size: int, value: float, item: int
) -> None:
    """Insert a value among the first `size` falling values, after its equals. Its item follows."""
    rank = size
    while rank > 0 and values[rank - 1] < value:
        values[rank] = values[rank - 1]
        items[rank] = items[rank - 1]
        rank -= 1
    values[rank] = value
    items[rank] = item


@inline
def append_largest(
    row: np.ndarray, limit: int, columns: np.ndarray, values: np.ndarray, size: int
) -> int:
    """Write a dense row's largest positive entries after the first `size`. Return the new size."""
    if limit < len(row):
        return size + largest(row, columns[size : size + limit], values[size : size + limit])
    for column in range(len(row)):
        if row[column] > 0:
            columns[size] = column
            values[size] = row[column]
            size += 1
    return size


@kernel
def top_k(matrix: Csr, limit: int) -> Csr:
    """Return a positive matrix with each row cut to its largest entries.

    A row that is cut comes in falling order. Any other keeps its order.
    """
    starts = np.zeros(len(matrix.starts), np.int64)
    columns = np.empty_like(matrix.columns)
    values = np.empty_like(matrix.values)
    places = np.empty(limit, np.int32)
    best = np.empty(limit, matrix.values.dtype)
    size = 0
    for row in range(len(starts) - 1):
        first = matrix.starts[row]
        stop = matrix.starts[row + 1]
        count = stop - first
        too_long = count > limit
        if too_long:
            count = largest(matrix.values[first:stop], places, best)
        for rank in range(count):
            entry = first + (places[rank] if too_long else rank)
            columns[size] = matrix.columns[entry]
            values[size] = matrix.values[entry]
            size += 1
        starts[row + 1] = size
    return Csr(starts, columns[:size], values[:size])


@kernel
def top_k_product(left: Csr, right: Csr, width: int, limit: int) -> Csr:
    """Return left × right, for positive matrices, with each row cut to its largest entries.

    `width` is that of `right`.
    """
    height = len(left.starts) - 1
    starts = np.zeros(height + 1, np.int64)
    columns = np.empty(height * limit, np.int32)
    values = np.empty(height * limit, right.values.dtype)
    product = np.empty(width, right.values.dtype)
    size = 0
    for row in range(height):
        multiply_row(left, row, right, product)
        size = append_largest(product, limit, columns, values, size)
        starts[row + 1] = size
    return Csr(starts, columns[:size], values[:size])


@kernel
def count_columns(columns: np.ndarray, amount: int, totals: np.ndarray) -> None:
    """Add an amount to a column's total for each time that the column is listed."""
    for column in columns:
        totals[np.uint32(column)] += amount


@kernel
def compact_columns(columns: np.ndarray) -> np.ndarray:
    """Number the columns in use from 0, in place and in order, and return their old numbers.

    A column's new number is the count of used columns below it. They are counted in a set of bits,
    which stays in the processor's cache where a table of new numbers would not.
    """
    width = 0
    for column in columns:
        width = max(width, column + 1)
    used = np.zeros((width >> _WORD_SHIFT) + 1, np.uint64)
    for column in columns:
        used[np.uint32(column >> _WORD_SHIFT)] |= _ONE_BIT << np.uint64(column & _BIT_MASK)

    old_numbers = np.empty(len(columns), np.int32)
    used_before = np.empty(len(used), np.int32)
    count = 0
    for word in range(len(used)):
        used_before[word] = count
        bits = used[word]
        while bits:
            trailing_zeros = _count_bits((bits - _ONE_BIT) & ~bits)
            old_numbers[count] = (word << _WORD_SHIFT) + trailing_zeros
            count += 1
            bits = _without_lowest_bit(bits)

    for entry in range(len(columns)):
        its_word = np.uint32(columns[entry] >> _WORD_SHIFT)
        lower_bits = (_ONE_BIT << np.uint64(columns[entry] & _BIT_MASK)) - _ONE_BIT
        columns[entry] = used_before[its_word] + _count_bits(used[its_word] & lower_bits)
    return old_numbers[:count].copy()


@inline
def _without_lowest_bit(bits: np.uint64) -> np.uint64:
    return bits & (bits - _ONE_BIT)


@inline
def _count_bits(bits: np.uint64) -> int:
    """Return how many bits are set. The compiler turns this loop into one instruction."""
    count = 0
    while bits:
        bits = _without_lowest_bit(bits)
        count += 1
    return count
