"""Choose a category of the second level, then a leaf below it (arthur_general)."""

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.corpus import ANSWERS, Corpus, Predictor
from cosimdb.compare.systems.selection import best, predictor
from cosimdb.compare.systems.tree import Tree
from cosimdb.compare.systems.vectors import tf_idf


def train(corpus: Corpus, cost: float = 4.0) -> Predictor:
    weigh, tree = tf_idf(corpus.counts), Tree(corpus, kept_levels={2})
    planes = tree.fit(weigh(corpus.counts), corpus.labels, cost)
    top = tree.levels[0]

    def score(counts: csr_array) -> np.ndarray:
        margins = planes.margins(weigh(counts))
        places = np.full((len(margins), len(top) + 1), -np.inf)  # the padding lands last
        np.put_along_axis(places, best(margins[:, top], ANSWERS), -np.arange(ANSWERS), axis=1)
        # The first choice is final: a leaf's margin is squeezed to less than one place.
        scores = np.arctan(margins) / np.pi
        scores[:, top] = places[:, :-1]
        return tree.down(np.add, scores)

    return predictor(corpus, score, tree.size)
