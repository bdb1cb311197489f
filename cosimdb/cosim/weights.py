"""Gather what each cluster needs, and fit the clusters side by side."""

from collections.abc import Iterator

import numpy as np

from cosimdb.cosim.cluster_fit import ClusterData, ClusterModel, fit_cluster
from cosimdb.cosim.left_out import PER_LOG_ODDS
from cosimdb.kernels import layers, ragged
from cosimdb.kernels.layers import Layers
from cosimdb.kernels.logistic import Examples
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import renumber, transpose
from cosimdb.model.collection import Collection
from cosimdb.workers import Workers

MARGIN, SMALL, LARGE = 2.0, 15, 90
"""In log-odds. A small category asks for none, since its few examples would be learnt by heart."""


def fit_clusters(
    collection: Collection,
    members: Lists,
    examples: Layers,
    words: Lists,
    twice: bool,
    workers: Workers,
) -> Iterator[ClusterModel]:
    """`examples` has a row for each document, and `members` and `words` one for each cluster."""
    by_category = _by_category(examples, members.items, len(collection.categories))
    documents, signals, all_margins = collection.documents, collection.signals, _margins(collection)

    def gather(number: int) -> ClusterData:
        part = ragged.between(by_category, *members.starts[number : number + 2])
        local, (categories,) = part.columns.copy(), ragged.row(members, number)
        batch = collection.batch(renumber(local))
        filed = ragged.owners(batch.labels).astype(np.int64) << 32 | batch.labels.items
        asked = local.astype(np.int64) << 32 | categories[ragged.owners(part)]
        positive = np.append(filed, -1)[filed.searchsorted(asked)] == asked
        margins = all_margins[categories[ragged.owners(part)]]
        offsets = part.values / np.float32(PER_LOG_ODDS) + np.where(positive, -margins, margins)
        own = Examples(part.starts, local, offsets, positive, documents.held_out[part.columns])
        return ClusterData(
            signals.vectors(batch)[0], own, ragged.row(words, number)[0] * signals.stride, twice
        )

    numbers = range(ragged.height(members))
    return workers.spread(fit_cluster, collection.settings, numbers, gather, "Fitting clusters")


def _margins(collection: Collection) -> np.ndarray:
    """By how much each category's weights should put an example on its right side.

    Where documents have several labels, some that would fit are missing. So those ask for less.
    """
    sizes = collection.categories.documents
    margin = MARGIN * max(collection.documents.labelled, 1) / max(sizes.sum(), 1)
    return np.interp(np.log(sizes + 1), np.log([SMALL, LARGE]), [0, margin]).astype(np.float32)


def _by_category(examples: Layers, categories: np.ndarray, width: int) -> Rows:
    """For each of the categories, its examples' rows and offsets."""
    places = np.full(width, -1, np.int32)
    places[categories] = np.arange(len(categories))
    table = layers.merged(examples)
    table = table._replace(columns=places[table.columns])
    return transpose(ragged.keep(table, table.columns >= 0), len(categories))
