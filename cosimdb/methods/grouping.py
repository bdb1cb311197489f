"""Keep the clusters up to date, and decide which of them to fit again."""

from collections.abc import Mapping
from math import inf

import numpy as np

from cosimdb.clusters.hierarchy import Hierarchy
from cosimdb.clusters.membership import build_clusters, update_clusters
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.methods.counting import Change
from cosimdb.methods.lesson import Lesson
from cosimdb.methods.model import Clusters

Reasons = Mapping[int, str]
"""The clusters to fit, each with why."""


def first_clusters(
    lesson: Lesson, max_clusters: int, shared_custody: bool
) -> tuple[Clusters, Reasons]:
    every = np.arange(len(lesson.basis.catalogue.ids))
    members = build_clusters(
        _hierarchy(lesson),
        lesson.word_counts(every),
        lesson.selector,
        max_clusters,
        lesson.settings.cluster_documents,
        shared_custody,
    )
    clusters = Clusters(ragged.lists(members), np.zeros(len(members), np.int32))
    return clusters, dict.fromkeys(clusters.live, "full build")


def next_clusters(lesson: Lesson, by_size: bool, tolerance: float) -> tuple[Clusters, Reasons]:
    """A cluster is fitted when it changes. If it only gained a few documents, it may wait."""
    basis, change, old = lesson.basis, lesson.change, lesson.basis.clusters
    limit = lesson.settings.cluster_documents if by_size else inf
    members = _regroup(lesson, limit)
    before = ragged.pad(old.members, ragged.height(members))
    documents = basis.category_documents
    gained, lost, redefined = _marks(change, len(documents))
    waiting = np.pad(old.waiting, (0, ragged.height(members) - len(old.waiting)))
    waiting += totals(members, gained)
    causes = {
        "gained documents": (waiting > 0) & (_shares(members, waiting, documents) >= tolerance),
        "lost or relabelled a document": totals(before, lost) > 0,
        "has a category's first documents": totals(members, (gained > 0) & (gained == documents))
        > 0,
        "its categories changed": (totals(members, redefined) > 0)
        | (ragged.lengths(members) != ragged.lengths(before)),
    }
    live = ragged.lengths(members) > 0
    reasons = {n: why for why, mask in causes.items() for n in np.flatnonzero(mask & live).tolist()}
    waiting[list(reasons)] = 0
    return Clusters(members, waiting * live), dict(sorted(reasons.items()))


def longest_wait(lesson: Lesson) -> float:
    shares = _shares(*lesson.basis.clusters, lesson.basis.category_documents)
    return float(shares.max(initial=0))


def _shares(members: Lists, waiting: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """How much of each cluster has arrived since it was fitted."""
    return waiting / np.maximum(totals(members, documents), 1)


def totals(members: Lists, values: np.ndarray) -> np.ndarray:
    """For each cluster, the sum of a value that each category has."""
    sums = np.bincount(ragged.owners(members), values[members.items], ragged.height(members))
    return sums.astype(np.int32)


def _regroup(lesson: Lesson, limit: float) -> Lists:
    members, documents = lesson.basis.clusters.members, lesson.basis.category_documents
    crowded = (totals(members, documents) > 2 * limit) & (ragged.lengths(members) > 1)
    if not len(lesson.change.redefined) and not crowded.any():
        return members

    def words_of(categories: list[int]) -> Rows:
        counts = lesson.word_counts(np.array(categories))
        return lesson.selector.best_words(counts, documents[categories]).vectors

    clusters = ragged.as_lists(members)
    return ragged.lists(update_clusters(_hierarchy(lesson), clusters, words_of, limit))


def _marks(change: Change, width: int) -> list[np.ndarray]:
    marked = change.arrived.labels.items, change.departed.labels.items, change.redefined
    return [np.bincount(categories, minlength=width) for categories in marked]


def _hierarchy(lesson: Lesson) -> Hierarchy:
    catalogue = lesson.basis.catalogue
    return Hierarchy(catalogue.parents, catalogue.answerable, lesson.basis.category_documents)
