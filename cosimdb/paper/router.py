"""The first decision: which clusters a document is sent to."""

from typing import NamedTuple

import numpy as np

from cosimdb.cosim.clusters import split_by_words
from cosimdb.cosim.word_scores import Selection
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.voting import dense_product
from cosimdb.paper.voters import word_similarities
from cosimdb.paper.words import CLUSTER_WORDS, WordCounts
from cosimdb.settings import Settings
from cosimdb.signals.combined import Batch
from cosimdb.store.segments import Reader, Writer

MOST_CELLS = 4_000_000


class Router(NamedTuple):
    """Its nodes are the clusters and then, with more than two levels, groups of them."""

    weights: Csr  # terms × nodes
    owed: Csr  # the part of each weight that goes when one of the node's documents is left out
    homes: Csr  # categories × nodes: 1 where the node holds the category
    levels: np.ndarray  # where each level's nodes start
    parents: np.ndarray


def route(router: Router, batch: Batch, settings: Settings) -> np.ndarray:
    """For each document the nearest clusters, padded with -1."""
    count = len(batch.keys)
    routes = np.full((count, min(settings.routes, router.levels[1])), -1, np.int32)
    step = MOST_CELLS // (len(router.parents) + 1) + 1
    for first in range(0, count, step):
        span = first, min(first + step, count)
        part = batch.terms.between(*span), batch.labels.between(*span)
        routes[slice(*span)] = _descend(
            router, _closeness(router, *part, settings), settings.routes
        )
    return routes


def power(settings: Settings) -> float:
    """The cosine is equation 3 with a pseudo-norm of 1 and no similar words."""
    return settings.pseudo_norm if settings.routing == "chisim" else 1.0


def _closeness(router: Router, vectors: Csr, labels: Lists, settings: Settings) -> np.ndarray:
    nodes = len(router.parents)
    vectors = vectors._replace(values=vectors.values ** power(settings))
    closeness = dense_product(vectors, router.weights, nodes)
    if len(labels.items):
        filed = Csr(*labels, np.ones(len(labels.items), np.float32))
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
        reader.table("weights", Csr.empty(0)),
        reader.training.table("owed", Csr.empty(0)),
        reader.training.table("homes", Csr.empty(0)),
        reader.array("levels", np.int64),
        reader.array("parents", np.int64),
    )


MOST_NODES = 2000
"""χ-Sim for routing learns from no more clusters than this."""


def fit_router(counts: WordCounts, clusters: Lists, settings: Settings) -> Router:
    members, selected, parents = _build_levels(counts, clusters, settings)
    nodes, terms = ragged.stack(members), len(counts.support)
    weights, owed = zip(*(_weigh(words, settings) for words in selected), strict=True)
    holding = Csr(*nodes, np.ones(len(nodes.items), np.float32))
    return Router(
        ragged.stack(weights).transpose(terms),
        ragged.stack(owed).transpose(terms),
        holding.transpose(len(counts.scores.sizes)),
        ragged.starts_of([level.height for level in members]),
        parents,
    )


def _build_levels(
    counts: WordCounts, clusters: Lists, settings: Settings
) -> tuple[list[Lists], list[Selection], np.ndarray]:
    """From the clusters up, each level's categories and words; and the parent of each node."""
    members, selected = [clusters], [counts.between(clusters, settings.routing_share)]
    parents = np.full(clusters.height, -1)
    for above in range(settings.levels - 2, 0, -1):
        below, first = members[-1], len(parents) - members[-1].height
        parts = round(clusters.height ** (above / (settings.levels - 1)))
        groups = split_by_words(selected[-1].vectors, counts.totals(below), parts)
        for number, group in enumerate(groups, len(parents)):
            parents[first + group] = number
        parents = np.append(parents, np.full(len(groups), -1))
        members.append(Lists.of([list(np.unique(below.take(g).items)) for g in groups]))
        selected.append(counts.between(members[-1], settings.routing_share))
    return members, selected, parents


def _weigh(selected: Selection, settings: Settings) -> tuple[Csr, Csr]:
    """W_C × SC, scaled so that a product with a document ranks the nodes as equation 3 does."""
    selected = selected.keep(selected.scores > 0)
    own = selected.vectors._replace(values=selected.scores ** power(settings))
    weights, squares = own, np.bincount(own.entry_rows, own.values**2, own.height)
    if settings.routing == "chisim":
        gained, more = _by_similar_words(selected.vectors, settings)
        weights, squares = ragged.side_by_side([own, gained]), squares + more
    # CP grows with the square of the documents that have the word.
    left = (1 - 1 / selected.documents) ** (2 * power(settings))
    owed = own._replace(values=own.values * (1 - left))
    return _divided(weights, np.sqrt(squares)), _divided(owed, np.sqrt(squares))


def _by_similar_words(vectors: Csr, settings: Settings) -> tuple[Csr, np.ndarray]:
    """What SC adds off its diagonal: to each node's vector, and to its squared length."""
    totals = np.bincount(vectors.columns, vectors.values)
    best = np.argsort(-totals, kind="stable")[: settings.cluster_words or CLUSTER_WORDS]
    words = np.sort(best[totals[best] > 0]).astype(np.int32)
    examples = vectors.between(0, min(vectors.height, MOST_NODES))
    sc = word_similarities(examples, words, settings)
    matrix = vectors._replace(values=vectors.values**settings.pseudo_norm).select_columns(words)
    gained = dense_product(matrix, sc.keep(sc.columns != sc.entry_rows), len(words))
    nodes = matrix.entry_rows
    squares = np.bincount(nodes, matrix.values * gained[nodes, matrix.columns], len(gained))
    rows, columns = np.nonzero(gained)
    return Csr(
        ragged.starts_of_rows(rows, len(gained)), words[columns], gained[rows, columns]
    ), squares


def _divided(matrix: Csr, lengths: np.ndarray) -> Csr:
    values = matrix.values / lengths[matrix.entry_rows]
    return matrix._replace(values=values.astype(np.float32))
