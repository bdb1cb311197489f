"""Thresholds that keep answers to a chosen precision, found on the held-out documents."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.methods.calibration import Calibration, hits
from cosimdb.methods.catalogue import Catalogue

EXPECTED_ERRORS = 3
"""To promise a precision, the held-out documents must be enough to show this many errors."""
STANDARD_ERRORS = 1.0
NEGLIGIBLE = 0.002


class Policy(NamedTuple):
    answer_from: float  # the lowest probability at which the first candidate is the answer
    back_off_from: float  # the lowest at which an ancestor is
    promised: bool
    reason: str  # for abstaining


class Ancestry:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._lineages: dict[int, frozenset[int]] = {}

    def lineage(self, category: int) -> frozenset[int]:
        if category not in self._lineages:
            above = map(self.lineage, ragged.row(self._catalogue.parents, category)[0].tolist())
            self._lineages[category] = frozenset({category}).union(*above)
        return self._lineages[category]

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

    @cached_property
    def _informative(self) -> set[int]:
        """The inner categories, but for a root that holds everything: that is no answer."""
        answers = np.flatnonzero(self._catalogue.answerable).tolist()
        universal = set(self.lineage(answers[0]))
        for category in answers:
            universal &= self.lineage(category)
            if not universal:
                break
        return set(self._catalogue.parents.items.tolist()) - universal


def choose_policy(calibration: Calibration, ancestry: Ancestry, precision: float) -> Policy:
    held_out, wanted = calibration.held_out, f"a precision of {precision:g}"
    needed = ceil(round(EXPECTED_ERRORS / (1 - precision), 6))
    if len(held_out.keys) < needed:
        few = f"too few held-out documents to promise {wanted}"
        return Policy(inf, inf, False, f"{few} ({len(held_out.keys)} of the {needed} needed)")
    first = held_out.probabilities[:, 0]
    right = hits(held_out.categories, held_out.labels)[:, 0]
    order = np.argsort(-first, kind="stable")
    # The probabilities steady what the outcomes of a small sample alone would say.
    answered = np.arange(1, len(order) + 1)
    delivered = np.cumsum((right[order] + first[order]) / 2) / answered
    # Without a margin for the sample's luck, every other store would fall short.
    margin = STANDARD_ERRORS * np.sqrt(precision * (1 - precision) / answered)
    safe = np.flatnonzero(delivered - margin >= precision)
    answer_from = float(first[order[safe[-1]]]) if len(safe) else inf
    rest = np.flatnonzero(first < answer_from)
    back_off_from = _back_off_threshold(calibration, ancestry, rest, precision)
    return Policy(answer_from, back_off_from, True, f"no category is safe at {wanted}")


def _back_off_threshold(
    calibration: Calibration, ancestry: Ancestry, rows: np.ndarray, precision: float
) -> float:
    """The lowest probability, from the precision up, at which backing off kept to it."""
    held_out, cases = calibration.held_out, []
    for row in rows.tolist():
        candidates = held_out.categories[row].tolist(), held_out.probabilities[row].tolist()
        labels = ragged.row(held_out.labels, row)[0].tolist()
        truth = frozenset().union(*map(ancestry.lineage, labels))
        cases.append((ancestry.masses(*candidates, calibration.one_label), truth))
    for floor in 1 - (1 - precision) * np.array([1, 0.7, 0.5, 0.3, 0.15]):
        chosen = [(ancestry.deepest(masses, floor), truth) for masses, truth in cases]
        outcomes = [ancestor in truth for ancestor, truth in chosen if ancestor is not None]
        if sum(outcomes) >= precision * len(outcomes):
            return float(floor)
    return inf
