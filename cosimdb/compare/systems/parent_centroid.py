"""The category whose centroid, added to its parent's, is nearest (XipengQiu)."""

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.corpus import Corpus, Predictor
from cosimdb.compare.systems.selection import only_positive, predictor
from cosimdb.compare.systems.tree import ROOT, Tree
from cosimdb.compare.systems.vectors import log_counts, presence, tf_idf, unit_rows


def train(corpus: Corpus, idf_share: float = 0.3) -> Predictor:
    weigh, tree = tf_idf(corpus.counts), Tree(corpus)
    frequencies = csr_array(tree.members(corpus.labels).T @ unit_rows(log_counts(corpus.counts)))
    mixed = (1 - idf_share) * unit_rows(frequencies) + idf_share * weigh(presence(frequencies))
    centroids = csr_array(unit_rows(mixed).T)
    # A top-level category stands in for its own parent, or it would score half as much.
    parents = np.where(tree.parents == ROOT, np.arange(tree.size), tree.parents)[: tree.leaves]

    def score(counts: csr_array) -> np.ndarray:
        cosines = (weigh(counts) @ centroids).toarray()
        return only_positive(cosines[:, : tree.leaves] + cosines[:, parents])

    return predictor(corpus, score, tree.size)
