"""Score stored documents as if they were new.

These scores train the ranker, pick each category's rivals, and are the audit's verdicts.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.network import Network, log_odds
from cosimdb.kernels.ragged import Csr
from cosimdb.model.collection import Collection
from cosimdb.model.documents import CHOSEN
from cosimdb.model.folds import Strata
from cosimdb.model.method import Arrivals, Verdicts, hits, in_batches, judge
from cosimdb.model.ranker import train_ranker
from cosimdb.workers import Workers

FOLDS, NIGHT_FOLDS = 10, 3
RANKER_DOCUMENTS, BATCH = 24_000, 16_000
RIVAL = -4.6  # a document is a rival of the wrong categories whose log-odds are higher
PER_LOG_ODDS = 8  # an example's offset is kept in one byte
NEAR_CATEGORIES, NEAR_DOCUMENTS = 5, 100  # where a new category looks for its rivals

Task = tuple[Collection, np.ndarray]
"""Some rows, and the collection without them."""


class Candidates(NamedTuple):
    rows: np.ndarray
    categories: np.ndarray  # documents × shortlist, padded with -1
    evidence: np.ndarray
    right: np.ndarray


class Scored(NamedTuple):
    examples: Csr  # for each document: its labels and those that it is a rival of, with offsets
    verdicts: Verdicts


class Scorer(NamedTuple):
    collection: Collection
    length: int  # of a shortlist
    workers: Workers

    def first_pass(self, arrivals: Arrivals) -> tuple[Network, Scored, np.ndarray]:
        """Train the ranker on a sample, whose evidence comes last, then score every document."""
        collection, documents = self.collection, self.collection.documents
        held_out = documents.held_out[arrivals.rows]
        rest, fitted = collection.without(arrivals.rows[held_out]), arrivals.rows[~held_out]
        fair = np.zeros(len(documents), bool)
        fair[arrivals.leaders] = documents.roles[arrivals.leaders] != CHOSEN
        folds = self._folds(rest, fitted, arrivals.leaders[~held_out], FOLDS, even=True)
        enough = -(-FOLDS * RANKER_DOCUMENTS // max(fair[fitted].sum(), 1))
        sample, others = [(rest, fitted[:0])], [(rest, arrivals.rows[held_out])]
        for view, rows in islice(folds, enough):
            chosen = np.flatnonzero(fair[rows])
            if len(chosen) > 2 * RANKER_DOCUMENTS:
                chosen = chosen[:: len(chosen) // RANKER_DOCUMENTS]
            sample.append((view, rows[chosen]))
            others.append((view, np.delete(rows, chosen)))
        found = list(self.workers.map(self._candidates, _batched(sample, BATCH // 2)))
        _, categories, evidence, right = map(np.concatenate, zip(*found, strict=True))
        priors = collection.signals.features
        used = np.array([not collection.settings.leaves_out(name) for name in priors])
        ranker = train_ranker(priors, used, evidence, categories, right)
        scored = self.workers.map(lambda it: _score(ranker, it), found)
        return ranker, _stack(chain(scored, self._scores(ranker, chain(others, folds)))), evidence

    def next_pass(self, ranker: Network, arrivals: Arrivals) -> Scored:
        """Score the new documents, and the likely rivals of categories that had none before."""
        near = self._neighbours(arrivals.rows)
        tasks: Iterable[Task] = self._folds(
            self.collection, arrivals.rows, arrivals.leaders, NIGHT_FOLDS, even=False
        )
        tasks = chain(tasks, self._folds(self.collection, near, near, FOLDS, even=False))
        return _stack(self._scores(ranker, chain(tasks, [(self.collection, near[:0])])))

    def _folds(
        self, rest: Collection, rows: np.ndarray, leaders: np.ndarray, count: int, even: bool
    ) -> Iterator[Task]:
        folds = Strata.of(rest, rows, leaders).folds(count, even)
        return self.workers.map(
            lambda fold: (rest.without(fold.left_out), fold.scored), folds, "Scoring documents"
        )

    def _scores(self, ranker: Network, tasks: Iterable[Task]) -> Iterator[Scored]:
        return self.workers.map(
            lambda it: _score(ranker, self._candidates(it)), _batched(tasks, BATCH)
        )

    def _candidates(self, task: Task) -> Candidates:
        view, rows = task
        batch = view.batch(rows)
        categories = view.signals.propose(batch, self.length)
        evidence = view.signals.evidence(batch, categories)
        return Candidates(rows, categories, evidence, hits(categories, batch.labels))

    def _neighbours(self, arrived: np.ndarray) -> np.ndarray:
        collection, width = self.collection, len(self.collection.categories)
        labels = collection.documents.labels.take(arrived)
        new = (np.bincount(labels.items, minlength=width) == collection.categories.documents)[
            labels.items
        ]
        if not new.any():
            return arrived[:0]
        batch = collection.batch(arrived[np.unique(labels.entry_rows[new])])
        near = np.unique(collection.signals.propose(batch.as_new(), NEAR_CATEGORIES))
        members = collection.documents.members(near[near >= 0], width)
        return np.setdiff1d(members.head(NEAR_DOCUMENTS).items, arrived)


def _batched(tasks: Iterable[Task], most: int) -> Iterator[Task]:
    return ((view, part) for view, rows in tasks for part in in_batches(rows, most))


def _score(ranker: Network, candidates: Candidates) -> Scored:
    """Weights can only reorder a shortlist, so a label that it missed has nothing to teach them."""
    rows, categories, evidence, right = candidates
    odds = log_odds(ranker, evidence, categories)
    kept = right | (odds > RIVAL)
    offsets = np.rint(np.maximum(odds[kept], RIVAL) * PER_LOG_ODDS).astype(np.int8)
    examples = Csr(ragged.starts_of(kept.sum(axis=1)), categories[kept], offsets)
    return Scored(examples, judge(rows, categories, (1 + np.tanh(odds / 2)) / 2, right))


def _stack(parts: Iterable[Scored]) -> Scored:
    examples, verdicts = zip(*parts, strict=True)
    return Scored(
        ragged.stack(examples), Verdicts(*map(np.concatenate, zip(*verdicts, strict=True)))
    )
