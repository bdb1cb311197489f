"""Estimate each category's true total from the counts of answers and a gold sample.

This is prediction-powered inference. In one category,

    true total = count + missed − false

where `missed` is the weight of the rows that belong in it and were not given it, and `false` is
the weight of those that were given it and do not belong. The gold sample estimates both. For that,
each gold document has an *expansion*: the weight of the rows that it stands for.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log
from typing import NamedTuple, Self

import numpy as np

from cosimdb.evaluate.significance import Z_95

Line = str | None
"""A line of the totals: a category's id, or None for the rows that have no label."""

PRIOR_ERRORS = 10
"""So many errors that cancel are added to the sample's when the asymmetry is fitted. With fewer,
a small sample moves the counts by chance. With more, it takes a larger one to correct them."""
CLEAR_BIAS_Z = 2
"""A correction of over so many standard errors is partly kept, whatever other categories show."""
FALSE_ALARM_RATE = 0.01
"""A fair sample is taken for one of other input at most this often."""


class GoldRow(NamedTuple):
    """A gold document: the labels that the model gave it, its true ones, and its weight."""

    answered: Sequence[str]
    truth: Sequence[str]
    weight: float


class Total(NamedTuple):
    """A line's estimated total, and its 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(slots=True)
class Sums:
    """The number of some rows, the sum of their weights, and the sum of the weights' squares."""

    rows: int = 0
    weight: float = 0.0
    squares: float = 0.0

    def add(self, weight: float) -> None:
        self.rows += 1
        self.weight += weight
        self.squares += weight * weight

    @property
    def typical_weight(self) -> float:
        """Σw² / Σw: the mean weight of a row that is drawn in proportion to its weight."""
        return self.squares / self.weight if self.weight else 0.0


class Tally:
    """Sums over a stream of rows, in all and by label. Its size does not grow with the rows."""

    def __init__(self) -> None:
        self.whole = Sums()
        self.by_line: defaultdict[Line, Sums] = defaultdict(Sums)
        self.has_several_labels = False  # some row has

    def __getitem__(self, line: Line) -> Sums:
        return self.by_line.get(line) or Sums()

    def add(self, labels: Sequence[str], weight: float) -> None:
        """Count a row under each of its labels. A row of no weight is as if it were absent."""
        if not weight:
            return
        self.whole.add(weight)
        for line in _lines(labels):
            self.by_line[line].add(weight)
        if len(labels) > 1:
            self.has_several_labels = True


class Errors(NamedTuple):
    """One kind of error in the sample, with an entry for each line."""

    total: np.ndarray  # Σe over the errors' expansions e
    variance: np.ndarray  # Σe², which is the variance of that total if errors are Poisson events

    @classmethod
    def of(
        cls, errors: Iterable[set[Line]], expansions: Iterable[float], lines: Sequence[Line]
    ) -> Self:
        """Sum the expansions of the gold rows, each under the lines in which it is an error."""
        positions = {line: position for position, line in enumerate(lines)}
        total = np.zeros(len(lines))
        variance = np.zeros(len(lines))
        for wrong_lines, expansion in zip(errors, expansions, strict=True):
            for line in wrong_lines:
                total[positions[line]] += expansion
                variance[positions[line]] += expansion**2
        return cls(total, variance)


def estimate_totals(
    categories: Iterable[str], answered: Tally, checked: Tally, gold: Sequence[GoldRow]
) -> dict[Line, Total]:
    """Return the total of each category, of any other that occurs, and of the rows with no label.

    The rows to be totalled come in two parts. Those that are gold documents themselves are
    `checked`, and are tallied by their true labels. The others are tallied as they were `answered`.
    Some of the `gold` must have a weight.
    """
    in_gold = (label for row in gold for label in (*row.answered, *row.truth))
    lines = list(dict.fromkeys([*categories, *answered.by_line, *checked.by_line, *in_gold, None]))
    columns = np.zeros((3, len(lines)))
    if answered.whole.rows:
        columns += _corrected(lines, answered, [row for row in gold if row.weight])
    columns += [checked[line].weight for line in lines]
    return {line: Total(*row) for line, row in zip(lines, columns.T.tolist(), strict=True)}


def _corrected(
    lines: Sequence[Line], answered: Tally, gold: Sequence[GoldRow]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each line's estimate for the answered rows, and the two ends of its interval."""
    counts = np.array([answered[line].weight for line in lines])
    weights = np.array([row.weight for row in gold])
    expansions = weights * (answered.whole.weight / weights.sum())
    missed = Errors.of((_lacking(row.truth, row.answered) for row in gold), expansions, lines)
    false = Errors.of((_lacking(row.answered, row.truth) for row in gold), expansions, lines)

    # No more can be false than was counted.
    corrections = missed.total - np.minimum(false.total, counts)
    estimates = counts + _shrinkage_factors(missed, false) * corrections
    has_one_label = all(len(row.answered) <= 1 and len(row.truth) <= 1 for row in gold)
    if has_one_label and not answered.has_several_labels:
        standard_errors = np.sqrt(missed.variance + false.variance)
        estimates = _balanced(estimates, standard_errors, counts.sum())

    low, high = _intervals(lines, answered, expansions, missed, false)
    estimates = np.clip(estimates, 0, answered.whole.weight)
    low = np.clip(low, 0, estimates)
    high = np.clip(high, estimates, answered.whole.weight)
    return estimates, low, high


def _lines(labels: Sequence[str]) -> Sequence[Line]:
    return labels or (None,)


def _lacking(labels: Sequence[str], others: Sequence[str]) -> set[Line]:
    """Return the lines of these labels that the others lack."""
    return set(_lines(labels)).difference(_lines(others))


def _shrinkage_factors(missed: Errors, false: Errors) -> np.ndarray:
    """Return the share of each line's correction to keep, by empirical Bayes.

    A line has t errors, where t = (Σe)² / Σe² allows for uneven weights. Its correction is z
    standard errors. If each error is a miss with probability (1 + ρ) / 2, and ρ² averages φ over
    the lines, then

        E[z²] = 1 + (t − 1) φ

    So the *asymmetry* φ is 0 where errors cancel, and 1 where all of a line's go the same way. It
    is fitted by the method of moments. The factor is James and Stein's, 1 − 1 / E[z²], which is 0
    for a lone error.
    """
    variance = missed.variance + false.variance
    z_squared = _ratio((missed.total - false.total) ** 2, variance)
    further_errors = np.maximum(_ratio((missed.total + false.total) ** 2, variance) - 1, 0)
    excess = np.sum(z_squared[variance > 0] - 1)
    asymmetry = np.clip(excess / (further_errors.sum() + PRIOR_ERRORS), 0, 1)
    expected_z_squared = 1 + further_errors * asymmetry
    return 1 - 1 / np.maximum(expected_z_squared, z_squared / CLEAR_BIAS_Z**2)


def _balanced(estimates: np.ndarray, standard_errors: np.ndarray, total: float) -> np.ndarray:
    """Return the estimates moved by equally many standard errors, so that they sum to the total.

    One that would fall below 0 stops there, and the others move further.
    """
    balanced = estimates.copy()
    is_free = standard_errors > 0
    while is_free.any():
        step = (total - balanced.sum()) / standard_errors[is_free].sum()
        balanced[is_free] += step * standard_errors[is_free]
        is_negative = balanced < 0
        if not is_negative.any():
            break
        balanced[is_negative] = 0
        is_free &= ~is_negative
    return balanced


def _intervals(
    lines: Sequence[Line], answered: Tally, expansions: np.ndarray, missed: Errors, false: Errors
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of each line's 95% interval. They do not depend on the shrinkage.

    The margins of `missed` and `false` are added in quadrature, as in Newcombe's interval for a
    difference of proportions.
    """
    counts = np.array([answered[line].weight for line in lines])
    rows_for_each = answered.whole.rows / len(expansions)
    # With n gold documents and N rows, the rows' own errors add n / N to the sample's variance.
    inflation = 1 + 1 / rows_for_each

    # An unseen miss may be any row, and an unseen false answer is one of the line's own rows.
    typical_expansion = expansions @ expansions / expansions.sum()
    unseen_miss = max(typical_expansion, rows_for_each * answered.whole.typical_weight)
    unseen_false = rows_for_each * np.array([answered[line].typical_weight for line in lines])
    missed_low, missed_high = _gamma_interval(missed, unseen_miss, inflation)
    false_low, false_high = _gamma_interval(false, unseen_false, inflation)
    # Misses come in whole rows, so half of one is taken off as a continuity correction.
    missed_row = _ratio(missed.variance, missed.total) / rows_for_each
    missed_low = np.maximum(missed_low - missed_row / 2, 0)

    # At worst, all that was counted is false, and the line has only what was missed.
    margins_below = np.hypot(missed.total - missed_low, false_high - false.total)
    low = np.maximum(counts + missed.total - false.total - margins_below, missed_low)
    false_low, false_total = np.minimum((false_low, false.total), counts)
    margins_above = np.hypot(missed_high - missed.total, false_total - false_low)
    high = counts + missed.total - false_total + margins_above
    return low, high


def _gamma_interval(
    errors: Errors, unseen: float | np.ndarray, inflation: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of a 95% interval for a weighted sum of Poisson counts, after Fay and Feuer.

    They are quantiles of gamma distributions with the sum's mean and variance. For the high end,
    the sum gets one more error, whose expansion is `unseen`. That makes it valid at zero errors.
    """
    low = _gamma_quantile(errors.total, inflation * errors.variance, -Z_95)
    high = _gamma_quantile(errors.total + unseen, inflation * (errors.variance + unseen**2), Z_95)
    return low, high


def _gamma_quantile(mean: np.ndarray, variance: np.ndarray, z: float) -> np.ndarray:
    """Return the quantile of a gamma distribution that matches z in a standard normal one.

    This is Wilson and Hilferty's approximation, which spares the time to import scipy:

        mean × (1 − c + z √c)³, where c = variance / (9 mean²)

    It falls too low for a very skewed distribution, so the normal quantile is its floor.

    >>> _gamma_quantile(np.array([1.0, 10.0]), np.array([1.0, 10.0]), Z_95).round(1).tolist()
    [3.7, 17.1]
    """
    c = _ratio(variance, 9 * mean**2)
    quantile = mean * np.maximum(1 - c + z * np.sqrt(c), 0) ** 3
    return np.maximum(quantile, mean + z * np.sqrt(variance))


def _ratio(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Return the quotients, with 0 where the denominator is 0."""
    return np.divide(numerators, denominators, np.zeros(len(numerators)), where=denominators > 0)


def mismatched_lines(answered: Tally, sample: Tally) -> list[Line]:
    """Return the lines whose share of the answers differs beyond chance, the clearest first.

    If both tallies are of the same input, the sample's share q of a line's m rows is close to its
    share p of all rows. By Chernoff's bound, so large a gap has a chance of at most
    2 exp(−m KL(q ‖ p)), which is then multiplied by the number of lines, after Bonferroni.
    """
    if not answered.whole.rows or not sample.whole.rows:
        return []
    all_rows = answered.whole.rows + sample.whole.rows
    divergences = {}  # m KL(q ‖ p)
    for line in dict.fromkeys([*answered.by_line, *sample.by_line]):
        line_share = (answered[line].rows + sample[line].rows) / all_rows
        divergences[line] = sum(
            part[line].rows * log(part[line].rows / (line_share * part.whole.rows))
            for part in (answered, sample)
            if part[line].rows
        )
    threshold = log(2 * len(divergences) / FALSE_ALARM_RATE)
    mismatched = [line for line, divergence in divergences.items() if divergence > threshold]
    return sorted(mismatched, key=divergences.__getitem__, reverse=True)
