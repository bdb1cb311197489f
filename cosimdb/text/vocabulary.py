"""Stable numbers for terms, and the weights of terms in documents."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import entries
from cosimdb.text.terms import FORGOTTEN, KIND_BITS, KIND_MASK, WORD, Terms

HIGHEST_LOAD = 0.75
"""The share of its slots that a table may use. Raising it delays a rebuild, and slows look-ups."""
FRESH_LOAD = 0.6
"""The share that a table is built for. Raising it saves space, and leaves less room to grow."""
_SPARE_SLOTS = 8

# A full vocabulary grows fourfold while it is small, which saves rebuilds, and then twofold, which
# saves memory.
_FIRST_ROOM = 1 << 14
_LARGE_VOCABULARY = 1 << 18

_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""2⁶⁴ divided by the golden ratio. The high half of a product with it is well mixed."""
_HIGH_HALF_SHIFT = np.uint64(32)
_SMALLEST_WEIGHT = np.float32(1e-9)
"""A floor that keeps a tiny ready-made value, and its square, from rounding to 0."""


class Vocabulary(NamedTuple):
    """The hash of each term, and a hash table that leads back from it to the term's number."""

    hashes: np.ndarray  # uint64, for each term
    slots: np.ndarray  # int32: 1 + a term, or 0. Collisions are resolved by linear probing.

    @classmethod
    def of(cls, hashes: np.ndarray, room: int) -> "Vocabulary":
        """Return a vocabulary of some distinct hashes, with room for so many terms in all."""
        slots = np.zeros(int(room / FRESH_LOAD) + _SPARE_SLOTS, np.int32)
        table = cls(ragged.widen(hashes, room), slots)
        _number(table, 0, hashes, np.empty(len(hashes), np.int32), True)
        return table

    def look_up(self, terms: Terms) -> Csr:
        """Return the strengths by term number. An unknown term has the number -1."""
        return Csr(terms.starts, self.numbers(terms.hashes), terms.strengths)

    def numbers(self, hashes: np.ndarray) -> np.ndarray:
        """Return the number of each hash, or -1."""
        numbers = np.empty(len(hashes), np.int32)
        _number(self, len(self.hashes), hashes, numbers, False)
        return numbers

    def are_words(self, terms: np.ndarray | slice) -> np.ndarray:
        """Return whether each term is a whole word, and has not been forgotten."""
        return (self.hashes[terms] & KIND_MASK) == WORD

    def without(self, terms: np.ndarray) -> "Vocabulary":
        """Return the vocabulary with some terms forgotten. One that comes back gets a new number.

        Each hash gives way to a distinct stand-in, which tells nothing of the term.
        """
        if not len(terms):
            return self
        hashes = self.hashes.copy()
        stand_ins = terms.astype(np.uint64) * _MIXER
        hashes[terms] = stand_ins << KIND_BITS | FORGOTTEN
        return self._replace(hashes=hashes)


NO_TERMS = Vocabulary(np.empty(0, np.uint64), np.zeros(_SPARE_SLOTS, np.int32))


class GrowingVocabulary:
    """Gives new terms the next numbers, and leaves the vocabulary that it starts from as it is."""

    def __init__(self, start: Vocabulary = NO_TERMS) -> None:
        self._size = len(start.hashes)
        self._slots_at_start = len(start.slots)
        room = max(int(HIGHEST_LOAD * len(start.slots)), self._size)
        self._table = Vocabulary(ragged.widen(start.hashes, room), start.slots.copy())

    def __len__(self) -> int:
        return self._size

    def add(self, hashes: np.ndarray) -> np.ndarray:
        """Return the number of each hash, after adding those that are new."""
        numbers = np.empty(len(hashes), np.int32)
        done = 0
        while done < len(hashes):
            if self._size == len(self._table.hashes):
                self._grow()
            table = self._table
            count, self._size = _number(table, self._size, hashes[done:], numbers[done:], True)
            done += count
        return numbers

    def finished(self) -> Vocabulary:
        """Return the vocabulary with all that was added. A table that grew is rebuilt to fit."""
        hashes = self._table.hashes[: self._size]
        if len(self._table.slots) == self._slots_at_start:
            return self._table._replace(hashes=hashes)
        return Vocabulary.of(hashes, self._size)

    def _grow(self) -> None:
        factor = 4 if self._size < _LARGE_VOCABULARY else 2
        self._table = Vocabulary.of(self._table.hashes, max(factor * self._size, _FIRST_ROOM))


@kernel
def _number(
    table: Vocabulary, size: int, hashes: np.ndarray, numbers: np.ndarray, adding: bool
) -> tuple[int, int]:
    """Write each hash's number, or -1. With `adding`, a new hash gets the next number instead.

    The table has `size` terms so far, and the work stops early if it has no room for a new one.
    Return how many hashes are done, and the new size.
    """
    for place in range(len(hashes)):
        slot = _find_slot(table, hashes[place])
        if adding and table.slots[slot] == 0:
            if size == len(table.hashes):
                return place, size
            table.hashes[size] = hashes[place]
            size += 1
            table.slots[slot] = size
        numbers[place] = table.slots[slot] - 1
    return len(hashes), size


@inline
def number_of(table: Vocabulary, hash: np.uint64) -> int:
    """Return the number of one hash, or -1."""
    return table.slots[_find_slot(table, hash)] - 1


@inline
def _find_slot(table: Vocabulary, term_hash: np.uint64) -> np.uint64:
    """Return the slot that holds a hash, or else the empty one where it belongs."""
    slot_count = np.uint64(len(table.slots))
    # ⌊mixed × slots / 2³²⌋ maps 32 bits to a slot without a division.
    mixed = (term_hash * _MIXER) >> _HIGH_HALF_SHIFT
    slot = (mixed * slot_count) >> _HIGH_HALF_SHIFT
    while table.slots[slot] != 0 and table.hashes[table.slots[slot] - 1] != term_hash:
        slot += np.uint64(1)
        if slot == slot_count:
            slot = np.uint64(0)
    return slot


@kernel
def weigh(strengths: Csr, idf: np.ndarray, unseen_idf: float) -> Csr:
    """Return strength × idf, with each row scaled to length 1. The strengths are overwritten.

    Unknown terms, whose column is -1, count in the length with `unseen_idf`, and are then dropped.
    """
    starts, columns, values = strengths
    kept_starts = np.zeros(len(starts), np.int64)
    size = 0
    for row in range(len(starts) - 1):
        squared_norm = 1e-30  # never 0
        for entry in entries(starts, row):
            values[entry] *= idf[columns[entry]] if columns[entry] >= 0 else unseen_idf
            squared_norm += np.float64(values[entry]) ** 2
        scale = np.float32(1 / np.sqrt(squared_norm))
        for entry in entries(starts, row):
            # Each is written, and stays only if `size` moves on. A branch would be slower.
            column = columns[entry]
            weight = max(values[entry] * scale, _SMALLEST_WEIGHT)
            columns[size] = column
            values[size] = weight
            size += column >= 0
        kept_starts[row + 1] = size
    return Csr(kept_starts, columns[:size], values[:size])
