"""Gather what the rows of a taxonomy file say into one record for each category."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import PATH_SEPARATOR, as_code, as_labels, as_lines
from cosimdb.records import Category
from cosimdb.taxonomy import MAX_DEPTH

TOO_DEEP = f"the hierarchy is over {MAX_DEPTH} levels deep here."
FROM_PATHS = "the paths"
"""What `Reading.parents` says of a taxonomy that is given as paths."""

CellsByRole = dict[str, list[Any]]
"""The cells of one row or record, by the roles of their columns."""


class CategoryBuilder:
    """Merges every mention of a category: its parents add up, and a second name is a synonym.

    >>> builder = CategoryBuilder()
    >>> builder.add_path(["Men", "Shoes"]), builder.add_path(["Men"], "7")
    ('Men > Shoes', '7')
    >>> [(category.id, category.name, category.parents) for category in builder.finish()]
    [('Men > Shoes', 'Shoes', ('7',)), ('7', 'Men', None)]
    """

    def __init__(self) -> None:
        self._categories: dict[str, Category] = {}
        # An ordered set of paths, each with the id at its end.
        self._paths: dict[tuple[tuple[str, ...], str], None] = {}

    def add(self, new: Category) -> None:
        if not new.id:
            raise RowError("the category has no id. Give it one, or remove the row.")
        old = self._categories.setdefault(new.id, new)
        if old is new:
            return
        name = old.name or new.name
        synonyms = _union(old.synonyms, new.synonyms)
        if new.name and new.name != name:
            synonyms = _union(synonyms, [new.name])
        self._categories[new.id] = Category(
            id=new.id,
            name=name,
            parents=_union(old.parents, new.parents),
            synonyms=synonyms,
            description=_join_descriptions(old.description, new.description),
            retired=new.retired if old.retired is None else old.retired,
            wordings=old.wordings or new.wordings,
        )

    def add_chain(self, ids: Sequence[str]) -> None:
        """Add ids from the top down, each the parent of the next."""
        self.add(Category(ids[0]))
        for parent, child in pairwise(ids):
            self.add(Category(child, parents=(parent,)))

    def add_path(self, names: Sequence[str], id: str = "") -> str:
        """Add names from the top down, and return the last one's id. By default it is the path."""
        if not names:
            raise RowError("the category has no name. Give it one.")
        if len(names) > MAX_DEPTH:
            raise RowError(TOO_DEEP)
        id = id or PATH_SEPARATOR.join(names)
        self._paths[tuple(names), id] = None
        self.add(Category(id, names[-1]))
        return id

    def finish(self) -> list[Category]:
        """Link each path to its parent, adding those that had no row, and return all categories."""
        # This comes last, because a parent's own id may come after its children.
        id_of_path: dict[tuple[str, ...], str] = {}
        for path, id in self._paths:
            id_of_path.setdefault(path, id)
        for path, child in self._paths:
            for depth in range(len(path) - 1, 0, -1):
                parent_path = path[:depth]
                parent = id_of_path.get(parent_path) or PATH_SEPARATOR.join(parent_path)
                self.add(Category(child, parents=(parent,)))
                if parent_path in id_of_path:
                    break
                id_of_path[parent_path] = parent
                self.add(Category(parent, parent_path[-1]))
                child = parent
        return list(self._categories.values())


def first_cell(cells: CellsByRole, role: str) -> Any:
    """Return the cell that has this role, or "" if there is none."""
    return cells[role][0] if role in cells else ""


def with_notes(category: Category, cells: CellsByRole) -> Category:
    """Return the category with the synonyms and descriptions among these cells."""
    if not cells.keys() & {"synonyms", "translations", "description"}:
        return category
    synonym_cells = [cell for cell in cells.get("synonyms", ()) if cell is not None]
    synonyms = [synonym for cell in synonym_cells for synonym in list_items(cell, "\n|;")]
    synonyms += filter(None, map(as_code, cells.get("translations", ())))
    notes = [as_lines(cell) for cell in cells.get("description", ()) if cell is not None]
    return category._replace(
        synonyms=tuple(synonyms) if synonym_cells or synonyms else None,
        description="\n".join(filter(None, notes)) or None,
    )


def list_items(cell: Any, separators: str) -> list[str]:
    """Return the items in a cell, which is split at the first of these separators that it holds."""
    separator = None
    if isinstance(cell, str):
        separator = next((sign for sign in separators if sign in cell), None)
    return [item if isinstance(item, str) else item[-1] for item in as_labels(cell, separator)]


def _union(old: Iterable[str] | None, new: Iterable[str] | None) -> tuple[str, ...] | None:
    if old is None and new is None:
        return None
    return tuple(dict.fromkeys([*(old or ()), *(new or ())]))


def _join_descriptions(old: str | None, new: str | None) -> str | None:
    if not old or not new or new in old:
        return old or new
    return f"{old}\n{new}"
