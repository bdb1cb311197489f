"""Small corpora in which each category has three terms of its own."""

import numpy as np
from scipy.sparse import csr_matrix

from cosimdb.compare.systems import Corpus
from tests.evaluate.outcomes import taxonomy

NOISE_TERMS = 10
TREE = taxonomy(a="ab", b="ab", c="cd", d="cd", ab="top", cd="top", e="ef", f="ef", g="")


def corpus(label_sets, categories="abcdefg", hierarchy=TREE):
    labels = np.array([[c in given for c in categories] for given in label_sets], dtype=np.int8)
    noise = np.random.default_rng(0).random((len(labels), NOISE_TERMS)) < 0.15
    counts = np.hstack([2 * labels.repeat(3, axis=1), noise, np.zeros((len(labels), 1), int)])
    return Corpus(csr_matrix(counts), csr_matrix(labels), list(categories), hierarchy)
