"""Choose the documents that stand for a cluster which has too many."""

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import renumber, transpose
from cosimdb.kernels.voting import dense_product
from cosimdb.model.collection import Collection

POOL, LARGEST_POOL = 3, 6000
"""Medoids are chosen from a random pool of so many times their number."""


def draw(collection: Collection, clusters: Lists) -> tuple[Lists, np.ndarray]:
    """For each cluster, the rows of a random sample, and how many of them are essential.

    The essential ones come first: one for each category, which could otherwise get no vote.
    """
    settings, documents = collection.settings, collection.documents
    size, draws = settings.sample_size, documents.draws
    pool = min(POOL * size, LARGEST_POOL) if settings.sampling == "medoids" else size
    members, samples, essential = (
        documents.members(clusters.items, len(collection.categories)),
        [],
        [],
    )
    # Held-out documents have low draws, and a trial would lose the voters that stand in for others.
    turns = draws[members.items] + documents.held_out[members.items]
    members = members._replace(items=members.items[np.lexsort((turns, ragged.owners(members)))])
    for first, stop in zip(clusters.starts[:-1], clusters.starts[1:], strict=True):
        own = ragged.between(members, first, stop)
        rows, firsts = np.unique(own.items), ragged.head(own, 1).items
        spare = np.isin(rows, firsts, invert=True)
        samples.append(rows[np.lexsort((-draws[rows], spare))[:pool]].tolist())
        essential.append(min(len(rows) - spare.sum(), size))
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
