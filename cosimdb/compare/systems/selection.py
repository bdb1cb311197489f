"""From scores to answers. A score of minus infinity rules a category out."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.corpus import ANSWERS, Corpus, Predictor
from cosimdb.compare.systems.vectors import column_counts, presence

BATCH_CELLS = 2_000_000
"""Bounds the dense scores of one batch of documents."""


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """Each row's k highest columns in order, padded with -1."""
    width = min(k, scores.shape[1])
    columns = np.sort(np.argpartition(-scores, width - 1, axis=1)[:, :width], axis=1)
    values = np.take_along_axis(scores, columns, axis=1)
    order = np.argsort(-values, axis=1, kind="stable")
    ranked = np.take_along_axis(np.where(values > -np.inf, columns, -1), order, axis=1)
    return np.pad(ranked, ((0, 0), (0, k - width)), constant_values=-1)


def among_best(scores: np.ndarray, k: int) -> np.ndarray:
    """A mask of each row's k highest columns."""
    mask = np.zeros((len(scores), scores.shape[1] + 1), dtype=bool)  # the padding lands last
    np.put_along_axis(mask, best(scores, k), True, axis=1)
    return mask[:, :-1]


def only(allowed: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.where(allowed, scores, -np.inf)


def only_positive(scores: np.ndarray) -> np.ndarray:
    return only(scores > 0, scores)


def predictor(
    corpus: Corpus, score: Callable[[csr_array], np.ndarray], width: int = 0
) -> Predictor:
    """Rank by `score`, which needs `width` cells a document if that is more than the categories.

    A document with no known term gets no answer, and a category with no document is not one.
    """
    known_terms = column_counts(corpus.counts) > 0
    taught = column_counts(corpus.labels) > 0
    batch = max(1, BATCH_CELLS // max(1, width, len(taught)))

    def predict(counts: csr_array) -> np.ndarray:
        counts = csr_array(counts)
        answers = np.full((counts.shape[0], ANSWERS), -1)
        readable = np.flatnonzero((presence(counts) @ known_terms) * taught.any())
        for start in range(0, len(readable), batch):
            rows = readable[start : start + batch]
            answers[rows] = best(only(taught, score(counts[rows])), ANSWERS)
        return answers

    return predict
