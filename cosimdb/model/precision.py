"""Thresholds that keep answers to a chosen precision, found on the measured documents."""

from collections.abc import Iterable
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from cosimdb.model.calibration import FEWEST_MEASURED, Calibration
from cosimdb.model.levels import Level, Levels
from cosimdb.model.method import Ranking

EXPECTED_ERRORS = 3
"""To promise a precision, the measured documents must be enough to show this many errors."""
CONFIDENCE_Z = 1.2816
"""One-sided, for 90% confidence. More keeps the promise more surely, and answers fewer texts."""
WORST_RISK = 2.5
"""No answer may be likelier to be wrong than so many times what the precision allows. Without
this, many sure answers would pay for some hopeless ones."""
UNFAMILIAR_SHARE = 0.05
"""A text is *unfamiliar* if only this share of the measured ones is as far from what was learnt."""
BACK_OFF_RISKS = (1, 0.7, 0.5, 0.3, 0.15)
"""The risks that are tried for backing off, as shares of what the precision allows."""


class Policy(NamedTuple):
    """When to answer, to back off to an ancestor, or to abstain."""

    precision: float
    answer_from: float  # the lowest probability at which the first candidate is the answer
    back_off_from: float  # the lowest at which an ancestor is
    familiar_from: np.ndarray  # for each signal: the lowest closeness of a familiar text
    promised: bool
    reason: str  # for abstaining

    @property
    def backs_off(self) -> bool:
        return self.back_off_from <= 1

    def thresholds(self, ranking: Ranking) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return which texts are unfamiliar, and each text's thresholds to answer and back off.

        An unfamiliar text must reach the precision alone, and not on average with easier ones.
        """
        is_unfamiliar = np.asarray((ranking.closeness < self.familiar_from).any(axis=1))
        answer_from = np.maximum(self.answer_from, is_unfamiliar * self.precision)
        back_off_from = np.maximum(self.back_off_from, is_unfamiliar * (1 + self.precision) / 2)
        return is_unfamiliar, answer_from, back_off_from


def choose_policy(levels: Levels, depth: int | None, precision: float) -> Policy:
    """Return the policy that answers the most texts at a depth, and keeps to the precision."""
    calibration = levels[depth].calibration
    sample = calibration.sample
    promise = f"a precision of {precision:g}"
    needed = max(ceil(round(EXPECTED_ERRORS / (1 - precision), 6)), FEWEST_MEASURED)
    if sample.size < needed:
        kind = "gold" if sample.size and not sample.keys.any() else "held-out"
        reason = (
            f"too few {kind} documents to promise {promise} ({sample.size} of the {needed} needed)"
        )
        return Policy(precision, inf, inf, np.zeros(1), False, reason)
    answer_from = _answer_threshold(calibration, precision)
    unanswered = np.flatnonzero(calibration.sample_probabilities[:, 0] < answer_from)
    back_off_from = _back_off_threshold(levels, depth, unanswered, precision)
    closeness = sample.ranking.closeness
    familiar_from = np.quantile(closeness, UNFAMILIAR_SHARE / closeness.shape[1], axis=0)
    reason = f"no category is safe at {promise}"
    return Policy(precision, answer_from, back_off_from, familiar_from, True, reason)


def back_off(
    above: Iterable[Level], ranking: Ranking, firsts: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """Return the deepest safe ancestor, or -1, for documents whose first answers are unsafe."""
    found = np.full(len(firsts), -1, np.int32)
    for level in above:
        rows = np.flatnonzero(found < 0)
        lifted = level.lift(ranking.take(rows))
        ancestors = lifted.categories[:, 0]
        probabilities = level.calibration.probabilities(lifted)[:, 0]
        is_safe = (probabilities >= thresholds[rows]) & (ancestors != firsts[rows])
        found[rows] = np.where(is_safe, ancestors, -1)
    return found


def _answer_threshold(calibration: Calibration, precision: float) -> float:
    """Return the lowest probability from which the sample's answers surely keep the precision."""
    probabilities = calibration.sample_probabilities[:, 0]
    order = np.argsort(-probabilities, kind="stable")
    observed, lower_bounds = _running_precisions(calibration, order)
    # A threshold answers all the documents that reach it, so none lies between equal ones.
    is_last_of_equals = np.append(np.diff(probabilities[order]) < 0, True)
    safe = np.flatnonzero((observed >= precision) & (lower_bounds >= precision) & is_last_of_equals)
    if not len(safe):
        return inf
    lowest_safe = float(probabilities[order[safe[-1]]])
    return max(lowest_safe, 1 - WORST_RISK * (1 - precision), precision / 2)


def _running_precisions(
    calibration: Calibration, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the share right among the first 1, 2, 3... answers, and a lower confidence bound.

    Few answers say little by themselves. So the estimate is the mean of the share right and of
    their probabilities, which were fitted to all the answers. The second is a regression of the
    first, so their covariance is its variance, and the variance of their mean is

        Var(fitted) + (Var(observed) − Var(fitted)) / 4
    """
    counts = np.arange(1, len(order) + 1)
    observed = np.cumsum(calibration.sample.right[order]) / counts
    fitted = np.cumsum(calibration.sample_probabilities[order, 0].astype(float)) / counts
    estimate = (observed + fitted) / 2
    fitted_variance = calibration.variance_of_sums(order) / counts**2
    observed_variance = np.maximum(estimate * (1 - estimate) / counts, fitted_variance)
    variance = fitted_variance + (observed_variance - fitted_variance) / 4
    return observed, estimate - CONFIDENCE_Z * np.sqrt(variance)


def _back_off_threshold(
    levels: Levels, depth: int | None, rows: np.ndarray, precision: float
) -> float:
    """Return the lowest threshold at which backing off kept the precision on the sample's rows."""
    firsts = levels[depth].calibration.sample.ranking.categories[rows, 0]
    offers = []
    for level in levels.above(depth):
        sample = level.calibration.sample
        is_higher = sample.ranking.categories[rows, 0] != firsts
        probabilities = level.calibration.sample_probabilities[rows, 0] * is_higher
        offers.append((probabilities, sample.right[rows]))
    for risk in BACK_OFF_RISKS:
        threshold = 1 - (1 - precision) * risk
        is_answered = np.zeros(len(rows), bool)
        right = 0
        for probabilities, is_right in offers:
            is_taken = ~is_answered & (probabilities >= threshold)
            right += is_right[is_taken].sum()
            is_answered |= is_taken
        if is_answered.any() and _wilson_lower_bound(right, is_answered.sum()) >= precision:
            return threshold
    return inf


def _wilson_lower_bound(right: int, count: int) -> float:
    """Return (r + z²/2 − z √(r (n − r) / n + z²/4)) / (n + z²), for r right answers of n."""
    z_squared = CONFIDENCE_Z**2
    spread = CONFIDENCE_Z * np.sqrt(right * (count - right) / count + z_squared / 4)
    return (right + z_squared / 2 - spread) / (count + z_squared)
