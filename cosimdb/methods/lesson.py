"""What one retrain hands to a method, and what it gets back."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import Counts, Tally, shift, squared_lengths, word_counts
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import count_columns
from cosimdb.methods.counting import Change, as_batch
from cosimdb.methods.model import Basis, Batch, Model
from cosimdb.scores.counting import count_terms
from cosimdb.scores.selection import Selector
from cosimdb.settings import Settings
from cosimdb.store.arrays import WordSimilarities
from cosimdb.store.versions import Versions, positions
from cosimdb.workers import Workers


class Verdicts(NamedTuple):
    """What the model makes of stored documents when each is left out."""

    keys: np.ndarray
    categories: np.ndarray  # the first answer, or -1
    probabilities: np.ndarray
    label_probabilities: np.ndarray  # of the likeliest true label


class Learnt(NamedTuple):
    parts: Any
    fitted: dict[int, WordSimilarities]
    verdicts: Verdicts


@dataclass
class Lesson:
    settings: Settings
    basis: Basis  # already up to date
    change: Change
    previous: Model | None  # None in a full build
    read: Callable[[np.ndarray], Versions]
    workers: Workers
    lone_words: float  # categories of this size and up ignore the words of only one document

    def model(self, parts: Any, fitted: Mapping[int, WordSimilarities]) -> Model:
        """The new model, not yet calibrated. A cluster that was not fitted keeps its old SC."""

        def similarities(cluster: int) -> WordSimilarities:
            if self.previous and cluster not in fitted:
                return self.previous.similarities(cluster)
            return fitted[cluster]

        uncalibrated: Any = None
        return Model(self.settings, self.basis, parts, uncalibrated, similarities)

    def documents(self, keys: np.ndarray) -> Batch:
        """A batch that has these stored documents, and perhaps others."""
        if self.previous is None:
            return self.change.arrived
        return as_batch(self.basis.lexicon, self.read(np.unique(keys)), self.workers)

    def only(self, keys: np.ndarray) -> Batch:
        """These stored documents, in the order of `documents`."""
        batch = self.documents(keys)
        return batch.take(np.unique(positions(batch.keys, keys)))

    def word_counts(self, categories: np.ndarray) -> Rows:
        if self.previous is None:
            return ragged.take(self._all_word_counts, categories)
        return self._word_counts(ragged.take(self.basis.tally.counts, categories), categories)

    def cluster_words(self, clusters: np.ndarray, limit: int) -> Rows:
        """W_S: the words that tell the categories of each cluster apart."""
        members = ragged.take(self.basis.clusters.members, clusters)
        counts, sizes = self.word_counts(members.items), self.basis.category_documents
        local = members._replace(items=np.arange(len(members.items)))
        return self.selector.cluster_words(counts, sizes[members.items], local, limit)

    def sample(self, low: float, high: float, most: int) -> np.ndarray:
        """Keys of documents with lots in a range, the lowest first.

        A text that is stored twice, even with its words in another order, is not really left
        out. So unique texts are preferred.
        """
        filed = self.basis.filed
        inside = (filed.lots >= low) & (filed.lots < high)
        unique = inside & ~self._repeated
        chosen = np.flatnonzero(unique if 4 * unique.sum() >= inside.sum() else inside)
        _, first = np.unique(filed.lots[chosen], return_index=True)
        return filed.keys[chosen[first[:most]]]

    @contextmanager
    def without_held_out(self) -> Iterator[Basis]:
        """The basis as if the held-out documents had never come, for as long as the block runs.

        What is fitted to scores that they took part in would do worse on them than on new
        documents. The counts are large, so they are changed in place.
        """
        tally, held_out = self.basis.tally, self.held_out
        width, support = len(tally.sizes), tally.support.copy()
        members = ragged.invert(held_out.labels, width)
        part = count_terms(held_out.vectors, members, ragged.empty(width), self.workers)
        count_columns(held_out.vectors.columns, -1, support)
        sizes = tally.sizes - ragged.lengths(members).astype(np.float32)
        shift(tally.counts, part, -1)
        squares = squared_lengths(tally.counts)
        yield self.basis._replace(tally=Tally(tally.counts, support, sizes, squares, tally.parents))
        shift(tally.counts, part, 1)

    @cached_property
    def held_out(self) -> Batch:
        return self.only(self.sample(0, self.basis.census.held_out_share, 10_000))

    @cached_property
    def selector(self) -> Selector:
        documents = self.basis.tally.support.copy()
        count_columns(self.basis.names.columns, -1, documents)
        score, share = self.settings.word_score, self.settings.word_share
        total = self.basis.census.documents
        return Selector(score, share, documents.astype(np.int32), total, self.workers)

    @cached_property
    def _all_word_counts(self) -> Rows:
        return self._word_counts(self.basis.tally.counts, slice(None))

    def _word_counts(self, counts: Counts, categories: Any) -> Rows:
        fewest = 1 + (self.basis.category_documents[categories] >= self.lone_words)
        return word_counts(counts, self.basis.lexicon.kinds, fewest)

    @cached_property
    def _repeated(self) -> np.ndarray:
        bags, keys = self.basis.filed.fingerprints >> np.uint64(32), self.basis.filed.keys
        same = np.append(False, bags[1:] == bags[:-1])
        groups = np.cumsum(~same)
        return np.isin(groups, groups[same & (keys != np.roll(keys, 1))], kind="table")
