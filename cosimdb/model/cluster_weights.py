"""Fit one cluster: a pure function from arrays to arrays, which may run on another machine."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cosimdb.cosim.chisim import Recurrence, column_similarities
from cosimdb.kernels import ragged
from cosimdb.kernels.logistic import Examples, Solver, fit_weights
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import compact_columns, top_k, top_k_product
from cosimdb.model.collection import Collection
from cosimdb.model.cross_fitting import PER_LOG_ODDS
from cosimdb.settings import Settings
from cosimdb.workers import Workers

PASSES, SMALLEST_WEIGHT = 2, 0.25
SAMPLE, NEIGHBOURS, WEAKEST = 400, 10, 0.02
"""χ-Sim sees so many of a cluster's documents, and keeps so many similarities for each word."""
CENTROID_WORDS, BRIDGES = 50, 64
BRIDGE_WEIGHT = 3.0


class ClusterData(NamedTuple):
    vectors: Csr
    examples: Examples  # for each of the cluster's categories, by row of `vectors`
    words: np.ndarray  # the columns of W_S, sorted
    twice: bool  # fit again with the held-out examples


class ClusterModel(NamedTuple):
    trial_weights: Csr  # for each category, without the held-out documents
    weights: Csr  # with its bridges
    sc: Csr


def fit_cluster(settings: Settings, data: ClusterData) -> ClusterModel:
    examples = data.examples
    own = Lists(examples.starts, examples.documents).keep(examples.positive & ~examples.held_out)
    sc, bridges = _bridges(data.vectors, own, data.words, settings)
    # Small numbers for the terms keep the weight vector in the cache.
    columns = np.concatenate([data.vectors.columns, data.words[bridges.columns]])
    terms, cut = compact_columns(columns), len(data.vectors.columns)
    vectors = data.vectors._replace(columns=columns[:cut])
    bridges = Csr(bridges.starts, columns[cut:], BRIDGE_WEIGHT * bridges.values)
    solver = Solver(float(settings.cost), PASSES, SMALLEST_WEIGHT, data.twice)
    both = fit_weights(vectors, examples, bridges, len(terms), solver)
    both, trials = both._replace(columns=terms[both.columns]), 2 * np.arange(own.height)
    return ClusterModel(both.take(trials), both.take(trials + 1), sc)


def _bridges(vectors: Csr, own: Lists, words: np.ndarray, settings: Settings) -> tuple[Csr, Csr]:
    """SC, and centroid × SC on the words that a category lacks: evidence by way of similar words.

    The centroids are rows of χ-Sim's matrix too, so that words which share a category are alike.
    """
    if not len(words):
        return Csr.empty(0), Csr.empty(own.height)
    own, width = own.head(SAMPLE // own.height + 1), len(words)
    documents, members = np.unique(own.items, return_inverse=True)
    matrix = vectors.take(documents).select_columns(words)
    membership = Csr(own.starts, members.astype(np.int32), np.ones(len(members), np.float32))
    sums = top_k_product(membership, matrix, width, width)
    centroids = top_k(sums, CENTROID_WORDS).normalised()
    rows = ragged.stack([matrix, centroids._replace(values=2 * centroids.values)])
    sc = column_similarities(
        rows, width, Recurrence(1.0, 0.0, settings.bridge_steps, NEIGHBOURS, 1.0)
    )
    sc = sc._replace(values=sc.values.astype(np.float32)).keep(sc.values >= WEAKEST)
    bridges = top_k_product(centroids, sc, width, BRIDGES, sums)
    return sc, bridges._replace(values=np.sqrt(bridges.values)).normalised()


MARGIN, SMALL, LARGE = 2.0, 15, 90
"""In log-odds. A small category asks for none, since its few examples would be learnt by heart."""


def fit_clusters(
    collection: Collection,
    members: Lists,
    examples: Patched,
    words: Lists,
    twice: bool,
    workers: Workers,
) -> Iterator[ClusterModel]:
    """`examples` has a row for each document, and `members` and `words` one for each cluster."""
    by_category = _examples_by_category(examples, members.items, len(collection.categories))
    documents, signals, all_margins = collection.documents, collection.signals, _margins(collection)

    def gather(number: int) -> ClusterData:
        part = by_category.between(*members.starts[number : number + 2])
        local, (categories,) = part.columns.copy(), members.row(number)
        batch = collection.batch(compact_columns(local))
        filed = batch.labels.entry_rows.astype(np.int64) << 32 | batch.labels.items
        asked = local.astype(np.int64) << 32 | categories[part.entry_rows]
        positive = np.append(filed, -1)[filed.searchsorted(asked)] == asked
        margins = all_margins[categories[part.entry_rows]]
        offsets = part.values / np.float32(PER_LOG_ODDS) + np.where(positive, -margins, margins)
        own = Examples(part.starts, local, offsets, positive, documents.held_out[part.columns])
        return ClusterData(
            signals.vectors(batch)[0], own, words.row(number)[0] * signals.stride, twice
        )

    numbers = range(members.height)
    return workers.spread(fit_cluster, collection.settings, numbers, gather, "Fitting clusters")


def _margins(collection: Collection) -> np.ndarray:
    """By how much each category's weights should put an example on its right side.

    Where documents have several labels, some that would fit are missing. So those ask for less.
    """
    sizes = collection.categories.documents
    margin = MARGIN * max(collection.documents.labelled, 1) / max(sizes.sum(), 1)
    return np.interp(np.log(sizes + 1), np.log([SMALL, LARGE]), [0, margin]).astype(np.float32)


def _examples_by_category(examples: Patched, categories: np.ndarray, width: int) -> Csr:
    """For each of the categories, its examples' rows and offsets."""
    places = np.full(width, -1, np.int32)
    places[categories] = np.arange(len(categories))
    table = examples.merged()
    table = table._replace(columns=places[table.columns])
    return table.keep(table.columns >= 0).transpose(len(categories))
