"""Taxonomies in tables: edge lists, ids with parents, paths, levels, and codes."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import RowError, fatal_at
from cosimdb.readers.cells import URIS, as_code, as_path, listed, split_path
from cosimdb.readers.columns import column_key, distinct_names
from cosimdb.readers.detection.category_columns import category_roles, is_category_column
from cosimdb.readers.detection.category_contents import CategoryRoles
from cosimdb.readers.detection.headers import is_header
from cosimdb.readers.files.delimited import rejoin_commas
from cosimdb.readers.files.tables import Table
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.taxonomies.builder import (
    FROM_PATHS,
    CategoryBuilder,
    CellsByRole,
    first_cell,
    list_items,
    with_notes,
)
from cosimdb.records import Category

_NO_PARENT = ("0", "-1", "-", "null", "none", "nan", "na", "n/a", "\\n")
_SAMPLE_ROWS = 2000
"""The rows from which roles are detected. More is better evidence, and takes longer."""
_PARENTS_FROM = {
    "parent": "the parent column",
    "level id": "the columns of levels",
    "level": "the columns of levels",
    "path": FROM_PATHS,
}


def table_categories(
    table: Table, layout: Layout, hierarchy: bool, reading: Reading
) -> list[Category]:
    if not table.header:
        return []
    with fatal_at(table.name, table.header_line):
        table, roles = _detect_roles(_with_commas_rejoined(table), layout, hierarchy)
    names = distinct_names(table.header)
    reading.columns = {names[i]: role for role, columns in roles.items() for i in columns}
    for name in names:
        reading.columns.setdefault(name, "ignored")
    reading.parents = next((origin for role, origin in _PARENTS_FROM.items() if role in roles), "")

    several_parents = any(
        column_key(table.header[i]).endswith("s") for i in roles.get("parent", ())
    )
    reader = _CategoryRowReader(roles, layout, several_parents)
    for line, row in table.rows:
        try:
            if len(row) != len(names):
                row = table.fit_to_header(row, pad=True)
            reader.add(row)
        except RowError as error:
            raise InputError(error.cause, table.name, line) from None
    with fatal_at(table.name):
        categories = reader.builder.finish()
        if "parent" in roles and "name" in roles:
            return _resolve_parents(categories)
        return categories


def _with_commas_rejoined(table: Table) -> Table:
    """Return the table with the names put together that unquoted commas have split."""
    delimiter = table.delimiter
    if not table.recognised:  # the supposed header may be such a row too
        first_row = rejoin_commas(table.header_cells, delimiter, 2)
        if first_row != table.header_cells:
            header = [cell.strip() for cell in first_row]
            table = table._replace(header=header, header_cells=first_row)
    width = len(table.header)
    rows = ((line, rejoin_commas(row, delimiter, width)) for line, row in table.rows)
    return table._replace(rows=rows)


def _detect_roles(table: Table, layout: Layout, hierarchy: bool) -> tuple[Table, CategoryRoles]:
    """Return the table, with its first row as data if that is no header, and its columns' roles."""
    table, sample = table.peek(_SAMPLE_ROWS)
    if list(map(column_key, table.header)) in (["source", "target"], ["from", "to"]):
        table = table._replace(header=["parent", "child"])
    header_is_sure = not table.header_line or "=" in (layout.taxonomy_columns or "")
    is_column = partial(is_category_column, layout=layout)
    if not header_is_sure and not is_header(table.header, sample, is_column):
        sample.insert(0, table.header)
        width = max(map(len, sample))
        table = table.without_titles().with_header_as_data([""] * width)
    return table, category_roles(table.header, sample, layout, hierarchy)


class _CategoryRowReader:
    """Adds the rows of one table to a builder, in their order."""

    def __init__(self, roles: CategoryRoles, layout: Layout, several_parents: bool) -> None:
        self.builder = CategoryBuilder()
        self._roles = roles
        self._layout = layout
        self._several_parents = several_parents
        self._previous_levels: list[str] = []
        self._chain_of_code: dict[str, tuple[str, ...]] = {}

    def add(self, row: Sequence[Any]) -> None:
        cells = {role: [row[i] for i in columns] for role, columns in self._roles.items()}
        id = _as_id(first_cell(cells, "id"))
        name = as_code(first_cell(cells, "name"))
        parents = None
        if "parent" in cells:
            parents = tuple(parent for cell in cells["parent"] for parent in self._parents(cell))
            if "id" not in cells:
                id = name
            if not id and len(parents) == 1 and len(cells) == 2:  # an edge to nothing: a lone root
                id = parents[0]
                parents = None
        elif "level id" in cells and "level" in cells:
            id = self._add_named_codes(cells["level id"], cells["level"])
            name = ""
        elif "level id" in cells:
            id = self._add_codes(cells["level id"], id)
        elif "level" in cells or "path" in cells:
            id = self._add_path(self._path(cells), id, name)
        elif "id" not in cells:
            id = name
        self.builder.add(with_notes(Category(id, name or None, parents), cells))

    def _parents(self, cell: Any) -> list[str]:
        if self._several_parents or not isinstance(cell, str):
            return list_items(cell, "|;,")
        parent = _as_id(cell)
        return [parent] if parent else []

    def _path(self, cells: CellsByRole) -> Sequence[str]:
        if "level" in cells:
            return as_path(self._filled_levels(cells["level"]))
        cell = first_cell(cells, "path")
        if isinstance(cell, list):
            return as_path(cell)
        return split_path(as_code(cell), self._layout.path_separator)

    def _filled_levels(self, cells: list[Any]) -> list[str]:
        """Return a row's levels, with the blank ones at the top taken from the row before.

        In an outline, the levels above a category are written only on their own rows.
        """
        steps = list(map(as_code, cells))
        if any(steps):
            first_filled = next(depth for depth, step in enumerate(steps) if step)
            if self._previous_levels:
                steps = self._previous_levels[:first_filled] + steps[first_filled:]
            self._previous_levels = steps
        return steps

    def _add_path(self, steps: Sequence[str], id: str, name: str) -> str:
        """Add a path of ids, or of names that may leave out the row's own. Return its id."""
        last_step = steps[-1] if steps else None
        if name and name != last_step:
            if id == last_step:
                self.builder.add_chain(steps)
                return id
            steps = [*steps, name]
        return self.builder.add_path(steps, id)

    def _add_named_codes(self, codes: list[Any], names: list[Any]) -> str:
        """Add a code and a name for each level, and return the lowest code."""
        steps = self._filled_levels(codes)
        chain = _distinct_codes(steps) or ("",)
        self.builder.add_chain(chain)
        for code, name in zip(steps, names, strict=False):
            if code:
                self.builder.add(Category(code, as_code(name) or None))
        return chain[-1]

    def _add_codes(self, codes: list[Any], own_id: str) -> str:
        """Add a code for each level, and return the lowest. The row's own id stands in for it."""
        steps = self._filled_levels(codes)
        if own_id and any(steps):
            lowest = max(depth for depth, step in enumerate(steps) if step)
            steps[lowest] = own_id
        chain = _distinct_codes(steps) or (own_id,)
        code = chain[-1]
        # Without a name for each level, a code that comes twice may stand for two categories.
        if code in self._chain_of_code:
            stands_alone = sum(bool(as_code(cell)) for cell in codes) == 1
            if stands_alone or self._chain_of_code[code] != chain:
                raise RowError(
                    f"the code {code!r} stands in two places. Make it unique, as by putting its "
                    "parent's code before it."
                )
        self._chain_of_code[code] = chain
        self.builder.add_chain(chain)
        return code


def _distinct_codes(steps: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, steps)))


def _as_id(cell: Any) -> str:
    """Return the id in a cell, without the angle brackets round a URI."""
    text = as_code(cell)
    return text[1:-1] if text[:1] == "<" and URIS.fullmatch(text) else text


def _resolve_parents(categories: list[Category]) -> list[Category]:
    """Return the categories with ids for their parents.

    People may give a parent by its name, and databases give a root 0, NULL or its own id.
    """
    ids = {category.id for category in categories}
    ids_by_name = defaultdict(list)
    for category in categories:
        ids_by_name[category.name].append(category.id)

    def parent_id(parent: str, child: str) -> str | None:
        if parent in ids:
            return None if parent == child else parent
        if parent.removesuffix(".0") in ids:  # pandas writes floats in a column with gaps
            return parent.removesuffix(".0")
        named = [other for other in ids_by_name.get(parent, ()) if other != child]
        if len(named) > 1:
            raise RowError(f"the parent {parent!r} fits {listed(named)}. Give its id.")
        if named:
            return named[0]
        return None if parent.casefold() in _NO_PARENT else parent

    resolved = []
    for category in categories:
        if category.parents:
            parents = [parent_id(parent, category.id) for parent in category.parents]
            kept = tuple(parent for parent in parents if parent is not None)
            category = category._replace(parents=kept)
        resolved.append(category)
    return resolved
