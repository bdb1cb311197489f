"""Texts as they are kept once they are split.

A text's *tokens* are the numbers of its words in a dictionary. A list of ready-made features also
has an *amount* for each token, and prose has none.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Lists
from cosimdb.kernels.sparse import compact_columns
from cosimdb.text.vocabulary import NO_TERMS, GrowingVocabulary, Vocabulary
from cosimdb.text.words import Words, decode


class Dictionary(NamedTuple):
    """The distinct words, by number."""

    vocabulary: Vocabulary  # of the words' hashes
    spellings: Patched  # Lists of code points; empty once a word is forgotten
    single: np.ndarray  # as in `Words`

    def spell(self, words: np.ndarray) -> list[str]:
        """Return the words that have these numbers."""
        starts, codes = self.spellings.take(words)
        text = decode(codes)
        return [text[begin:end] for begin, end in pairwise(starts.tolist())]

    def restore(self, tokens: Lists, amounts: Lists) -> Words:
        """Return what `split` gave for these texts, but without their fingerprints.

        The codes spell each distinct word once, and all of its occurrences point there.
        """
        spelling_rows = tokens.items.copy()
        distinct_words = compact_columns(spelling_rows)
        starts, codes = self.spellings.take(distinct_words)
        starts = starts.astype(np.uint32)
        prose = amounts.lengths == 0
        all_amounts = np.ones(len(tokens.items), np.float32)
        all_amounts[~prose[tokens.entry_rows]] = amounts.items
        return Words(
            starts=tokens.starts,
            begins=starts[:-1][spelling_rows],
            ends=starts[1:][spelling_rows],
            hashes=self.vocabulary.hashes[tokens.items],
            amounts=all_amounts,
            single=self.single[tokens.items],
            codes=codes.view(np.uint32),
            prose=prose,
            fingerprints=np.empty(0, np.uint64),
        )

    def without(self, words: np.ndarray) -> "Dictionary":
        """Return the dictionary with the hashes and the spellings of some words erased."""
        return Dictionary(self.vocabulary.without(words), self.spellings.clear(words), self.single)


NO_WORDS = Dictionary(NO_TERMS, Patched.of(Lists.empty(0)), np.empty(0, bool))


class GrowingDictionary:
    """Gives new words the next numbers, and leaves the dictionary that it starts from as it is."""

    def __init__(self, start: Dictionary) -> None:
        self._start = start
        self._vocabulary = GrowingVocabulary(start.vocabulary)
        self._new_spellings = [Lists.empty(0)]
        self._single = [start.single]

    def add(self, words: Words) -> tuple[Lists, Lists]:
        """Learn a batch's new words, and return the tokens and the amounts of its texts."""
        known = len(self._vocabulary)
        numbers = self._vocabulary.add(words.hashes)

        new_places = np.flatnonzero(numbers >= known)
        examples = np.empty(len(self._vocabulary) - known, np.int64)  # a place for each new word
        examples[numbers[new_places] - known] = new_places
        self._new_spellings.append(_spellings(words, examples))
        self._single.append(words.single[examples])

        amounts = Lists(words.starts, words.amounts)
        is_feature = ~words.prose[amounts.entry_rows]
        return Lists(words.starts, numbers), amounts.keep(is_feature)

    def finished(self) -> Dictionary:
        """Return the dictionary with all the words that were added."""
        spellings = self._start.spellings.append(ragged.stack(self._new_spellings))
        return Dictionary(self._vocabulary.finished(), spellings, np.concatenate(self._single))


def _spellings(words: Words, places: np.ndarray) -> Lists:
    """Return the code points of the words at the given places in a batch."""
    # With each begin and end in turn as the starts, the even rows of a table are the words.
    edges = np.stack([words.begins[places], words.ends[places]], axis=1).astype(np.int64)
    table = Lists(edges.ravel(), words.codes.view(np.int32))
    return table.take(2 * np.arange(len(places)))
