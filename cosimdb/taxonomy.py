"""A taxonomy's shape (`Hierarchy`), its categories (`Taxonomy`) and its revisions (`Crosswalk`)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Generic, TypeVar

from cosimdb.errors import InputError
from cosimdb.records import Category

MAX_DEPTH = 100
"""The most levels that a taxonomy may have. `Hierarchy.lineage` recurses once for each."""

Node = TypeVar("Node", str, int)
Moves = Mapping[str, tuple[str, ...]]
"""A crosswalk's rows: for each old id, its new ids."""

_BLANK = Category("", parents=(), synonyms=())


class Hierarchy(Generic[Node]):
    """A directed acyclic graph of categories, which are ids or the model's numbers.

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
        """Return the category and all its ancestors."""
        if category not in self._lineages:
            above = map(self.lineage, self._parents[category])
            self._lineages[category] = frozenset({category}).union(*above)
        return self._lineages[category]

    def subtree(self, categories: Iterable[Node]) -> set[Node]:
        """Return the categories and all their descendants."""
        found: set[Node] = set()
        waiting = list(categories)
        while waiting:
            category = waiting.pop()
            if category not in found:
                found.add(category)
                waiting += self.children(category)
        return found

    def path(self, category: Node) -> list[Node]:
        """Return the steps from the top level down to the category, by way of first parents."""
        path = [category]
        while parents := self._parents[path[-1]]:
            path.append(parents[0])
        return path[::-1]

    @cached_property
    def inner(self) -> list[Node]:
        """The categories that have children, each after its parents. A cycle is a CycleError."""
        all_parents: set[Node] = set().union(*self._parents.values())
        graph = {category: self._parents[category] for category in sorted(all_parents)}
        return list(TopologicalSorter(graph).static_order())

    @cached_property
    def top_down(self) -> list[Node]:
        """All the categories, each after its parents."""
        leaves = self.levels[0]
        return self.inner + leaves

    @cached_property
    def levels(self) -> list[list[Node]]:
        """The categories by height: the leaves, then those whose children are in earlier lists."""
        by_height: dict[int, list[Node]] = defaultdict(list)
        by_height[0] = list(self._parents.keys() - set(self.inner))
        heights: dict[Node, int] = {}
        for category in reversed(self.inner):
            height = 1 + max(heights.get(child, 0) for child in self.children(category))
            heights[category] = height
            by_height[height].append(category)
        return [sorted(by_height[height]) for height in range(len(by_height))]

    @cached_property
    def _children(self) -> dict[Node, list[Node]]:
        children = defaultdict(list)
        for category in sorted(self._parents):
            for parent in self._parents[category]:
                children[parent].append(category)
        return children


class Taxonomy(Hierarchy[str]):
    """An immutable set of categories, with no cycle and at most MAX_DEPTH levels.

    >>> shop = Taxonomy([Category("k", "Kayaks", ("b",)), Category("b", "Boats")])
    >>> shop.path("k"), shop.named_path("k"), shop.children("b")
    (['b', 'k'], ['Boats', 'Kayaks'], ['k'])
    """

    def __init__(self, categories: Iterable[Category] = ()) -> None:
        """Later records of one id update earlier ones. A parent need not have a record."""
        self._categories: dict[str, Category] = {}
        for id, name, parents, synonyms, description, _, wordings in categories:
            old = self._categories.get(id, _BLANK)
            self._categories[id] = Category(
                id,
                old.name if name is None else name,
                old.parents if parents is None else tuple(sorted(set(parents))),
                old.synonyms if synonyms is None else synonyms,
                old.description if description is None else description,
                wordings=wordings or old.wordings,
            )
            for parent in parents or ():
                if parent not in self._categories:
                    self._categories[parent] = _BLANK._replace(id=parent)
        super().__init__({id: category.parents or () for id, category in self._categories.items()})
        self._check_shape()

    def __contains__(self, category: object) -> bool:
        return category in self._categories

    def __getitem__(self, category: str) -> Category:
        return self._categories[category]

    def __iter__(self) -> Iterator[Category]:
        return iter(self._categories.values())

    def __len__(self) -> int:
        return len(self._categories)

    def name(self, category: str) -> str:
        """Return the category's name, or its id if it has none."""
        return self._categories[category].name or category

    def named_path(self, category: str) -> list[str]:
        return [self.name(step) for step in self.path(category)]

    def differences(self, earlier: "Taxonomy") -> list[str]:
        """Return the ids of the categories that are new or changed."""
        return [id for id, new in self._categories.items() if new != earlier._categories.get(id)]

    def _check_shape(self) -> None:
        """Raise if the hierarchy has a cycle, or is too deep."""
        try:
            inner = self.inner
        except CycleError as error:
            cycle = " > ".join(error.args[1])
            raise InputError(f"the hierarchy has a cycle: {cycle}. Remove one edge.") from None
        depths: dict[str, int] = {}
        for category in inner:
            parent_depths = [depths[parent] for parent in self.parents(category)]
            depths[category] = 1 + max(parent_depths, default=0)
            if depths[category] == MAX_DEPTH:
                deepest = self.children(category)[0]
                raise InputError(f"{deepest!r} lies more than {MAX_DEPTH} levels deep.")


class Crosswalk:
    """A map from a taxonomy's ids to those of its next edition.

    An old id with one *target* is renamed or merged, one with several is split, and one with none
    is retired. All rows apply at once, so a revision may reuse an old id for something else.

    >>> before = Taxonomy(map(Category, "abcd"))
    >>> crosswalk = Crosswalk(before, {"a": ("b",), "b": ("x", "y"), "c": ()})
    >>> crosswalk.reversed()
    {'a': (), 'b': ('a',), 'c': (), 'x': ('b',), 'y': ('b',)}
    >>> [category.id for category in crosswalk.categories()]
    ['d', 'b', 'x', 'y']
    """

    def __init__(self, before: Taxonomy, rows: Moves) -> None:
        self.before = before
        self.moves = {old: new for old, new in rows.items() if old in before and new != (old,)}

    def targets(self, old: str) -> tuple[str, ...]:
        """Return an old id's new ids. One that the crosswalk does not name stays as it is."""
        return self.moves.get(old, (old,))

    def all_targets(self, old_ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({new for old in old_ids for new in self.targets(old)}))

    def sources(self, new: str) -> tuple[str, ...]:
        """Return the old ids that lead to a new one. A category that is wholly new has none."""
        stays = new in self.before and new not in self.moves
        moved_here = self._moved_into.get(new, [])
        return tuple(sorted([new, *moved_here] if stays else moved_here))

    def sole_target(self, old: str) -> str | None:
        """Return the category that takes an old one's documents, unless it is split or retired."""
        targets = self.targets(old)
        return targets[0] if len(targets) == 1 else None

    def replacement(self, old: str) -> str | None:
        """Return the category that takes an old one's name and children, if any does.

        That is its sole target, or the old one itself if it is among the targets of its split.
        """
        return old if old in self.targets(old) else self.sole_target(old)

    def reversed(self) -> Moves:
        """Return the moves that lead back. A merge is then a split.

        An id that the revision gave up leads nowhere, since it may be used again for another thing.
        """
        return {id: self.sources(id) for id in (*self.moves, *self.all_targets(self.moves))}

    def old_names(self) -> dict[str, str]:
        """Return the name of each category that the crosswalk changes."""
        return {old: self.before.name(old) for old in self.moves}

    def categories(self) -> list[Category]:
        """Return the new edition. A part of a split gets the old parents, but not the old name."""
        revised = []
        for new, old in self._origins().items():
            category = self.before[old] if self.replacement(old) == new else Category(new)
            parents = tuple(self._new_parents(old, new))
            revised.append(category._replace(id=new, parents=parents))
        return revised

    def counts(self) -> dict[str, int]:
        """Return how many old categories are renamed, merged, split and retired."""
        old_ids_by_target = Counter(self.sole_target(category.id) for category in self.before)
        counts = {"renamed": 0, "merged": 0, "split": 0, "retired": 0}
        for targets in self.moves.values():
            if not targets:
                counts["retired"] += 1
            elif len(targets) > 1:
                counts["split"] += 1
            elif old_ids_by_target[targets[0]] > 1:
                counts["merged"] += 1
            else:
                counts["renamed"] += 1
        return counts

    @cached_property
    def _moved_into(self) -> dict[str, list[str]]:
        old_ids = defaultdict(list)
        for old, targets in self.moves.items():
            for new in targets:
                old_ids[new].append(old)
        return old_ids

    def _origins(self) -> dict[str, str]:
        """Return the old id that each new one is modelled on: itself, or its first source."""
        old_ids = [category.id for category in self.before]
        origins = {id: id for id in old_ids if id in self.targets(id)}
        for old in sorted(self.moves):
            for new in self.moves[old]:
                origins.setdefault(new, old)
        return origins

    def _new_parents(self, old: str, new: str) -> set[str]:
        """Return the replacements of an old category's parents.

        A parent that has none, or that is merged with this child, gives way to its own parents.
        """
        found = set()
        skipped = set()
        waiting = list(self.before.parents(old))
        while waiting:
            parent = waiting.pop()
            replacement = self.replacement(parent)
            if replacement and replacement != new:
                found.add(replacement)
            elif parent not in skipped:  # a DAG reaches one ancestor by very many paths
                skipped.add(parent)
                waiting += self.before.parents(parent)
        return found
