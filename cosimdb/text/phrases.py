"""Hash phrases, which are runs of words, and find those of a vocabulary in some texts.

The vocabulary must also have every beginning of each phrase. A search from one word then ends as
soon as its run is no such beginning, which is nearly always at once.
"""

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Lists
from cosimdb.text.vocabulary import Vocabulary, number_of
from cosimdb.text.words import Words

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FOLD_SHIFT = np.uint64(29)
_EMPTY_PHRASE = np.uint64(0)


@kernel
def hash_beginnings(phrases: Words) -> np.ndarray:
    """Return, for each word, the hash of its text from the first word to this one."""
    hashes = np.empty_like(phrases.hashes)
    for text in range(len(phrases.starts) - 1):
        phrase = _EMPTY_PHRASE
        for word in range(phrases.starts[text], phrases.starts[text + 1]):
            phrase = _with_word(phrase, phrases.hashes[word])
            hashes[word] = phrase
    return hashes


@kernel
def find_phrases(words: Words, vocabulary: Vocabulary, wanted: int) -> Lists:
    """Return the numbers of each text's phrases, of those that are below `wanted`."""
    starts = np.zeros(len(words.starts), np.int64)
    found = []
    for text in range(len(starts) - 1):
        stop = words.starts[text + 1]
        for first in range(words.starts[text], stop):
            phrase = _EMPTY_PHRASE
            for word in range(first, stop):
                phrase = _with_word(phrase, words.hashes[word])
                number = number_of(vocabulary, phrase)
                if number < 0:
                    break
                if number < wanted:
                    found.append(np.int32(number))
        starts[text + 1] = len(found)
    return Lists(starts, np.array(found, np.int32))


@inline
def _with_word(phrase: np.uint64, word: np.uint64) -> np.uint64:
    return ((phrase ^ (phrase >> _FOLD_SHIFT)) * _MIXER) ^ word
