"""The words that mark clusters and categories. A category's name counts as one more document."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cosimdb.cosim.word_scores import Selection, WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.voting import dense_product
from cosimdb.model.collection import Collection, cluster_totals

CLUSTER_WORDS = 1500
MOST_WORDS = 20_000
"""In one cluster's W_S."""
MOST_SIMILARITIES = 60_000_000
"""In all the SC matrices together, at 8 bytes each."""


class WordCounts(NamedTuple):
    scores: WordScores
    support: np.ndarray  # for each term: its documents and names

    @classmethod
    def of(cls, collection: Collection, scores: WordScores, without: np.ndarray) -> "WordCounts":
        """The stored counts with the names, and without some documents."""
        gone = collection.batch(without)
        members = gone.labels.invert(len(collection.categories))
        lost = gone.terms.take(members.items)
        lost = Csr(
            lost.starts[members.starts], lost.columns, np.full(len(lost.columns), -1, np.int32)
        )
        named = collection.name_vectors._replace(
            values=np.ones(len(collection.name_vectors.columns), np.int32)
        )
        extra = ragged.side_by_side([named, lost])
        extra = extra.keep(collection.lexicon.vocabulary.are_words(extra.columns))
        counts = collection.without(without).term_counts
        documents = scores.documents + np.count_nonzero(named.lengths) - len(without)
        return cls(
            replace(
                scores,
                adjustments=extra,
                sizes=counts.sizes.astype(np.int32),
                documents=int(documents),
            ),
            counts.document_frequency,
        )

    def between(self, clusters: Lists, share: float) -> Selection:
        return self.scores.between_clusters(clusters, self.support, share)

    def within(self, clusters: Lists) -> Csr:
        return self.scores.within_clusters(clusters, MOST_WORDS)

    def totals(self, clusters: Lists) -> np.ndarray:
        return cluster_totals(clusters, self.scores.sizes)


def word_limit(collection: Collection) -> int:
    """The most words that χ-Sim relates in a cluster: fewer, if the store would grow too large."""
    settings = collection.settings
    kept = (1 - settings.pruning) * len(collection.clusters.live)
    return min(
        settings.cluster_words or CLUSTER_WORDS, int(np.sqrt(MOST_SIMILARITIES / max(kept, 1)))
    )


def select_sequentially(matrix: Csr, scores: np.ndarray, share: float) -> np.ndarray:
    """A mask of the columns chosen one at a time, each lowering the scores of those like it.

    A score falls by the word's largest squared cosine, over the documents, with a chosen word.
    """
    present = matrix._replace(values=np.ones(len(matrix.columns), np.float32))
    by_word = present.transpose(len(scores))
    holders = np.maximum(by_word.lengths, 1)
    left, gains = scores * (by_word.lengths > 0), np.zeros(len(scores))
    while left.any():
        best = int(left.argmax())
        gains[best], left[best] = left[best], 0
        (together,) = dense_product(by_word.between(best, best + 1), present, len(scores))
        left = np.minimum(left, scores * (1 - together**2 / (holders * holders[best])))
    order = np.argsort(-gains, kind="stable")
    chosen = np.zeros(len(scores), bool)
    chosen[order] = np.cumsum(gains[order]) - gains[order] < share * gains.sum()
    return chosen & (gains > 0)
