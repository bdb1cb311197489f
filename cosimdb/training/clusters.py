"""The SQL of a retrain: update the word scores, and from them the clusters and which to fit."""

from math import inf

import numpy as np

from cosimdb.cosim.clusters import build_clusters, update_clusters
from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.model.collection import Clusters, Collection, cluster_totals
from cosimdb.registry import METHODS
from cosimdb.signals.signal import ChangeSet
from cosimdb.store.database import Database
from cosimdb.training.plan import Plan

Reasons = dict[int, str]
"""The clusters to fit, in order, each with why."""


def update_word_scores(
    database: Database, collection: Collection, plan: Plan, changes: ChangeSet
) -> WordScores:
    """Bring the tables of words, counts and selections up to date, from the changes alone."""
    categories = collection.categories
    documents = collection.documents
    scores = WordScores(
        database,
        plan.settings,
        categories,
        documents.labelled,
        METHODS[plan.settings.method].min_df_from_size,
        categories.documents,
    )
    if plan.why_full:
        scores.clear()
    is_word = collection.lexicon.vocabulary.are_words(slice(None))  # for every term
    new_words, forgotten_words = _changed_words(is_word, plan, changes)
    arrived_keys = documents.keys[changes.labelled_rows]
    departed_keys = documents.keys[changes.departed_rows]

    if len(new_words):
        scores.add_words(new_words, collection.lexicon.spell(new_words))
    if len(arrived_keys) or len(departed_keys):
        labelled = np.flatnonzero(changes.labels.lengths)
        words = _words_of_arrivals(collection, is_word).take(labelled)
        scores.count(arrived_keys, changes.labels.take(labelled), words, departed_keys)
    if plan.taxonomy_changed:
        scores.reset_taxonomy()
        scores.count_below(documents.keys[documents.is_labelled], departed_keys[:0])
    else:
        scores.count_below(arrived_keys, departed_keys)
    if len(departed_keys):
        scores.remove_documents(departed_keys)
    if len(forgotten_words):
        scores.remove_words(forgotten_words)

    if plan.refresh:
        scores.select_all()
    else:
        scores.select_leaves(changes.touched)
    return scores


def choose_clusters(
    collection: Collection, plan: Plan, changes: ChangeSet, scores: WordScores, tolerance: float
) -> tuple[Clusters, Reasons]:
    """Return the clusters, and those to fit. A night keeps the ones that the collection has."""
    method = METHODS[plan.settings.method]
    categories = collection.categories
    max_clusters = method.max_clusters(collection)
    size = plan.settings.cluster_documents
    if plan.why_full:
        words = scores.selected(np.arange(len(categories)))
        members = build_clusters(categories, words, max_clusters, size, method.overlapping_clusters)
        clusters = Clusters(Lists.of(members), np.zeros(len(members), np.int32))
        return clusters, dict.fromkeys(clusters.live, "full build")
    regrouped = _regrouped(collection, changes, scores, inf if max_clusters else size)
    return _affected_clusters(collection, regrouped, changes, tolerance)


def _changed_words(
    is_word: np.ndarray, plan: Plan, changes: ChangeSet
) -> tuple[np.ndarray, np.ndarray]:
    """Return the terms that are whole words and are new, and those that have been forgotten."""
    known = len(plan.previous.collection.lexicon.idf) if plan.previous else 0
    new = known + np.flatnonzero(is_word[known:]).astype(np.int32)
    if plan.previous and (len(changes.departed_rows) or len(changes.redefined)):
        was_word = plan.previous.collection.lexicon.vocabulary.are_words(slice(None))
        return new, np.flatnonzero(was_word & ~is_word[:known])
    return new, new[:0]


def _words_of_arrivals(collection: Collection, is_word: np.ndarray) -> Lists:
    """Return each arrival's whole words. The tables do without pairs and pieces."""
    arrivals = collection.lexicon.arrivals
    assert arrivals
    terms = arrivals.vectors.pattern
    return terms.keep(is_word[terms.items])


def _regrouped(
    collection: Collection, changes: ChangeSet, scores: WordScores, limit: float
) -> Lists:
    """Return each cluster's categories, once new ones have joined and crowded clusters split."""
    members = collection.clusters.members
    sizes = cluster_totals(members, collection.categories.documents)
    is_crowded = (sizes > 2 * limit) & (members.lengths > 1)
    if not len(changes.redefined) and not is_crowded.any():
        return members
    updated = update_clusters(
        collection.categories,
        members.tolist(),
        lambda categories: scores.selected(np.array(categories)),
        limit,
    )
    return Lists.of(updated)


def _affected_clusters(
    collection: Collection, members: Lists, changes: ChangeSet, tolerance: float
) -> tuple[Clusters, Reasons]:
    """A cluster is fitted when it changes. If it has only gained a few documents, it may wait."""
    sizes = collection.categories.documents
    before = collection.clusters.members.pad(members.height)
    gained = np.bincount(changes.labels.items, minlength=len(sizes))
    lost = np.bincount(changes.departed_labels.items, minlength=len(sizes))
    redefined = np.bincount(changes.redefined, minlength=len(sizes))
    has_first_documents = (gained > 0) & (gained == sizes)
    waiting = ragged.widen(collection.clusters.waiting, members.height)
    waiting += cluster_totals(members, gained)
    waiting_shares = Clusters(members, waiting).waiting_shares(sizes)

    # Where several causes hold, the last is given.
    causes = {
        "gained documents": (waiting > 0) & (waiting_shares >= tolerance),
        "lost or relabelled a document": cluster_totals(before, lost) > 0,
        "has a category's first documents": cluster_totals(members, has_first_documents) > 0,
        "its categories changed": (
            (cluster_totals(members, redefined) > 0) | (members.lengths != before.lengths)
        ),
    }
    is_live = members.lengths > 0
    reasons = {}
    for cause, applies in causes.items():
        for cluster in np.flatnonzero(applies & is_live).tolist():
            reasons[cluster] = cause
    waiting[list(reasons)] = 0
    waiting[~is_live] = 0
    return Clusters(members, waiting), dict(sorted(reasons.items()))
