"""Texts that are stored with labels, and how far those labels can be trusted."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.network import SHORTLIST_RECALL
from cosimdb.kernels.ragged import Lists
from cosimdb.model.calibration import lifted
from cosimdb.model.documents import Documents
from cosimdb.model.method import hits
from cosimdb.signals.combined import Batch

DOUBTS = np.geomspace(0.2, 20, 41)
"""The model's own opinion of a known text counts as so many more copies of it."""
USUAL_DOUBT, FIRMNESS = 1.0, 2.0
MOST_PAIRS = 20_000


class Votes(NamedTuple):
    """A row for each distinct known text: its stored labels, the commonest first."""

    starts: np.ndarray
    categories: np.ndarray
    shares: np.ndarray  # of the text's copies that have the label
    copies: np.ndarray  # of the text
    plausibility: np.ndarray  # of the label, with the text left out

    def probabilities(self, doubt: float) -> np.ndarray:
        return _earned(self.shares, self.copies, self.plausibility, doubt)


def _earned(
    shares: np.ndarray, copies: np.ndarray, plausibility: np.ndarray, doubt: float | np.ndarray
) -> np.ndarray:
    return (shares * copies + doubt * np.minimum(plausibility / SHORTLIST_RECALL, 0.995)) / (
        copies + doubt
    )


def known_rows(documents: Documents, batch: Batch) -> np.ndarray:
    """The rows of a batch that are stored with labels. A text without a word is never known."""
    order, marks = documents.by_fingerprint, documents.fingerprints
    if not len(order):
        return order
    places = np.minimum(
        documents.sorted_fingerprints.searchsorted(batch.fingerprints), len(order) - 1
    )
    rows = (marks[order[places]] == batch.fingerprints).nonzero()[0]
    return rows[batch.words.lengths[rows] > 0] if len(rows) else rows


def count_votes(
    documents: Documents, fingerprints: np.ndarray, ancestors: np.ndarray | None = None
) -> tuple[np.ndarray, Votes]:
    """Each known fingerprint's row in the votes, and the votes. A text's copies are read once."""
    texts, places = np.unique(fingerprints, return_inverse=True)
    ends = [documents.sorted_fingerprints.searchsorted(texts, side) for side in ("left", "right")]
    spans = Lists(np.stack(ends, axis=1).ravel(), documents.by_fingerprint)
    copies = spans.take(2 * np.arange(len(texts)))
    labels = documents.labels.take(copies.items)
    labels = labels if ancestors is None else lifted(labels, ancestors)
    voters = labels.entry_rows
    pairs = copies.entry_rows[voters].astype(np.int64) << 32 | labels.items
    pairs, ballots, votes = np.unique(pairs, return_inverse=True, return_counts=True)
    plausibility = np.bincount(ballots, documents.plausibility[copies.items[voters]]) / votes
    owners, totals = pairs >> 32, copies.lengths[pairs >> 32]
    order = np.lexsort((-plausibility, -votes, owners))
    fields = pairs.astype(np.int32), votes / totals, totals, plausibility
    return places, Votes(
        ragged.starts_of_rows(owners, len(texts)), *(field[order] for field in fields)
    )


def fit_doubt(documents: Documents, gold: Batch) -> float:
    """From how often a known gold text has the stored label, or else how often two copies agree."""
    gold = gold.take(known_rows(documents, gold))
    if len(gold.keys):
        places, votes = count_votes(documents, gold.fingerprints)
        first, labels = votes.starts[places], gold.labels
        guesses, shares, copies, plausibility = (field[first] for field in votes[1:])
    else:
        same = np.diff(documents.sorted_fingerprints) == 0
        pairs = np.flatnonzero(same & ~np.append(False, same[:-1]))[:MOST_PAIRS]
        one, other = documents.by_fingerprint[pairs], documents.by_fingerprint[pairs + 1]
        guesses, labels = (
            documents.labels.take(one).firsts,
            documents.labels.take(other),
        )
        shares = copies = np.ones(len(pairs))
        plausibility = documents.plausibility[one].astype(float)
    right = hits(guesses[:, None], labels)[:, 0]
    chances = _earned(shares, copies, plausibility, DOUBTS[:, None])
    fit = np.log(np.where(right, chances, 1 - chances)).sum(axis=1)
    return float(DOUBTS[np.argmax(fit - FIRMNESS * np.log(DOUBTS / USUAL_DOUBT) ** 2)])
