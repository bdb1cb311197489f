"""Arithmetic in which nothing out of nothing is zero."""

from collections.abc import Iterable
from math import fsum
from typing import NamedTuple


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def mean(values: Iterable[float]) -> float:
    terms = list(values)
    return share(fsum(terms), len(terms))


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
