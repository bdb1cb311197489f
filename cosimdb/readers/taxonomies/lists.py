"""Gathers what the rows of a taxonomy file say into one record for each category."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import PATH_SEPARATOR
from cosimdb.records import Category
from cosimdb.taxonomy import MAX_DEPTH

TOO_DEEP = f"the hierarchy is over {MAX_DEPTH} levels deep here."


class CategoryList:
    """A category may be met many times: its parents add up, and a second name is a synonym.

    >>> found = CategoryList()
    >>> found.add_path(["Men", "Shoes"]), found.add_path(["Men"], "7")
    ('Men > Shoes', '7')
    >>> [category[:3] for category in found.finished()]
    [('Men > Shoes', 'Shoes', ('7',)), ('7', 'Men', None)]
    """

    def __init__(self) -> None:
        self._categories: dict[str, Category] = {}
        self._paths: dict[tuple[tuple[str, ...], str], None] = {}

    def add(self, new: Category) -> None:
        if not new.id:
            raise RowError("the category has no id. Give it one, or remove the row.")
        old = self._categories.setdefault(new.id, new)
        if old is new:
            return
        name = old.name or new.name
        also = [new.name] if new.name and new.name != name else None
        self._categories[new.id] = Category(
            new.id,
            name,
            _union(old.parents, new.parents),
            _union(old.synonyms, _union(new.synonyms, also)),
            _paragraphs(old.description, new.description),
            new.retired if old.retired is None else old.retired,
        )

    def add_chain(self, ids: Sequence[str]) -> None:
        """Ids from the top down, each the parent of the next."""
        self.add(Category(ids[0]))
        for parent, child in pairwise(ids):
            self.add(Category(child, parents=(parent,)))

    def add_path(self, names: Sequence[str], category: str = "") -> str:
        """Names from the top down. Returns the last one's id, which by default is the path."""
        if not names or len(names) > MAX_DEPTH:
            raise RowError(TOO_DEEP if names else "the category has no name. Give it one.")
        category = category or PATH_SEPARATOR.join(names)
        self._paths[tuple(names), category] = None
        self.add(Category(category, names[-1]))
        return category

    def finished(self) -> list[Category]:
        # Paths are linked last, because a parent's own id may come after its children.
        ids = dict(reversed(self._paths))
        for path, category in self._paths:
            while len(path) > 1:
                path = path[:-1]
                parent = ids.get(path) or PATH_SEPARATOR.join(path)
                self.add(Category(category, parents=(parent,)))
                if path in ids:
                    break
                ids[path] = category = parent
                self.add(Category(parent, path[-1]))
        return list(self._categories.values())


def _union(old: Iterable[str] | None, new: Iterable[str] | None) -> tuple[str, ...] | None:
    if old is None and new is None:
        return None
    return tuple(dict.fromkeys((*(old or ()), *(new or ()))))


def _paragraphs(old: str | None, new: str | None) -> str | None:
    if not old or not new or new in old:
        return old or new
    return f"{old}\n{new}"
