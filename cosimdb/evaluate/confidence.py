"""Measures of the probabilities: their calibration, and the trade of coverage for precision."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from cosimdb.evaluate.measures import Distances, Outcome, mean, share

CALIBRATION_BINS = 10
"""More bins would show finer faults, but each bin's accuracy would be noisier."""


class Bin(NamedTuple):
    """The answers whose first candidates have about the same probability."""

    documents: int
    probability: float  # their mean
    accuracy: float


class Cut(NamedTuple):
    """The result of answering only when the first candidate has at least this probability."""

    probability: float
    precision: float  # right answers / answers
    coverage: float  # answers / documents


def with_candidates(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Return the outcomes that have a candidate, and so a probability."""
    return [outcome for outcome in outcomes if outcome.answer["candidates"]]


def calibration_bins(outcomes: Sequence[Outcome]) -> list[Bin]:
    """Group the answers into bins of equal width by probability. Empty bins are left out."""
    groups = defaultdict(list)
    for outcome in with_candidates(outcomes):
        number = min(int(outcome.probability * CALIBRATION_BINS), CALIBRATION_BINS - 1)
        groups[number].append(outcome)
    bins = []
    for number in sorted(groups):
        members = groups[number]
        probability = mean(outcome.probability for outcome in members)
        accuracy = mean(outcome.first_is_true for outcome in members)
        bins.append(Bin(len(members), probability, accuracy))
    return bins


def calibration_error(outcomes: Sequence[Outcome]) -> float:
    """Return the expected calibration error: Σ n |probability − accuracy| / Σ n, over the bins."""
    bins = calibration_bins(outcomes)
    gaps = sum(bin.documents * abs(bin.probability - bin.accuracy) for bin in bins)
    return share(gaps, sum(bin.documents for bin in bins))


def precision_curve(outcomes: Sequence[Outcome]) -> list[Cut]:
    """Return a cut for each distinct probability, the highest first."""
    by_probability = attrgetter("probability")
    surest_first = sorted(with_candidates(outcomes), key=by_probability, reverse=True)
    cuts = []
    answered = 0
    right = 0
    for probability, tied in groupby(surest_first, by_probability):
        for outcome in tied:
            answered += 1
            right += outcome.first_is_true
        cuts.append(Cut(probability, right / answered, answered / len(outcomes)))
    return cuts


def answers_right(outcomes: Sequence[Outcome]) -> list[bool]:
    """Return whether each answered document's first label is true. Their mean is the precision."""
    answered = [outcome for outcome in outcomes if outcome.answered]
    return [outcome.answer["labels"][0] in outcome.truth for outcome in answered]


def precision_and_coverage(
    outcomes: Sequence[Outcome], distances: Distances
) -> dict[str, list[bool]]:
    """Return the successes and failures behind precision and coverage, with and without backoff.

    An answer that backed off is right if it names a true label or an ancestor of one.
    """
    has_label = []
    label_is_right = []
    for outcome in outcomes:
        labels = outcome.answer["labels"]
        labelled = bool(labels) and outcome.answer["decision"] != "abstained"
        has_label.append(labelled)
        if outcome.answered:
            label_is_right.append(labels[0] in outcome.truth)
        elif labelled:
            label_is_right.append(labels[0] in distances.with_ancestors(outcome.truth))
    return {
        "precision": answers_right(outcomes),
        "coverage": [outcome.answered for outcome in outcomes],
        "precision_with_backoff": label_is_right,
        "coverage_with_backoff": has_label,
    }
