"""Stable numbers for terms, and the weights of terms in documents."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import kernel
from cosimdb.kernels.counts import FORGOTTEN, UNIT, WORD
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import entries
from cosimdb.text.terms import Terms
from cosimdb.text.words import Words

_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Vocabulary(NamedTuple):
    hashes: np.ndarray  # uint64, for each term
    slots: np.ndarray  # an open-addressing table of 1 + term; at most half full

    def look_up(self, terms: Terms) -> Rows:
        """Strengths by term number; an unknown term has the number -1."""
        numbers = np.empty(len(terms.hashes), np.int32)
        _number(self, len(self.hashes), terms.hashes, numbers, False)
        return Rows(terms.starts, numbers, terms.strengths)


class GrowingVocabulary:
    """Gives new terms the next numbers, and notes how the new whole words are spelled."""

    def __init__(self, start: Vocabulary | None = None) -> None:
        start = start or Vocabulary(np.empty(0, np.uint64), np.zeros(1024, np.int32))
        self.spellings: dict[int, str] = {}
        self._size = len(start.hashes)
        self._table = Vocabulary(_widen(start.hashes, len(start.slots) // 2), start.slots.copy())

    def __len__(self) -> int:
        return self._size

    def add(self, words: Words, terms: Terms) -> Rows:
        numbers, done, known = np.empty(len(terms.hashes), np.int32), 0, self._size
        while done < len(numbers):
            if self._size == len(self._table.hashes):
                self._grow()
            rest = terms.hashes[done:], numbers[done:]
            count, self._size = _number(self._table, self._size, *rest, True)
            done += count
        new = _first_words(terms.hashes, numbers, known)
        spelled = words.spell(terms.origins[new]) if len(new) else []
        self.spellings.update(zip(numbers[new].tolist(), spelled, strict=True))
        return Rows(terms.starts, numbers, terms.strengths)

    def forget(self, terms: np.ndarray) -> None:
        """Leave no trace of terms. One that comes back gets a new number."""
        self._table.hashes[terms] = terms.astype(np.uint64) * _SPREAD << np.uint64(2) | FORGOTTEN

    def finished(self) -> Vocabulary:
        return self._table._replace(hashes=self._table.hashes[: self._size])

    def _grow(self) -> None:
        old, room = self._table.hashes, self._size * (4 if self._size < 1 << 18 else 2)
        self._table = Vocabulary(np.empty(room, np.uint64), np.zeros(2 * room, np.int32))
        _number(self._table, 0, old, np.empty(len(old), np.int32), True)


def _widen(array: np.ndarray, size: int) -> np.ndarray:
    wider = np.empty(size, array.dtype)
    wider[: len(array)] = array
    return wider


@kernel
def _number(
    table: Vocabulary, size: int, hashes: np.ndarray, numbers: np.ndarray, adding: bool
) -> tuple[int, int]:
    """Number the hashes until the table is full. Returns how many are done, and the new size."""
    mask = np.uint64(len(table.slots) - 1)
    for place in range(len(hashes)):
        slot = (hashes[place] >> np.uint64(24)) & mask
        while table.slots[slot] and table.hashes[table.slots[slot] - 1] != hashes[place]:
            slot = (slot + np.uint64(1)) & mask
        if adding and not table.slots[slot]:
            if size == len(table.hashes):
                return place, size
            table.hashes[size] = hashes[place]
            size += 1
            table.slots[slot] = size
        numbers[place] = table.slots[slot] - 1
    return len(hashes), size


@kernel
def _first_words(hashes: np.ndarray, numbers: np.ndarray, known: int) -> np.ndarray:
    """The entries at which new whole words first occur."""
    places, count = np.empty(len(numbers), np.int64), 0
    for place in range(len(numbers)):
        if numbers[place] == known:
            known += 1
            places[count] = place
            count += hashes[place] & np.uint64(3) == WORD
    return places[:count]


@kernel
def weigh(strengths: Rows, idf: np.ndarray, unseen_idf: float) -> Rows:
    """Strength × idf at length 1, in place. Unknown terms count in the length, then go."""
    starts, columns, values = strengths
    kept, size = np.zeros(len(starts), np.int64), 0
    for row in range(len(starts) - 1):
        square = 1e-30
        for entry in entries(starts, row):
            values[entry] *= idf[columns[entry]] if columns[entry] >= 0 else unseen_idf
            square += np.float64(values[entry]) ** 2
        scale = UNIT / np.sqrt(square)
        for entry in entries(starts, row):
            column, units = columns[entry], max(np.rint(values[entry] * scale), 1.0)
            columns[size], values[size] = column, units / UNIT
            size += column >= 0
        kept[row + 1] = size
    return Rows(kept, columns[:size], values[:size])
