"""Try the old model on the documents that it is about to learn."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.model.collection import Collection
from cosimdb.model.documents import CHOSEN, FITTED, UNLABELLED
from cosimdb.model.method import Ranking, in_batches
from cosimdb.model.model import Model
from cosimdb.signals.combined import Batch
from cosimdb.store.versions import Versions
from cosimdb.training.guessing import picked_by_queue
from cosimdb.workers import Workers

MOST_TRIED = 5000
CORRECTIONS, PICKED = 0.3, 0.8
"""New documents count as chosen for being hard if the model gets under the first share of its usual
accuracy on them, and documents that waited unlabelled if it gets under the second."""
STANDARD_ERRORS = 2


class Trial(NamedTuple):
    scored: int
    right: int
    chosen: np.ndarray  # the draws of the arrivals that are no fair test of a model

    @property
    def figures(self) -> dict[str, float]:
        return (
            {"scored": self.scored, "batch_accuracy": round(self.right / self.scored, 4)}
            if self.scored
            else {}
        )


NO_TRIAL = Trial(0, 0, np.empty(0))


def try_on_arrivals(
    old: Model,
    read: Collection | None,
    arrivals: Versions,
    ids: list[str],
    learnt_key: int,
    workers: Workers,
) -> Trial:
    """`read` is the old collection with the arrivals encoded, unless this is a full build."""
    before = old.collection
    new = np.flatnonzero((arrivals.keys > learnt_key) & (ragged.lengths(arrivals.labels) > 0))
    # The old model could not know the new id of a category that a revision renamed.
    unheard = np.array([id not in before.categories.numbers for id in ids])[arrivals.labels.items]
    renamed = np.bincount(ragged.owners(arrivals.labels), unheard, len(arrivals.keys))[new] > 0
    new = new[
        ~(
            renamed
            & np.isin(arrivals.draws[new], before.documents.draws[before.documents.roles >= FITTED])
        )
    ]
    tried = np.sort(new[np.argsort(arrivals.draws[new])[:MOST_TRIED]])
    if not len(tried):
        return NO_TRIAL

    def rank(places: np.ndarray) -> Ranking:
        if read:
            batch: Batch = read.batch(len(before.documents) + places).as_new()
            return old.method.rank(read, batch)
        return old.rank(before.signals.encode(arrivals.inputs.take(places.tolist())))

    firsts = Ranking.stack(workers.map(rank, in_batches(tried))).categories[:, 0]
    labels, numbers = ragged.take(arrivals.labels, tried), before.categories.numbers
    earlier = np.array([numbers.get(ids[label], -2) for label in labels.items.tolist()])
    right = np.bincount(ragged.owners(labels), earlier == firsts[ragged.owners(labels)]) > 0
    # A category that had no documents is missed whether its first ones were chosen or not.
    had_documents = np.append(before.categories.documents > 0, [False, False])[earlier]
    fair = np.bincount(ragged.owners(labels), had_documents) > 0
    documents, draws = before.documents, arrivals.draws
    waiting = documents.draws[documents.rows(UNLABELLED)]
    waited = np.isin(draws, waiting)
    unseen = ~waited & np.isin(draws, documents.draws[documents.roles >= FITTED], invert=True)
    decided = new[waited[new]]
    picked = decided[picked_by_queue(waiting, draws[decided])]
    chosen, waited[picked] = [draws[picked]], False
    for kind, share in ((unseen, CORRECTIONS), (waited, PICKED)):
        if _falls_short(right[fair & kind[tried]], share, old):
            chosen.append(draws[new[kind[new]]])
    return Trial(len(tried), int(right.sum()), np.concatenate(chosen))


def chosen_rows(
    collection: Collection, rows: np.ndarray, trial: Trial, earlier: Collection | None
) -> np.ndarray:
    """Which of some rows came as corrections, tonight or according to an earlier collection."""
    before = earlier.documents.draws[earlier.documents.rows(CHOSEN)] if earlier else []
    return rows[np.isin(collection.documents.draws[rows], np.append(trial.chosen, before))]


def _falls_short(right: np.ndarray, share: float, model: Model) -> bool:
    usual = model.measures.held_out.accuracy
    if not usual or not len(right):
        return False
    margin = STANDARD_ERRORS * np.sqrt(max(usual * (1 - usual), 0.01) / len(right))
    return bool(right.mean() < min(share * usual, usual - margin))
