"""Fit one cluster: a pure function from arrays to arrays, which may run on another machine."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.chisim import Recurrence, column_similarities
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import restrict
from cosimdb.kernels.voting import pseudo_normalise
from cosimdb.paper.sampling import medoids
from cosimdb.paper.words import select_sequentially
from cosimdb.settings import Settings
from cosimdb.store.similarities import WordSimilarities

NAME_KEY = -1
"""The key of a category's name, where it serves as a document."""


class Voters(NamedTuple):
    vectors: Rows
    labels: Lists
    keys: np.ndarray

    @classmethod
    def stack(cls, parts: list["Voters"]) -> "Voters":
        none = cls(ragged.empty(0), ragged.lists([]), np.empty(0, np.int32))
        vectors, labels, keys = zip(none, *parts, strict=True)
        return cls(ragged.stack(vectors), ragged.stack(labels), np.concatenate(keys))

    def take(self, rows: np.ndarray) -> "Voters":
        tables = ragged.take(self.vectors, rows), ragged.take(self.labels, rows)
        return Voters(*tables, self.keys[rows])

    def between(self, first: int, stop: int) -> "Voters":
        tables = ragged.between(self.vectors, first, stop), ragged.between(self.labels, first, stop)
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
    matrix = restrict(voters.vectors, data.words)
    holders = np.bincount(matrix.columns, minlength=len(data.words))
    if settings.selection == "sequential":
        holders *= select_sequentially(matrix, data.scores, settings.word_share)
    used = np.flatnonzero(holders)
    # χ-Sim learns from words that meet, so where it cannot take them all it takes the commonest.
    related = np.sort(np.lexsort((-data.scores[used], -holders[used]))[: settings.cluster_words])
    # Names are not sampled, so there may be more of them than it can afford.
    seen = np.flatnonzero(np.isin(voters.keys, data.held_out, invert=True))
    examples = ragged.take(voters.vectors, seen[: 2 * settings.sample_size])
    sc = word_similarities(examples, data.words[used[related]], settings)
    similar = WordSimilarities(data.words[used], _within_identity(sc, related, len(used)))
    return voters._replace(vectors=prepare(voters.vectors, similar, settings)), similar


def word_similarities(vectors: Rows, words: np.ndarray, settings: Settings) -> Rows:
    recurrence = Recurrence(settings.pseudo_norm, settings.pruning, settings.iterations, ceiling=1)
    sc = column_similarities(restrict(vectors, words), len(words), recurrence)
    return sc._replace(values=sc.values.astype(np.float32))


def prepare(vectors: Rows, similar: WordSimilarities, settings: Settings) -> Rows:
    """Rows for which x × SC × yᵀ is the paper's equation 3, to the power of the pseudo-norm."""
    matrix = restrict(vectors, similar.terms)
    powers = matrix._replace(values=matrix.values**settings.pseudo_norm)
    return pseudo_normalise(powers, similar.sc)


def _within_identity(sc: Rows, places: np.ndarray, size: int) -> Rows:
    """A larger SC, in which the words at any other place resemble only themselves."""
    identity = Rows(np.arange(size + 1), np.arange(size, dtype=np.int32), np.ones(size, np.float32))
    moved = sc._replace(columns=places.astype(np.int32)[sc.columns])
    return ragged.replace(identity, places, moved)
