"""Build the router. Its words are chosen against the whole store, so each retrain does it anew."""

import numpy as np

from cosimdb.clusters.splitting import split_by_words
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import restrict, transpose
from cosimdb.kernels.voting import dense_product
from cosimdb.paper.cluster_fit import word_similarities
from cosimdb.paper.router import Router, power
from cosimdb.paper.words import CLUSTER_WORDS, WordCounts
from cosimdb.scores import Selection
from cosimdb.settings import Settings

MOST_NODES = 2000
"""χ-Sim for routing learns from no more clusters than this."""


def fit_router(counts: WordCounts, clusters: Lists, settings: Settings) -> Router:
    members, selected, parents = _levels(counts, clusters, settings)
    nodes, terms = ragged.stack(members), len(counts.support)
    weights, owed = zip(*(_weigh(words, settings) for words in selected), strict=True)
    holding = Rows(*nodes, np.ones(len(nodes.items), np.float32))
    return Router(
        transpose(ragged.stack(weights), terms),
        transpose(ragged.stack(owed), terms),
        transpose(holding, len(counts.scores.sizes)),
        ragged.starts_of([ragged.height(level) for level in members]),
        parents,
    )


def _levels(
    counts: WordCounts, clusters: Lists, settings: Settings
) -> tuple[list[Lists], list[Selection], np.ndarray]:
    """From the clusters up, each level's categories and words; and the parent of each node."""
    members, selected = [clusters], [counts.between(clusters, settings.routing_share)]
    parents = np.full(ragged.height(clusters), -1)
    for above in range(settings.levels - 2, 0, -1):
        below, first = members[-1], len(parents) - ragged.height(members[-1])
        parts = round(ragged.height(clusters) ** (above / (settings.levels - 1)))
        groups = split_by_words(selected[-1].vectors, counts.totals(below), parts)
        for number, group in enumerate(groups, len(parents)):
            parents[first + group] = number
        parents = np.append(parents, np.full(len(groups), -1))
        members.append(ragged.lists([list(np.unique(ragged.take(below, g).items)) for g in groups]))
        selected.append(counts.between(members[-1], settings.routing_share))
    return members, selected, parents


def _weigh(selected: Selection, settings: Settings) -> tuple[Rows, Rows]:
    """W_C × SC, scaled so that a product with a document ranks the nodes as equation 3 does."""
    selected = ragged.keep(selected, selected.scores > 0)
    own = selected.vectors._replace(values=selected.scores ** power(settings))
    weights, squares = own, np.bincount(ragged.owners(own), own.values**2, ragged.height(own))
    if settings.routing == "chisim":
        gained, more = _by_similar_words(selected.vectors, settings)
        weights, squares = ragged.side_by_side([own, gained]), squares + more
    # CP grows with the square of the documents that have the word.
    left = (1 - 1 / selected.documents) ** (2 * power(settings))
    owed = own._replace(values=own.values * (1 - left))
    return _divided(weights, np.sqrt(squares)), _divided(owed, np.sqrt(squares))


def _by_similar_words(vectors: Rows, settings: Settings) -> tuple[Rows, np.ndarray]:
    """What SC adds off its diagonal: to each node's vector, and to its squared length."""
    totals = np.bincount(vectors.columns, vectors.values)
    best = np.argsort(-totals, kind="stable")[: settings.cluster_words or CLUSTER_WORDS]
    words = np.sort(best[totals[best] > 0]).astype(np.int32)
    examples = ragged.between(vectors, 0, min(ragged.height(vectors), MOST_NODES))
    sc = word_similarities(examples, words, settings)
    matrix = restrict(vectors._replace(values=vectors.values**settings.pseudo_norm), words)
    gained = dense_product(matrix, ragged.keep(sc, sc.columns != ragged.owners(sc)), len(words))
    nodes = ragged.owners(matrix)
    squares = np.bincount(nodes, matrix.values * gained[nodes, matrix.columns], len(gained))
    rows, columns = np.nonzero(gained)
    return Rows(ragged.grouped(rows, len(gained)), words[columns], gained[rows, columns]), squares


def _divided(matrix: Rows, lengths: np.ndarray) -> Rows:
    values = matrix.values / lengths[ragged.owners(matrix)]
    return matrix._replace(values=values.astype(np.float32))
