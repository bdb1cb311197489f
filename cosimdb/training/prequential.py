"""Test the old model on the documents that are about to be learnt, which is a *prequential* test.

It gives the night's accuracy. It also shows labels that have slipped by a row, and a *hard batch*:
a source's file of only what the model got wrong, which must not measure the next one.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.ragged import Lists
from cosimdb.model.documents import Documents
from cosimdb.model.method import in_batches, is_label, rank
from cosimdb.model.model import Model
from cosimdb.signals.signal import ChangeSet, Origin
from cosimdb.training.changes import Succession
from cosimdb.training.slips import Slip, cast_votes, find_slip
from cosimdb.workers import Workers

# Arrivals are a hard batch if the model gets under this share of its usual accuracy on them, and
# falls short by so many standard errors. A higher share catches more picked documents, but also
# takes a change in the input for a choice.
HARD_SHARE = 0.3
STANDARD_ERRORS = 2
SMALLEST_VARIANCE = 0.01


class PrequentialTest(NamedTuple):
    keys: np.ndarray  # of the documents that were tested, in the order in which they were stored
    scored: int  # how many of them are fair
    right: int  # how many first answers for those were
    hard_batch: np.ndarray  # its id hashes
    slip: Slip | None = None  # its places are among the keys


NO_TEST = PrequentialTest(np.empty(0, np.int32), 0, 0, np.empty(0))


def test_old_model(
    old: Model, changes: ChangeSet, succession: Succession, learnt_key: int, workers: Workers
) -> PrequentialTest:
    """Rank the arrivals that a person gave a new label with the old model. Say how they fared."""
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
    is_fair = changes.origins[tested] == Origin.FAIR
    is_first_label = is_fair & (earlier_rows < 0)
    return PrequentialTest(
        keys=changes.keys[tested],
        scored=int(is_fair.sum()),
        right=int(right[is_fair].sum()),
        hard_batch=_hard_batch(
            old, changes, succession, tested[is_first_label], right[is_first_label]
        ),
        slip=find_slip(votes),
    )


def _newly_labelled(
    learnt: Documents, changes: ChangeSet, succession: Succession, learnt_key: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the arrivals that have a label which is new to them, in the order of their keys.

    With them comes the row of each one's learnt and labelled version, or -1. A label that a
    revision has only renamed is not new.
    """
    is_from_person = (changes.labels.lengths > 0) & ~changes.is_second_hand
    arrivals = np.flatnonzero((changes.keys > learnt_key) & is_from_person)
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


def _hard_batch(
    old: Model, changes: ChangeSet, succession: Succession, arrivals: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Return these arrivals' id hashes if the model did far worse than usual, or else none."""
    labels = changes.labels.take(arrivals)
    # A category that had no documents is missed whether its first ones were picked or not.
    right = right[labels.keep(np.isin(labels.items, succession.had_documents)).lengths > 0]
    usual = old.validation.model_alone.accuracy
    if not usual or not len(right):
        return np.empty(0)
    standard_error = np.sqrt(max(usual * (1 - usual), SMALLEST_VARIANCE) / len(right))
    is_hard = right.mean() < min(HARD_SHARE * usual, usual - STANDARD_ERRORS * standard_error)
    return changes.id_hashes[arrivals] if is_hard else np.empty(0)
