"""Taxonomies in tables: edge lists, ids with parents, paths, levels, and codes."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.fields import distinct_names, key
from cosimdb.readers.files.delimited import rejoined
from cosimdb.readers.files.tables import Table, located
from cosimdb.readers.guessing.category_columns import Roles, find_roles, is_category_column
from cosimdb.readers.guessing.headers import has_header
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.taxonomies.lists import CategoryList
from cosimdb.records import Category

_NO_PARENT = ("0", "-1", "-", "null", "none", "nan", "na", "n/a", "\\n")
_SAMPLE = 2000
_ORIGINS = {
    "parent": "the parent column",
    "level id": "the columns of levels",
    "level": "the columns of levels",
    "path": "the paths",
}


def table_categories(
    table: Table, layout: Layout, hierarchy: bool, reading: Reading
) -> list[Category]:
    if not table.header:
        return []
    with located(table.name, table.line):
        table, roles = _with_roles(table, layout, hierarchy)
    names = distinct_names(table.header)
    reading.columns = {names[i]: role for role, found in roles.items() for i in found}
    reading.columns |= {name: "ignored" for name in names if name not in reading.columns}
    reading.parents = next((origin for role, origin in _ORIGINS.items() if role in roles), "")
    several = any(key(table.header[i]).endswith("s") for i in roles.get("parent", ()))
    reader = _RowReader(roles, layout, several)
    for line, values in table.rows:
        try:
            reader.add(values if len(values) == len(names) else table.fitted(values, pad=True))
        except RowError as error:
            raise InputError(error.cause, table.name, line) from None
    with located(table.name):
        categories = reader.found.finished()
        return _with_known_parents(categories) if {"parent", "name"} <= set(roles) else categories


def _with_roles(table: Table, layout: Layout, hierarchy: bool) -> tuple[Table, Roles]:
    delimiter, rows = table.delimiter, table.rows
    if not table.recognised and (first := rejoined(table.first, delimiter, 2)) != table.first:
        table = table._replace(header=[cell.strip() for cell in first], first=first)
    width = len(table.header)
    table = table._replace(rows=((line, rejoined(row, delimiter, width)) for line, row in rows))
    table, sample = table.sampled(_SAMPLE)
    if list(map(key, table.header)) in (["source", "target"], ["from", "to"]):
        table = table._replace(header=["parent", "child"])
    named = not table.line or "=" in (layout.taxonomy_columns or "")
    if not named and not has_header(table.header, sample, lambda c: is_category_column(c, layout)):
        sample.insert(0, table.header)
        table = table.without_titles().without_header([""] * max(map(len, sample)))
    return table, find_roles(table.header, sample, layout, hierarchy)


class _RowReader:
    def __init__(self, roles: Roles, layout: Layout, several_parents: bool) -> None:
        self.found = CategoryList()
        self._roles, self._layout, self._several_parents = roles, layout, several_parents
        self._above: list[str] = []  # the last row's levels
        self._places: dict[str, tuple[str, ...]] = {}

    def add(self, row: Sequence[Any]) -> None:
        values = {role: [row[i] for i in found] for role, found in self._roles.items()}
        category, name = (
            _identifier(values.get("id", [""])[0]),
            cells.as_code(values.get("name", [""])[0]),
        )
        parents = None
        if "parent" in values:
            parents = tuple(p for cell in values["parent"] for p in self._parents(cell))
            if "id" not in values:
                category = name
            if not category and len(parents) == 1 and len(values) == 2:  # an edge to nothing
                category, parents = parents[0], None
        elif "level id" in values:
            names = values.get("level", ())
            category = self._add_codes(values["level id"], names, "" if names else category)
            name = "" if names else name
        elif "level" in values or "path" in values:
            category = self._add_path(self._path(values), category, name)
        elif "id" not in values:
            category = name
        self.found.add(with_notes(Category(category, name or None, parents), values))

    def _parents(self, cell: Any) -> list[str]:
        if self._several_parents or not isinstance(cell, str):
            return _items(cell, "|;,")
        return list(filter(None, [_identifier(cell)]))

    def _path(self, values: dict[str, list[Any]]) -> Sequence[str]:
        if "level" not in values:
            cell = values["path"][0]
            if isinstance(cell, list):
                return cells.as_path(cell)
            return cells.split_path(cells.as_code(cell), self._layout.path_separator)
        return cells.as_path(self._levels(values["level"]))

    def _levels(self, values: list[Any]) -> list[str]:
        """In an outline, the levels above a category are filled in only on their own rows."""
        steps = list(map(cells.as_code, values))
        if any(steps):
            blank = len(list(takewhile(lambda step: not step, steps)))
            self._above = steps = (self._above or steps)[:blank] + steps[blank:]
        return steps

    def _add_path(self, steps: Sequence[str], category: str, name: str) -> str:
        if steps and name and name != category == steps[-1]:
            self.found.add_chain(steps)
            return category
        return self.found.add_path(
            [*steps, name] if name and name not in steps[-1:] else steps, category
        )

    def _add_codes(self, codes: list[Any], names: Sequence[Any], own: str) -> str:
        """A code for each level. An id in a column of its own stands in for the last."""
        steps = self._levels(codes)
        if own and any(steps):
            steps[max(i for i, step in enumerate(steps) if step)] = own
        ids = tuple(dict.fromkeys(filter(None, steps))) or (own,)
        # With a name for each level, one code under two parents is plainly one category.
        written = sum(map(bool, map(cells.as_code, codes)))
        repeated = written == 1 and ids[-1] in self._places
        if not names and (self._places.setdefault(ids[-1], ids) != ids or repeated):
            raise RowError(
                f"the code {ids[-1]!r} stands in two places. Make it unique, as by putting its "
                "parent's code before it."
            )
        self.found.add_chain(ids)
        for category, name in zip(steps, names, strict=False):
            if category:
                self.found.add(Category(category, cells.as_code(name) or None))
        return ids[-1]


def with_notes(category: Category, values: dict[str, list[Any]]) -> Category:
    """The category with the synonyms and descriptions among these values."""
    if not values.keys() & {"synonyms", "translations", "description"}:
        return category
    lists = [cell for cell in values.get("synonyms", ()) if cell is not None]
    synonyms = [synonym for cell in lists for synonym in _items(cell, "\n|;")]
    synonyms += filter(None, map(cells.as_code, values.get("translations", ())))
    notes = [cells.as_lines(cell) for cell in values.get("description", ()) if cell is not None]
    return category._replace(
        synonyms=tuple(synonyms) if lists or synonyms else None,
        description="\n".join(filter(None, notes)) or None,
    )


def _identifier(cell: Any) -> str:
    text = cells.as_code(cell)
    return text[1:-1] if text[:1] == "<" and cells.URIS.fullmatch(text) else text


def _items(cell: Any, separators: str) -> list[str]:
    separator = next((s for s in separators if isinstance(cell, str) and s in cell), None)
    return [x if isinstance(x, str) else x[-1] for x in cells.as_labels(cell, separator)]


def _with_known_parents(categories: list[Category]) -> list[Category]:
    """Parents as databases and people give them: 0, NULL or its own id for none, or a name."""
    ids = {category.id for category in categories}
    named: dict[str | None, list[str]] = {}
    for category in categories:
        named.setdefault(category.name, []).append(category.id)

    def known(parent: str, child: str) -> list[str]:
        if parent in ids:
            return [] if parent == child else [parent]
        if parent.endswith(".0") and parent[:-2] in ids:  # pandas, in a column with gaps
            return [parent[:-2]]
        found = [other for other in named.get(parent, ()) if other != child]
        if len(found) > 1:
            raise RowError(f"the parent {parent!r} fits {cells.listed(found)}. Give its id.")
        return found or ([] if parent.casefold() in _NO_PARENT else [parent])

    return [
        c._replace(parents=tuple(p for parent in c.parents for p in known(parent, c.id)))
        if c.parents
        else c
        for c in categories
    ]
