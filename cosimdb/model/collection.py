"""All that is known of the documents and categories before a method is fitted to them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cosimdb.categories import Categories
from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels.counts import Counts
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.model.documents import Documents
from cosimdb.settings import Settings
from cosimdb.signals.combined import Batch, Signals, fingerprints_with_fields
from cosimdb.signals.lexicon import Lexicon
from cosimdb.signals.signal import ChangeSet
from cosimdb.workers import Workers


class Clusters(NamedTuple):
    members: Lists  # the categories of each; a cluster that has lost them all keeps its number
    waiting: np.ndarray  # how many documents have arrived since each was fitted

    @property
    def live(self) -> list[int]:
        """The clusters that have a category."""
        return np.flatnonzero(self.members.lengths).tolist()

    def of(self, category: int) -> list[int]:
        """Return the clusters that hold a category."""
        return self.members.entry_rows[self.members.items == category].tolist()

    def members_of(self, clusters: list[int]) -> Lists:
        return self.members.take(np.array(clusters, np.int64))

    def waiting_shares(self, category_sizes: np.ndarray) -> np.ndarray:
        """Return the share of each cluster's documents that have arrived since it was fitted."""
        return self.waiting / np.maximum(cluster_totals(self.members, category_sizes), 1)


NO_CLUSTERS = Clusters(Lists.empty(0), np.empty(0, np.int32))


@dataclass(frozen=True)
class Collection:
    """A retrain makes a new one at each step, and a method is fitted to the last."""

    settings: Settings
    categories: Categories
    documents: Documents
    signals: Signals
    clusters: Clusters

    @property
    def lexicon(self) -> Lexicon:
        """The terms that all signals and methods share."""
        return self.signals.words.lexicon

    @property
    def term_counts(self) -> Counts:
        """How many of each category's documents have each term."""
        return self.signals.words.counts

    @property
    def name_vectors(self) -> Csr:
        """The tf-idf vector of each category's own text."""
        return self.signals.words.names

    def batch(self, rows: np.ndarray) -> Batch:
        """Return some learnt documents, as the signals have encoded them."""
        documents = self.documents
        return Batch(
            self.signals.stored(rows),
            documents.labels.take(rows),
            documents.keys[rows],
            documents.fingerprints[rows],
        )

    def learn(self, changes: ChangeSet, workers: Workers) -> Self:
        """Return the collection after the changes. Only its clusters are not brought up to date."""
        signals = self.signals.learn(changes, workers)
        arrivals = signals.words.lexicon.arrivals
        assert arrivals
        fingerprints = fingerprints_with_fields(arrivals.fingerprints, changes.inputs)
        documents = self.documents.updated(changes, fingerprints)
        return replace(self, categories=changes.categories, documents=documents, signals=signals)

    def with_documents(self, documents: Documents) -> Self:
        return replace(self, documents=documents)

    def without(self, rows: np.ndarray) -> Self:
        """Return the collection with some documents out of its evidence, so that they look new."""
        if not len(rows):
            return self
        return replace(self, signals=self.signals.without(self.batch(rows)))

    def word_scores_without(self, scores: WordScores, rows: np.ndarray) -> WordScores:
        """Return scores that leave some documents out, and count each name as a document."""
        term_count = len(self.lexicon.idf)
        members = self.documents.labels.take(rows).invert(len(self.categories))
        is_member = members.ones(np.int32).to_scipy(len(rows))
        in_document = self.lexicon.stored(rows).pattern.ones(np.int32).to_scipy(term_count)
        in_name = self.name_vectors.pattern.ones(np.int32).to_scipy(term_count)
        adjustments = Csr.from_scipy(in_name - is_member @ in_document)
        name_count = np.count_nonzero(self.name_vectors.lengths)
        return replace(
            scores,
            adjustments=adjustments.keep(self.lexicon.vocabulary.are_words(adjustments.columns)),
            sizes=(self.term_counts.sizes - members.lengths).astype(np.int32),
            documents=int(scores.documents + name_count - len(rows)),
        )


def cluster_totals(members: Lists, values: np.ndarray) -> np.ndarray:
    """Return each cluster's sum of a whole number that each category has."""
    return np.bincount(members.entry_rows, values[members.items], members.height).astype(np.int32)
