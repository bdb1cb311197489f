"""Dense vectors, kept in one byte a number.

Their dot products are sums of whole numbers, so no result depends on the order of the additions,
which a matrix library chooses by the size of the batch.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.allowed import ANYTHING, Allowed
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.lookup import pair_category, pair_place
from cosimdb.kernels.patched import Patched, locate
from cosimdb.kernels.ragged import Ragged

SHARPNESS = 12.0
"""A vector's *pull* on a document is exp(SHARPNESS × cosine). Raising it lets the nearest few
outweigh the rest, and makes use of fewer examples."""
MOST_COSINES = 1 << 21
"""About so many are computed at once. More take more memory, in fewer matrix products."""
LARGEST_BYTE = 127


class _VectorsFields(NamedTuple):
    starts: np.ndarray
    values: np.ndarray  # int8, entries × width
    scales: np.ndarray  # float32: the factor that brings each vector to length 1
    numbers: np.ndarray  # int32: the document or category that each vector stands for


class Vectors(_VectorsFields, Ragged):
    """A ragged table whose entries are vectors."""

    __slots__ = ()

    @property
    def units(self) -> np.ndarray:
        """The vectors in float32, at length 1."""
        return self.values * self.scales[:, None]


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Return each row scaled to a length of 1. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-20)[:, None]


def to_bytes(vectors: np.ndarray) -> np.ndarray:
    """Return each row scaled to fill the range of int8, and rounded. Only its direction is kept."""
    vectors = vectors.astype(np.float32, copy=False)
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-20)
    return np.rint(vectors * (LARGEST_BYTE / largest)).astype(np.int8)


def one_each(values: np.ndarray, numbers: np.ndarray | int = -1) -> Vectors:
    """Return a table with a row for each vector of bytes. A vector of zeros has a scale of 0.

    >>> one_each(np.array([[0, -8], [0, 0]], np.int8)).units.tolist()
    [[0.0, -1.0], [0.0, 0.0]]
    """
    count = len(values)
    squared_norms = np.einsum("ij,ij->i", values, values, dtype=np.int32)
    scales = np.where(squared_norms > 0, 1 / np.sqrt(squared_norms.clip(1)), 0).astype(np.float32)
    return Vectors(np.arange(count + 1), values, scales, np.full(count, numbers, np.int32))


def closest(
    documents: Vectors,
    targets: Vectors,
    columns: np.ndarray,
    most: int,
    allowed: Allowed = ANYTHING,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers and the cosines of each document's nearest targets, in no order.

    `columns` are the targets' values in float32, transposed. A document of zeros gets only -1.
    Where a document is restricted, the targets' numbers are their categories.
    """
    count = len(documents.values)
    most = min(most, len(targets.values))
    numbers = np.empty((count, most), np.int32)
    cosines = np.empty((count, most), np.float32)
    if most == 0:
        return numbers, cosines
    block_size = MOST_COSINES // len(targets.values) + 1
    for first in range(0, count, block_size):
        block = slice(first, first + block_size)
        scores = documents.values[block].astype(np.float32) @ columns
        scores *= targets.scales
        if len(allowed.sets):
            own = allowed.take(np.arange(count)[block])
            scores[~own.marks(targets.numbers[None])] = -np.inf
        places = np.argpartition(scores, -most, axis=1)[:, -most:]
        numbers[block] = targets.numbers[places]
        cosines[block] = np.take_along_axis(scores, places, 1) * documents.scales[block, None]
    numbers[documents.scales == 0] = -1
    numbers[~allowed.marks(numbers)] = -1
    return numbers, cosines


@kernel
def compare(
    documents: Vectors, pairs: np.ndarray, table: Patched, is_left_out: np.ndarray, length: int
) -> np.ndarray:
    """Return the highest cosine and the total pull of each shortlisted category's vectors.

    The result is 2 × documents × `length`, and is 0 where a category has no vectors. `table` has a
    row for each category. `is_left_out` marks by number the vectors that do not count, or is empty.
    """
    found = np.zeros((2, len(documents.values), length), np.float32)
    _compare(documents, pairs, table, is_left_out, found[0], found[1])
    return found


@inline
def _compare(
    documents: Vectors,
    pairs: np.ndarray,
    table: Patched,
    is_left_out: np.ndarray,
    best_cosines: np.ndarray,
    pulls: np.ndarray,
) -> None:
    for pair in pairs:
        document, rank = pair_place(pair, pulls.shape[1])
        rows, begin, end = locate(table, pair_category(pair))
        vector = documents.values[document]
        best = np.float32(-1)
        pull = np.float32(0)
        for entry in range(begin, end):
            if len(is_left_out) > 0 and is_left_out[rows.numbers[entry]]:
                continue
            dot = dot_bytes(vector, rows.values[entry], len(vector))
            cosine = np.float32(dot) * (rows.scales[entry] * documents.scales[document])
            best = max(best, cosine)
            pull += np.exp(np.float32(SHARPNESS) * cosine)
        if pull > 0:
            best_cosines[document, rank] = best
            pulls[document, rank] = pull


@inline
def dot_bytes(left: np.ndarray, right: np.ndarray, width: int) -> np.int32:
    """Return the dot product of two vectors of bytes. A constant `width` makes it faster."""
    total = np.int32(0)
    for place in range(width):
        # Without the outer cast, numba would sum in 64 bits, and SIMD would do half as many.
        total = np.int32(total + np.int32(left[place]) * np.int32(right[place]))
    return total
