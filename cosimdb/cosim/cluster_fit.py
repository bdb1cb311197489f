"""Fit one cluster: a pure function from arrays to arrays, which may run on another machine."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.chisim import Recurrence, column_similarities
from cosimdb.kernels.logistic import Examples, Solver, fit_weights
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import product, renumber, restrict, strongest, unit
from cosimdb.settings import Settings

PASSES, SMALLEST_WEIGHT = 2, 0.25
SAMPLE, NEIGHBOURS, WEAKEST = 400, 10, 0.02
"""χ-Sim sees so many of a cluster's documents, and keeps so many similarities for each word."""
CENTROID_WORDS, BRIDGES = 50, 64
BRIDGE_WEIGHT = 3.0


class ClusterData(NamedTuple):
    vectors: Rows
    examples: Examples  # for each of the cluster's categories, by row of `vectors`
    words: np.ndarray  # the columns of W_S, sorted
    twice: bool  # fit again with the held-out examples


class ClusterModel(NamedTuple):
    trial_weights: Rows  # for each category, without the held-out documents
    weights: Rows  # with its bridges
    sc: Rows


def fit_cluster(settings: Settings, data: ClusterData) -> ClusterModel:
    examples = data.examples
    own = ragged.keep(
        Lists(examples.starts, examples.documents), examples.positive & ~examples.held_out
    )
    sc, bridges = _bridges(data.vectors, own, data.words, settings)
    # Small numbers for the terms keep the weight vector in the cache.
    columns = np.concatenate([data.vectors.columns, data.words[bridges.columns]])
    terms, cut = renumber(columns), len(data.vectors.columns)
    vectors = data.vectors._replace(columns=columns[:cut])
    bridges = Rows(bridges.starts, columns[cut:], BRIDGE_WEIGHT * bridges.values)
    solver = Solver(float(settings.cost), PASSES, SMALLEST_WEIGHT, data.twice)
    both = fit_weights(vectors, examples, bridges, len(terms), solver)
    both, trials = both._replace(columns=terms[both.columns]), 2 * np.arange(ragged.height(own))
    return ClusterModel(ragged.take(both, trials), ragged.take(both, trials + 1), sc)


def _bridges(vectors: Rows, own: Lists, words: np.ndarray, settings: Settings) -> tuple[Rows, Rows]:
    """SC, and centroid × SC on the words that a category lacks: evidence by way of similar words.

    The centroids are rows of χ-Sim's matrix too, so that words which share a category are alike.
    """
    if not len(words):
        return ragged.empty(0), ragged.empty(ragged.height(own))
    own, width = ragged.head(own, SAMPLE // ragged.height(own) + 1), len(words)
    documents, members = np.unique(own.items, return_inverse=True)
    matrix = restrict(ragged.take(vectors, documents), words)
    membership = Rows(own.starts, members.astype(np.int32), np.ones(len(members), np.float32))
    sums = product(membership, matrix, width, width)
    centroids = unit(strongest(sums, CENTROID_WORDS))
    rows = ragged.stack([matrix, centroids._replace(values=2 * centroids.values)])
    sc = column_similarities(
        rows, width, Recurrence(1.0, 0.0, settings.bridge_steps, NEIGHBOURS, 1.0)
    )
    sc = ragged.keep(sc._replace(values=sc.values.astype(np.float32)), sc.values >= WEAKEST)
    bridges = product(centroids, sc, width, BRIDGES, sums)
    return sc, unit(bridges._replace(values=np.sqrt(bridges.values)))
