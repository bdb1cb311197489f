"""What a crosswalk from old category ids to new ones does to labels and to the taxonomy."""

from collections import Counter
from collections.abc import Iterable, Mapping

from cosimdb.records import Category
from cosimdb.taxonomy import Taxonomy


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
