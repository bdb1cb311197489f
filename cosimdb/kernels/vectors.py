"""Apply the co-similarity vectors: make a document's, and compare it with others.

A vector is made of MEMBERS parts of equal width, each learnt by itself from another random start.
That of a document or a category has the same length in each part, so a cosine is the mean of the
members' cosines. It is kept in bytes, as `dense.py` describes.

The widths are constants, so that the compiler unrolls the loops over them.
"""

import numpy as np

from cosimdb.kernels.allowed import Allowed, clear_forbidden
from cosimdb.kernels.dense import LARGEST_BYTE, Vectors, dot_bytes
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import entries, largest

MEMBERS = 2
MEMBER_WIDTH = 64
"""Twice as many members, or twice the width, take twice the time and disk for 0.05 points."""
WIDTH = MEMBERS * MEMBER_WIDTH
_TINY = np.float32(1e-20)


@kernel
def embed(
    documents: Csr, places: np.ndarray, values: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """Return Σ x × the term's vector, for each document.

    A term's vector is values[place] × factors[place]. One whose place is -1, or lacking, has none.
    """
    sums = np.zeros((len(documents.starts) - 1, WIDTH), np.float32)
    for row in range(len(sums)):
        for entry in entries(documents.starts, row):
            term = documents.columns[entry]
            if term < len(places) and places[term] >= 0:
                place = np.uint32(places[term])
                weight = documents.values[entry] * factors[place]
                for column in range(WIDTH):
                    sums[row, column] += weight * np.float32(values[place, column])
    return sums


@kernel
def as_vectors(sums: np.ndarray) -> Vectors:
    """Return rows of WIDTH numbers in bytes, after giving all their members the same length.

    numpy and `dense.to_bytes` would take a third of the time of answering one text.
    """
    count = len(sums)
    values = np.empty((count, WIDTH), np.int8)
    scales = np.zeros(count, np.float32)
    units = np.empty(WIDTH, np.float32)
    for row in range(count):
        for first in range(0, WIDTH, MEMBER_WIDTH):
            _scale_to_unit(sums[row, first : first + MEMBER_WIDTH], units[first:])
        peak = _TINY
        for column in range(WIDTH):
            peak = max(peak, abs(units[column]))
        for column in range(WIDTH):
            values[row, column] = np.rint(units[column] * (np.float32(LARGEST_BYTE) / peak))
        squared_norm = dot_bytes(values[row], values[row], WIDTH)
        if squared_norm > 0:
            scales[row] = 1 / np.sqrt(squared_norm)
    return Vectors(np.arange(count + 1), values, scales, np.full(count, -1, np.int32))


@inline
def _scale_to_unit(member: np.ndarray, out: np.ndarray) -> None:
    squared_length = _TINY
    for column in range(MEMBER_WIDTH):
        squared_length += member[column] * member[column]
    factor = np.float32(1) / np.sqrt(squared_length)
    for column in range(MEMBER_WIDTH):
        out[column] = factor * member[column]


@kernel
def nearest(
    documents: Vectors, targets: Vectors, most: int, allowed: Allowed
) -> tuple[np.ndarray, np.ndarray]:
    """Return the targets that have each document's highest positive cosines, and those cosines.

    Both are documents × `most`, and falling. The targets are padded with -1. Where a document is
    restricted, the targets' `numbers` are their categories.
    """
    count = len(documents.values)
    places = np.full((count, most), -1, np.int32)
    found = np.zeros((count, most), np.float32)
    row = np.empty(len(targets.values), np.float32)
    for document in range(count):
        _fill_cosines(documents, document, targets, row)
        clear_forbidden(allowed, document, targets.numbers, row)
        largest(row, places[document], found[document])
    return places, found


@inline
def _fill_cosines(documents: Vectors, document: int, targets: Vectors, row: np.ndarray) -> None:
    for target in range(len(row)):
        row[target] = _cosine(documents, document, targets, target)


@kernel
def cosines(documents: Vectors, targets: Vectors, shortlist: np.ndarray) -> np.ndarray:
    """Return each document's cosine with the targets on its shortlist, or 0 for one that is not."""
    found = np.zeros(shortlist.shape, np.float32)
    for document in range(len(shortlist)):
        for rank in range(shortlist.shape[1]):
            target = shortlist[document, rank]
            if 0 <= target < len(targets.values):
                found[document, rank] = _cosine(documents, document, targets, target)
    return found


@inline
def _cosine(documents: Vectors, document: int, targets: Vectors, target: int) -> np.float32:
    left = np.uint64(document)
    right = np.uint64(target)
    dot = dot_bytes(documents.values[left], targets.values[right], WIDTH)
    return np.float32(dot) * (documents.scales[left] * targets.scales[right])
