"""Fit one cluster: a pure function from arrays to arrays, which may run on another machine."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.chisim import Recurrence, column_similarities
from cosimdb.kernels.logistic import Examples, fit_weights
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import product, renumber, restrict
from cosimdb.settings import Settings
from cosimdb.store.arrays import WordSimilarities

PASSES, SMALLEST_WEIGHT = 3, 0.01
SAMPLE_PER_CATEGORY, NEIGHBOURS, BRIDGES, WEAKEST = 100, 10, 100, 0.05
UNSEEN_ONLY = False


class ClusterData(NamedTuple):
    vectors: Rows
    examples: Examples  # for each of the cluster's categories, by row of `vectors`
    words: np.ndarray  # W_S, sorted


def fit_cluster(settings: Settings, data: ClusterData) -> tuple[Rows, WordSimilarities]:
    """Each category's weights and bridges, and the cluster's SC."""
    examples = data.examples
    own = ragged.keep(Lists(examples.starts, examples.documents), examples.positive)
    sc, bridges = _bridges(data.vectors, own, data.words, settings)
    # Small numbers for the terms keep the weight vector in the cache.
    columns = np.concatenate([data.vectors.columns, data.words[bridges.columns]])
    terms, cut = renumber(columns), len(data.vectors.columns)
    vectors = data.vectors._replace(columns=columns[:cut])
    bridges = bridges._replace(columns=columns[cut:])
    solver = settings.cost, PASSES, SMALLEST_WEIGHT
    weights = fit_weights(vectors, examples, bridges, len(terms), *solver)
    return weights._replace(columns=terms[weights.columns]), WordSimilarities(data.words, sc)


def _bridges(vectors: Rows, own: Lists, words: np.ndarray, settings: Settings) -> tuple[Rows, Rows]:
    """SC, and centroid × SC without the diagonal: evidence by way of co-similar words."""
    most = min(SAMPLE_PER_CATEGORY, 2 * settings.cluster_documents // ragged.height(own) + 1)
    own = ragged.head(own, most)
    documents, members = np.unique(own.items, return_inverse=True)
    matrix = restrict(ragged.take(vectors, documents), words)
    recurrence = Recurrence(1.0, 0.0, settings.bridge_steps, NEIGHBOURS, 1.0)
    sc = column_similarities(matrix, len(words), recurrence)
    sc = ragged.keep(sc._replace(values=sc.values.astype(np.float32)), sc.values >= WEAKEST)
    membership = Rows(own.starts, members.astype(np.int32), np.ones(len(members), np.float32))
    centroids = product(membership, matrix, len(words), BRIDGES)
    others = ragged.keep(sc, sc.columns != ragged.owners(sc))
    bridges = product(centroids, others, len(words), BRIDGES)
    rows = ragged.owners(bridges)
    bridges.values[:] /= np.sqrt(np.bincount(rows, bridges.values**2))[rows]
    return sc, bridges
