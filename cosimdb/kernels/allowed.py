"""The categories that each document of a batch may be given."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.sparse import largest

UNRESTRICTED = -1
"""The set of a document that may be given any category."""


class Allowed(NamedTuple):
    """Some sets of categories, and which one each document has. Many documents share a set."""

    sets: np.ndarray  # int32: each document's row of `bits`; empty if none is restricted
    bits: np.ndarray  # uint8, sets × bytes: a bit for each category, the lowest first

    @classmethod
    def everywhere(cls, mask: np.ndarray, documents: int) -> "Allowed":
        """Return the same set, which has the categories that the mask marks, for every document."""
        return cls(np.zeros(documents, np.int32), as_bits(mask)[None])

    @property
    def restricted_rows(self) -> np.ndarray:
        return np.flatnonzero(self.sets != UNRESTRICTED)

    def take(self, rows: np.ndarray) -> "Allowed":
        return self._replace(sets=self.sets[rows]) if len(self.sets) else self

    def within(self, mask: np.ndarray, documents: int) -> "Allowed":
        """Return each document's set without the categories that the mask does not mark."""
        if not len(self.sets):
            return Allowed.everywhere(mask, documents)
        bits = as_bits(mask)
        sets = np.where(self.sets == UNRESTRICTED, np.int32(len(self.bits)), self.sets)
        return Allowed(sets, np.vstack([self.bits & bits, bits]))

    def mask(self, number: int, categories: int) -> np.ndarray:
        """Return which categories are in one of the sets."""
        return np.unpackbits(self.bits[number], count=categories, bitorder="little").view(bool)

    def marks(self, categories: np.ndarray) -> np.ndarray:
        """Return which of each document's categories it may be given. The padding, -1, is not."""
        is_category = categories >= 0
        if not len(self.sets):
            return is_category
        sets = self.sets[:, None]
        has_bit = (self.bits[sets, categories >> 3] >> (categories & 7)) & 1 == 1
        return is_category & (has_bit | (sets == UNRESTRICTED))


ANYTHING = Allowed(np.empty(0, np.int32), np.empty((0, 0), np.uint8))


def as_bits(mask: np.ndarray) -> np.ndarray:
    """Return a mask of the categories as a row of `Allowed.bits`."""
    return np.packbits(mask, bitorder="little")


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
    by_set = np.full((len(allowed.bits), most), -1, np.int32)
    own_weights = np.empty(len(weights), np.float32)
    best = np.empty(most, np.float32)
    for number in range(len(by_set)):
        for category in range(len(weights)):
            own_weights[category] = weights[category] * _bit(allowed.bits[number], category)
        largest(own_weights, by_set[number], best)
    found = np.full((len(allowed.sets), most), -1, np.int32)
    for document in range(len(found)):
        if is_restricted(allowed, document):
            for rank in range(most):
                found[document, rank] = by_set[allowed.sets[document], rank]
    return found
