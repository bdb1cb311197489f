"""The categories and their hierarchy: a tree, a DAG, or no edges at all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from cosimdb.errors import InputError
from cosimdb.records import Category

MAX_DEPTH = 100
_BLANK = Category("", None, (), (), None)


class Taxonomy:
    """An immutable, checked set of categories.

    >>> shop = Taxonomy([Category("k", "Kayaks", ("b",)), Category("b", "Boats")])
    >>> shop.path("k"), shop.named_path("k"), shop.children("b")
    (['b', 'k'], ['Boats', 'Kayaks'], ['k'])
    """

    def __init__(self, categories: Iterable[Category] = ()) -> None:
        """Later records of one id update earlier ones. A parent need not have a record."""
        self._categories: dict[str, Category] = {}
        for id, name, parents, synonyms, description, *_ in categories:
            old = self._categories.get(id, _BLANK)
            self._categories[id] = Category(
                id,
                old.name if name is None else name,
                old.parents if parents is None else tuple(sorted(set(parents))),
                old.synonyms if synonyms is None else synonyms,
                old.description if description is None else description,
            )
            for parent in parents or ():
                if parent not in self._categories:
                    self._categories[parent] = _BLANK._replace(id=parent)
        self.top_down = self._sort()

    def _sort(self) -> list[str]:
        """Leaves are most of a taxonomy, and in no cycle, so only the others need sorting."""
        graph = {id: category.parents or () for id, category in self._categories.items()}
        inner = {id: graph[id] for id in sorted(set().union(*graph.values()))}
        try:
            order = list(TopologicalSorter(inner).static_order())
        except CycleError as error:
            cycle = " > ".join(error.args[1])
            raise InputError(f"the hierarchy has a cycle: {cycle}. Remove one edge.") from None
        depth: dict[str, int] = {}
        for category in order:
            depth[category] = 1 + max((depth[parent] for parent in graph[category]), default=0)
            if depth[category] == MAX_DEPTH:
                deepest = self.children(category)[0]
                raise InputError(f"{deepest!r} lies more than {MAX_DEPTH} levels deep.")
        return order + sorted(graph.keys() - inner.keys())

    def __contains__(self, category: object) -> bool:
        return category in self._categories

    def __getitem__(self, category: str) -> Category:
        return self._categories[category]

    def __iter__(self) -> Iterator[Category]:
        return iter(self._categories.values())

    def __len__(self) -> int:
        return len(self._categories)

    def differences(self, earlier: "Taxonomy") -> list[str]:
        """The ids of the categories that are new or changed."""
        return [id for id, new in self._categories.items() if new != earlier._categories.get(id)]

    def name(self, category: str) -> str:
        """The category's name, or its id if it has none."""
        return self._categories[category].name or category

    def parents(self, category: str) -> tuple[str, ...]:
        return self._categories[category].parents or ()

    def children(self, category: str) -> list[str]:
        return self._children.get(category, [])

    def lineage(self, category: str) -> frozenset[str]:
        """The category and all its ancestors."""
        return self._lineages[category]

    def path(self, category: str) -> list[str]:
        """Ids from the top level down to the category, by way of each first parent."""
        path = [category]
        while parents := self.parents(path[-1]):
            path.append(parents[0])
        return path[::-1]

    def named_path(self, category: str) -> list[str]:
        return [self.name(step) for step in self.path(category)]

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children = defaultdict(list)
        for category in sorted(self._categories):
            for parent in self.parents(category):
                children[parent].append(category)
        return children

    @cached_property
    def _lineages(self) -> dict[str, frozenset[str]]:
        lineages: dict[str, frozenset[str]] = {}
        for category in self.top_down:
            above = (lineages[parent] for parent in self.parents(category))
            lineages[category] = frozenset({category}).union(*above)
        return lineages
