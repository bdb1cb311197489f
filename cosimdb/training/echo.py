"""Find a machine's labels that only repeat the model's own answers, and learn their texts alone.

Such an *echo* teaches nothing: on two corpora, 6,000 of them changed the accuracy by +2 and −1
points. But it makes the model sure of its mistakes, and it gives the held-out documents away, since
the model that answered had learnt those. A precision of 0.9 then delivered 0.8.
"""

from dataclasses import replace

import numpy as np

from cosimdb.model.documents import Role
from cosimdb.model.method import in_batches, is_label
from cosimdb.model.model import Model
from cosimdb.signals.signal import ChangeSet, Origin
from cosimdb.store.database import Database
from cosimdb.training.changes import Succession
from cosimdb.workers import Workers

# A night's machine labels are an echo if the model disagrees with under this share of as many as it
# expects to get wrong, and with fewer by so many standard errors. With true labels the share is
# about 1. A higher one catches the answers of older models, but also more labels that would teach.
ECHO_SHARE = 0.33
STANDARD_ERRORS = 2


def without_echo(
    old: Model,
    changes: ChangeSet,
    succession: Succession,
    database: Database,
    learnt_key: int,
    workers: Workers,
) -> ChangeSet:
    """Return the changes without the labels of tonight's echo, or of any earlier one."""
    learnt = old.collection.documents
    is_echo = np.isin(changes.keys, learnt.keys[learnt.rows(Role.ECHO)])
    # A gold sample measures truly whatever was learnt, and an unmeasured model promises nothing.
    if old.validation.calibration.measured and not old.validation.gold.size:
        is_new = (changes.keys > learnt_key) & (changes.labels.lengths > 0)
        arrivals = np.flatnonzero(is_new & (changes.origins == Origin.MACHINE))
        if len(arrivals):
            (answer_keys,) = database.columns("learn/read_answer_keys", key=learnt_key)
            is_answer = np.isin(changes.keys, answer_keys)
            echo = _repeating_answers(old, changes, arrivals, is_answer, succession, workers)
            is_echo[echo] = True
    return _without_labels(changes, is_echo) if is_echo.any() else changes


def _repeating_answers(
    old: Model,
    changes: ChangeSet,
    arrivals: np.ndarray,
    is_answer: np.ndarray,
    succession: Succession,
    workers: Workers,
) -> np.ndarray:
    """Return the arrivals that the model agrees with, if they are too many for true labels.

    However few they are, it returns those that came as the answers of `classify`.
    """
    # It would agree with a document that it has learnt, whoever labelled that.
    learnt = old.collection.documents
    arrivals = arrivals[~np.isin(changes.id_hashes[arrivals], learnt.id_hashes[learnt.is_labelled])]
    if not len(arrivals):
        return arrivals

    def answer(some: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ranking = old.rank(old.collection.signals.encode(changes.inputs.take(some.tolist())))
        probabilities = old.validation.calibration.probabilities(ranking)
        return succession.successors[ranking.categories[:, 0]], probabilities[:, 0].astype(float)

    parts = zip(*workers.map(answer, in_batches(arrivals)), strict=True)
    answers, probabilities = map(np.concatenate, parts)
    agrees = is_label(answers, changes.labels.take(arrivals))
    expected = np.sum(1 - probabilities)
    standard_error = np.sqrt(probabilities @ (1 - probabilities))
    fewest = min(ECHO_SHARE * expected, expected - STANDARD_ERRORS * standard_error)
    are_too_many = np.count_nonzero(~agrees) < fewest
    return arrivals[agrees & (is_answer[arrivals] | are_too_many)]


def _without_labels(changes: ChangeSet, is_echo: np.ndarray) -> ChangeSet:
    """Take some arrivals' labels away, and sort the arrivals again."""
    is_dropped = is_echo[changes.labels.entry_rows]
    dropped = np.bincount(changes.labels.items[is_dropped], minlength=len(changes.categories))
    sizes = changes.categories.documents
    labels = changes.labels.keep(~is_dropped)
    origins = changes.origins.copy()
    origins[is_echo] = Origin.ECHO
    order = np.lexsort((changes.id_hashes, labels.firsts))
    return changes._replace(
        inputs=changes.inputs.take(order.tolist()),
        labels=labels.take(order),
        origins=origins[order],
        is_rejected=changes.is_rejected[order],
        keys=changes.keys[order],
        id_hashes=changes.id_hashes[order],
        categories=replace(changes.categories, documents=sizes - dropped.astype(sizes.dtype)),
    )
