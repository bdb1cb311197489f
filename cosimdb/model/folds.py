"""Deal documents into folds, each of which is taken out of the evidence in its turn.

A left-out document must look like a new one. So its near copies leave with it, and every category
loses the same number of documents in each fold. If only its own category shrank, then among
categories of equal size the smallest would always be right, and a ranker would learn just that.
"""

import zlib
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.ragged import Lists
from cosimdb.model.collection import Collection

ABRUPT, MANY = 5, 0.05


class Fold(NamedTuple):
    scored: np.ndarray  # rows
    left_out: np.ndarray  # those, and others that even the categories out


class Strata(NamedTuple):
    """Groups of near copies by their first label, and within it in the order of their draws."""

    groups: Lists  # the rows of each, its leader first
    places: np.ndarray  # each group's place in its stratum
    sizes: np.ndarray  # how many groups its stratum has
    starts: np.ndarray  # from 0 to 1: where the stratum begins its turn

    @classmethod
    def of(cls, collection: Collection, rows: np.ndarray, leaders: np.ndarray) -> "Strata":
        """Group some rows by their leaders. A leader that is among them comes before its copies."""
        documents = collection.documents
        heads, numbers = np.unique(leaders, return_inverse=True)
        first_labels = documents.labels.items[documents.labels.starts[heads]]
        order = np.lexsort((documents.draws[heads], first_labels))
        groups = Lists.singles(numbers).invert(len(heads)).take(order)
        strata, firsts, which, sizes = np.unique(
            first_labels[order],
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        ids = (collection.categories.ids[stratum].encode() for stratum in strata.tolist())
        starts = np.array([zlib.crc32(id) for id in ids], np.uint32) * np.uint32(0x9E3779B1) / 2**32
        places = np.arange(len(heads)) - firsts[which]
        return cls(
            groups._replace(items=rows[groups.items].astype(np.int32)),
            places,
            sizes[which],
            starts[which],
        )

    def rows(self, groups: np.ndarray) -> np.ndarray:
        """Those of the groups that a mask marks."""
        return np.sort(self.groups.take(np.flatnonzero(groups)).items)

    def leaders(self, groups: np.ndarray) -> np.ndarray:
        return self.groups.items[self.groups.starts[:-1][groups]]

    def between(self, low: float, high: float) -> np.ndarray:
        """A mask of that share of every stratum. A low share hardly changes as a store grows."""
        quantiles = (self.places + self.starts) / self.sizes
        return (low <= quantiles) & (quantiles < high)

    def folds(self, count: int, even: bool) -> list[Fold]:
        """If they are `even`, a stratum whose turn ends early goes on from its first group."""
        turns, folds = self.places + (self.starts * count).astype(int), []
        room = -(-self.sizes // count) * count
        if not self._has_quota(count):
            room = np.where(self.sizes < count, self.sizes, room)
        for fold in range(count):
            own = again = turns % count == fold
            for lap in range(1, count if even else 0):
                later = lap * self.sizes
                again = again | (self.places + later < room) & ((turns + later) % count == fold)
            if own.any():
                folds.append(Fold(self.rows(own), self.rows(again)))
        return folds

    def _has_quota(self, below: int) -> bool:
        """Whether many documents are in categories of a small size that hardly any miss by one.

        Where chance set the sizes, it is true that a category of one document seldom gets
        another, and a ranker should learn that. So small categories are then left as they are.
        """
        groups = np.bincount(self.sizes, minlength=2)
        categories = np.append(groups / np.maximum(np.arange(len(groups)), 1), 0)
        categories[0] = np.inf
        abrupt = categories[1:-1] > ABRUPT * np.minimum(categories[:-2], categories[2:])
        return bool(np.any((abrupt & (groups[1:] > MANY * len(self.sizes)))[: below - 1]))
