"""Each category has a sparse code word, and each bit an SVM. The nearest code word wins."""

from math import ceil, sqrt

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.corpus import SEED, Corpus, Predictor
from cosimdb.compare.systems.selection import predictor
from cosimdb.compare.systems.svm import one_against_rest, stack
from cosimdb.compare.systems.vectors import presence, tf_idf


def train(corpus: Corpus, length: float = 12.0, ones: int = 6, cost: float = 1.0) -> Predictor:
    """Code words have length × √categories bits, so that few need share more than one."""
    weigh, categories = tf_idf(corpus.counts), len(corpus.categories)
    code = greedy_code(categories, max(ones, ceil(length * sqrt(categories))), ones)
    planes = stack(one_against_rest(weigh(corpus.counts), presence(corpus.labels) @ code, cost))
    # Every word has as many ones, so the nearest has the largest sum of margins.
    return predictor(corpus, lambda counts: planes.margins(weigh(counts)) @ code.T, code.shape[1])


def greedy_code(words: int, bits: int, ones: int) -> csr_array:
    """Each word takes the bits that have least often been set together, then the least used.

    Two words that share a pair of bits are what makes both rows and columns alike.
    """
    rng = np.random.default_rng(SEED)
    together = np.zeros((bits, bits), dtype=np.int32)
    code = np.empty((words, ones), dtype=int)
    for word in code:
        penalty = (together.diagonal() + rng.random(bits)) / (words + 1)  # below one clash
        for place in range(ones):
            word[place] = bit = penalty.argmin()
            penalty += together[bit]
            penalty[bit] = np.inf
        together[np.ix_(word, word)] += 1
    starts = np.arange(words + 1) * ones
    return csr_array((np.ones(code.size), code.ravel(), starts), shape=(words, bits))
