"""Arithmetic in which nothing out of nothing is zero."""

from collections.abc import Iterable, Sequence
from math import fsum, sqrt
from typing import Any, NamedTuple

Z = 1.96
"""Standard errors on each side of a 95% interval."""


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def mean(values: Iterable[float]) -> float:
    terms = list(values)
    return share(fsum(terms), len(terms))


def interval(rate: float, trials: int) -> list[float]:
    """Wilson's 95% interval. For a mean of shares, and not of successes, it errs on the wide side.

    >>> [round(end, 3) for end in interval(0.9, 100)]
    [0.826, 0.945]
    """
    middle = rate * trials + Z**2 / 2
    reach = Z * sqrt(rate * (1 - rate) * trials + Z**2 / 4)
    low, high = ((middle + side * reach) / (trials + Z**2) for side in (-1, 1))
    return [low if rate > 0 else 0.0, high if rate < 1 else 1.0]


def estimates(**results: Sequence[float]) -> dict[str, Any]:
    """Each list's mean, or None if it is empty, and under "intervals" how far it may be off."""
    means = {name: mean(values) for name, values in results.items() if values}
    intervals = {name: interval(rate, len(results[name])) for name, rate in means.items()}
    return {**dict.fromkeys(results), **means, "intervals": intervals}


class Overlap(NamedTuple):
    """How well a predicted set matches a true one."""

    precision: float
    recall: float

    @classmethod
    def of(cls, shared: int, predicted: int, true: int) -> "Overlap":
        return cls(share(shared, predicted), share(shared, true))

    @classmethod
    def pooled(cls, pairs: Iterable[tuple[set[str], set[str]]]) -> "Overlap":
        """The micro average over (predicted, true) pairs."""
        shared = predicted = true = 0
        for given, wanted in pairs:
            shared += len(given & wanted)
            predicted += len(given)
            true += len(wanted)
        return cls.of(shared, predicted, true)

    @property
    def f1(self) -> float:
        return share(2 * self.precision * self.recall, self.precision + self.recall)
