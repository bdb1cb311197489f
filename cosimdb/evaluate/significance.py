"""The LSHTC challenge's two tests of whether two systems really differ."""

from collections.abc import Sequence
from math import comb, erfc, isclose, sqrt
from typing import NamedTuple

from cosimdb.evaluate.label_sets import by_category
from cosimdb.evaluate.outcome import Outcome
from cosimdb.evaluate.ranking import accuracy
from cosimdb.evaluate.ratios import share

SIGNIFICANCE_LEVEL = 0.05
MOST_EXACT_TRIALS = 12
"""The challenge takes the normal approximation to the sign test only above this."""


class Difference(NamedTuple):
    z: float  # positive when the first system is ahead
    p_value: float  # two-sided

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL


def p_test(first: Sequence[Outcome], second: Sequence[Outcome]) -> Difference:
    """Compare two accuracies as proportions."""
    _check_paired(first, second)
    a, b = accuracy(first), accuracy(second)
    pooled = (a + b) / 2
    return _normal(share(a - b, sqrt(share(2 * pooled * (1 - pooled), len(first)))))


def s_test(first: Sequence[Outcome], second: Sequence[Outcome]) -> Difference:
    """The macro sign test: of the categories whose F1 differs, how many does each system win?"""
    _check_paired(first, second)
    a, b = by_category(first), by_category(second)
    wins = [a[c].f1 > b[c].f1 for c in a if not isclose(a[c].f1, b[c].f1)]
    n, k = len(wins), sum(wins)
    difference = _normal(share(k - n / 2, sqrt(n) / 2))
    if n > MOST_EXACT_TRIALS:
        return difference
    tail = sum(comb(n, i) for i in range(min(k, n - k) + 1)) / 2**n
    return difference._replace(p_value=min(1.0, 2 * tail))


def _normal(z: float) -> Difference:
    return Difference(z, erfc(abs(z) / sqrt(2)))


def _check_paired(first: Sequence[Outcome], second: Sequence[Outcome]) -> None:
    if [set(o.truth) for o in first] != [set(o.truth) for o in second]:
        raise ValueError("both systems must answer the same documents, in the same order")
