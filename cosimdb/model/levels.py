"""Answers at each depth of the hierarchy, with probabilities that are calibrated there."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cosimdb.categories import Categories
from cosimdb.model.calibration import Calibration
from cosimdb.model.method import Ranking


class Level(NamedTuple):
    ancestors: np.ndarray | None  # each category's at this depth; None if each stands for itself
    calibration: Calibration
    finest: Calibration  # of the categories themselves

    def lift(self, ranking: Ranking) -> Ranking:
        """Turn a method's ranking of categories into one of their ancestors at this level."""
        return ranking if self.ancestors is None else self.finest.pooled(ranking, self.ancestors)

    @property
    def errors_left(self) -> float:
        """The share of the model's errors that are still errors at this level."""
        return min(_error_rate(self.calibration) / _error_rate(self.finest), 1)


class Levels:
    """The levels by depth, from 1. None is the finest. Each is calibrated when first asked for."""

    def __init__(self, categories: Categories, calibration: Calibration) -> None:
        self._categories = categories
        self._finest = Level(None, calibration, calibration)
        self._levels: dict[int, Level] = {}

    def __getitem__(self, depth: int | None) -> Level:
        if depth is None or depth >= self._deepest:
            return self._finest
        if depth not in self._levels:
            ancestors = self._categories.at_level(depth)
            finest = self._finest.calibration
            self._levels[depth] = Level(ancestors, finest.of_ancestors(ancestors), finest)
        return self._levels[depth]

    def above(self, depth: int | None) -> Iterator[Level]:
        """Yield the levels that an answer at this depth can back off to, the nearest first."""
        own = min(depth or self._deepest, self._deepest)
        for higher in reversed(range(self._highest_choice, own)):
            yield self[higher]

    @cached_property
    def _deepest(self) -> int:
        return int(self._categories.depths.max())

    @cached_property
    def _highest_choice(self) -> int:
        """The first depth with more than one category. A root that holds all is no answer."""
        for depth in range(1, self._deepest):
            if np.ptp(self._categories.at_level(depth)[self._categories.answerable]):
                return depth
        return self._deepest


def _error_rate(calibration: Calibration) -> float:
    """Return the share of wrong first answers, plus a little so that it is never 0."""
    return 1.001 - (calibration.sample.accuracy or 0)
