"""The categories as a user gives them: ids, names and parents."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError

from cosimdb.errors import InputError
from cosimdb.hierarchy import Hierarchy
from cosimdb.records import Category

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
