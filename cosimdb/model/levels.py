"""Answers at each depth of the hierarchy, with probabilities that are calibrated there."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cosimdb.categories import Categories
from cosimdb.model.calibration import Calibration
from cosimdb.model.method import Ranking


class Level(NamedTuple):
    ancestors: np.ndarray | None  # for each category; None if each stands for itself
    calibration: Calibration
    finest: Calibration  # of the categories themselves

    def lift(self, ranking: Ranking) -> Ranking:
        return ranking if self.ancestors is None else self.finest.pooled(ranking, self.ancestors)

    @property
    def errors_left(self) -> float:
        """The share of the model's errors that are still errors at this level."""
        here, below = (1.001 - (it.sample.accuracy or 0) for it in (self.calibration, self.finest))
        return min(here / below, 1)


class Levels:
    """Each is calibrated when it is first asked for."""

    def __init__(self, categories: Categories, calibration: Calibration) -> None:
        self._categories, self._finest = categories, Level(None, calibration, calibration)
        self._levels: dict[int, Level] = {}

    def __getitem__(self, depth: int | None) -> Level:
        if depth is None or depth >= self._deepest:
            return self._finest
        if depth not in self._levels:
            ancestors, finest = self._categories.at_level(depth), self._finest.calibration
            self._levels[depth] = Level(ancestors, finest.of_ancestors(ancestors), finest)
        return self._levels[depth]

    def above(self, depth: int | None) -> Iterator[Level]:
        """Upwards, as far as there is a choice: a root that holds everything is no answer."""
        for higher in range(min(depth or self._deepest, self._deepest) - 1, self._top - 1, -1):
            yield self[higher]

    @cached_property
    def _deepest(self) -> int:
        return int(self._categories.depths.max())

    @cached_property
    def _top(self) -> int:
        answerable, depth = self._categories.answerable, 1
        while depth < self._deepest and np.ptp(self._categories.at_level(depth)[answerable]) == 0:
            depth += 1
        return depth
