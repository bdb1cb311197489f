"""The shape of a taxonomy: a tree, a DAG, or no edges at all."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Generic, TypeVar

Node = TypeVar("Node", str, int)


class Hierarchy(Generic[Node]):
    """Categories by id, or by the model's numbers. The first parent is the one on a path.

    >>> shop = Hierarchy({"boats": (), "sport": (), "kayaks": ("boats", "sport")})
    >>> shop.path("kayaks"), sorted(shop.lineage("kayaks")), shop.levels
    (['boats', 'kayaks'], ['boats', 'kayaks', 'sport'], [['kayaks'], ['boats', 'sport']])
    """

    def __init__(self, parents: Mapping[Node, Sequence[Node]]) -> None:
        self._parents: Mapping[Node, Sequence[Node]] = parents
        self._lineages: dict[Node, frozenset[Node]] = {}

    def parents(self, category: Node) -> tuple[Node, ...]:
        return tuple(self._parents[category])

    def children(self, category: Node) -> list[Node]:
        return self._children.get(category, [])

    def lineage(self, category: Node) -> frozenset[Node]:
        """The category and all its ancestors."""
        if category not in self._lineages:
            above = map(self.lineage, self._parents[category])
            self._lineages[category] = frozenset({category}).union(*above)
        return self._lineages[category]

    def path(self, category: Node) -> list[Node]:
        """From the top level down to the category."""
        path = [category]
        while parents := self._parents[path[-1]]:
            path.append(parents[0])
        return path[::-1]

    @cached_property
    def inner(self) -> list[Node]:
        """The categories that have children, each after its parents. A cycle is a CycleError."""
        above: set[Node] = set().union(*self._parents.values())
        graph = {category: self._parents[category] for category in sorted(above)}
        return list(TopologicalSorter(graph).static_order())

    @cached_property
    def top_down(self) -> list[Node]:
        return self.inner + self.levels[0]

    @cached_property
    def levels(self) -> list[list[Node]]:
        """The leaves, and then the categories whose children are all in earlier lists."""
        heights: dict[Node, int] = {}
        levels = defaultdict(list, {0: sorted(self._parents.keys() - set(self.inner))})
        for category in reversed(self.inner):
            heights[category] = 1 + max(heights.get(it, 0) for it in self.children(category))
            levels[heights[category]].append(category)
        return [sorted(levels[height]) for height in range(len(levels))]

    @cached_property
    def _children(self) -> dict[Node, list[Node]]:
        children = defaultdict(list)
        for category in sorted(self._parents):
            for parent in self._parents[category]:
                children[parent].append(category)
        return children
