"""Choose the documents that stand for a cluster which has too many."""

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import renumber, transpose
from cosimdb.kernels.voting import dense_product
from cosimdb.methods.model import Basis
from cosimdb.settings import Settings

POOL, LARGEST_POOL = 3, 6000
"""Medoids are chosen from a random pool of so many times their number."""


def draw(basis: Basis, clusters: Lists, settings: Settings) -> tuple[Lists, np.ndarray]:
    """For each cluster, the keys of a random sample, and how many of them are essential.

    The essential ones come first: one for each category, which could otherwise get no vote.
    """
    size = settings.sample_size
    pool = min(POOL * size, LARGEST_POOL) if settings.sampling == "medoids" else size
    lots = np.zeros(basis.filed.keys.max(initial=0) + 1)
    lots[basis.filed.keys] = basis.filed.lots
    members, samples, essential = basis.members(clusters.items), [], []
    for first, stop in zip(clusters.starts[:-1], clusters.starts[1:], strict=True):
        own = ragged.between(members, first, stop)
        keys, firsts = np.unique(own.items), ragged.head(own, 1).items
        spare = np.isin(keys, firsts, invert=True)
        samples.append(keys[np.lexsort((lots[keys], spare))[:pool]].tolist())
        essential.append(min(len(keys) - spare.sum(), size))
    return ragged.lists(samples), np.array(essential, np.int64)


def medoids(vectors: Rows, given: int, count: int) -> np.ndarray:
    """So many rows, among them the first `given`, with every row near one of them.

    This is the greedy build of Partitioning Around Medoids, on cosines.
    """
    rows = ragged.height(vectors)
    if rows <= count:
        return np.arange(rows)
    vectors = vectors._replace(columns=vectors.columns.copy())
    cosines = dense_product(vectors, transpose(vectors, len(renumber(vectors.columns))), rows)
    chosen, served = np.arange(rows) < given, cosines[:given].max(axis=0, initial=0)

    def gains_from(documents: np.ndarray) -> np.ndarray:
        return np.maximum(cosines[documents] - served[documents, None], 0).sum(axis=0, dtype=float)

    gains = gains_from(np.arange(rows))
    for _ in range(count - given):
        best = np.where(chosen, -np.inf, gains).argmax()
        chosen[best], nearer = True, np.flatnonzero(cosines[best] > served)
        gains -= gains_from(nearer)
        served[nearer] = cosines[best, nearer]
        gains += gains_from(nearer)
    return np.flatnonzero(chosen)
