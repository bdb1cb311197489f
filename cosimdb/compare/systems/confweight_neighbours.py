"""Nearest neighbours, with terms weighted by how surely they mark a category (NakaCristo)."""

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.corpus import Corpus, Predictor
from cosimdb.compare.systems.selection import among_best, only_positive, predictor
from cosimdb.compare.systems.vectors import Weighting, column_counts, joint_counts, presence

LEAST_WEIGHT = 0.001
"""In a tiny corpus no term is sure, and every document would be empty."""


def train(
    corpus: Corpus,
    z: float = 1.0,
    neighbours: int = 10,
    key_terms: int = 100,
    shared_terms: int = 1,
    power: float = 3,
) -> Predictor:
    weigh = Weighting(confweights(corpus.counts, corpus.labels, z))
    index, labels = csr_array(weigh(corpus.counts).T), presence(corpus.labels)
    occurrences = presence(index)

    def score(counts: csr_array) -> np.ndarray:
        queries = weigh(counts)
        comparable = (_heaviest(queries, key_terms) @ occurrences).toarray() >= shared_terms
        cosines = (queries @ index).toarray() * comparable
        # The pseudo-distance is 1 / cosine, and a vote falls with a power of it.
        votes = csr_array(cosines * among_best(cosines, neighbours)).power(power)
        return only_positive((votes @ labels).toarray())

    return predictor(corpus, score, labels.shape[0])


def confweights(counts: csr_array, labels: csr_array, z: float) -> np.ndarray:
    """Each term's greatest strength in any category, squared.

    Strength sets the least that the term's rate in the category can be, at confidence z,
    against the most that its rate elsewhere can be.
    """
    joint, frequencies = joint_counts(counts, labels).tocoo(), column_counts(counts)
    sizes = column_counts(labels)[joint.col]
    inside = _bound(joint.data, sizes, -z)
    outside = _bound(frequencies[joint.row] - joint.data, counts.shape[0] - sizes, z)
    strengths = np.zeros(len(frequencies))
    np.maximum.at(strengths, joint.row, np.log2(np.maximum(1, 2 * inside / (inside + outside))))
    return np.maximum(strengths**2, LEAST_WEIGHT) * (frequencies > 0)


def _bound(hits: np.ndarray, trials: np.ndarray, z: float) -> np.ndarray:
    """One end of the Agresti-Coull interval for a proportion."""
    rate = (hits + z**2 / 2) / (trials + z**2)
    return np.maximum(0, rate + z * np.sqrt(rate * (1 - rate) / (trials + z**2)))


def _heaviest(vectors: csr_array, k: int) -> csr_array:
    """Ones at each row's k largest values."""
    cells = vectors.tocoo()
    order = np.lexsort((cells.col, -cells.data, cells.row))
    kept = order[np.arange(len(order)) - vectors.indptr[cells.row[order]] < k]
    return csr_array((np.ones(len(kept)), (cells.row[kept], cells.col[kept])), vectors.shape)
