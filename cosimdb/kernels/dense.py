"""Dense vectors, kept in one byte a number.

Their dot products are sums of whole numbers, so no result depends on the order of the additions,
which a matrix library chooses by the size of the batch.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.patched import Patched, locate
from cosimdb.kernels.ragged import Ragged

SHARPNESS = 12.0
"""A vector's pull is exp(SHARPNESS × cosine), so that the nearest few outweigh the rest."""
MOST_CELLS = 1 << 21  # of a matrix of cosines


class _VectorsFields(NamedTuple):
    starts: np.ndarray
    values: np.ndarray  # int8, entries × width
    scales: np.ndarray  # float32: what brings each to length 1
    numbers: np.ndarray  # int32: whose each is


class Vectors(_VectorsFields, Ragged):
    """A ragged table whose entries are vectors."""

    __slots__ = ()

    @property
    def units(self) -> np.ndarray:
        return self.values * self.scales[:, None]


def to_bytes(vectors: np.ndarray) -> np.ndarray:
    """Only each row's direction is kept."""
    vectors = vectors.astype(np.float32, copy=False)
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-20)
    return np.rint(vectors * (127 / largest)).astype(np.int8)


def one_each(values: np.ndarray, numbers: np.ndarray | int = -1) -> Vectors:
    """A row for each vector of bytes.

    >>> one_each(np.array([[0, -8], [0, 0]], np.int8)).units.tolist()
    [[0.0, -1.0], [0.0, 0.0]]
    """
    squares = np.einsum("ij,ij->i", values, values, dtype=np.int32)
    scales = ((squares > 0) / np.sqrt(squares.clip(1))).astype(np.float32)
    return Vectors(np.arange(len(values) + 1), values, scales, np.full(len(values), numbers, "i4"))


def closest(
    documents: Vectors, targets: Vectors, columns: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Numbers and cosines of each document's nearest targets, in no order.

    `columns` are the targets' values in float32, transposed.
    """
    count, most = len(documents.values), min(most, len(targets.values))
    numbers, cosines = np.empty((count, most), np.int32), np.empty((count, most), np.float32)
    step = MOST_CELLS // max(len(targets.values), 1) + 1
    for first in range(0, count if most else 0, step):
        block = slice(first, first + step)
        scores = documents.values[block].astype(np.float32) @ columns
        scores *= targets.scales
        places = np.argpartition(scores, -most, axis=1)[:, -most:]
        numbers[block] = targets.numbers[places]
        cosines[block] = np.take_along_axis(scores, places, 1) * documents.scales[block, None]
    numbers[documents.scales == 0] = -1
    return numbers, cosines


@kernel
def compare(
    documents: Vectors, pairs: np.ndarray, table: Patched, gone: np.ndarray, length: int
) -> np.ndarray:
    """For each shortlisted category's row of vectors: the highest cosine, and the total pull.

    Both are 0 where there are none. `gone` marks, by number, the vectors that do not count.
    """
    found = np.zeros((2, len(documents.values), length), np.float32)
    _compare(documents, pairs, table, gone, found)
    return found


@inline
def _compare(
    documents: Vectors, pairs: np.ndarray, table: Patched, gone: np.ndarray, out: np.ndarray
) -> None:
    for pair in pairs:
        document, rank = divmod(np.uint32(pair), np.uint32(out.shape[2]))
        rows, begin, end = locate(table, pair >> 32)
        own, best, pull = documents.values[document], np.float32(-1), np.float32(0)
        for entry in range(begin, end):
            if not (len(gone) and gone[rows.numbers[entry]]):
                other, dot = rows.values[entry], np.int32(0)
                for place in range(len(own)):
                    dot = np.int32(dot + np.int32(own[place]) * np.int32(other[place]))
                cosine = np.float32(dot) * (rows.scales[entry] * documents.scales[document])
                best, pull = max(best, cosine), pull + np.exp(np.float32(SHARPNESS) * cosine)
        out[0, document, rank], out[1, document, rank] = best if pull else 0, pull
