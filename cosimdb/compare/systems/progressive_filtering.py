"""Each route down the tree is a pipeline of SVM filters, with thresholds chosen afterwards."""

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.corpus import SEED, Corpus, Predictor
from cosimdb.compare.systems.selection import BATCH_CELLS, predictor
from cosimdb.compare.systems.tree import Tree
from cosimdb.compare.systems.vectors import presence, tf_idf

THRESHOLDS = sorted((step / 5 for step in range(-5, 6)), key=abs)  # so that a tie keeps the mildest
HELD_OUT = 0.2
TIE_BREAK = 0.01


def train(corpus: Corpus, cost: float = 4.0) -> Predictor:
    weigh, tree = tf_idf(corpus.counts), Tree(corpus)
    vectors, labels = weigh(corpus.counts), presence(corpus.labels)
    thresholds = np.zeros(tree.size)
    held_out = min(int(HELD_OUT * vectors.shape[0]), BATCH_CELLS // tree.size)
    if held_out and len(tree.levels) > 1:
        held, rest = np.split(np.random.default_rng(SEED).permutation(vectors.shape[0]), [held_out])
        margins = tree.fit(vectors[rest], labels[rest], cost).margins(vectors[held])
        thresholds = choose_thresholds(tree, margins, labels[held])
    planes = tree.fit(vectors, labels, cost)
    return predictor(
        corpus,
        lambda counts: _clearance(tree, planes.margins(weigh(counts)) - thresholds),
        tree.size,
    )


def choose_thresholds(tree: Tree, margins: np.ndarray, labels: csr_array) -> np.ndarray:
    """From the bottom up, give each level the threshold with the most right answers."""
    thresholds, rows = np.zeros(tree.size), np.arange(len(margins))
    for nodes in reversed(tree.levels):
        right = []
        for threshold in THRESHOLDS:
            thresholds[nodes] = threshold
            right.append(labels[rows, _clearance(tree, margins - thresholds).argmax(axis=1)].sum())
        thresholds[nodes] = THRESHOLDS[np.argmax(right)]
    return thresholds


def _clearance(tree: Tree, slack: np.ndarray) -> np.ndarray:
    """By how much a document passes, or fails, the tightest filter of each pipeline."""
    return tree.down(np.minimum, slack) + TIE_BREAK * slack[:, : tree.leaves]
