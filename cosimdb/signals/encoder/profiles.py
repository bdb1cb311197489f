"""Each category's centred vectors, which a text is compared with.

A category has three kinds: its *name's* vector, those of some of its documents, which are its
*exemplars*, and its *centroid*, which is the mean of its name and all its documents.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cosimdb.kernels import dense, ragged
from cosimdb.kernels.allowed import ANYTHING, Allowed
from cosimdb.kernels.dense import SHARPNESS, Vectors
from cosimdb.kernels.lookup import pairs_by_category
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Lists
from cosimdb.store.segments import Reader, Writer

MOST_EXEMPLARS = 64
"""For each category. More give a text a nearer neighbour, and make answers slower."""
FIXED_POINT_SCALE = 1024
"""Sums are whole numbers, so that taking a document out leaves no trace. A larger scale rounds
less, and overflows int32 with fewer documents in a category."""
LABELS_IN_A_BLOCK = 10_000
"""About so many vectors are summed at once. More take more memory, in fewer steps."""
_NONE_LEFT_OUT = np.empty(0, bool)


class Cosines(NamedTuple):
    """How near each document is to each of its candidates. Each field is documents × candidates."""

    centroid: np.ndarray
    name: np.ndarray
    nearest: np.ndarray  # the highest, of the name and the exemplars
    soft_maximum: np.ndarray  # over the same; it grows when several are near


@dataclass(frozen=True)
class Profiles:
    sums: np.ndarray  # int32, categories × width: of the documents and the name, in fixed point
    names: Patched  # `Vectors`, by category
    exemplars: Patched  # the same, of the latest documents; each is numbered by its row
    is_left_out: np.ndarray = field(default_factory=_NONE_LEFT_OUT.copy)  # by row, or empty

    @classmethod
    def empty(cls, width: int) -> Self:
        no_rows = Patched.of(_no_vectors(width))
        return cls(np.empty((0, width), np.int32), names=no_rows, exemplars=no_rows)

    @classmethod
    def load(cls, reader: Reader, width: int) -> Self:
        return cls(
            sums=reader.array("sums", np.int32).reshape(-1, width),
            names=reader.patched("names", _no_vectors(width)),
            exemplars=reader.patched("exemplars", _no_vectors(width)),
        )

    def save(self, writer: Writer) -> None:
        writer.array("sums", self.sums.reshape(-1))
        writer.patched("names", self.names)
        writer.patched("exemplars", self.exemplars)

    def with_names(self, categories: np.ndarray, names: Vectors, category_count: int) -> Self:
        """Return the profiles with new names for some categories, which may be new themselves."""
        if not len(categories):
            return self
        sums = np.pad(self.sums, ((0, category_count - len(self.sums)), (0, 0)))
        old_names = self.names.take(categories)
        sums[categories[old_names.entry_rows]] -= _fixed_point(old_names)
        sums[categories] += _fixed_point(names)
        all_names = self.names.with_rows(categories, _nonzero(names), category_count)
        return replace(self, sums=sums, names=all_names)

    def updated(
        self, arrivals: Vectors, labels: Lists, departures: Vectors, departed_labels: Lists
    ) -> Self:
        """Return the profiles with the documents that arrive, and without those that depart."""
        category_count = len(self.sums)
        sums = self.sums.copy()
        _add_documents(sums, arrivals, labels, sign=1)
        _add_documents(sums, departures, departed_labels, sign=-1)

        touched = np.unique(np.append(labels.items, departed_labels.items))
        has_vector = arrivals.scales[labels.entry_rows] > 0
        members = labels.keep(has_vector).invert(category_count).take(touched).head(MOST_EXEMPLARS)
        new = arrivals.take(members.items)._replace(starts=members.starts)
        old = self.exemplars.take(touched)
        old = old.keep(~np.isin(old.numbers, departures.numbers))
        latest = ragged.side_by_side([new, old]).head(MOST_EXEMPLARS)
        exemplars = self.exemplars.with_rows(touched, latest, category_count)
        return replace(self, sums=sums, exemplars=exemplars)

    def without(self, documents: Vectors, labels: Lists, row_count: int) -> Self:
        """Return the profiles with some documents left out, of `row_count` stored rows in all."""
        sums = self.sums.copy()
        _add_documents(sums, documents, labels, sign=-1)
        is_left_out = ragged.widen(self.is_left_out, row_count)
        is_left_out[documents.numbers] = True
        return replace(self, sums=sums, is_left_out=is_left_out)

    def closest(
        self, documents: Vectors, most: int, allowed: Allowed = ANYTHING
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the nearest allowed centroids' categories, and their cosines, in no order."""
        return dense.closest(documents, self._centroids.base, self._centroid_columns, most, allowed)

    def cosines(self, documents: Vectors, shortlist: np.ndarray) -> Cosines:
        """Compare each document with its candidates.

        With s as `SHARPNESS`, and over a candidate's name and exemplars,

            soft maximum = ln(1 + Σ exp(s × cosine)) / s
        """
        pairs = pairs_by_category(shortlist, len(self.sums))
        length = shortlist.shape[1]
        centroid, _ = dense.compare(documents, pairs, self._centroids, _NONE_LEFT_OUT, length)
        name, name_exp = dense.compare(documents, pairs, self.names, _NONE_LEFT_OUT, length)
        exemplar, exp_sum = dense.compare(
            documents, pairs, self.exemplars, self.is_left_out, length
        )
        return Cosines(
            centroid=centroid,
            name=name,
            nearest=np.maximum(name, exemplar),
            soft_maximum=np.log1p(name_exp + exp_sum) / SHARPNESS,
        )

    @cached_property
    def _centroids(self) -> Patched:
        centroids = dense.one_each(dense.to_bytes(self.sums), np.arange(len(self.sums)))
        return Patched.of(_nonzero(centroids))

    @cached_property
    def _centroid_columns(self) -> np.ndarray:
        return self._centroids.base.values.astype(np.float32).T


def _no_vectors(width: int) -> Vectors:
    return dense.one_each(np.empty((0, width), np.int8))


def _nonzero(vectors: Vectors) -> Vectors:
    """Return the table with an empty row in place of each vector of zeros."""
    return vectors.keep(vectors.scales > 0)


def _fixed_point(vectors: Vectors) -> np.ndarray:
    return np.rint(vectors.units * FIXED_POINT_SCALE).astype(np.int32)


def _add_documents(sums: np.ndarray, documents: Vectors, labels: Lists, sign: int) -> None:
    """Add sign × each document's vector to the sum of each of its labels, in place."""
    for first, stop in labels.spans(LABELS_IN_A_BLOCK):
        block = labels.between(first, stop)
        by_category = np.argsort(block.items)
        categories, starts = np.unique(block.items[by_category], return_index=True)
        values = _fixed_point(documents.take(first + block.entry_rows[by_category]))
        sums[categories] += sign * np.add.reduceat(values, starts, dtype=np.int32)
