"""Term counts as vectors."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.utils.extmath import row_norms


def presence(matrix: csr_array) -> csr_array:
    """Ones where the matrix is positive, in a type that its products cannot overflow."""
    return csr_array(matrix > 0, dtype=np.float64)


def column_counts(matrix: csr_array) -> np.ndarray:
    return presence(matrix).sum(axis=0)


def inverse(values: np.ndarray) -> np.ndarray:
    """1 / values, and 0 for 0."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values != 0, dtype=np.float64)


def scale_rows(matrix: csr_array, factors: np.ndarray) -> csr_array:
    return csr_array(diags_array(factors) @ matrix)


def scale_columns(matrix: csr_array, factors: np.ndarray) -> csr_array:
    return csr_array(matrix @ diags_array(factors))


def unit_rows(matrix: csr_array) -> csr_array:
    return scale_rows(matrix, inverse(row_norms(matrix)))


def idf(counts: csr_array) -> np.ndarray:
    """Above zero for every term of the documents, and zero for any other."""
    return np.log1p(counts.shape[0] * inverse(column_counts(counts)))


def log_counts(counts: csr_array) -> csr_array:
    return csr_array(counts, dtype=np.float64).maximum(0).log1p()


class Weighting(NamedTuple):
    """Turns counts into ln(1 + tf) × the term's weight, at unit length."""

    term_weights: np.ndarray

    def __call__(self, counts: csr_array) -> csr_array:
        return unit_rows(scale_columns(log_counts(counts), self.term_weights))


def tf_idf(counts: csr_array) -> Weighting:
    return Weighting(idf(counts))


def joint_counts(counts: csr_array, labels: csr_array) -> csr_array:
    """Terms × categories: how many documents have both."""
    return csr_array(presence(counts).T @ presence(labels))
