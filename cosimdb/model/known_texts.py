"""Known texts: those that people have labelled, and how far those labels can be trusted.

The stored copies of a text vote. Their labels are put in order by

    votes + MODEL_VOTES × the probability that the model gives the label now

so the model decides between labels that are level or nearly so, and never brings in one of its own.

That model has learnt the text, so it says little about whether the label is true. For that, the
model's opinion with the text left out counts as `prior_copies` more copies:

    support = (votes + prior_copies × the model's probability) / (copies + prior_copies)

Real input may be labelled otherwise than what was stored, for some texts or for all. So the share
of a text's input that has the label is taken to follow a beta distribution, whose mean is
`agreement` × support. The text's *checks*, which are its copies in the gold sample, update it:

    probability = (checks with the label + prior_checks × that mean) / (checks + prior_checks)
"""

from typing import NamedTuple, Self

import numpy as np

from cosimdb.kernels.allowed import ANYTHING, Allowed
from cosimdb.kernels.network import SHORTLIST_RECALL
from cosimdb.kernels.ragged import Lists
from cosimdb.model.calibration import ancestor_labels
from cosimdb.model.documents import Documents
from cosimdb.signals.combined import Batch
from cosimdb.store.segments import Reader, Writer

NO_CATEGORY = -1
"""What a document with no label votes for."""
MODEL_VOTES = 2
"""So the model can overturn a lead of one copy, and no more. More votes gained nothing."""
MOST_PAIRS = 20_000
"""So many pairs of copies are plenty for fitting one number."""
SUREST_OPINION = 0.995


class Trust(NamedTuple):
    """The numbers in the formulas above. The defaults hold where nothing was measured."""

    prior_copies: float = 1.0
    agreement: float = 1.0
    prior_checks: float = 10.0

    def checked(
        self, support: np.ndarray | float, confirmations: np.ndarray, checks: np.ndarray
    ) -> np.ndarray:
        """Return the probability of a label with this support, after its checks."""
        prior = self.prior_checks * self.agreement * support
        return (confirmations + prior) / (checks + self.prior_checks)


# The values that are tried for each, and the penalty on its squared log ratio to the default. With
# a higher penalty, a store needs more evidence.
TRIED = {
    "prior_copies": np.geomspace(0.2, 20, 41),
    "agreement": np.linspace(1, 0.05, 39),
    "prior_checks": np.geomspace(0.1, 1000, 25),
}
L2_PENALTIES = {"prior_copies": 2.0, "agreement": 2.0, "prior_checks": 0.2}
DISAGREEMENT_PENALTY = 1.35
"""For any agreement under 1, so that one slip in the gold sample does not hold back every known
text. It makes this a likelihood-ratio test at the level of 5%."""
FITTING_ROUNDS = 3


class Checks(NamedTuple):
    """The gold documents that have known texts, in the order of their fingerprints."""

    fingerprints: np.ndarray
    labels: Lists
    id_hashes: np.ndarray

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(
            reader.array("fingerprints", np.uint64),
            reader.table("labels", Lists.empty(0)),
            reader.array("draws", np.float64),
        )

    def save(self, writer: Writer) -> None:
        writer.array("fingerprints", self.fingerprints)
        writer.table("labels", self.labels)
        writer.array("draws", self.id_hashes)

    def take(self, rows: np.ndarray) -> "Checks":
        return Checks(self.fingerprints[rows], self.labels.take(rows), self.id_hashes[rows])


class Predictions(NamedTuple):
    """What the model makes of some texts. Both fields are texts × candidates."""

    categories: np.ndarray
    probabilities: np.ndarray

    def take(self, rows: np.ndarray) -> "Predictions":
        return Predictions(self.categories[rows], self.probabilities[rows])

    def of(self, rows: np.ndarray, categories: np.ndarray) -> np.ndarray:
        """Return the probability of each category, for the text beside it. It may be 0."""
        is_match = self.categories[rows] == categories[:, None]
        return (self.probabilities[rows] * is_match).sum(axis=1)


class Votes(NamedTuple):
    """A row for each distinct known text, and an entry for each of its labels, the best first."""

    starts: np.ndarray
    categories: np.ndarray  # or NO_CATEGORY
    shares: np.ndarray  # of the text's copies that have the label
    copies: np.ndarray  # of the text
    model_probabilities: np.ndarray  # of the label, with the text left out
    confirmations: np.ndarray  # the text's checks that have the label
    checks: np.ndarray  # of the text

    def support(self, prior_copies: float) -> np.ndarray:
        # The ranker's probabilities leave room for a label that its shortlist missed.
        opinion = np.minimum(self.model_probabilities / SHORTLIST_RECALL, SUREST_OPINION)
        return (self.shares * self.copies + prior_copies * opinion) / (self.copies + prior_copies)

    def probabilities(self, trust: Trust) -> np.ndarray:
        return trust.checked(self.support(trust.prior_copies), self.confirmations, self.checks)

    def winners(self, texts: np.ndarray) -> "Votes":
        """Return a row for each of these texts, with only its best label."""
        firsts = self.starts[texts]
        return Votes(np.arange(len(texts) + 1), *(field[firsts] for field in self[1:]))

    def with_earlier_checks(self, texts: np.ndarray, right: np.ndarray) -> "Votes":
        """Give the one vote of each check only the checks of its text that come before it.

        `texts` are sorted. The product of the probabilities is then the beta-binomial likelihood.
        So many checks of one text say less about the other texts than as many of different ones.
        """
        firsts = texts.searchsorted(texts)
        right_before = np.cumsum(right) - right
        confirmations = right_before - right_before[firsts]
        return self._replace(confirmations=confirmations, checks=np.arange(len(right)) - firsts)


class _Copies(NamedTuple):
    """The stored copies that vote on some known texts. A label that is not allowed has no vote."""

    text_rows: np.ndarray  # for each document: its text's row
    firsts: np.ndarray  # for each text: its first document
    rows: Lists  # for each text: the stored rows that vote
    labels: Lists  # for each of those rows


def known_rows(documents: Documents, batch: Batch, allowed: Allowed = ANYTHING) -> np.ndarray:
    """Return the rows of a batch that have a stored copy with a vote. A text needs a word."""
    stored = documents.sorted_fingerprints
    if not len(stored):
        return np.empty(0, np.int64)
    places = np.minimum(stored.searchsorted(batch.fingerprints), len(stored) - 1)
    (rows,) = (stored[places] == batch.fingerprints).nonzero()
    if not len(rows):
        return rows
    if len(allowed.sets):
        copies = _voting_copies(documents, batch.fingerprints[rows], allowed.take(rows))
        rows = rows[copies.rows.lengths[copies.text_rows] > 0]
    return rows[batch.terms.lengths[rows] > 0]


def count_votes(
    documents: Documents,
    checks: Checks,
    fingerprints: np.ndarray,
    predictions: Predictions,
    ancestors: np.ndarray | None = None,
    allowed: Allowed = ANYTHING,
) -> tuple[np.ndarray, Votes]:
    """Return each known fingerprint's row in the votes, and the votes.

    `predictions` and `allowed` have a row for each fingerprint. With `ancestors`, the copies vote
    for their labels' ancestors. NO_CATEGORY wins if no label has more copies, whatever the model
    says.
    """
    text_rows, firsts, copies, labels = _voting_copies(documents, fingerprints, allowed)
    texts = fingerprints[firsts]
    ballots = _ballots(labels, ancestors)

    # A text's distinct ballots are its choices.
    choices, places = Lists(ballots.starts[copies.starts], ballots.items).distinct()
    votes = np.bincount(places)
    opinions = _opinions(documents, copies.items)[ballots.entry_rows]
    mean_opinions = np.bincount(places, opinions) / votes
    totals = copies.lengths[choices.entry_rows]
    categories = choices.items + NO_CATEGORY
    confirmations, check_counts = _count_checks(checks, texts, choices, ancestors)
    standings = votes + MODEL_VOTES * predictions.of(firsts[choices.entry_rows], categories)
    most_votes = np.maximum.reduceat(votes, choices.starts[:-1])[choices.entry_rows]
    standings[(categories == NO_CATEGORY) & (votes == most_votes)] = np.inf
    order = np.lexsort((-mean_opinions, -standings, choices.entry_rows))
    entries = (categories, votes / totals, totals, mean_opinions, confirmations, check_counts)
    return text_rows, Votes(choices.starts, *(field[order] for field in entries))


def fit_trust(documents: Documents, checks: Checks, predictions: Predictions) -> Trust:
    """Return the trust that makes the evidence likeliest.

    The evidence is whether the checks have their text's stored label. With none, it is whether two
    stored copies of a text agree, which says nothing of real input, and fits `prior_copies` alone.
    `predictions` has a row for each check.
    """
    if len(checks.fingerprints):
        votes, right = _checks_in_turn(documents, checks, predictions)
        return likeliest_trust(votes, right, list(reversed(TRIED)) * FITTING_ROUNDS)
    votes, right = _pairs_of_copies(documents)
    return likeliest_trust(votes, right, ["prior_copies"])


def likeliest_trust(votes: Votes, right: np.ndarray, names: list[str]) -> Trust:
    """Fit the named numbers in turn to whether each vote was right, with a penalty."""

    def penalised_likelihood(trust: Trust) -> float:
        probabilities = votes.probabilities(trust)
        log_likelihood = np.log(np.where(right, probabilities, 1 - probabilities)).sum()
        log_ratios = np.log(np.divide(trust, Trust()))
        penalty = log_ratios**2 @ [L2_PENALTIES[name] for name in Trust._fields]
        return log_likelihood - penalty - DISAGREEMENT_PENALTY * (trust.agreement < 1)

    trust = Trust()
    for name in names:
        tried = [trust._replace(**{name: value}) for value in TRIED[name].tolist()]
        trust = max(tried, key=penalised_likelihood)
    return trust


def is_true(categories: np.ndarray, labels: Lists) -> np.ndarray:
    """Return whether each document's one answer is a label of its, or rightly NO_CATEGORY."""
    ballots = _ballots(labels, None)
    return ballots.contains(np.arange(labels.height), categories - NO_CATEGORY)


def _voting_copies(documents: Documents, fingerprints: np.ndarray, allowed: Allowed) -> _Copies:
    """Return the copies of each distinct text. Under other restrictions it counts as another."""
    _, firsts, text_rows = np.unique(fingerprints, return_index=True, return_inverse=True)
    if len(allowed.sets):
        pairs = text_rows * (len(allowed.bits) + 1) + allowed.sets
        _, firsts, text_rows = np.unique(pairs, return_index=True, return_inverse=True)
    copies = _runs(documents.sorted_fingerprints, documents.voters, fingerprints[firsts])
    labels = documents.labels.take(copies.items)
    if not len(allowed.sets):
        return _Copies(text_rows, firsts, copies, labels)
    askers = firsts[copies.entry_rows[labels.entry_rows]]
    allowed_labels = labels.keep(allowed.holds(askers, labels.items))
    has_vote = (allowed_labels.lengths > 0) | (labels.lengths == 0)
    voters_labels = allowed_labels.take(np.flatnonzero(has_vote))
    return _Copies(text_rows, firsts, copies.keep(has_vote), voters_labels)


def _opinions(documents: Documents, rows: np.ndarray) -> np.ndarray:
    """Return the probability of each row's likeliest label, as judged with the document left out.

    What is stored is its chance in one draw, and a document has as many draws as labels.
    """
    draws = np.maximum(documents.labels.take(rows).lengths, 1)
    return 1 - (1 - documents.label_probabilities[rows].astype(float)) ** draws


def _ballots(labels: Lists, ancestors: np.ndarray | None) -> Lists:
    """Return what each document votes for, less NO_CATEGORY so that no number is negative."""
    if ancestors is not None:
        labels = ancestor_labels(labels, ancestors)
    (unlabelled,) = (labels.lengths == 0).nonzero()
    if len(unlabelled):
        labels = labels.with_rows(unlabelled, Lists.singles(np.full(len(unlabelled), NO_CATEGORY)))
    return labels._replace(items=labels.items - NO_CATEGORY)


def _runs(sorted_fingerprints: np.ndarray, rows: np.ndarray, texts: np.ndarray) -> Lists:
    """Return the `rows` that stand beside each of some sorted fingerprints."""
    firsts = sorted_fingerprints.searchsorted(texts, "left")
    stops = sorted_fingerprints.searchsorted(texts, "right")
    # This table's even rows are the wanted runs, and its odd rows are what lies between them.
    runs = Lists(np.stack([firsts, stops], axis=1).ravel(), rows)
    return runs.take(2 * np.arange(len(texts)))


def _count_checks(
    checks: Checks, texts: np.ndarray, choices: Lists, ancestors: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each choice of each text, the text's checks that confirm it, and all of them."""
    if not len(checks.fingerprints):
        none = np.zeros(len(choices.items))
        return none, none
    rows = np.arange(len(checks.fingerprints), dtype=np.int32)
    by_choice = _runs(checks.fingerprints, rows, texts).take(choices.entry_rows)
    ballots = _ballots(checks.labels.take(by_choice.items), ancestors)
    confirms = ballots.contains(np.arange(ballots.height), choices.items[by_choice.entry_rows])
    return np.bincount(by_choice.entry_rows, confirms, by_choice.height), by_choice.lengths


def _checks_in_turn(
    documents: Documents, checks: Checks, predictions: Predictions
) -> tuple[Votes, np.ndarray]:
    """Return each check's winning vote, given only its text's earlier checks, and if it is true."""
    no_checks = checks.take(np.arange(0))
    text_rows, votes = count_votes(documents, no_checks, checks.fingerprints, predictions)
    winners = votes.winners(text_rows)
    right = is_true(winners.categories, checks.labels)
    return winners.with_earlier_checks(checks.fingerprints, right), right


def _pairs_of_copies(documents: Documents) -> tuple[Votes, np.ndarray]:
    """Return the vote of each repeated text's first copy, and whether its second agrees."""
    voters = documents.voters
    voters = voters[documents.is_labelled[voters] & documents.is_fair[voters]]
    repeats = np.diff(documents.fingerprints[voters]) == 0
    is_first_repeat = repeats & ~np.append(False, repeats[:-1])
    places = np.flatnonzero(is_first_repeat)[:MOST_PAIRS]
    firsts = voters[places]
    categories = documents.first_labels(firsts)
    opinions = _opinions(documents, firsts)
    ones = np.ones(len(places))
    none = np.zeros(len(places))
    votes = Votes(np.arange(len(places) + 1), categories, ones, ones, opinions, none, none)
    return votes, is_true(categories, documents.labels.take(voters[places + 1]))
