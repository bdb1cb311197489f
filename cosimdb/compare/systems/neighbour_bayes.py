"""The nearest documents shortlist categories, and naive Bayes picks among them (Turing)."""

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.corpus import Corpus, Predictor
from cosimdb.compare.systems.selection import among_best, only, only_positive, predictor
from cosimdb.compare.systems.tree import ROOT, Tree
from cosimdb.compare.systems.vectors import inverse, presence, scale_columns, scale_rows, tf_idf

SHORTLIST = 10


def train(
    corpus: Corpus, neighbours: int = 10, family_weight: float = 0.3, smoothing: float = 0.35
) -> Predictor:
    weigh, tree = tf_idf(corpus.counts), Tree(corpus)
    vectors = weigh(corpus.counts)
    index, members = csr_array(vectors.T), tree.members(corpus.labels)
    evidence = _log_likelihood_ratios(vectors, corpus.labels, smoothing)
    parents = tree.parents[: tree.leaves]

    def score(counts: csr_array) -> np.ndarray:
        queries = weigh(counts)
        cosines = (queries @ index).toarray()
        votes = (csr_array(cosines * among_best(cosines, neighbours)) @ members).toarray()
        family = family_weight * votes[:, parents] * (parents != ROOT)
        shortlist = among_best(only_positive(votes[:, : tree.leaves] + family), SHORTLIST)
        return only(shortlist, (queries @ evidence).toarray())

    return predictor(corpus, score, max(vectors.shape[0], tree.size))


def _log_likelihood_ratios(vectors: csr_array, labels: csr_array, smoothing: float) -> csr_array:
    """ln P(term | category), mixed with P(term), less the part that all categories share.

    What is left is zero for a term that the category lacks, so the matrix stays sparse.
    """
    mass = csr_array(vectors.T @ presence(labels))
    given_category = scale_columns(mass, inverse(mass.sum(axis=0)))
    lift = scale_rows(given_category, mass.sum() * inverse(mass.sum(axis=1)))
    return (lift * ((1 - smoothing) / smoothing)).log1p()
