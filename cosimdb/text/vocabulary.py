"""Stable numbers for terms, and the weights of terms in documents."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.jit import kernel
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import entries
from cosimdb.text.terms import FORGOTTEN, WORD, Terms

FULLEST, FRESH = 0.75, 0.6
"""The share of its slots that a table may use, and that it uses when it is laid out for keeping."""
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Vocabulary(NamedTuple):
    hashes: np.ndarray  # uint64, for each term
    slots: np.ndarray  # an open-addressing table of 1 + term

    @classmethod
    def of(cls, hashes: np.ndarray, room: int) -> "Vocabulary":
        table = cls(ragged.widen(hashes, room), np.zeros(int(room / FRESH) + 8, np.int32))
        _number(table, 0, hashes, np.empty(len(hashes), np.int32), True)
        return table

    def look_up(self, terms: Terms) -> Csr:
        """Strengths by term number; an unknown term has the number -1."""
        return Csr(terms.starts, self.numbers(terms.hashes), terms.strengths)

    def numbers(self, hashes: np.ndarray) -> np.ndarray:
        numbers = np.empty(len(hashes), np.int32)
        _number(self, len(self.hashes), hashes, numbers, False)
        return numbers

    def are_words(self, terms: np.ndarray | slice) -> np.ndarray:
        return self.hashes[terms] & np.uint64(3) == WORD

    def without(self, terms: np.ndarray) -> "Vocabulary":
        """With no trace of some terms. One that comes back gets a new number."""
        if not len(terms):
            return self
        hashes = self.hashes.copy()
        hashes[terms] = terms.astype(np.uint64) * _SPREAD << np.uint64(2) | FORGOTTEN
        return self._replace(hashes=hashes)


NO_TERMS = Vocabulary(np.empty(0, np.uint64), np.zeros(8, np.int32))


class GrowingVocabulary:
    """Gives new terms the next numbers."""

    def __init__(self, start: Vocabulary = NO_TERMS) -> None:
        self._size, self._slots = len(start.hashes), len(start.slots)
        room = max(int(FULLEST * self._slots), self._size)
        self._table = Vocabulary(ragged.widen(start.hashes, room), start.slots.copy())

    def __len__(self) -> int:
        return self._size

    def add(self, hashes: np.ndarray) -> np.ndarray:
        numbers, done = np.empty(len(hashes), np.int32), 0
        while done < len(numbers):
            if self._size == len(self._table.hashes):
                room = max(self._size * (4 if self._size < 1 << 18 else 2), 1 << 14)
                self._table = Vocabulary.of(self._table.hashes, room)
            count, self._size = _number(
                self._table, self._size, hashes[done:], numbers[done:], True
            )
            done += count
        return numbers

    def finished(self) -> Vocabulary:
        hashes = self._table.hashes[: self._size]
        if len(self._table.slots) == self._slots:
            return self._table._replace(hashes=hashes)
        return Vocabulary.of(hashes, self._size)


@kernel
def _number(
    table: Vocabulary, size: int, hashes: np.ndarray, numbers: np.ndarray, adding: bool
) -> tuple[int, int]:
    """Number the hashes until the table is full. Returns how many are done, and the new size."""
    slots, half = np.uint64(len(table.slots)), np.uint64(32)
    for place in range(len(hashes)):
        slot = (hashes[place] * _SPREAD >> half) * slots >> half
        while table.slots[slot] and table.hashes[table.slots[slot] - 1] != hashes[place]:
            slot = slot + np.uint64(1) if slot + np.uint64(1) < slots else np.uint64(0)
        if adding and not table.slots[slot]:
            if size == len(table.hashes):
                return place, size
            table.hashes[size] = hashes[place]
            size += 1
            table.slots[slot] = size
        numbers[place] = table.slots[slot] - 1
    return len(hashes), size


@kernel
def weigh(strengths: Csr, idf: np.ndarray, unseen_idf: float) -> Csr:
    """Strength × idf at length 1, in place. Unknown terms count in the length, then go."""
    starts, columns, values = strengths
    kept, size = np.zeros(len(starts), np.int64), 0
    for row in range(len(starts) - 1):
        square = 1e-30
        for entry in entries(starts, row):
            values[entry] *= idf[columns[entry]] if columns[entry] >= 0 else unseen_idf
            square += np.float64(values[entry]) ** 2
        scale = np.float32(1 / np.sqrt(square))
        for entry in entries(starts, row):
            column = columns[entry]
            columns[size], values[size] = column, max(values[entry] * scale, np.float32(1e-9))
            size += column >= 0
        kept[row + 1] = size
    return Csr(kept, columns[:size], values[:size])
