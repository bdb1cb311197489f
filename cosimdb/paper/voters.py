"""Fit the clusters of the method `paper`: sample their voters, and learn their SC (section 3).

A cluster's *voters* are a sample of its documents, and the names of its categories. χ-Sim learns SC
from them, over the words of W_S. A document x is then compared with a voter y by equation 3:

    similarity(x, y)ᵏ = x∘ᵏ · SC · y∘ᵏᵀ / (‖x‖ × ‖y‖)    where ‖v‖² = v∘ᵏ · SC · v∘ᵏᵀ

Here ∘ᵏ raises each entry to the power k, the pseudo-norm. A voter is stored as y∘ᵏ / ‖y‖.
`fit_cluster` is a pure function from arrays to arrays, so it can run on another machine.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cosimdb.cosim.chisim import Recurrence, column_similarities
from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import compact_columns
from cosimdb.kernels.voting import pseudo_normalise
from cosimdb.model.collection import Collection
from cosimdb.paper.words import WordCounts, select_sequentially, word_limit
from cosimdb.settings import Settings
from cosimdb.store.similarities import WordSimilarities
from cosimdb.workers import Workers

NAME_KEY = -1
"""The key of a category's name, where it serves as a document."""

# Medoids are chosen from a random pool of some times their number. A larger pool offers better
# ones, and its table of cosines grows with the square.
POOL_FACTOR = 3
LARGEST_POOL = 6000


class Voters(NamedTuple):
    """Documents and names that vote for their labels. Each field has a row for each."""

    vectors: Csr
    labels: Lists
    keys: np.ndarray

    @classmethod
    def stack(cls, parts: list["Voters"]) -> "Voters":
        """Return the voters of all the parts, of which there may be none."""
        parts = [cls(Csr.empty(0), Lists.empty(0), np.empty(0, np.int32)), *parts]
        return cls(
            ragged.stack(part.vectors for part in parts),
            ragged.stack(part.labels for part in parts),
            np.concatenate([part.keys for part in parts]),
        )

    def take(self, rows: np.ndarray) -> "Voters":
        return Voters(self.vectors.take(rows), self.labels.take(rows), self.keys[rows])

    def between(self, first: int, stop: int) -> "Voters":
        vectors = self.vectors.between(first, stop)
        labels = self.labels.between(first, stop)
        return Voters(vectors, labels, self.keys[first:stop])


class ClusterData(NamedTuple):
    pool: Voters  # the documents to sample from
    required: int  # so many of the first of them stay in any sample
    held_out_keys: np.ndarray  # these vote, but have no part in χ-Sim
    names: Voters
    words: np.ndarray  # W_S, sorted
    word_scores: np.ndarray


def fit_clusters(
    collection: Collection, clusters: np.ndarray, scores: WordScores, workers: Workers
) -> Iterator[tuple[Voters, WordSimilarities]]:
    """Gather what each cluster needs, and fit them side by side.

    The held-out documents may vote, but have no say in which words are selected.
    """
    members = collection.clusters.members.take(clusters)
    is_held_out = collection.documents.is_held_out
    name_vectors = collection.name_vectors
    pools, required = _draw_pools(collection, members)
    counts = WordCounts.of(collection, scores, without=np.flatnonzero(is_held_out))
    selected = counts.within_clusters(members)
    named_members = members.keep(name_vectors.lengths[members.items] > 0)

    def gather(place: int) -> ClusterData:
        (rows,) = pools.row(place)
        batch = collection.batch(rows)
        (categories,) = named_members.row(place)
        name_keys = np.full(len(categories), NAME_KEY, np.int32)
        words, word_scores = selected.row(place)
        return ClusterData(
            pool=Voters(batch.terms, batch.labels, batch.keys),
            required=required[place],
            held_out_keys=batch.keys[is_held_out[rows]],
            names=Voters(name_vectors.take(categories), Lists.singles(categories), name_keys),
            words=words,
            word_scores=word_scores,
        )

    settings = replace(collection.settings, cluster_words=word_limit(collection))
    return workers.map_distributed(
        fit_cluster, settings, range(len(clusters)), gather, "Fitting clusters"
    )


def fit_cluster(settings: Settings, data: ClusterData) -> tuple[Voters, WordSimilarities]:
    """Return a cluster's voters, with their vectors normalised, and its SC."""
    sample = medoids(data.pool.vectors, data.required, settings.sample_size)
    voters = Voters.stack([data.pool.take(sample), data.names])

    matrix = voters.vectors.select_columns(data.words)
    document_frequency = np.bincount(matrix.columns, minlength=len(data.words))
    is_used = document_frequency > 0
    if settings.selection == "sequential":
        is_used &= select_sequentially(matrix, data.word_scores, settings.word_share)
    words = data.words[is_used]

    # χ-Sim learns from words that meet, so where it cannot take them all it takes the commonest.
    commonest_first = np.lexsort((-data.word_scores[is_used], -document_frequency[is_used]))
    related = np.sort(commonest_first[: settings.cluster_words])
    # Names are not sampled, so there may be more voters than χ-Sim can afford.
    training_rows = np.flatnonzero(~np.isin(voters.keys, data.held_out_keys))
    examples = voters.vectors.take(training_rows[: 2 * settings.sample_size])
    sc = word_similarities(examples, words[related], settings)

    similar = WordSimilarities(words, _embed_in_identity(sc, related, len(words)))
    return voters._replace(vectors=normalised_vectors(voters.vectors, similar, settings)), similar


def word_similarities(vectors: Csr, words: np.ndarray, settings: Settings) -> Csr:
    """Return the SC that χ-Sim learns from the vectors, for some sorted words."""
    recurrence = Recurrence(settings.pseudo_norm, settings.pruning, settings.iterations, ceiling=1)
    sc = column_similarities(vectors.select_columns(words), len(words), recurrence)
    return sc.astype(np.float32)


def normalised_vectors(vectors: Csr, similar: WordSimilarities, settings: Settings) -> Csr:
    """Return x∘ᵏ / ‖x‖ for each vector x, with a column for each word of SC."""
    matrix = vectors.select_columns(similar.terms)
    powers = matrix._replace(values=matrix.values**settings.pseudo_norm)
    return pseudo_normalise(powers, similar.sc)


def _embed_in_identity(sc: Csr, places: np.ndarray, size: int) -> Csr:
    """Return a larger SC with these words at `places`. Any other word resembles only itself."""
    moved = sc._replace(columns=places.astype(np.int32)[sc.columns])
    return Csr.identity(size).with_rows(places, moved)


def _draw_pools(collection: Collection, clusters: Lists) -> tuple[Lists, np.ndarray]:
    """Return the rows of each cluster's random pool, and how many of the first are required.

    One document of each category is required, since the category could otherwise get no vote.
    With random sampling the pool is the whole sample.
    """
    settings = collection.settings
    documents = collection.documents
    pool_size = settings.sample_size
    if settings.sampling == "medoids":
        pool_size = min(POOL_FACTOR * settings.sample_size, LARGEST_POOL)

    # Validation takes the held-out voters away, so they are drawn last. Id hashes are under 1,
    # which puts those documents at the end of their category here.
    by_category = documents.members(clusters.items, len(collection.categories))
    ranks = documents.id_hashes[by_category.items] + documents.is_held_out[by_category.items]
    order = np.lexsort((ranks, by_category.entry_rows))
    by_category = by_category._replace(items=by_category.items[order])

    pools = []
    required = []
    for first, stop in pairwise(clusters.starts):
        own = by_category.between(first, stop)
        rows = np.unique(own.items)
        is_required = np.isin(rows, own.head(1).items)
        # The highest id hashes come first, since held-out documents tend to have low ones.
        order = np.lexsort((-documents.id_hashes[rows], ~is_required))
        pools.append(rows[order[:pool_size]].tolist())
        required.append(min(is_required.sum(), settings.sample_size))
    return Lists.of(pools), np.array(required, np.int64)


def medoids(vectors: Csr, required: int, count: int) -> np.ndarray:
    """Return `count` rows such that every row is near one of them. The first `required` are in.

    This is the greedy build of Partitioning Around Medoids, on vectors of length 1. With nearest(i)
    as row i's highest cosine with a medoid so far, each step adds the row j with the highest

        gain(j) = Σᵢ max(cosine(i, j) − nearest(i), 0)
    """
    if vectors.height <= count:
        return np.arange(vectors.height)
    columns = vectors.columns.copy()
    width = len(compact_columns(columns))  # or the transpose would have a row for every term
    matrix = vectors._replace(columns=columns).to_scipy(width)
    cosines = (matrix @ matrix.T).toarray()
    is_medoid = np.arange(vectors.height) < required
    nearest = cosines[:required].max(axis=0, initial=0)

    def gains_from(rows: np.ndarray) -> np.ndarray:
        """Return the part of each gain that these rows contribute."""
        return np.maximum(cosines[rows] - nearest[rows, None], 0).sum(axis=0, dtype=float)

    gains = gains_from(np.arange(vectors.height))
    for _ in range(count - required):
        best = np.where(is_medoid, -np.inf, gains).argmax()
        is_medoid[best] = True
        # Only the rows that the new medoid is nearest to change their contribution.
        improved = np.flatnonzero(cosines[best] > nearest)
        gains -= gains_from(improved)
        nearest[improved] = cosines[best, improved]
        gains += gains_from(improved)
    return np.flatnonzero(is_medoid)
