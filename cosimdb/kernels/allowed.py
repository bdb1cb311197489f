"""The categories that each document of a batch may be given."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Lists
from cosimdb.kernels.sparse import entries, largest

UNRESTRICTED = -1
"""The set of a document that may be given any category."""


class Allowed(NamedTuple):
    """Some sets of categories, and which one each document has. Many documents share a set."""

    sets: np.ndarray  # int32: each document's row of `bits`; empty if none is restricted
    bits: np.ndarray  # uint8, sets × bytes: a bit for each category, the lowest first

    @property
    def restricted_rows(self) -> np.ndarray:
        return np.flatnonzero(self.sets != UNRESTRICTED)

    def take(self, rows: np.ndarray) -> "Allowed":
        return self._replace(sets=self.sets[rows]) if len(self.sets) else self

    def within(self, mask: np.ndarray, documents: int) -> "Allowed":
        """Return so many documents' sets without the categories that the mask does not mark."""
        bits = as_bits(mask)
        if not len(self.sets):
            return Allowed(np.zeros(documents, np.int32), bits[None])
        sets = np.where(self.sets == UNRESTRICTED, np.int32(len(self.bits)), self.sets)
        return Allowed(sets, np.vstack([self.bits & bits, bits]))

    def rows_without_any(self, mask: np.ndarray) -> np.ndarray:
        """Return the documents that may be given none of the categories that the mask marks."""
        rows = self.restricted_rows
        if not len(rows):
            return rows
        has_any = (self.bits & as_bits(mask)).any(axis=1)
        return rows[~has_any[self.sets[rows]]]

    def holds(self, documents: np.ndarray, categories: np.ndarray) -> np.ndarray:
        """Return whether each document may be given the category beside it. It may not have -1."""
        is_category = categories >= 0
        if not len(self.sets):
            return is_category
        sets = self.sets[documents]
        has_bit = (self.bits[sets, categories >> 3] >> (categories & 7)) & 1 == 1
        return is_category & (has_bit | (sets == UNRESTRICTED))

    def marks(self, categories: np.ndarray) -> np.ndarray:
        """Return which categories are allowed, given a row of them for each document."""
        return self.holds(np.arange(len(self.sets))[:, None], categories)


ANYTHING = Allowed(np.empty(0, np.int32), np.empty((0, 0), np.uint8))


def as_bits(mask: np.ndarray) -> np.ndarray:
    """Return a mask of the categories as a row of `Allowed.bits`."""
    return np.packbits(mask, bitorder="little")


def as_mask(bits: np.ndarray, categories: int) -> np.ndarray:
    """Return a row of `Allowed.bits` as a mask of so many categories."""
    return np.unpackbits(bits, count=categories, bitorder="little").view(bool)


@inline
def is_restricted(allowed: Allowed, document: int) -> bool:
    return len(allowed.sets) > 0 and allowed.sets[document] != UNRESTRICTED


@inline
def clear_forbidden(
    allowed: Allowed, document: int, categories: np.ndarray, scores: np.ndarray
) -> None:
    """Set the score of each of the categories to 0, unless the document may be given it."""
    if is_restricted(allowed, document):
        bits = allowed.bits[allowed.sets[document]]
        for place in range(len(categories)):
            scores[place] *= _bit(bits, categories[place])


@inline
def _bit(bits: np.ndarray, category: int) -> int:
    return (bits[category >> 3] >> (category & 7)) & 1


@kernel
def heaviest(allowed: Allowed, weights: np.ndarray, most: int) -> np.ndarray:
    """Return each restricted document's allowed categories with the largest positive weights.

    The result is documents × `most`, padded with -1. The other documents get only the padding.
    """
    found = np.full((len(allowed.sets), most), -1, np.int32)
    first_with = np.full(len(allowed.bits), -1)  # the first document with each set
    own_weights = np.empty(len(weights), np.float32)
    best = np.empty(most, np.float32)
    for document, number in enumerate(allowed.sets):
        if number == UNRESTRICTED:
            continue
        if first_with[number] < 0:
            first_with[number] = document
            for category in range(len(weights)):
                own_weights[category] = weights[category] * _bit(allowed.bits[number], category)
            largest(own_weights, found[document], best)
        for rank in range(most):
            found[document, rank] = found[first_with[number], rank]
    return found


@kernel
def subtrees(roots: Lists, children: Lists) -> np.ndarray:
    """Return, as `Allowed.bits`, the categories in or below any of each row's roots."""
    categories = len(children.starts) - 1
    bits = np.zeros((len(roots.starts) - 1, (categories + 7) // 8), np.uint8)
    waiting = np.empty(categories, np.int32)
    for row in range(len(bits)):
        count = _mark_new(roots, row, bits[row], waiting, 0)
        while count > 0:
            count = _mark_new(children, waiting[count - 1], bits[row], waiting, count - 1)
    return bits


@inline
def _mark_new(lists: Lists, row: int, bits: np.ndarray, waiting: np.ndarray, count: int) -> int:
    """Set the bits of a row's categories. Put the new ones after `count` waiting, and count all."""
    for entry in entries(lists.starts, row):
        category = lists.items[entry]
        if not _bit(bits, category):
            bits[category >> 3] |= 1 << (category & 7)
            waiting[count] = category
            count += 1
    return count
