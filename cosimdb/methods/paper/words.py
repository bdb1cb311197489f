"""The words that mark clusters and categories. A category's name counts as one more document."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.methods.grouping import totals
from cosimdb.methods.lesson import Lesson
from cosimdb.scores.selection import Selection, Selector, word_counts

MOST_SIMILARITIES = 60_000_000
"""In all the SC matrices together, at 8 bytes each."""


class WordCounts(NamedTuple):
    counts: Rows  # for each category and word, its documents
    sizes: np.ndarray
    selector: Selector

    @classmethod
    def of(cls, lesson: Lesson) -> "WordCounts":
        tally = lesson.basis.tally
        counts = tally.counts._replace(documents=tally.counts.documents + (tally.counts.names > 0))
        names = np.count_nonzero(ragged.lengths(lesson.basis.names))
        selector = lesson.selector._replace(
            word_documents=tally.support.astype(np.int32),
            documents=lesson.basis.census.documents + int(names),
        )
        whole_words = word_counts(counts, lesson.basis.lexicon.kinds)
        return cls(whole_words, tally.sizes.astype(np.int32), selector)

    def between(self, clusters: Lists, share: float) -> Selection:
        """W_C: the words that tell each cluster from the rest of the store."""
        counts = self.selector.roll_up(self.counts, clusters)
        return self.selector._replace(share=share).best_words(counts, self.totals(clusters))

    def within(self, clusters: Lists, limit: int) -> Rows:
        """W_S: the words that tell the categories of each cluster apart."""
        return self.selector.cluster_words(self.counts, self.sizes, clusters, limit)

    def totals(self, clusters: Lists) -> np.ndarray:
        return totals(clusters, self.sizes)


def word_limit(lesson: Lesson) -> int:
    """The most words in a cluster. Many clusters get fewer each, so that the store stays small."""
    settings = lesson.settings
    kept = (1 - settings.pruning) * len(lesson.basis.clusters.live)
    return min(settings.cluster_words, int(np.sqrt(MOST_SIMILARITIES / max(kept, 1))))


def select_sequentially(matrix: Rows, scores: np.ndarray, share: float) -> np.ndarray:
    """A mask of the columns chosen one at a time, each lowering the scores of those like it.

    A score falls by the word's largest squared cosine, over the documents, with a chosen word.
    """
    present = np.zeros((len(scores), ragged.height(matrix)), np.float32)
    present[matrix.columns, ragged.owners(matrix)] = 1
    holders = np.maximum(present.sum(axis=1), 1)
    novelty = 1 - (present @ present.T) ** 2 / np.outer(holders, holders)
    left, gains = scores.copy(), np.zeros(len(scores))
    while left.any():
        best = left.argmax()
        gains[best], left[best] = left[best], 0
        left = np.minimum(left, scores * novelty[best])
    order = np.argsort(-gains, kind="stable")
    chosen = np.zeros(len(scores), bool)
    chosen[order] = np.cumsum(gains[order]) - gains[order] < share * gains.sum()
    return chosen & (gains > 0)
