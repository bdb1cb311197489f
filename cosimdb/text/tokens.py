"""Texts as they are kept once they are split: each is a list of the numbers of its words."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Lists
from cosimdb.kernels.sparse import compact_columns
from cosimdb.text.vocabulary import NO_TERMS, GrowingVocabulary, Vocabulary
from cosimdb.text.words import Words


class Dictionary(NamedTuple):
    """The distinct words, by number."""

    vocabulary: Vocabulary  # of the words' hashes
    spellings: Patched  # Lists of code points; empty once a word is forgotten
    single: np.ndarray  # the word is one character of a script without spaces

    def spell(self, words: np.ndarray) -> list[str]:
        starts, codes = self.spellings.take(words)
        text, edges = codes.tobytes().decode("utf-32-le", "surrogatepass"), starts.tolist()
        return list(map(text.__getitem__, map(slice, edges, edges[1:])))

    def restore(self, tokens: Lists, amounts: Lists) -> Words:
        """What `split` gave for these texts, but for their fingerprints."""
        local = tokens.items.copy()
        used = compact_columns(local)
        edges, codes = self.spellings.take(used)
        edges, prose = edges.astype(np.uint32), amounts.lengths == 0
        values = np.ones(len(local), np.float32)
        values[~prose[tokens.entry_rows]] = amounts.items
        hashes, single = self.vocabulary.hashes[tokens.items], self.single[tokens.items]
        places, none = (edges[local], edges[1:][local]), np.empty(0, np.uint64)
        return Words(
            tokens.starts, *places, hashes, values, single, codes.view(np.uint32), prose, none
        )

    def without(self, words: np.ndarray) -> "Dictionary":
        spellings = self.spellings.clear(words)
        return Dictionary(self.vocabulary.without(words), spellings, self.single)


NO_WORDS = Dictionary(NO_TERMS, Patched.of(Lists.empty(0)), np.empty(0, bool))


class GrowingDictionary:
    def __init__(self, start: Dictionary) -> None:
        self._start, self._vocabulary = start, GrowingVocabulary(start.vocabulary)
        self._spellings, self._single = [Lists.empty(0)], [start.single]

    def add(self, words: Words) -> tuple[Lists, Lists]:
        known = len(self._vocabulary)
        numbers = self._vocabulary.add(words.hashes)
        new = np.flatnonzero(numbers >= known)
        places = np.empty(len(self._vocabulary) - known, np.int64)
        places[numbers[new] - known] = new
        edges = np.stack([words.begins[places], words.ends[places]], axis=1).astype(np.int64)
        letters = Lists(edges.ravel(), words.codes.view(np.int32))
        self._spellings.append(letters.take(2 * np.arange(len(places))))
        self._single.append(words.single[places])
        amounts = Lists(words.starts, words.amounts)
        return Lists(words.starts, numbers), amounts.keep(~words.prose[amounts.entry_rows])

    def finished(self) -> Dictionary:
        spellings = self._start.spellings.append(ragged.stack(self._spellings))
        return Dictionary(self._vocabulary.finished(), spellings, np.concatenate(self._single))
