"""What the systems share: their input, term vectors, the tree, and turning scores into answers.

Scores are dense arrays with a row for each document. Minus infinity rules a column out.
"""

from collections.abc import Callable, Container
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.utils.extmath import row_norms

from cosimdb.taxonomy import Taxonomy

SEED = 0
MAX_ANSWERS = 5
BATCH_CELLS = 2_000_000
"""The most scores in one batch of documents. Raising it takes more memory, and fewer batches."""
ROOT = -1
"""The parent of a tree's top-level nodes."""

Predictor = Callable[[csr_array], np.ndarray]
"""Maps term counts to each document's best MAX_ANSWERS columns of `labels`, padded with -1."""


class Corpus(NamedTuple):
    """The training data of a system."""

    counts: csr_array  # documents × terms, raw
    labels: csr_array  # documents × categories, 0 or 1
    categories: list[str]  # the id of each column of `labels`
    taxonomy: Taxonomy


# Sparse matrices and term vectors


def binary(matrix: csr_array) -> csr_array:
    """Return ones where the matrix is positive, as floats, so that products cannot overflow."""
    return csr_array(matrix > 0, dtype=np.float64)


def column_counts(matrix: csr_array) -> np.ndarray:
    """Return the number of positive entries in each column."""
    return binary(matrix).sum(axis=0)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """Return 1 / values, and 0 for 0."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values != 0, dtype=np.float64)


def scale_rows(matrix: csr_array, factors: np.ndarray) -> csr_array:
    return csr_array(diags_array(factors) @ matrix)


def scale_columns(matrix: csr_array, factors: np.ndarray) -> csr_array:
    return csr_array(matrix @ diags_array(factors))


def unit_rows(matrix: csr_array) -> csr_array:
    """Return the matrix with each row scaled to a Euclidean length of 1. An empty row stays so."""
    return scale_rows(matrix, reciprocal(row_norms(matrix)))


def log_counts(counts: csr_array) -> csr_array:
    """Return ln(1 + tf)."""
    return csr_array(counts, dtype=np.float64).maximum(0).log1p()


class Vectoriser(NamedTuple):
    """Turns term counts into vectors of ln(1 + tf) × the term's weight, at unit length."""

    term_weights: np.ndarray

    def __call__(self, counts: csr_array) -> csr_array:
        return unit_rows(scale_columns(log_counts(counts), self.term_weights))


def fit_tf_idf(counts: csr_array) -> Vectoriser:
    """Return a vectoriser that weights a term by ln(1 + N / df), or by 0 if no document has it."""
    document_count = counts.shape[0]
    return Vectoriser(np.log1p(document_count * reciprocal(column_counts(counts))))


# The tree


class Tree:
    """The taxonomy as a tree of numbered nodes.

    The first `leaf_count` nodes are the corpus's categories, all as leaves. The groups above them
    follow. A category keeps its first parent only, and an inner one is a leaf within its own group.
    """

    def __init__(self, corpus: Corpus, kept_levels: Container[int] | None = None) -> None:
        """Build the tree. A group on a level that is not kept is replaced by its children."""
        self.leaf_count = len(corpus.categories)
        group_nodes: dict[str, int] = {}
        paths = []
        for leaf, category in enumerate(corpus.categories):
            path = []
            for level, group in enumerate(groups_above(corpus.taxonomy, category), 1):
                if kept_levels is None or level in kept_levels:
                    if group not in group_nodes:
                        group_nodes[group] = self.leaf_count + len(group_nodes)
                    path.append(group_nodes[group])
            paths.append([*path, leaf])
        self.node_count = self.leaf_count + len(group_nodes)

        self.parents = np.full(self.node_count, ROOT)
        depths = np.zeros(self.node_count, dtype=int)
        for path in paths:
            self.parents[path[1:]] = path[:-1]
            depths[path] = range(len(path))
        self.levels = [np.flatnonzero(depths == depth) for depth in np.unique(depths)]

        nodes = np.concatenate(paths)
        starts = np.cumsum([0, *map(len, paths)])
        self._paths = csr_array(
            (np.ones(len(nodes)), nodes, starts), shape=(self.leaf_count, self.node_count)
        )

    def members(self, labels: csr_array) -> csr_array:
        """Return documents × nodes, with ones for the documents at or below each node."""
        return binary(binary(labels) @ self._paths)

    def along_paths(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Combine the values of the nodes on each leaf's path. Return documents × leaves."""
        values = values.copy()
        for nodes in self.levels[1:]:
            values[:, nodes] = combine(values[:, nodes], values[:, self.parents[nodes]])
        return values[:, : self.leaf_count]


def groups_above(taxonomy: Taxonomy, category: str) -> list[str]:
    """Return the category's ancestors from the top down, and itself if it has children."""
    path = taxonomy.path(category)
    return path if taxonomy.children(category) else path[:-1]


# From scores to answers


def top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """Return the columns of each row's k highest scores in order, padded with -1."""
    width = min(k, scores.shape[1])
    unordered = np.argpartition(-scores, width - 1, axis=1)[:, :width]
    columns = np.sort(unordered, axis=1)  # so that equal scores come in the order of their columns
    values = np.take_along_axis(scores, columns, axis=1)
    columns = np.where(values > -np.inf, columns, -1)
    order = np.argsort(-values, axis=1, kind="stable")
    ranked = np.take_along_axis(columns, order, axis=1)
    return np.pad(ranked, ((0, 0), (0, k - width)), constant_values=-1)


def top_k_mask(scores: np.ndarray, k: int) -> np.ndarray:
    """Return a mask of each row's k highest scores."""
    height, width = scores.shape
    mask = np.zeros((height, width + 1), dtype=bool)  # the extra column takes the padding, -1
    np.put_along_axis(mask, top_k(scores, k), True, axis=1)
    return mask[:, :-1]


def keep_where(allowed: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the scores, with those that are not allowed ruled out."""
    return np.where(allowed, scores, -np.inf)


def keep_positive(scores: np.ndarray) -> np.ndarray:
    return keep_where(scores > 0, scores)


def make_predictor(
    corpus: Corpus, score: Callable[[csr_array], np.ndarray], cells_per_document: int = 0
) -> Predictor:
    """Return a predictor that ranks the categories by `score`, a batch of documents at a time.

    A document with no known term gets no answer, and a category with no training document is never
    one. Give `cells_per_document` if `score` makes arrays that are wider than the categories.
    """
    is_known_term = column_counts(corpus.counts) > 0
    has_documents = column_counts(corpus.labels) > 0
    width = max(1, cells_per_document, len(has_documents))
    batch_size = max(1, BATCH_CELLS // width)

    def predict(counts: csr_array) -> np.ndarray:
        counts = csr_array(counts)
        answers = np.full((counts.shape[0], MAX_ANSWERS), -1)
        if not has_documents.any():
            return answers
        answerable = np.flatnonzero(binary(counts) @ is_known_term)
        for start in range(0, len(answerable), batch_size):
            rows = answerable[start : start + batch_size]
            scores = keep_where(has_documents, score(counts[rows]))
            answers[rows] = top_k(scores, MAX_ANSWERS)
        return answers

    return predict
