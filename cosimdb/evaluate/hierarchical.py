"""Measures that give credit for being near the truth in the hierarchy."""

from collections.abc import Iterable, Sequence

from cosimdb.evaluate.outcome import Outcome
from cosimdb.evaluate.ratios import Overlap, mean
from cosimdb.taxonomy import Taxonomy


class Distances:
    """The ways up a taxonomy.

    A root, None, lies above the top level, so that any two categories are connected.
    A category that the taxonomy does not know hangs from that root.
    """

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._steps: dict[str | None, dict[str | None, int]] = {None: {None: 0}}

    def steps_up(self, category: str | None) -> dict[str | None, int]:
        """The fewest edges from the category to itself, each ancestor and the root."""
        if category is not None and category not in self._steps:
            parents = self._taxonomy.parents(category) if category in self._taxonomy else ()
            steps: dict[str | None, int] = {category: 0}
            for parent in parents or (None,):
                for ancestor, n in self.steps_up(parent).items():
                    steps[ancestor] = min(n + 1, steps.get(ancestor, n + 1))
            self._steps[category] = steps
        return self._steps[category]

    def level(self, category: str) -> int:
        return self.steps_up(category)[None]

    def distance(self, one: str | None, other: str | None) -> int:
        """Edges on the shortest path by way of a common ancestor."""
        up, down = self.steps_up(one), self.steps_up(other)
        return min(n + down[ancestor] for ancestor, n in up.items() if ancestor in down)

    def with_ancestors(self, categories: Iterable[str]) -> set[str]:
        return {above for c in categories for above in self.steps_up(c) if above is not None}


def tree_error(outcomes: Sequence[Outcome], distances: Distances) -> float:
    """Mean distance from the first candidate, or else the root, to the nearest true label."""
    return mean(
        min(distances.distance(o.first, label) for label in o.truth) for o in outcomes if o.truth
    )


def hierarchical_overlap(outcomes: Sequence[Outcome], distances: Distances) -> Overlap:
    extend = distances.with_ancestors
    return Overlap.pooled((extend(o.chosen), extend(o.truth)) for o in outcomes)
