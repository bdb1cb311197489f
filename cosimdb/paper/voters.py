"""Gather each cluster's sample, names and words, and fit the clusters side by side."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.model.collection import Collection
from cosimdb.paper.cluster_fit import NAME_KEY, ClusterData, Voters, fit_cluster
from cosimdb.paper.sampling import draw
from cosimdb.paper.words import WordCounts, word_limit
from cosimdb.scores import WordScores
from cosimdb.store.similarities import WordSimilarities
from cosimdb.workers import Workers


def fit_clusters(
    collection: Collection, clusters: np.ndarray, scores: WordScores, workers: Workers
) -> Iterator[tuple[Voters, WordSimilarities]]:
    """The held-out documents vote, but they choose no words."""
    members, names = (
        ragged.take(collection.clusters.members, clusters),
        collection.signals.words.names,
    )
    (samples, essential), held_out = draw(collection, members), collection.documents.held_out
    words = WordCounts.of(collection, scores, np.flatnonzero(held_out)).within(members)
    named = ragged.keep(members, ragged.lengths(names)[members.items] > 0)

    def gather(number: int) -> ClusterData:
        (categories,), (rows,) = ragged.row(named, number), ragged.row(samples, number)
        keys, batch = np.full(len(categories), NAME_KEY, np.int32), collection.batch(rows)
        sample = Voters(batch.words, batch.labels, batch.keys)
        own_names = Voters(ragged.take(names, categories), ragged.singles(categories), keys)
        unseen = batch.keys[held_out[rows]]
        return ClusterData(sample, unseen, essential[number], own_names, *ragged.row(words, number))

    bounded = replace(collection.settings, cluster_words=word_limit(collection))
    return workers.spread(fit_cluster, bounded, range(len(clusters)), gather, "Fitting clusters")
