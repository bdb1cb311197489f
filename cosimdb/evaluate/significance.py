"""Sampling error: confidence intervals, and the LSHTC challenge's two significance tests."""

from collections.abc import Sequence
from math import comb, erfc, isclose, sqrt
from typing import Any, NamedTuple

from cosimdb.evaluate.measures import Outcome, accuracy, mean, scores_by_category, share

Z_95 = 1.96
"""The number of standard errors on each side of a 95% interval."""
SIGNIFICANCE_LEVEL = 0.05
MAX_EXACT_TRIALS = 12
"""The challenge takes the normal approximation to the sign test only above this."""


def wilson_interval(rate: float, trials: int) -> list[float]:
    """Return Wilson's 95% interval for a rate p in n trials.

    Its ends are (np + z²/2 ± z √(np(1 − p) + z²/4)) / (n + z²). For a mean of shares, and not of
    successes, it errs on the wide side.

    >>> [round(end, 3) for end in wilson_interval(0.9, 100)]
    [0.826, 0.945]
    """
    centre = rate * trials + Z_95**2 / 2
    margin = Z_95 * sqrt(rate * (1 - rate) * trials + Z_95**2 / 4)
    denominator = trials + Z_95**2
    # Rounding must not put an end just beyond 0 or 1.
    low = (centre - margin) / denominator if rate > 0 else 0.0
    high = (centre + margin) / denominator if rate < 1 else 1.0
    return [low, high]


def means_with_intervals(**samples: Sequence[float]) -> dict[str, Any]:
    """Return each sample's mean, or None if it is empty, and their intervals under "intervals"."""
    means: dict[str, float | None] = {}
    intervals = {}
    for name, values in samples.items():
        if values:
            rate = mean(values)
            means[name] = rate
            intervals[name] = wilson_interval(rate, len(values))
        else:
            means[name] = None
    return {**means, "intervals": intervals}


class Difference(NamedTuple):
    """The result of testing whether two systems differ."""

    z: float  # positive when the first system is ahead
    p_value: float  # two-sided

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL


def p_test(first: Sequence[Outcome], second: Sequence[Outcome]) -> Difference:
    """Test whether two systems' accuracies, a and b, differ on the same n documents.

    Z = (a − b) / √(2p(1 − p) / n), where p = (a + b) / 2.
    """
    _check_same_documents(first, second)
    first_accuracy = accuracy(first)
    second_accuracy = accuracy(second)
    pooled = (first_accuracy + second_accuracy) / 2
    standard_error = sqrt(share(2 * pooled * (1 - pooled), len(first)))
    z = share(first_accuracy - second_accuracy, standard_error)
    return Difference(z, _normal_p_value(z))


def s_test(first: Sequence[Outcome], second: Sequence[Outcome]) -> Difference:
    """Test whether one system has the higher F1 in more categories. This is the macro sign test.

    If F1 differs in n categories and the first system wins k, Z = (k − n/2) / (√n / 2).
    """
    _check_same_documents(first, second)
    second_scores = scores_by_category(second)
    trials = 0
    wins = 0
    for category, scores in scores_by_category(first).items():
        second_f1 = second_scores[category].f1
        if not isclose(scores.f1, second_f1):
            trials += 1
            wins += scores.f1 > second_f1
    z = share(wins - trials / 2, sqrt(trials) / 2)
    if trials > MAX_EXACT_TRIALS:
        return Difference(z, _normal_p_value(z))
    return Difference(z, _binomial_p_value(wins, trials))


# scipy.stats has these two, but importing it would slow the start of `cosimdb evaluate`.


def _normal_p_value(z: float) -> float:
    """Return the chance that a standard normal variable is at least |z| away from 0."""
    return erfc(abs(z) / sqrt(2))


def _binomial_p_value(wins: int, trials: int) -> float:
    """Return the chance that tosses of a fair coin split at least this unevenly."""
    minority = min(wins, trials - wins)
    one_tail = sum(comb(trials, count) for count in range(minority + 1)) / 2**trials
    return min(1.0, 2 * one_tail)


def _check_same_documents(first: Sequence[Outcome], second: Sequence[Outcome]) -> None:
    first_truths = [set(outcome.truth) for outcome in first]
    second_truths = [set(outcome.truth) for outcome in second]
    if first_truths != second_truths:
        raise ValueError("both systems must answer the same documents, in the same order")
