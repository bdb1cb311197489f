"""Score stored documents as if they were new, by taking each fold out of the evidence in turn.

These out-of-fold scores have three uses. They train the ranker, they are the audit's verdicts, and
they give each category its *examples*: its own documents, and its *rivals*, which are the other
documents that the ranker nearly filed there.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.network import Network, log_odds
from cosimdb.kernels.ragged import Csr
from cosimdb.model.calibration import sigmoid
from cosimdb.model.collection import Collection
from cosimdb.model.folds import Fold, Strata
from cosimdb.model.method import Verdicts, hits, in_batches
from cosimdb.model.ranker import add_features, train_ranker
from cosimdb.signals.names import NameSignal
from cosimdb.signals.signal import Origin
from cosimdb.workers import Workers

# With more folds the evidence that is left is nearer the whole, but each fold is a pass over it.
FOLDS = 10
NIGHT_FOLDS = 3
RANKER_DOCUMENTS = 24_000
"""About so many train the ranker. Their evidence is all in memory at once."""
RANKER_ORIGINS = (Origin.FAIR, Origin.MACHINE)
"""Documents that were picked for being hard would teach the ranker to doubt all good evidence."""
BATCH_ROWS = 16_000
RIVAL_LOG_ODDS = -4.6
"""A document is a rival of each wrong category above this. Lower gives more examples to fit."""
OFFSET_STEPS = 8
"""An example's log-odds are kept in one byte, as a whole multiple of 1 / OFFSET_STEPS."""

# A category that gets its first documents looks for rivals in so many of the nearest categories,
# and among so many documents of each. More find more, and make that night slower.
NEAR_CATEGORIES = 5
NEAR_DOCUMENTS = 100


class Scored(NamedTuple):
    """Some documents' out-of-fold results. Both fields have the rows of `verdicts.rows`."""

    examples: Csr  # documents × the categories that they are examples of: the ranker's log-odds
    verdicts: Verdicts


class _Task(NamedTuple):
    rest: Collection  # with the rows taken out of its evidence
    rows: np.ndarray


class _Evidence(NamedTuple):
    rows: np.ndarray
    shortlist: np.ndarray  # documents × candidates, padded with -1
    features: np.ndarray
    right: np.ndarray


class CrossFitter(NamedTuple):
    collection: Collection
    length: int  # of a shortlist
    workers: Workers

    def full_build(
        self, rows: np.ndarray, representatives: np.ndarray
    ) -> tuple[Network, Scored, np.ndarray]:
        """Train the ranker on the first folds of the labelled rows, and then score them all.

        Return the ranker, the scores, and the features that it was trained on.
        """
        documents = self.collection.documents
        is_held_out = documents.is_held_out[rows]
        training_rows = rows[~is_held_out]
        # Held-out documents stay out all through, or the weights would learn to cancel them.
        rest = self.collection.without(rows[is_held_out])
        folds = Strata.of(rest, training_rows, representatives[~is_held_out]).folds(FOLDS, True)
        tasks = self._tasks(rest, folds)

        # The ranker sees one document of each group of near copies, and none that was picked.
        is_fair = np.zeros(len(documents), bool)
        is_fair[representatives] = np.isin(documents.origins[representatives], RANKER_ORIGINS)
        ranker_folds = -(-FOLDS * RANKER_DOCUMENTS // max(is_fair[training_rows].sum(), 1))
        for_ranker = [_Task(rest, rows[:0])]  # so that there is one, even with no fold
        others = [_Task(rest, rows[is_held_out])]
        for task in islice(tasks, ranker_folds):
            chosen = np.flatnonzero(is_fair[task.rows])
            if len(chosen) > 2 * RANKER_DOCUMENTS:
                chosen = chosen[:: len(chosen) // RANKER_DOCUMENTS]
            for_ranker.append(task._replace(rows=task.rows[chosen]))
            others.append(task._replace(rows=np.delete(task.rows, chosen)))

        parts = list(self.workers.map(self._evidence, _batched(for_ranker, BATCH_ROWS // 2)))
        sample = _Evidence(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
        ranker = self._train_ranker(sample)

        sample_scores = self.workers.map(lambda evidence: _score(ranker, evidence), parts)
        other_scores = self._score_tasks(ranker, chain(others, tasks))
        return ranker, _stack(chain(sample_scores, other_scores)), sample.features

    def night(self, ranker: Network, rows: np.ndarray, representatives: np.ndarray) -> Scored:
        """Score the labelled arrivals, and the likely rivals of categories that had no document."""
        collection = self.collection
        rivals = self._likely_rivals(rows)
        folds = [
            *Strata.of(collection, rows, representatives).folds(NIGHT_FOLDS, even=False),
            *Strata.of(collection, rivals, rivals).folds(FOLDS, even=False),
        ]
        at_least_one = [_Task(collection, rows[:0])]
        return _stack(
            self._score_tasks(ranker, chain(self._tasks(collection, folds), at_least_one))
        )

    def _train_ranker(self, sample: _Evidence) -> Network:
        """Train the ranker without the names' signal, and then add that.

        With its fold left out, a small category has little but its name, so the names' features
        repeat the words'. Trained together, they would cancel each other only in such categories.
        """
        priors = self.collection.signals.features
        used = np.array([not self.collection.settings.leaves_out(name) for name in priors])
        is_added = np.array([name.startswith(f"{NameSignal.name}.") for name in priors])
        shortlists = sample.features, sample.shortlist, sample.right
        ranker = train_ranker(priors, used & ~is_added, *shortlists)
        added_priors = np.array(list(priors.values())) * (used & is_added)
        return add_features(ranker, added_priors, *shortlists)

    def _tasks(self, collection: Collection, folds: list[Fold]) -> Iterator[_Task]:
        """Take the folds out lazily, so that only a few are in memory at a time."""

        def leave_out(fold: Fold) -> _Task:
            return _Task(collection.without(fold.left_out), fold.scored)

        return self.workers.map(leave_out, folds, "Scoring documents")

    def _score_tasks(self, ranker: Network, tasks: Iterable[_Task]) -> Iterator[Scored]:
        def score_task(task: _Task) -> Scored:
            return _score(ranker, self._evidence(task))

        return self.workers.map(score_task, _batched(tasks, BATCH_ROWS))

    def _evidence(self, task: _Task) -> _Evidence:
        batch = task.rest.batch(task.rows)
        shortlist = task.rest.signals.propose(batch, self.length)
        features = task.rest.signals.evidence(batch, shortlist)
        return _Evidence(task.rows, shortlist, features, hits(shortlist, batch.labels))

    def _likely_rivals(self, arrived: np.ndarray) -> np.ndarray:
        """Return earlier documents from near the categories that have only these arrivals."""
        collection = self.collection
        count = len(collection.categories)
        labels = collection.documents.labels.take(arrived)
        is_new = np.bincount(labels.items, minlength=count) == collection.categories.documents
        pioneers = arrived[np.unique(labels.entry_rows[is_new[labels.items]])]
        if not len(pioneers):
            return pioneers
        batch = collection.batch(pioneers).as_new()
        near = np.unique(collection.signals.propose(batch, NEAR_CATEGORIES))
        members = collection.documents.members(near[near >= 0], count)
        return np.setdiff1d(members.head(NEAR_DOCUMENTS).items, arrived)


def _batched(tasks: Iterable[_Task], most: int) -> Iterator[_Task]:
    for task in tasks:
        for rows in in_batches(task.rows, most):
            yield task._replace(rows=rows)


def _score(ranker: Network, evidence: _Evidence) -> Scored:
    """Apply the ranker.

    A label that the shortlist missed gives no example, since fitting those cost accuracy.
    """
    scores = log_odds(ranker, evidence.features, evidence.shortlist)
    is_example = evidence.right | (scores > RIVAL_LOG_ODDS)
    offsets = np.rint(np.maximum(scores[is_example], RIVAL_LOG_ODDS) * OFFSET_STEPS)
    starts = ragged.starts_of(is_example.sum(axis=1))
    examples = Csr(starts, evidence.shortlist[is_example], offsets.astype(np.int8))
    verdicts = Verdicts.of(evidence.rows, evidence.shortlist, sigmoid(scores), evidence.right)
    return Scored(examples, verdicts)


def _stack(parts: Iterable[Scored]) -> Scored:
    examples, verdicts = zip(*parts, strict=True)
    return Scored(ragged.stack(examples), Verdicts.stack(verdicts))
