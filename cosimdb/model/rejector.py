"""Recognise texts that fit no category, from those that reviewers have *rejected* as such.

The rejector is a logistic regression on the terms. It tells the rejected texts from the labelled
documents that are nearest to them, and from a random sample of the others.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.logistic import PER_UNIT, Examples, Solver, fit_weights
from cosimdb.kernels.ragged import Csr
from cosimdb.model.calibration import sigmoid
from cosimdb.model.collection import Collection
from cosimdb.model.documents import Role
from cosimdb.store.segments import Reader, Writer

PRIOR_LOG_ODDS = -2.0
"""That a text fits no category, if none of its terms has a weight."""
SOLVER = Solver(cost=100.0, passes=8, smallest=0.05, twice=False)
"""A higher cost rejects more, rightly or not. On four corpora with 500 rejected texts, a cost of 10
caught 41% of other such texts and lost 0.3% of the right answers; 150 caught 51% and lost 0.6%.
Under 40, a lone rejected text does not even catch its near copies."""

# More of each of these rejects fewer texts wrongly, and makes every retrain slower.
MOST_REJECTED = 3000
NEAR_CATEGORIES = 3  # of each rejected text
NEAR_DOCUMENTS = 6000  # shared among those categories
RANDOM_DOCUMENTS = 2000


@dataclass(frozen=True, eq=False)
class Rejector:
    """With no rejected text it has no weights, and rejects nothing."""

    terms: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))  # sorted
    weights: np.ndarray = field(default_factory=lambda: np.empty(0, np.int8))  # × PER_UNIT

    @classmethod
    def fit(cls, collection: Collection) -> Self:
        """Fit it afresh, so that nothing stays of a rejection that was taken back."""
        rejected = _distinct_texts(collection, collection.documents.rows(Role.REJECTED))
        if not len(rejected):
            return cls()
        rejected = rejected[:MOST_REJECTED]
        vectors = ragged.stack(
            [collection.lexicon.stored(rejected), _counterexamples(collection, rejected)]
        )
        count = vectors.height
        examples = Examples(
            starts=np.array([0, count]),
            documents=np.arange(count, dtype=np.int32),
            offsets=np.full(count, PRIOR_LOG_ODDS, np.float32),
            positive=np.arange(count) < len(rejected),
            held_out=np.zeros(count, bool),
        )
        fitted = fit_weights(vectors, examples, len(collection.lexicon.idf), SOLVER)
        return cls(*fitted.row(0))

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(reader.array("terms", np.int32), reader.array("weights", np.int8))

    def save(self, writer: Writer) -> None:
        writer.array("terms", self.terms)
        writer.array("weights", self.weights)

    def rejects(self, vectors: Csr) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that more likely than not fit no category, and that probability."""
        if not len(self.terms):
            return np.empty(0, np.int64), np.empty(0)
        products = self._by_term.take(vectors.columns, mode="clip") * vectors.values
        log_odds = PRIOR_LOG_ODDS + np.bincount(vectors.entry_rows, products, vectors.height)
        (rows,) = (log_odds > 0).nonzero()
        return rows, sigmoid(log_odds[rows])

    @cached_property
    def _by_term(self) -> np.ndarray:
        """Each term's weight. The last is 0, and stands for all later terms."""
        weights = np.zeros(self.terms[-1] + 2, np.float32)
        weights[self.terms] = self.weights / PER_UNIT
        return weights


def _counterexamples(collection: Collection, rejected: np.ndarray) -> Csr:
    """Return the vectors of the nearest categories' names, and of some labelled documents."""
    documents = collection.documents
    batch = collection.batch(rejected).as_new()
    near = np.unique(collection.signals.propose(batch, NEAR_CATEGORIES))
    near = near[near >= 0]
    members = documents.members(near, len(collection.categories))
    near_rows = members.head(-(-NEAR_DOCUMENTS // max(len(near), 1))).items
    labelled = np.flatnonzero(documents.is_labelled)
    random_rows = labelled[documents.id_hashes[labelled] * len(labelled) < RANDOM_DOCUMENTS]
    rows = _distinct_texts(collection, np.union1d(near_rows, random_rows))
    return ragged.stack([collection.name_vectors.take(near), collection.lexicon.stored(rows)])


def _distinct_texts(collection: Collection, rows: np.ndarray) -> np.ndarray:
    """Return one of these rows for each text, in the random order of their fingerprints."""
    _, firsts = np.unique(collection.documents.fingerprints[rows], return_index=True)
    return rows[firsts]
