"""What is known of each category's vectors: its name's, some documents', and the sum of all."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from cosimdb.kernels import dense, ragged
from cosimdb.kernels.dense import SHARPNESS, Vectors
from cosimdb.kernels.lookup import pairs_by_category
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Lists
from cosimdb.store.segments import Reader, Writer

EXEMPLARS = 64
"""A text is compared with at most so many of a category's documents, which bounds its cost."""
PER_UNIT = 1024  # sums are whole numbers, so that taking a document out leaves no trace
NOBODY = np.empty(0, bool)


def no_vectors(width: int) -> Vectors:
    return dense.one_each(np.empty((0, width), np.int8))


@dataclass(frozen=True)
class Profiles:
    sums: np.ndarray  # int32, categories × width: of the documents and the name
    names: Patched
    exemplars: Patched  # the latest documents, numbered by their rows
    gone: np.ndarray = field(default_factory=lambda: NOBODY)  # marks the rows that are left out

    @classmethod
    def empty(cls, width: int) -> Self:
        nothing = Patched.of(no_vectors(width))
        return cls(np.empty((0, width), np.int32), nothing, nothing)

    @classmethod
    def load(cls, reader: Reader, width: int) -> Self:
        names, exemplars = (reader.patched(it, no_vectors(width)) for it in ("names", "exemplars"))
        return cls(reader.array("sums", np.int32).reshape(-1, width), names, exemplars)

    def save(self, writer: Writer) -> None:
        writer.array("sums", self.sums.reshape(-1))
        writer.patched("names", self.names)
        writer.patched("exemplars", self.exemplars)

    def renamed(self, categories: np.ndarray, names: Vectors, count: int) -> Self:
        """There are now `count` categories."""
        if not len(categories):
            return self
        sums, old = np.pad(self.sums, ((0, count - len(self.sums)), (0, 0))), self.names
        before = old.take(categories)
        sums[categories[before.entry_rows]] -= _whole(before)
        sums[categories] += _whole(names)
        names = names.keep(names.scales > 0)
        return replace(self, sums=sums, names=old.with_rows(categories, names, count))

    def updated(self, new: Vectors, labels: Lists, old: Vectors, old_labels: Lists) -> Self:
        """With some documents that arrive, and without some that depart."""
        sums, count = self.sums.copy(), len(self.sums)
        _add(sums, new, labels, 1)
        _add(sums, old, old_labels, -1)
        touched = np.unique(np.append(labels.items, old_labels.items))
        members = labels.keep(new.scales[labels.entry_rows] > 0).invert(count)
        members = members.take(touched).head(EXEMPLARS)
        arrivals = new.take(members.items)._replace(starts=members.starts)
        kept = self.exemplars.take(touched)
        kept = kept.keep(np.isin(kept.numbers, old.numbers, invert=True))
        both = ragged.side_by_side([arrivals, kept]).head(EXEMPLARS)
        exemplars = self.exemplars.with_rows(touched, both, count)
        return replace(self, sums=sums, exemplars=exemplars)

    def without(self, documents: Vectors, labels: Lists, rows: int) -> Self:
        """Of so many stored rows, some are left out."""
        sums, gone = self.sums.copy(), ragged.widen(self.gone, rows)
        _add(sums, documents, labels, -1)
        gone[documents.numbers] = True
        return replace(self, sums=sums, gone=gone)

    def closest(self, documents: Vectors, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The categories with the nearest centroids, and their cosines."""
        return dense.closest(documents, self._centroids.base, self._columns, most)

    def cosines(self, documents: Vectors, shortlist: np.ndarray) -> list[np.ndarray]:
        """With each candidate's centroid, with its name, and with the nearest of its name and its
        exemplars; last, a soft maximum over those, which grows when several are near."""
        pairs, length = pairs_by_category(shortlist, len(self.sums)), shortlist.shape[1]
        centroid, _ = dense.compare(documents, pairs, self._centroids, NOBODY, length)
        name, name_pull = dense.compare(documents, pairs, self.names, NOBODY, length)
        nearest, pull = dense.compare(documents, pairs, self.exemplars, self.gone, length)
        return [centroid, name, np.maximum(name, nearest), np.log1p(name_pull + pull) / SHARPNESS]

    @cached_property
    def _centroids(self) -> Patched:
        found = dense.one_each(dense.to_bytes(self.sums), np.arange(len(self.sums)))
        return Patched.of(found.keep(found.scales > 0))

    @cached_property
    def _columns(self) -> np.ndarray:
        return self._centroids.base.values.astype(np.float32).T


def _whole(vectors: Vectors) -> np.ndarray:
    return np.rint(vectors.units * PER_UNIT).astype(np.int32)


def _add(sums: np.ndarray, documents: Vectors, labels: Lists, sign: int) -> None:
    for first, stop in labels.spans(10_000):
        part = labels.between(first, stop)
        order = np.argsort(part.items)
        categories, starts = np.unique(part.items[order], return_index=True)
        values = _whole(documents.take(first + part.entry_rows[order]))
        sums[categories] += sign * np.add.reduceat(values, starts, dtype=np.int32)
