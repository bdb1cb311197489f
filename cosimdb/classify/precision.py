"""Thresholds that keep answers to a chosen precision, found on the measured documents."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels import ragged
from cosimdb.model.calibration import FEWEST_MEASURED, Calibration

EXPECTED_ERRORS = 3
"""To promise a precision, the measured documents must be enough to show this many errors."""
CONFIDENCE_Z = 1.2816  # one-sided, 90%
WORST_RISK = 2.5
"""No answer may be likelier to be wrong than so many times what the precision allows."""
UNLIKE = 0.05
"""A text is unlike the measured ones if only this share of them is as far from what was learnt."""
NEGLIGIBLE = 0.002


class Policy(NamedTuple):
    precision: float
    answer_from: float  # the lowest probability at which the first candidate is the answer
    back_off_from: float  # the lowest at which an ancestor is
    promised: bool
    reason: str  # for abstaining

    def thresholds(self, unlike: bool) -> tuple[float, float]:
        """Nothing was measured of an unlike text, so it may not lean on easier answers."""
        if unlike:
            return max(self.answer_from, self.precision), max(
                self.back_off_from, (1 + self.precision) / 2
            )
        return self.answer_from, self.back_off_from


class BackOff:
    """Finds the deepest ancestor of some candidates that is likely enough."""

    def __init__(self, categories: Categories) -> None:
        self._categories = categories

    def masses(
        self, categories: Sequence[int], probabilities: Sequence[float], one_label: bool
    ) -> dict[int, float]:
        """For each inner category: the probability that a true label lies in or below it."""
        masses: dict[int, float] = {}
        for category, probability in zip(categories, probabilities, strict=True):
            for above in self.lineage(category) if probability > NEGLIGIBLE else ():
                mass = masses.get(above, 0.0)
                masses[above] = mass + probability * (1 if one_label else 1 - mass)
        return {above: mass for above, mass in masses.items() if above in self._informative}

    def deepest(self, masses: dict[int, float], floor: float) -> int | None:
        safe = ((len(self.lineage(c)), mass, c) for c, mass in masses.items() if mass >= floor)
        return max(safe, default=(None,))[-1]

    def lineage(self, category: int) -> frozenset[int]:
        return self._categories.hierarchy.lineage(category)

    @cached_property
    def _informative(self) -> set[int]:
        """The inner categories, but for a root that holds everything: that is no answer."""
        answers = np.flatnonzero(self._categories.answerable).tolist()
        universal = set(self.lineage(answers[0]))
        for category in answers:
            universal &= self.lineage(category)
            if not universal:
                break
        return set(self._categories.parents.items.tolist()) - universal


def choose_policy(
    calibration: Calibration, back_off: BackOff, precision: float, source: str
) -> Policy:
    sample, wanted = calibration.sample, f"a precision of {precision:g}"
    needed = max(ceil(round(EXPECTED_ERRORS / (1 - precision), 6)), FEWEST_MEASURED)
    if len(sample.keys) < needed:
        few = f"too few {source} documents to promise {wanted}"
        return Policy(
            precision, inf, inf, False, f"{few} ({len(sample.keys)} of the {needed} needed)"
        )
    first = calibration.sample_probabilities[:, 0]
    order, floor = (
        np.argsort(-first, kind="stable"),
        max(1 - WORST_RISK * (1 - precision), precision / 2),
    )
    observed, lowest = _precisions(calibration, order)
    safe = (observed >= precision) & (lowest >= precision)
    # A threshold answers all the documents that reach it.
    safe &= np.append(np.diff(first[order]) < 0, True)
    answer_from = max(float(first[order[safe.nonzero()[0][-1]]]), floor) if safe.any() else inf
    rest = np.flatnonzero(first < answer_from)
    back_off_from = _back_off_threshold(calibration, back_off, rest, precision)
    return Policy(precision, answer_from, back_off_from, True, f"no category is safe at {wanted}")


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


def familiar_range(calibration: Calibration) -> np.ndarray:
    """For each signal, the closeness below which a text is unlike the measured ones."""
    closeness = calibration.sample.ranking.closeness
    return (
        np.quantile(closeness, UNLIKE / closeness.shape[1], axis=0)
        if len(closeness)
        else closeness.sum(axis=0)
    )


def _back_off_threshold(
    calibration: Calibration, back_off: BackOff, rows: np.ndarray, precision: float
) -> float:
    """The lowest probability, from the precision up, at which backing off kept to it."""
    sample, cases = calibration.sample, []
    for row in rows.tolist():
        candidates = (
            sample.ranking.categories[row].tolist(),
            calibration.sample_probabilities[row].tolist(),
        )
        labels = ragged.row(sample.labels, row)[0].tolist()
        if masses := back_off.masses(*candidates, calibration.one_label):
            cases.append((masses, frozenset().union(*map(back_off.lineage, labels))))
    for floor in 1 - (1 - precision) * np.array([1, 0.7, 0.5, 0.3, 0.15]):
        chosen = [(back_off.deepest(masses, floor), truth) for masses, truth in cases]
        outcomes = [ancestor in truth for ancestor, truth in chosen if ancestor is not None]
        if outcomes and _lower_bound(sum(outcomes), len(outcomes)) >= precision:
            return float(floor)
    return inf
