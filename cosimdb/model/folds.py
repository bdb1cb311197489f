"""Deal documents into stratified folds, each of which is taken out of the evidence in its turn.

A left-out document must look like a new one. So its near copies leave with it, and every category
loses the same number of documents in each fold. If only its own category shrank, then among
categories of equal size the smallest would always be right, and a ranker would learn just that.
"""

import zlib
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.ragged import Lists
from cosimdb.model.collection import Collection

# A size looks like a quota if so many times more categories have it than have a size next to it,
# and if they hold this share of the groups. Lower values even out more stores, which misleads the
# ranker where chance set the sizes.
QUOTA_RATIO = 5
QUOTA_SHARE = 0.05
_GOLDEN_RATIO = np.uint32(0x9E3779B1)  # spreads checksums that are close together


class Fold(NamedTuple):
    scored: np.ndarray  # the rows that are ranked
    left_out: np.ndarray  # those, and others that must leave the evidence with them


class Strata(NamedTuple):
    """Groups of near copies, sorted into a *stratum* for each first label, and then by id hash.

    Each field has an entry for every group.
    """

    groups: Lists  # the rows of each, its representative first
    places: np.ndarray  # its place in its stratum, from 0
    sizes: np.ndarray  # how many groups its stratum has
    offsets: np.ndarray  # from 0 to 1, by stratum, so that not all begin in the first fold

    @classmethod
    def of(cls, collection: Collection, rows: np.ndarray, representatives: np.ndarray) -> "Strata":
        """Group some labelled rows, given the representative of each."""
        documents = collection.documents
        heads_first = np.argsort(rows != representatives, kind="stable")
        rows = rows[heads_first]
        heads, group_numbers = np.unique(representatives[heads_first], return_inverse=True)
        first_labels = documents.first_labels(heads)
        order = np.lexsort((documents.id_hashes[heads], first_labels))
        groups = Lists.singles(group_numbers).invert(len(heads)).take(order)
        categories, starts, strata, sizes = np.unique(
            first_labels[order], return_index=True, return_inverse=True, return_counts=True
        )
        ids = collection.categories.ids
        checksums = [zlib.crc32(ids[category].encode()) for category in categories.tolist()]
        offsets = np.array(checksums, np.uint32) * _GOLDEN_RATIO / 2**32
        return cls(
            groups._replace(items=rows[groups.items].astype(np.int32)),
            np.arange(len(heads)) - starts[strata],
            sizes[strata],
            offsets[strata],
        )

    def share(self, low: float, high: float) -> Fold:
        """Return the fold that lies between two quantiles of every stratum.

        One document of each group is scored. A low share hardly changes as a store grows.
        """
        quantiles = (self.places + self.offsets) / self.sizes
        chosen = (low <= quantiles) & (quantiles < high)
        return Fold(self.groups.firsts[chosen], self._rows(chosen))

    def folds(self, count: int, even: bool) -> list[Fold]:
        """Deal each stratum's groups round the folds. Every document is scored in one of them.

        If the folds are `even`, a stratum that runs out in mid-round is dealt again from its first
        group until the round is full. Those groups are left out again, but not scored again.
        """
        positions = self.places + (self.offsets * count).astype(int)
        dealt = -(-self.sizes // count) * count  # the size, rounded up to whole rounds
        if not self._has_quota(count):
            dealt = np.where(self.sizes < count, self.sizes, dealt)
        repeats = count - 1 if even else 0
        folds = []
        for fold in range(count):
            is_scored = positions % count == fold
            is_left_out = is_scored.copy()
            for repeat in range(1, repeats + 1):
                shift = repeat * self.sizes
                is_left_out |= (self.places + shift < dealt) & ((positions + shift) % count == fold)
            if is_scored.any():
                folds.append(Fold(self._rows(is_scored), self._rows(is_left_out)))
        return folds

    def _rows(self, chosen: np.ndarray) -> np.ndarray:
        """Return the rows of the groups that a mask marks."""
        return np.sort(self.groups.take(np.flatnonzero(chosen)).items)

    def _has_quota(self, below: int) -> bool:
        """Return whether a size under `below` looks like a quota, such as three examples each.

        Where chance set the sizes, it is true that a category of one document seldom gets
        another, and a ranker should learn that. So small categories are then not evened out.
        """
        groups_by_size = np.bincount(self.sizes, minlength=2)
        sizes = np.arange(1, len(groups_by_size))
        # No category has the size 0, so that says nothing. None has the size after the largest.
        categories_by_size = np.concatenate([[np.inf], groups_by_size[1:] / sizes, [0]])
        rarer_neighbour = np.minimum(categories_by_size[sizes - 1], categories_by_size[sizes + 1])
        stands_out = categories_by_size[sizes] > QUOTA_RATIO * rarer_neighbour
        is_common = groups_by_size[sizes] > QUOTA_SHARE * len(self.sizes)
        return bool(np.any(stands_out & is_common & (sizes < below)))
