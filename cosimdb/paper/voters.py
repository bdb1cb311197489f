"""The documents that vote in each cluster, and the cluster's SC matrix."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cosimdb.cosim.chisim import Recurrence, column_similarities
from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import compact_columns
from cosimdb.kernels.voting import dense_product, pseudo_normalise
from cosimdb.model.collection import Collection
from cosimdb.paper.words import WordCounts, select_sequentially, word_limit
from cosimdb.settings import Settings
from cosimdb.store.similarities import WordSimilarities
from cosimdb.workers import Workers

NAME_KEY = -1
"""The key of a category's name, where it serves as a document."""


class Voters(NamedTuple):
    vectors: Csr
    labels: Lists
    keys: np.ndarray

    @classmethod
    def stack(cls, parts: list["Voters"]) -> "Voters":
        none = cls(Csr.empty(0), Lists.of([]), np.empty(0, np.int32))
        vectors, labels, keys = zip(none, *parts, strict=True)
        return cls(ragged.stack(vectors), ragged.stack(labels), np.concatenate(keys))

    def take(self, rows: np.ndarray) -> "Voters":
        tables = self.vectors.take(rows), self.labels.take(rows)
        return Voters(*tables, self.keys[rows])

    def between(self, first: int, stop: int) -> "Voters":
        tables = self.vectors.between(first, stop), self.labels.between(first, stop)
        return Voters(*tables, self.keys[first:stop])


class ClusterData(NamedTuple):
    documents: Voters
    held_out: np.ndarray  # keys of documents that vote, but have no part in χ-Sim
    essential: int  # so many of the first documents stay in any sample
    names: Voters
    words: np.ndarray  # W_S, sorted
    scores: np.ndarray


def fit_cluster(settings: Settings, data: ClusterData) -> tuple[Voters, WordSimilarities]:
    """The cluster's SC, and its voters with their vectors ready for comparing under it."""
    sample = medoids(data.documents.vectors, data.essential, settings.sample_size)
    voters = Voters.stack([data.documents.take(sample), data.names])
    matrix = voters.vectors.select_columns(data.words)
    holders = np.bincount(matrix.columns, minlength=len(data.words))
    if settings.selection == "sequential":
        holders *= select_sequentially(matrix, data.scores, settings.word_share)
    used = np.flatnonzero(holders)
    # χ-Sim learns from words that meet, so where it cannot take them all it takes the commonest.
    related = np.sort(np.lexsort((-data.scores[used], -holders[used]))[: settings.cluster_words])
    # Names are not sampled, so there may be more of them than it can afford.
    seen = np.flatnonzero(np.isin(voters.keys, data.held_out, invert=True))
    examples = voters.vectors.take(seen[: 2 * settings.sample_size])
    sc = word_similarities(examples, data.words[used[related]], settings)
    similar = WordSimilarities(data.words[used], _within_identity(sc, related, len(used)))
    return voters._replace(vectors=prepare(voters.vectors, similar, settings)), similar


def word_similarities(vectors: Csr, words: np.ndarray, settings: Settings) -> Csr:
    recurrence = Recurrence(settings.pseudo_norm, settings.pruning, settings.iterations, ceiling=1)
    sc = column_similarities(vectors.select_columns(words), len(words), recurrence)
    return sc._replace(values=sc.values.astype(np.float32))


def prepare(vectors: Csr, similar: WordSimilarities, settings: Settings) -> Csr:
    """Csr for which x × SC × yᵀ is the paper's equation 3, to the power of the pseudo-norm."""
    matrix = vectors.select_columns(similar.terms)
    powers = matrix._replace(values=matrix.values**settings.pseudo_norm)
    return pseudo_normalise(powers, similar.sc)


def _within_identity(sc: Csr, places: np.ndarray, size: int) -> Csr:
    """A larger SC, in which the words at any other place resemble only themselves."""
    identity = Csr(np.arange(size + 1), np.arange(size, dtype=np.int32), np.ones(size, np.float32))
    moved = sc._replace(columns=places.astype(np.int32)[sc.columns])
    return identity.with_rows(places, moved)


def fit_clusters(
    collection: Collection, clusters: np.ndarray, scores: WordScores, workers: Workers
) -> Iterator[tuple[Voters, WordSimilarities]]:
    """The held-out documents vote, but they choose no words."""
    members, names = (
        collection.clusters.members.take(clusters),
        collection.name_vectors,
    )
    (samples, essential), held_out = draw(collection, members), collection.documents.is_held_out
    words = WordCounts.of(collection, scores, np.flatnonzero(held_out)).within(members)
    named = members.keep(names.lengths[members.items] > 0)

    def gather(number: int) -> ClusterData:
        (categories,), (rows,) = named.row(number), samples.row(number)
        keys, batch = np.full(len(categories), NAME_KEY, np.int32), collection.batch(rows)
        sample = Voters(batch.terms, batch.labels, batch.keys)
        own_names = Voters(names.take(categories), Lists.singles(categories), keys)
        unseen = batch.keys[held_out[rows]]
        return ClusterData(sample, unseen, essential[number], own_names, *words.row(number))

    bounded = replace(collection.settings, cluster_words=word_limit(collection))
    return workers.spread(fit_cluster, bounded, range(len(clusters)), gather, "Fitting clusters")


POOL, LARGEST_POOL = 3, 6000
"""Medoids are chosen from a random pool of so many times their number."""


def draw(collection: Collection, clusters: Lists) -> tuple[Lists, np.ndarray]:
    """For each cluster, the rows of a random sample, and how many of them are essential.

    The essential ones come first: one for each category, which could otherwise get no vote.
    """
    settings, documents = collection.settings, collection.documents
    size, draws = settings.sample_size, documents.id_hashes
    pool = min(POOL * size, LARGEST_POOL) if settings.sampling == "medoids" else size
    members, samples, essential = (
        documents.members(clusters.items, len(collection.categories)),
        [],
        [],
    )
    # Held-out documents have low draws, and a trial would lose the voters that stand in for others.
    turns = draws[members.items] + documents.is_held_out[members.items]
    members = members._replace(items=members.items[np.lexsort((turns, members.entry_rows))])
    for first, stop in zip(clusters.starts[:-1], clusters.starts[1:], strict=True):
        own = members.between(first, stop)
        rows, firsts = np.unique(own.items), own.head(1).items
        spare = np.isin(rows, firsts, invert=True)
        samples.append(rows[np.lexsort((-draws[rows], spare))[:pool]].tolist())
        essential.append(min(len(rows) - spare.sum(), size))
    return Lists.of(samples), np.array(essential, np.int64)


def medoids(vectors: Csr, given: int, count: int) -> np.ndarray:
    """So many rows, among them the first `given`, with every row near one of them.

    This is the greedy build of Partitioning Around Medoids, on cosines.
    """
    rows = vectors.height
    if rows <= count:
        return np.arange(rows)
    vectors = vectors._replace(columns=vectors.columns.copy())
    cosines = dense_product(vectors, vectors.transpose(len(compact_columns(vectors.columns))), rows)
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
