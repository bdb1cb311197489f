"""Keep the word scores and the clusters up to date, and decide which clusters to fit again."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf

import numpy as np

from cosimdb.categories import Categories
from cosimdb.cosim.clusters import build_clusters, update_clusters
from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.model.collection import Clusters, Collection, totals
from cosimdb.model.documents import FITTED
from cosimdb.model.method import Method, Refit
from cosimdb.registry import METHODS
from cosimdb.signals.signal import ChangeSet
from cosimdb.store.database import Database
from cosimdb.training.changes import Pending, word_change

Reasons = Mapping[int, str]
"""The clusters to fit, each with why."""


def regroup(
    database: Database,
    old: Collection,
    new: Collection,
    pending: Pending,
    thorough: bool,
    tolerance: float,
) -> Refit:
    """This is the SQL of a retrain. `old` is empty in a full build."""
    method, scores = (
        METHODS[new.settings.method],
        _update_scores(database, old, new, pending, thorough),
    )
    if len(old.categories):
        clusters, reasons = _next_clusters(new, method, scores, pending.change, tolerance)
    else:
        clusters, reasons = _first_clusters(new, method, scores)
    return Refit(replace(new, clusters=clusters), reasons, scores)


def _update_scores(
    database: Database, old: Collection, new: Collection, pending: Pending, thorough: bool
) -> WordScores:
    categories, documents, min_df_from_size = (
        new.categories,
        new.documents,
        METHODS[new.settings.method].min_df_from_size,
    )
    scores = WordScores(
        database,
        new.settings,
        categories,
        documents.labelled,
        min_df_from_size,
        categories.documents,
    )
    if not len(old.categories):
        scores.clear()
    change = word_change(old, new, pending.change)
    scores.count(change)
    every_key = documents.keys[documents.roles >= FITTED] if pending.taxonomy_changed else None
    scores.count_below(change, every_key)
    if thorough:
        scores.select_all()
    else:
        scores.select_leaves(pending.change.touched)
    return scores


def _first_clusters(
    collection: Collection, method: type[Method], scores: WordScores
) -> tuple[Clusters, Reasons]:
    categories, sizes = (
        collection.categories,
        (method.max_clusters(collection), collection.settings.cluster_documents),
    )
    words = scores.selected(np.arange(len(categories)))
    members = build_clusters(categories, words, *sizes, method.overlapping_clusters)
    clusters = Clusters(Lists.of(members), np.zeros(len(members), np.int32))
    return clusters, dict.fromkeys(clusters.live, "full build")


def _next_clusters(
    collection: Collection,
    method: type[Method],
    scores: WordScores,
    change: ChangeSet,
    tolerance: float,
) -> tuple[Clusters, Reasons]:
    """A cluster is fitted when it changes. If it only gained a few documents, it may wait."""
    old, documents = collection.clusters, collection.categories.documents
    limit = inf if method.max_clusters(collection) else collection.settings.cluster_documents
    members = _members(
        collection.categories, old.members, scores, bool(len(change.redefined)), limit
    )
    before = old.members.pad(members.height)
    marked = change.labels.items, change.departed_labels.items, change.redefined
    gained, lost, redefined = (np.bincount(it, minlength=len(documents)) for it in marked)
    waiting = ragged.widen(old.waiting, members.height) + totals(members, gained)
    causes = {
        "gained documents": (waiting > 0) & (_shares(members, waiting, documents) >= tolerance),
        "lost or relabelled a document": totals(before, lost) > 0,
        "has a category's first documents": totals(members, (gained > 0) & (gained == documents))
        > 0,
        "its categories changed": (totals(members, redefined) > 0)
        | (members.lengths != before.lengths),
    }
    live = members.lengths > 0
    reasons = {n: why for why, mask in causes.items() for n in np.flatnonzero(mask & live).tolist()}
    waiting[list(reasons)] = 0
    return Clusters(members, waiting * live), dict(sorted(reasons.items()))


def longest_wait(collection: Collection) -> float:
    return float(_shares(*collection.clusters, collection.categories.documents).max(initial=0))


def _shares(members: Lists, waiting: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """How much of each cluster has arrived since it was fitted."""
    return waiting / np.maximum(totals(members, documents), 1)


def _members(
    categories: Categories, members: Lists, scores: WordScores, redefined: bool, limit: float
) -> Lists:
    crowded = (totals(members, categories.documents) > 2 * limit) & (members.lengths > 1)
    if not redefined and not crowded.any():
        return members
    clusters = members.tolist()
    return Lists.of(
        update_clusters(categories, clusters, lambda it: scores.selected(np.array(it)), limit)
    )
