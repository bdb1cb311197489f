"""The first decision: which clusters a document is sent to."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.voting import dense_product
from cosimdb.settings import Settings
from cosimdb.signals.combined import Batch
from cosimdb.store.segments import Reader, Writer

MOST_CELLS = 4_000_000


class Router(NamedTuple):
    """Its nodes are the clusters and then, with more than two levels, groups of them."""

    weights: Rows  # terms × nodes
    owed: Rows  # the part of each weight that goes when one of the node's documents is left out
    homes: Rows  # categories × nodes: 1 where the node holds the category
    levels: np.ndarray  # where each level's nodes start
    parents: np.ndarray


def route(router: Router, batch: Batch, settings: Settings) -> np.ndarray:
    """For each document the nearest clusters, padded with -1."""
    count = len(batch.keys)
    routes = np.full((count, min(settings.routes, router.levels[1])), -1, np.int32)
    step = MOST_CELLS // (len(router.parents) + 1) + 1
    for first in range(0, count, step):
        span = first, min(first + step, count)
        part = ragged.between(batch.words, *span), ragged.between(batch.labels, *span)
        routes[slice(*span)] = _descend(
            router, _closeness(router, *part, settings), settings.routes
        )
    return routes


def power(settings: Settings) -> float:
    """The cosine is equation 3 with a pseudo-norm of 1 and no similar words."""
    return settings.pseudo_norm if settings.routing == "chisim" else 1.0


def _closeness(router: Router, vectors: Rows, labels: Lists, settings: Settings) -> np.ndarray:
    nodes = len(router.parents)
    vectors = vectors._replace(values=vectors.values ** power(settings))
    closeness = dense_product(vectors, router.weights, nodes)
    if len(labels.items):
        filed = Rows(*labels, np.ones(len(labels.items), np.float32))
        at_home = dense_product(filed, router.homes, nodes) > 0
        closeness -= at_home * dense_product(vectors, router.owed, nodes)
    return closeness


def _descend(router: Router, closeness: np.ndarray, routes: int) -> np.ndarray:
    """Keep the best nodes of each level, from among the children of those kept above."""
    rows = np.arange(len(closeness))[:, None]
    kept = np.zeros((len(closeness), len(router.parents) + 1), bool)
    kept[:, -1] = True  # the root
    for first, stop in zip(router.levels[-2::-1], router.levels[:0:-1], strict=True):
        open_to = closeness[:, first:stop] * kept[:, router.parents[first:stop]]
        best = np.argsort(-open_to, axis=1, kind="stable")[:, :routes]
        kept[rows, first + best] = open_to[rows, best] > 0
    return np.where(kept[rows, best], best, -1)


def save_router(router: Router, writer: Writer) -> None:
    writer.table("weights", router.weights)
    writer.training.table("owed", router.owed)
    writer.training.table("homes", router.homes)
    writer.array("levels", router.levels)
    writer.array("parents", router.parents)


def load_router(reader: Reader) -> Router:
    return Router(
        reader.table("weights", ragged.empty(0)),
        reader.training.table("owed", ragged.empty(0)),
        reader.training.table("homes", ragged.empty(0)),
        reader.array("levels", np.int64),
        reader.array("parents", np.int64),
    )
