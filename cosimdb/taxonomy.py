"""The shape of a taxonomy, its checked categories, and crosswalks from one edition to the next."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Generic, TypeVar

from cosimdb.errors import InputError
from cosimdb.records import Category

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


MAX_DEPTH = 100
_BLANK = Category("", None, (), (), None)


class Taxonomy(Hierarchy[str]):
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
        super().__init__({id: it.parents or () for id, it in self._categories.items()})
        self._check()

    def _check(self) -> None:
        try:
            order = self.inner
        except CycleError as error:
            cycle = " > ".join(error.args[1])
            raise InputError(f"the hierarchy has a cycle: {cycle}. Remove one edge.") from None
        depth: dict[str, int] = {}
        for category in order:
            depth[category] = 1 + max(map(depth.__getitem__, self.parents(category)), default=0)
            if depth[category] == MAX_DEPTH:
                deepest = self.children(category)[0]
                raise InputError(f"{deepest!r} lies more than {MAX_DEPTH} levels deep.")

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

    def named_path(self, category: str) -> list[str]:
        return [self.name(step) for step in self.path(category)]


class Crosswalk:
    """All rows apply at once, so a revision may reuse an old id for something else.

    >>> before = Taxonomy(map(Category, "abcd"))
    >>> crosswalk = Crosswalk(before, {"a": ("b",), "b": ("x", "y"), "c": ()})
    >>> crosswalk.relabel("abcd"), [category.id for category in crosswalk.categories()]
    (('b', 'd'), ['d', 'b', 'x', 'y'])
    """

    def __init__(self, before: Taxonomy, rows: Mapping[str, tuple[str, ...]]) -> None:
        self._before = before
        self.moves = {old: new for old, new in rows.items() if old in before and new != (old,)}

    def targets(self, old: str) -> tuple[str, ...]:
        return self.moves.get(old, (old,))

    def all_targets(self, olds: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({new for old in olds for new in self.targets(old)}))

    def heir(self, old: str) -> str | None:
        """The one category that takes the old one's documents. A split or retirement has none."""
        targets = self.targets(old)
        return targets[0] if len(targets) == 1 else None

    def relabel(self, labels: Iterable[str]) -> tuple[str, ...]:
        """A label with no heir is dropped, not guessed."""
        return tuple(filter(None, map(self.heir, labels)))

    def categories(self) -> list[Category]:
        """A new id takes the place of its forerunner, and its name too unless that was split."""
        revised = []
        for new, old in self._forerunners().items():
            category = self._before[old] if self.successor(old) == new else Category(new)
            revised.append(category._replace(id=new, parents=tuple(self._parents(old, new))))
        return revised

    def counts(self) -> dict[str, int]:
        """How many old categories are renamed, merged, split and retired."""
        sources = Counter(self.heir(category.id) for category in self._before)
        heirs = list(filter(None, map(self.heir, self.moves)))
        merged = sum(sources[heir] > 1 for heir in heirs)
        return {
            "renamed": len(heirs) - merged,
            "merged": merged,
            "split": sum(len(targets) > 1 for targets in self.moves.values()),
            "retired": sum(not targets for targets in self.moves.values()),
        }

    def successor(self, old: str) -> str | None:
        """The category that takes the old one's name and children."""
        return old if old in self.targets(old) else self.heir(old)

    def _forerunners(self) -> dict[str, str]:
        """For each new id, the old one that it is modelled on: itself, or else the first."""
        found = {it.id: it.id for it in self._before if it.id in self.targets(it.id)}
        for old in sorted(self.moves):
            for new in self.moves[old]:
                found.setdefault(new, old)
        return found

    def _parents(self, old: str, new: str) -> set[str]:
        """A parent with no successor, or one that merges with its child, is skipped over."""
        found, skipped, waiting = set(), set(), list(self._before.parents(old))
        while waiting:
            parent = waiting.pop()
            if (above := self.successor(parent)) and above != new:
                found.add(above)
            elif parent not in skipped:  # a DAG reaches one ancestor by very many paths
                skipped.add(parent)
                waiting += self._before.parents(parent)
        return found
