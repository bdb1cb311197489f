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
CONFIDENCE_Z = 1.2816  # one-sided, 90%
WORST_RISK = 2.5
"""No answer may be likelier to be wrong than so many times what the precision allows."""
UNLIKE = 0.05
"""A text is unlike the measured ones if only this share of them is as far from what was learnt."""
RISKS = 1, 0.7, 0.5, 0.3, 0.15
"""The risks that are tried for backing off, as shares of what the precision allows."""


class Policy(NamedTuple):
    precision: float
    answer_from: float  # the lowest probability at which the first candidate is the answer
    back_off_from: float  # the lowest at which an ancestor is
    familiar: np.ndarray  # for each signal: below this closeness, a text is unlike those measured
    promised: bool
    reason: str  # for abstaining

    @property
    def backs_off(self) -> bool:
        return self.back_off_from <= 1

    def thresholds(self, ranking: Ranking) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which texts are unlike, and both thresholds for each. Those may not lean on easy ones."""
        unlike = (ranking.closeness < self.familiar).sum(axis=1) > 0
        answer_from = np.maximum(self.answer_from, unlike * self.precision)
        return (
            unlike,
            answer_from,
            np.maximum(self.back_off_from, unlike * (1 + self.precision) / 2),
        )


def choose_policy(levels: Levels, depth: int | None, precision: float) -> Policy:
    calibration, wanted = levels[depth].calibration, f"a precision of {precision:g}"
    sample, closeness = calibration.sample, calibration.sample.ranking.closeness
    needed = max(ceil(round(EXPECTED_ERRORS / (1 - precision), 6)), FEWEST_MEASURED)
    if len(sample.keys) < needed:
        kind = "gold" if len(sample.keys) and not sample.keys.any() else "held-out"
        few = f"too few {kind} documents to promise {wanted}"
        reason = f"{few} ({len(sample.keys)} of the {needed} needed)"
        return Policy(precision, inf, inf, np.zeros(1), False, reason)
    first = calibration.sample_probabilities[:, 0]
    order, floor = (
        np.argsort(-first, kind="stable"),
        max(1 - WORST_RISK * (1 - precision), precision / 2),
    )
    observed, lowest = _precisions(calibration, order)
    # A threshold answers all the documents that reach it, so none lies between equal ones.
    safe = (
        (observed >= precision) & (lowest >= precision) & np.append(np.diff(first[order]) < 0, True)
    )
    answer_from = max(float(first[order[safe.nonzero()[0][-1]]]), floor) if safe.any() else inf
    back_off_from = _back_off_threshold(
        levels, depth, np.flatnonzero(first < answer_from), precision
    )
    familiar = np.quantile(closeness, UNLIKE / closeness.shape[1], axis=0)
    return Policy(
        precision, answer_from, back_off_from, familiar, True, f"no category is safe at {wanted}"
    )


def back_off(
    above: Iterable[Level], ranking: Ranking, firsts: np.ndarray, floors: np.ndarray
) -> np.ndarray:
    """For each document whose first answer is unsafe: its deepest safe ancestor, or -1."""
    found = np.full(len(firsts), -1, np.int32)
    for level in above:
        rows = np.flatnonzero(found < 0)
        lifted = level.lift(ranking.take(rows))
        ancestors, chances = lifted.categories[:, 0], level.calibration.probabilities(lifted)[:, 0]
        found[rows] = np.where(
            (chances >= floors[rows]) & (ancestors != firsts[rows]), ancestors, -1
        )
    return found


def _precisions(calibration: Calibration, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each number of the surest answers: the share that was right, and a confidence bound.

    Few answers say little by themselves, so the estimate lies halfway between their outcomes and
    their probabilities, which were fitted to all of them. Its variance has both parts.
    """
    count = np.arange(1, len(order) + 1)
    chances, right = (
        calibration.sample_probabilities[order, 0].astype(float),
        calibration.sample.right[order],
    )
    observed, expected = np.cumsum(right) / count, np.cumsum(chances) / count
    estimate, fitted = (observed + expected) / 2, calibration.variance_of_sums(order) / count**2
    own = np.maximum(estimate * (1 - estimate) / count, fitted)
    return observed, estimate - CONFIDENCE_Z * np.sqrt(fitted + (own - fitted) / 4)


def _lower_bound(right: int, count: int) -> float:
    """The least precision that so many right answers are likely to come from (Wilson's bound)."""
    square = CONFIDENCE_Z**2
    spread = CONFIDENCE_Z * np.sqrt(right * (count - right) / count + square / 4)
    return (right + square / 2 - spread) / (count + square)


def _back_off_threshold(
    levels: Levels, depth: int | None, rows: np.ndarray, precision: float
) -> float:
    """The lowest probability, from the precision up, at which backing off kept to it."""
    firsts, tried = levels[depth].calibration.sample.ranking.categories[rows, 0], []
    for level in levels.above(depth):
        sample, chances = level.calibration.sample, level.calibration.sample_probabilities[rows, 0]
        tried.append((chances * (sample.ranking.categories[rows, 0] != firsts), sample.right[rows]))
    for floor in (1 - (1 - precision) * risk for risk in RISKS):
        right, count, waiting = 0, 0, np.ones(len(rows), bool)
        for chances, outcomes in tried:
            given = waiting & (chances >= floor)
            right, count, waiting = (
                right + outcomes[given].sum(),
                count + given.sum(),
                waiting & ~given,
            )
        if count and _lower_bound(right, count) >= precision:
            return floor
    return inf
