"""Linear SVMs with sparse weights."""

import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack
from sklearn import config_context
from sklearn.svm import LinearSVC

from cosimdb.compare.systems.corpus import SEED

SMALLEST_WEIGHT = 0.005
MOST_WEIGHTS = 20_000_000
"""Shared by SVMs trained together: a weight for every term and category would not fit."""

BIAS = 0.1
"""The constant feature. A small one keeps large categories from winning on size alone."""


class Planes(NamedTuple):
    weights: csr_array  # terms × classifiers
    biases: np.ndarray

    def margins(self, vectors: csr_array) -> np.ndarray:
        return (vectors @ self.weights).toarray() + self.biases


class Plane(NamedTuple):
    weights: csr_array  # one row
    bias: float


class Examples:
    """Training vectors without their unused terms, which the solver would spend its time on."""

    def __init__(self, vectors: csr_array) -> None:
        self._width = vectors.shape[1]
        self.terms, columns = np.unique(vectors.indices, return_inverse=True)
        self._vectors = csr_array(
            (vectors.data, columns.astype(np.int32), vectors.indptr.astype(np.int32)),
            shape=(vectors.shape[0], len(self.terms)),
        )

    def fit(self, classes: np.ndarray, cost: float) -> LinearSVC:
        # A loose tolerance, since thousands are fitted and only the order of margins matters.
        svm = LinearSVC(C=cost, dual=True, tol=0.1, intercept_scaling=BIAS, random_state=SEED)
        # The warnings are about convergence, and about classes with one example.
        unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
        with unchecked, warnings.catch_warnings(action="ignore", category=UserWarning):
            return svm.fit(self._vectors, classes)

    def separate(self, positive: np.ndarray, cost: float, most_weights: int) -> Plane:
        if positive.all() or not positive.any() or not len(self.terms):
            return Plane(csr_array((1, self._width)), 1.0 if positive.any() else -1.0)
        svm = self.fit(positive, cost)
        sizes = np.abs(svm.coef_[0])
        kept = np.flatnonzero(sizes >= SMALLEST_WEIGHT)
        if len(kept) > most_weights:
            kept = np.argpartition(-sizes, most_weights)[:most_weights]
        row = (svm.coef_[0, kept], self.terms[kept], [0, len(kept)])
        return Plane(csr_array(row, shape=(1, self._width)), svm.intercept_[0])


def one_against_rest(vectors: csr_array, targets: csr_array, cost: float) -> list[Plane]:
    """One SVM for each column of `targets`."""
    examples, columns = Examples(vectors), csc_array(targets)
    planes = []
    for start, end in pairwise(columns.indptr):
        positive = np.zeros(vectors.shape[0], dtype=bool)
        positive[columns.indices[start:end]] = columns.data[start:end] > 0
        planes.append(examples.separate(positive, cost, MOST_WEIGHTS // targets.shape[1]))
    return planes


def stack(planes: Sequence[Plane]) -> Planes:
    weights, biases = zip(*planes, strict=True)
    return Planes(csr_array(vstack(weights).T), np.array(biases))
