"""Select each cluster's two vocabularies, as in sections 2.2 and 2.3 of the paper.

    W_C    the words that tell a cluster from the rest of the store, which route documents to it
    W_S    the words that tell its own categories apart, which its voters are compared on

Both keep the best words, up to a share of the total score. A category's name counts as one more
of its documents.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.cosim.word_scores import Selection, WordScores
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.model.collection import Collection, cluster_totals

DEFAULT_CLUSTER_WORDS = 1500
"""The words that χ-Sim relates, unless a setting says otherwise. SC grows with their square."""
MOST_WORDS = 20_000
"""In one cluster's W_S. More keep rarer words, and make the voters larger and slower to search."""
MOST_SIMILARITIES = 60_000_000
"""In all the SC matrices together, at 8 bytes each."""


class WordCounts(NamedTuple):
    """The counts that W_C and W_S are selected from."""

    scores: WordScores
    document_frequency: np.ndarray  # for each term, with names counted as documents

    @classmethod
    def of(cls, collection: Collection, scores: WordScores, without: np.ndarray) -> "WordCounts":
        """Return the stored counts, with the names and without the documents in some rows."""
        frequency = collection.without(without).term_counts.document_frequency
        return cls(collection.word_scores_without(scores, without), frequency)

    def between_clusters(self, clusters: Lists, share: float) -> Selection:
        """Return each cluster's W_C."""
        return self.scores.between_clusters(clusters, self.document_frequency, share)

    def within_clusters(self, clusters: Lists) -> Csr:
        """Return each cluster's W_S, with the words' scores."""
        return self.scores.within_clusters(clusters, MOST_WORDS)

    def cluster_sizes(self, clusters: Lists) -> np.ndarray:
        return cluster_totals(clusters, self.scores.sizes)


def word_limit(collection: Collection) -> int:
    """Return the most words that χ-Sim may relate in a cluster.

    It is lower than the setting where the SC matrices would grow too large. After pruning they
    hold about clusters × (1 − pruning) × words² similarities.
    """
    settings = collection.settings
    full_matrices = (1 - settings.pruning) * len(collection.clusters.live)
    affordable = int(np.sqrt(MOST_SIMILARITIES / max(full_matrices, 1)))
    return min(settings.cluster_words or DEFAULT_CLUSTER_WORDS, affordable)


def select_sequentially(matrix: Csr, scores: np.ndarray, share: float) -> np.ndarray:
    """Return a mask of the words to keep, where a word is worth less if a better one repeats it.

    `matrix` is documents × words. The words are taken one at a time, by the highest gain. With n
    as the number of documents that have the words,

        gain(w) = score(w) × (1 − max n(w, v)² / (n(w) × n(v)))    over the words v taken so far

    The first words are kept, up to `share` of the total gain.
    """
    word_count = len(scores)
    # Plain arrays, since slicing a scipy matrix would cost more than all the rest of a step.
    words_of = np.split(matrix.columns, matrix.starts[1:-1])
    documents_of = matrix.pattern.invert(word_count)
    document_frequency = np.maximum(documents_of.lengths, 1)

    gains = np.zeros(word_count)
    remaining = scores * (documents_of.lengths > 0)
    while remaining.any():
        best = int(remaining.argmax())
        gains[best] = remaining[best]
        remaining[best] = 0
        (documents,) = documents_of.row(best)
        words_beside = np.concatenate([words_of[document] for document in documents.tolist()])
        together = np.bincount(words_beside, minlength=word_count)
        squared_cosines = together**2 / (document_frequency * document_frequency[best])
        remaining = np.minimum(remaining, scores * (1 - squared_cosines))

    order = np.argsort(-gains, kind="stable")
    gain_before = np.cumsum(gains[order]) - gains[order]
    is_kept = np.zeros(word_count, bool)
    is_kept[order] = gain_before < share * gains.sum()
    return is_kept & (gains > 0)
