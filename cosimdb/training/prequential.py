"""Try the old model on the documents that it is about to learn."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.model.collection import Collection
from cosimdb.model.documents import CHOSEN, FITTED, UNLABELLED, Documents
from cosimdb.model.method import hits, in_batches
from cosimdb.model.model import Model
from cosimdb.store.versions import Versions
from cosimdb.training.active_learning import picked_by_queue
from cosimdb.training.slips import Slip, cast_votes, find_slip
from cosimdb.workers import Workers

CORRECTIONS, PICKED = 0.3, 0.8
"""New documents count as chosen for being hard if the model gets under the first share of its usual
accuracy on them, and documents that waited unlabelled if it gets under the second."""
STANDARD_ERRORS = 2


class Trial(NamedTuple):
    keys: np.ndarray  # of the documents that were tried, in the order in which they were stored
    right: int
    chosen: np.ndarray  # the draws of the arrivals that are no fair test of a model
    slip: Slip | None = None  # its places are among the keys

    @property
    def figures(self) -> dict[str, float]:
        scored = len(self.keys)
        return {"scored": scored, "batch_accuracy": round(self.right / scored, 4)} if scored else {}


NO_TRIAL = Trial(np.empty(0, np.int32), 0, np.empty(0))


def try_on_arrivals(
    old: Model,
    read: Collection | None,
    arrivals: Versions,
    successors: np.ndarray,
    learnt_key: int,
    workers: Workers,
) -> Trial:
    """Rank the arrivals that have new labels with the old model, and say how they fared.

    `read` is the old collection with the arrivals encoded, unless this is a full build.
    `successors` has each old category's present number, as `changes.find_successors` gives it.
    """
    before = old.collection
    tried, earlier_rows = _newly_labelled(before.documents, arrivals, successors, learnt_key)
    if not len(tried):
        return NO_TRIAL
    # A model that remembered a relabelled text would always prefer its old label.
    collection = (read or before).without(earlier_rows[earlier_rows >= 0])

    def try_rows(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = tried[places]
        if read:
            batch = read.batch(len(before.documents) + rows)
        else:
            batch = before.signals.encode(arrivals.inputs.take(rows.tolist()))
        earlier_labels, earlier_keys = _labels_and_keys(before.documents, earlier_rows[places])
        batch = batch._replace(labels=earlier_labels, keys=earlier_keys)
        ranking = old.method.rank(collection, batch)
        candidates = successors[ranking.categories]
        probabilities = old.measures.calibration.probabilities(ranking)
        labels = arrivals.labels.take(rows)
        return hits(candidates[:, :1], labels)[:, 0], cast_votes(candidates, probabilities, labels)

    outcomes = workers.map(try_rows, in_batches(np.arange(len(tried))))
    right, votes = map(np.concatenate, zip(*outcomes, strict=True))
    chosen = _chosen_draws(old, arrivals, successors, tried, right)
    return Trial(arrivals.keys[tried], int(right.sum()), chosen, find_slip(votes))


def chosen_rows(
    collection: Collection, rows: np.ndarray, trial: Trial, earlier: Collection | None
) -> np.ndarray:
    """Which of some rows came as corrections, tonight or according to an earlier collection."""
    before = earlier.documents.draws[earlier.documents.rows(CHOSEN)] if earlier else []
    return rows[np.isin(collection.documents.draws[rows], np.append(trial.chosen, before))]


def _newly_labelled(
    learnt: Documents, arrivals: Versions, successors: np.ndarray, learnt_key: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the arrivals that have a label which is new to them, in the order of their keys.

    With them comes the row of each one's learnt and labelled version, or -1. A label that a
    revision has only renamed is not new.
    """
    rows = np.flatnonzero((arrivals.keys > learnt_key) & (arrivals.labels.lengths > 0))
    rows = rows[np.argsort(arrivals.keys[rows])]
    draws = arrivals.draws[rows]
    replaced = np.flatnonzero((learnt.roles >= FITTED) & np.isin(learnt.draws, draws))
    _, places, found = np.intersect1d(draws, learnt.draws[replaced], return_indices=True)
    earlier_rows = np.full(len(rows), -1)
    earlier_rows[places] = replaced[found]

    labels = arrivals.labels.take(rows)
    earlier_labels, _ = _labels_and_keys(learnt, earlier_rows)
    earlier_labels = earlier_labels._replace(items=successors[earlier_labels.items])
    is_new = ~np.isin(_as_pairs(labels), _as_pairs(earlier_labels))
    has_new = np.bincount(labels.entry_rows, is_new, len(rows)) > 0
    return rows[has_new], earlier_rows[has_new]


def _labels_and_keys(documents: Documents, rows: np.ndarray) -> tuple[Lists, np.ndarray]:
    """Return the labels and the key of each row. A row of -1 has no labels, and the key 0."""
    places = np.flatnonzero(rows >= 0)
    labels = ragged.assemble(len(rows), [(documents.labels, rows[places], places)])
    keys = np.zeros(len(rows), np.int32)
    keys[places] = documents.keys[rows[places]]
    return labels, keys


def _as_pairs(labels: Lists) -> np.ndarray:
    """Return one number for each pair of a row and a label."""
    return labels.entry_rows.astype(np.int64) << 32 | labels.items


def _chosen_draws(
    old: Model, arrivals: Versions, successors: np.ndarray, tried: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Return the draws of the tried documents that seem to have been picked for being hard."""
    documents = old.collection.documents
    draws = arrivals.draws[tried]
    labels = arrivals.labels.take(tried)
    # A category that had no documents is missed whether its first ones were chosen or not.
    had_documents = successors[np.flatnonzero(old.collection.categories.documents)]
    fair = np.bincount(labels.entry_rows, np.isin(labels.items, had_documents)) > 0

    waiting = documents.draws[documents.rows(UNLABELLED)]
    waited = np.isin(draws, waiting)
    unseen = ~waited & np.isin(draws, documents.draws[documents.roles >= FITTED], invert=True)
    chosen = np.zeros(len(draws), bool)
    chosen[waited] = picked_by_queue(waiting, draws[waited])
    for kind, share in ((unseen, CORRECTIONS), (waited & ~chosen, PICKED)):
        if _falls_short(right[fair & kind], share, old):
            chosen |= kind
    return draws[chosen]


def _falls_short(right: np.ndarray, share: float, model: Model) -> bool:
    usual = model.measures.held_out.accuracy
    if not usual or not len(right):
        return False
    margin = STANDARD_ERRORS * np.sqrt(max(usual * (1 - usual), 0.01) / len(right))
    return bool(right.mean() < min(share * usual, usual - margin))
