"""All that is known of the documents and categories before a method is fitted to them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels.ragged import Lists
from cosimdb.model.documents import Documents
from cosimdb.settings import Settings
from cosimdb.signals.combined import Batch, Signals


class Clusters(NamedTuple):
    members: Lists  # a cluster that has lost them all keeps its number
    waiting: np.ndarray  # the documents that arrived since each was fitted

    @property
    def live(self) -> list[int]:
        return np.flatnonzero(self.members.lengths).tolist()

    def of(self, category: int) -> list[int]:
        return self.members.entry_rows[self.members.items == category].tolist()


NO_CLUSTERS = Clusters(Lists.empty(0), np.empty(0, np.int32))


@dataclass(frozen=True)
class Collection:
    settings: Settings
    categories: Categories
    documents: Documents
    signals: Signals
    clusters: Clusters

    def batch(self, rows: np.ndarray) -> Batch:
        documents, encodings = self.documents, tuple(it.stored(rows) for it in self.signals)
        labels = documents.labels.take(rows)
        return Batch(encodings, labels, documents.keys[rows], documents.fingerprints[rows])

    def without(self, rows: np.ndarray) -> Self:
        """With the evidence of some documents taken out, so that they look like new ones."""
        return replace(self, signals=self.signals.without(self.batch(rows))) if len(rows) else self


def totals(members: Lists, values: np.ndarray) -> np.ndarray:
    """For each cluster, the sum of a value that each category has."""
    sums = np.bincount(members.entry_rows, values[members.items], members.height)
    return sums.astype(np.int32)
