"""Taxonomies in tables: edge lists, ids with parents, paths, levels, and codes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, takewhile
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers import category_columns as columns
from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.category_columns import Roles
from cosimdb.readers.category_lists import CategoryList
from cosimdb.readers.codes import with_implied_parents
from cosimdb.readers.fields import key
from cosimdb.readers.layout import Layout
from cosimdb.readers.tables import Table
from cosimdb.records import Category

_NO_PARENT = ("0", "-1", "-", "null", "none", "nan", "na", "n/a", "\\n")
_SAMPLE = 2000


@contextmanager
def located(file: str, line: int = 0) -> Iterator[None]:
    """Give a place to errors that were raised without one."""
    try:
        yield
    except RowError as error:
        raise InputError(error.cause, error.file or file, error.line or line) from None


def table_categories(table: Table, layout: Layout, hierarchy: bool) -> list[Category]:
    if not table.header:
        return []
    with located(table.name, table.line):
        table, roles = _with_roles(table, layout, hierarchy)
    several = any(key(table.header[i]).endswith("s") for i in roles.get("parent", ()))
    reader = _RowReader(roles, layout, several)
    for line, values in table.rows:
        with located(table.name, line):
            reader.add(table.fitted(values, pad=True))
    categories = reader.found.finished()
    if "parent" in roles:
        with located(table.name):
            return _with_known_parents(categories) if "name" in roles else categories
    if "id" in roles and not {"path", "level"} & set(roles):
        return with_implied_parents(categories)
    return categories


def _with_roles(table: Table, layout: Layout, hierarchy: bool) -> tuple[Table, Roles]:
    top = list(islice(table.rows, _SAMPLE))
    table, sample = table._replace(rows=chain(top, table.rows)), [values for _, values in top]
    if list(map(key, table.header)) in (["source", "target"], ["from", "to"]):
        table = table._replace(header=["parent", "child"])
    header, option = table.header, layout.taxonomy_columns
    known = [columns.is_category_column(name, layout) for name in header]
    if not table.line or "=" in (option or "") or columns.has_header(header, sample, known):
        if option:
            return table, columns.given_roles(header, option)
        if any(known) or not table.line:
            return table, columns.usual_roles(header, sample, layout)
    else:
        sample.insert(0, header)
        table = table.without_titles().without_header([""] * max(map(len, sample)))
    if option:
        return table, columns.given_roles(table.header, option)
    return table, columns.headerless_roles(sample, layout, hierarchy)


class _RowReader:
    def __init__(self, roles: Roles, layout: Layout, several_parents: bool) -> None:
        self.found = CategoryList()
        self._roles, self._layout, self._several_parents = roles, layout, several_parents
        self._last_path: Sequence[str] = ()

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
            category = self._add_pairs(values["level id"], values["level"])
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
        # In an outline, the levels above a category are filled in only on their own rows.
        steps = list(map(cells.as_code, values["level"]))
        blank = len(list(takewhile(lambda step: not step, steps)))
        if blank <= len(self._last_path) and any(steps):
            steps[:blank] = self._last_path[:blank]
        self._last_path = cells.as_path(steps)
        return self._last_path

    def _add_path(self, steps: Sequence[str], category: str, name: str) -> str:
        if steps and name and name != category == steps[-1]:
            self.found.add_chain(steps)
            return category
        return self.found.add_path(
            [*steps, name] if name and name not in steps[-1:] else steps, category
        )

    def _add_pairs(self, codes: list[Any], names: list[Any]) -> str:
        ids = cells.as_path(codes) or ("",)
        self.found.add_chain(list(dict.fromkeys(ids)))
        for category, name in zip(ids, names, strict=False):
            self.found.add(Category(category, cells.as_code(name) or None))
        return ids[-1]


def with_notes(category: Category, values: dict[str, list[Any]]) -> Category:
    """The category with the synonyms and descriptions among these values."""
    lists = [cell for cell in values.get("synonyms", ()) if cell is not None]
    synonyms = [synonym for cell in lists for synonym in _items(cell, "|;")]
    synonyms += filter(None, map(cells.as_code, values.get("translations", ())))
    notes = [cells.as_lines(cell) for cell in values.get("description", ()) if cell is not None]
    return category._replace(
        synonyms=tuple(synonyms) if lists or synonyms else None,
        description="\n".join(filter(None, notes)) or None,
    )


def _identifier(cell: Any) -> str:
    text = cells.as_code(cell)
    return text[1:-1] if cells.URIS.fullmatch(text) else text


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
