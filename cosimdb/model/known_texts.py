"""Known texts: those that are stored with labels, and how far those labels can be trusted.

The stored copies of a text vote. The model's own opinion of a label, with the text left out, counts
as `prior_copies` more of them:

    probability = (votes + prior_copies × the model's probability) / (copies + prior_copies)
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.network import SHORTLIST_RECALL
from cosimdb.kernels.ragged import Lists
from cosimdb.model.calibration import ancestor_labels
from cosimdb.model.documents import Documents
from cosimdb.model.method import is_label
from cosimdb.signals.combined import Batch

PRIOR_COPIES_TRIED = np.geomspace(0.2, 20, 41)
USUAL_PRIOR_COPIES = 1.0
L2_PENALTY = 2.0
"""Pulls the log of `prior_copies` to the usual value. With more, a store needs more evidence."""
MOST_PAIRS = 20_000
"""So many pairs of copies are plenty for fitting one number."""
SUREST_OPINION = 0.995


class Votes(NamedTuple):
    """A row for each distinct known text, and an entry for each of its labels, commonest first."""

    starts: np.ndarray
    categories: np.ndarray
    shares: np.ndarray  # of the text's copies that have the label
    copies: np.ndarray  # of the text
    model_probabilities: np.ndarray  # of the label, with the text left out

    def probabilities(self, prior_copies: float | np.ndarray) -> np.ndarray:
        # The ranker's probabilities leave room for a label that its shortlist missed.
        opinion = np.minimum(self.model_probabilities / SHORTLIST_RECALL, SUREST_OPINION)
        return (self.shares * self.copies + prior_copies * opinion) / (self.copies + prior_copies)

    def winners(self, texts: np.ndarray) -> "Votes":
        """Return a row for each of these texts, with only its commonest label."""
        firsts = self.starts[texts]
        return Votes(
            np.arange(len(texts) + 1),
            self.categories[firsts],
            self.shares[firsts],
            self.copies[firsts],
            self.model_probabilities[firsts],
        )


def known_rows(documents: Documents, batch: Batch) -> np.ndarray:
    """Return the rows of a batch that are stored with labels. A text with no word never is."""
    stored = documents.sorted_fingerprints
    if not len(stored):
        return np.empty(0, np.int64)
    places = np.minimum(stored.searchsorted(batch.fingerprints), len(stored) - 1)
    (rows,) = (stored[places] == batch.fingerprints).nonzero()
    return rows[batch.terms.lengths[rows] > 0] if len(rows) else rows


def count_votes(
    documents: Documents, fingerprints: np.ndarray, ancestors: np.ndarray | None = None
) -> tuple[np.ndarray, Votes]:
    """Return each known fingerprint's row in the votes, and the votes.

    With `ancestors`, the copies vote for their labels' ancestors.
    """
    texts, text_rows = np.unique(fingerprints, return_inverse=True)
    copies = _copies(documents, texts)
    labels = documents.labels.take(copies.items)
    if ancestors is not None:
        labels = ancestor_labels(labels, ancestors)

    # Each label of each copy is a ballot. A text's distinct labels are its choices.
    choices, ballots = Lists(labels.starts[copies.starts], labels.items).distinct()
    votes = np.bincount(ballots)
    opinions = documents.label_probabilities[copies.items[labels.entry_rows]]
    mean_opinions = np.bincount(ballots, opinions) / votes
    totals = copies.lengths[choices.entry_rows]
    order = np.lexsort((-mean_opinions, -votes, choices.entry_rows))
    shares = votes / totals
    return text_rows, Votes(
        choices.starts, choices.items[order], shares[order], totals[order], mean_opinions[order]
    )


def fit_prior_copies(documents: Documents, gold: Batch) -> float:
    """Return the `prior_copies` that makes the evidence likeliest, with a penalty.

    The evidence is whether known gold texts have their stored label, or with none, whether two
    stored copies of a text agree.
    """
    gold = gold.take(known_rows(documents, gold))
    if gold.size:
        text_rows, votes = count_votes(documents, gold.fingerprints)
        votes = votes.winners(text_rows)
        labels = gold.labels
    else:
        votes, labels = _pairs_of_copies(documents)
    right = is_label(votes.categories, labels)
    probabilities = votes.probabilities(PRIOR_COPIES_TRIED[:, None])
    log_likelihoods = np.log(np.where(right, probabilities, 1 - probabilities)).sum(axis=1)
    penalties = L2_PENALTY * np.log(PRIOR_COPIES_TRIED / USUAL_PRIOR_COPIES) ** 2
    return float(PRIOR_COPIES_TRIED[np.argmax(log_likelihoods - penalties)])


def _copies(documents: Documents, fingerprints: np.ndarray) -> Lists:
    """Return the rows of the labelled documents that have each of some sorted fingerprints."""
    firsts = documents.sorted_fingerprints.searchsorted(fingerprints, "left")
    stops = documents.sorted_fingerprints.searchsorted(fingerprints, "right")
    # This table's even rows are the wanted runs, and its odd rows are what lies between them.
    runs = Lists(np.stack([firsts, stops], axis=1).ravel(), documents.by_fingerprint)
    return runs.take(2 * np.arange(len(fingerprints)))


def _pairs_of_copies(documents: Documents) -> tuple[Votes, Lists]:
    """Return the vote of each repeated text's first copy, and the labels of its second."""
    repeats = np.diff(documents.sorted_fingerprints) == 0
    is_first_repeat = repeats & ~np.append(False, repeats[:-1])
    places = np.flatnonzero(is_first_repeat)[:MOST_PAIRS]
    firsts = documents.by_fingerprint[places]
    seconds = documents.by_fingerprint[places + 1]
    ones = np.ones(len(places))
    opinions = documents.label_probabilities[firsts].astype(float)
    votes = Votes(np.arange(len(places) + 1), documents.first_labels(firsts), ones, ones, opinions)
    return votes, documents.labels.take(seconds)
