"""Test the old model on the documents that are about to be learnt, which is a *prequential* test.

It gives the night's accuracy. It also shows labels that have slipped by a row, and *hard cases*:
documents that came because the model did badly on them, and so must not measure the next one.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.ragged import Lists
from cosimdb.model.documents import Documents, Role
from cosimdb.model.method import in_batches, is_label, rank
from cosimdb.model.model import Model
from cosimdb.signals.signal import ChangeSet
from cosimdb.training.changes import Succession
from cosimdb.training.slips import Slip, cast_votes, find_slip
from cosimdb.workers import Workers

# Arrivals are hard cases if the model gets under this share of its usual accuracy on them, and
# falls short by so many standard errors. A higher share catches more picked documents, but also
# takes a change in the input for a choice.
HARD_SHARE_IF_NEW = 0.3
HARD_SHARE_IF_UNLABELLED = 0.8  # for documents that were first stored without labels
STANDARD_ERRORS = 2
SMALLEST_VARIANCE = 0.01


class PrequentialTest(NamedTuple):
    keys: np.ndarray  # of the documents that were tested, in the order in which they were stored
    right: int  # how many first answers were
    hard_cases: np.ndarray  # their id hashes
    slip: Slip | None = None  # its places are among the keys


NO_TEST = PrequentialTest(np.empty(0, np.int32), 0, np.empty(0))


def test_old_model(
    old: Model, changes: ChangeSet, succession: Succession, learnt_key: int, workers: Workers
) -> PrequentialTest:
    """Rank the arrivals that have a new label with the old model, and say how they fared."""
    documents = old.collection.documents
    tested, earlier_rows = _newly_labelled(documents, changes, succession, learnt_key)
    if not len(tested):
        return NO_TEST
    # A model that remembered a relabelled text would always prefer its old label.
    collection = old.collection.without(earlier_rows[earlier_rows >= 0])

    def test_batch(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        arrivals = tested[places]
        batch = collection.signals.encode(changes.inputs.take(arrivals.tolist()))
        earlier_labels, earlier_keys = _labels_and_keys(documents, earlier_rows[places])
        batch = batch._replace(labels=earlier_labels, keys=earlier_keys)
        ranking = rank(old.method, collection, batch)
        candidates = succession.successors[ranking.categories]
        probabilities = old.validation.calibration.probabilities(ranking)
        labels = changes.labels.take(arrivals)
        return is_label(candidates[:, 0], labels), cast_votes(candidates, probabilities, labels)

    outcomes = list(workers.map(test_batch, in_batches(np.arange(len(tested)))))
    right = np.concatenate([right for right, _ in outcomes])
    votes = np.concatenate([votes for _, votes in outcomes])
    hard_cases = _hard_cases(old, changes, succession, tested, right)
    return PrequentialTest(changes.keys[tested], int(right.sum()), hard_cases, find_slip(votes))


def _newly_labelled(
    learnt: Documents, changes: ChangeSet, succession: Succession, learnt_key: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the arrivals that have a label which is new to them, in the order of their keys.

    With them comes the row of each one's learnt and labelled version, or -1. A label that a
    revision has only renamed is not new.
    """
    arrivals = np.flatnonzero((changes.keys > learnt_key) & (changes.labels.lengths > 0))
    arrivals = arrivals[np.argsort(changes.keys[arrivals])]
    id_hashes = changes.id_hashes[arrivals]
    replaced = np.flatnonzero(learnt.is_labelled & np.isin(learnt.id_hashes, id_hashes))
    _, places, found = np.intersect1d(id_hashes, learnt.id_hashes[replaced], return_indices=True)
    earlier_rows = np.full(len(arrivals), -1)
    earlier_rows[places] = replaced[found]

    labels = changes.labels.take(arrivals)
    earlier_labels, _ = _labels_and_keys(learnt, earlier_rows)
    is_new = ~succession.of_labels(earlier_labels).contains(labels.entry_rows, labels.items)
    has_new = labels.keep(is_new).lengths > 0
    return arrivals[has_new], earlier_rows[has_new]


def _labels_and_keys(documents: Documents, rows: np.ndarray) -> tuple[Lists, np.ndarray]:
    """Return the labels and the key of each row. A row of -1 has no labels, and the key 0."""
    places = np.flatnonzero(rows >= 0)
    labels = Lists.empty(len(rows)).with_rows(places, documents.labels.take(rows[places]))
    keys = np.zeros(len(rows), np.int32)
    keys[places] = documents.keys[rows[places]]
    return labels, keys


def _hard_cases(
    old: Model, changes: ChangeSet, succession: Succession, tested: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Return the id hashes of the tested documents that seem to have been picked for being hard."""
    documents = old.collection.documents
    id_hashes = changes.id_hashes[tested]
    labels = changes.labels.take(tested)
    # A category that had no documents is missed whether its first ones were picked or not.
    is_fair = labels.keep(np.isin(labels.items, succession.had_documents)).lengths > 0

    unlabelled = documents.id_hashes[documents.rows(Role.UNLABELLED)]
    was_unlabelled = np.isin(id_hashes, unlabelled)
    was_labelled = np.isin(id_hashes, documents.id_hashes[documents.is_labelled])
    is_hard = np.zeros(len(tested), bool)

    is_new = ~was_unlabelled & ~was_labelled
    if _falls_short(right[is_fair & is_new], HARD_SHARE_IF_NEW, old):
        is_hard |= is_new
    if _falls_short(right[is_fair & was_unlabelled & ~is_hard], HARD_SHARE_IF_UNLABELLED, old):
        is_hard |= was_unlabelled
    return id_hashes[is_hard]


def _falls_short(right: np.ndarray, share: float, model: Model) -> bool:
    """Return whether these outcomes are clearly under a share of the model's usual accuracy."""
    usual = model.validation.held_out.accuracy
    if not usual or not len(right):
        return False
    standard_error = np.sqrt(max(usual * (1 - usual), SMALLEST_VARIANCE) / len(right))
    return bool(right.mean() < min(share * usual, usual - STANDARD_ERRORS * standard_error))
