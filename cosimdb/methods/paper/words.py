"""The words that mark clusters and categories. A category's name counts as one more document."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import word_counts
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import transpose
from cosimdb.kernels.voting import dense_product
from cosimdb.methods.grouping import totals
from cosimdb.methods.lesson import Lesson
from cosimdb.scores.selection import Selection, Selector

MOST_WORDS = 20_000
"""In one cluster's W_S."""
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
        whole_words = word_counts(
            counts, lesson.basis.lexicon.kinds, np.ones(len(tally.sizes), np.int64)
        )
        return cls(whole_words, tally.sizes.astype(np.int32), selector)

    def between(self, clusters: Lists, share: float) -> Selection:
        """W_C: the words that tell each cluster from the rest of the store."""
        counts = self.selector.roll_up(self.counts, clusters)
        return self.selector._replace(share=share).best_words(counts, self.totals(clusters))

    def within(self, clusters: Lists) -> Rows:
        """W_S: the words that tell the categories of each cluster apart."""
        return self.selector.cluster_words(self.counts, self.sizes, clusters, MOST_WORDS)

    def totals(self, clusters: Lists) -> np.ndarray:
        return totals(clusters, self.sizes)


def word_limit(lesson: Lesson) -> int:
    """The most words that χ-Sim relates in a cluster: fewer, if the store would grow too large."""
    settings = lesson.settings
    kept = (1 - settings.pruning) * len(lesson.basis.clusters.live)
    return min(settings.cluster_words, int(np.sqrt(MOST_SIMILARITIES / max(kept, 1))))


def select_sequentially(matrix: Rows, scores: np.ndarray, share: float) -> np.ndarray:
    """A mask of the columns chosen one at a time, each lowering the scores of those like it.

    A score falls by the word's largest squared cosine, over the documents, with a chosen word.
    """
    present = matrix._replace(values=np.ones(len(matrix.columns), np.float32))
    by_word = transpose(present, len(scores))
    holders = np.maximum(ragged.lengths(by_word), 1)
    left, gains = scores * (ragged.lengths(by_word) > 0), np.zeros(len(scores))
    while left.any():
        best = int(left.argmax())
        gains[best], left[best] = left[best], 0
        (together,) = dense_product(ragged.between(by_word, best, best + 1), present, len(scores))
        left = np.minimum(left, scores * (1 - together**2 / (holders * holders[best])))
    order = np.argsort(-gains, kind="stable")
    chosen = np.zeros(len(scores), bool)
    chosen[order] = np.cumsum(gains[order]) - gains[order] < share * gains.sum()
    return chosen & (gains > 0)
