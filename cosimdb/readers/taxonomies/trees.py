"""Taxonomies in JSON: nested objects, or flat records that are read as a table."""

from collections.abc import Iterable, Mapping
from shlex import quote
from typing import Any

from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.fields import key
from cosimdb.readers.files.tables import Table, located
from cosimdb.readers.guessing.category_columns import is_category_column, usual_names
from cosimdb.readers.guessing.headers import are_codes
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.taxonomies.lists import TOO_DEEP, CategoryList
from cosimdb.readers.taxonomies.tables import table_categories, with_notes
from cosimdb.records import Category
from cosimdb.taxonomy import MAX_DEPTH

Records = Iterable[tuple[int, Any]]

EXPORTED = "the exported records"
_WHOLE = set(Category._fields) - {"retired"}
_CHILDREN = ("children", "sub categories", "subcategories", "narrower", "nodes", "items")
_BELOW = (*_CHILDREN, "categories")
_CHILDREN_OR_WRAPPER = (*_BELOW, "taxonomy", "data", "concepts")


def record_categories(
    records: Records, layout: Layout, hierarchy: bool, reading: Reading
) -> list[Category]:
    """Categories from JSON values, or from their like in Python."""
    records, file = list(records), reading.file
    values = [value for _, value in records]
    if all(isinstance(value, Mapping) and _is_flat(value, layout) for value in values):
        names = list({name: None for value in values for name in value})
        if set(names) - {"retired"} != _WHOLE:
            rows = ((line, [value.get(name) for name in names]) for line, value in records)
            table = Table(file, list(map(str, names)), rows)
            return table_categories(table, layout, hierarchy, reading)
    reading.parents = EXPORTED if all(map(_is_whole, values)) else "the records"
    tree = _Tree(layout, hierarchy)
    for line, value in records:
        with located(file, line):
            tree.add_record(value)
    found = tree.found.finished()
    reading.columns = tree.roles | {k: "ignored" for k in tree.ignored if k not in tree.roles}
    with located(file):
        tree.check(found)
    return found


def _is_whole(value: Any) -> bool:
    return isinstance(value, Mapping) and set(value) - {"retired"} == _WHOLE


def _is_flat(record: Mapping[Any, Any], layout: Layout) -> bool:
    keys = list(map(key, record))
    nested = any(
        name in _CHILDREN or (isinstance(v, list) and any(isinstance(x, Mapping) for x in v))
        for name, v in zip(keys, record.values(), strict=True)
    )
    return not nested and (bool(layout.taxonomy_columns) or _is_node(record, layout))


def _is_node(record: Mapping[Any, Any], layout: Layout) -> bool:
    """Whether the keys are fields such as "id" and "name", and not themselves categories."""
    fields = [
        is_category_column(str(name), layout) and not isinstance(value, Mapping)
        for name, value in record.items()
    ]
    return any(fields) and (len(record) <= 30 or 4 * sum(fields) > len(record))


class _Tree:
    def __init__(self, layout: Layout, hierarchy: bool) -> None:
        self.found = CategoryList()
        self._layout, self._hierarchy = layout, hierarchy
        self.roles: dict[str, str] = {}
        self.ignored: dict[str, Any] = {}  # each key that has no role, with a value
        given = (part.partition("=") for part in (layout.taxonomy_columns or "").split(","))
        # A key that the user named is read as if it had its role's name.
        self._renamed = {key(name): role.strip() for role, _, name in given if name}

    def check(self, found: list[Category]) -> None:
        """Refuse to drop all names, or all children, that stand under an unknown key."""
        named, linked = any(c.name for c in found), any(c.parents for c in found)
        advice: dict[str, str] = {}
        for name, value in () if self._renamed else self.ignored.items():
            if not named and isinstance(value, str) and not are_codes([value]):
                advice.setdefault("name", name)
            if not linked and isinstance(value, list) and isinstance(value[0], Mapping):
                advice.setdefault("children", name)
        if advice:
            option = quote(",".join(f"{role}={name}" for role, name in advice.items()))
            raise RowError(
                f"{cells.listed(advice.values())} would be left out. Give --taxonomy-columns "
                f"{option}, with - for the role of a key that is not wanted."
            )

    def _fields(self, node: Mapping[Any, Any]) -> dict[str, Any]:
        return {self._renamed.get(key(name), key(name)): value for name, value in node.items()}

    def add_record(self, value: Any) -> None:
        if isinstance(value, Category):
            self._add_whole(value._asdict())
        elif _is_whole(value):
            self._add_whole(value)
        elif isinstance(value, list | tuple) and not any(isinstance(v, Mapping) for v in value):
            self._add_row(value)
        elif isinstance(value, Mapping) and _is_lookup(value) and not _is_node(value, self._layout):
            self._add_lookup(value)
        else:
            self._add(value, (), None)

    def _add_whole(self, fields: Mapping[str, Any]) -> None:
        """A category as `export` writes it, where null and empty differ."""

        def codes(name: str) -> tuple[str, ...] | None:
            items = [fields[name]] if isinstance(fields[name], str) else fields[name]
            return None if items is None else tuple(map(str, cells.as_labels(items, None)))

        name, notes = (
            None if fields[name] is None else cells.as_text(fields[name])
            for name in ("name", "description")
        )
        category = cells.as_code(fields["id"])
        whole = Category(category, name, codes("parents"), codes("synonyms"), notes)
        retired = fields.get("retired")
        self.found.add(whole._replace(retired=None if retired is None else cells.as_flag(retired)))

    def _add_row(self, row: Any) -> None:
        steps = cells.as_path(row[1:] if row and cells.as_code(row[0]) == "" else row) or ("",)
        if self._hierarchy and len(row) <= 2:
            self.found.add_chain(steps)
        elif len(row) == len(steps) == 2:
            self.found.add(Category(steps[0], steps[1]))
        else:
            self.found.add_path(steps)

    def _add_lookup(self, lookup: Mapping[Any, Any]) -> None:
        """Each id with its name, or each parent with its children."""
        for category, value in lookup.items():
            category = cells.as_code(category)
            if isinstance(value, list | tuple):
                self.found.add(Category(category))
                for child in value:
                    self.found.add_chain([category, cells.as_code(child)])
            elif self._hierarchy and value is not None:
                raise RowError(
                    "ids mapped to single values are read as names: give the file with --names. "
                    'For a hierarchy, write {"parent": ["child", ...]}.'
                )
            else:
                self.found.add(Category(category, cells.as_code(value) or None))

    def _add(self, value: Any, above: tuple[str, ...], parent: str | None) -> None:
        if len(above) > MAX_DEPTH:
            raise RowError(TOO_DEEP)
        if isinstance(value, list | tuple):
            for item in value:
                if isinstance(item, list | tuple):
                    raise RowError("a list inside a list is not a category. Use 'children'.")
                self._add(item, above, parent)
        elif not isinstance(value, Mapping):
            if name := cells.as_code(value):
                steps = cells.split_path(name, self._layout.path_separator)
                self._add_named({"name": steps[-1] if steps else name}, above + steps[:-1], parent)
        elif _is_node(value, self._layout):
            self._add_node(value, above, parent)
        else:
            self._add_keys(value, above, parent)

    def _add_keys(
        self, tree: Mapping[Any, Any], above: tuple[str, ...], parent: str | None
    ) -> None:
        if parent is None and (wrapped := [k for k in tree if k in _CHILDREN_OR_WRAPPER]):
            tree = tree[wrapped[0]]
            if not isinstance(tree, Mapping):
                self._add(tree, above, parent)
                return
        for name, below in tree.items():
            if isinstance(below, Mapping) and _is_node(below, self._layout):
                self._add_node({"id": name, **below}, above, parent)
            else:
                self._add(below, *self._add_named({"name": name}, above, parent))

    def _add_node(
        self, node: Mapping[Any, Any], above: tuple[str, ...], parent: str | None
    ) -> None:
        fields = self._fields(node)
        trail = fields.get("path")
        if isinstance(trail, list) and all(isinstance(step, Mapping) for step in trail):
            own = (fields.get("id"), fields.get("name"))
            for step in trail[: MAX_DEPTH + 1]:
                step = self._fields(step)
                if (step.get("id"), step.get("name")) != own:
                    above, parent = self._add_named(step, above, parent)
        place = self._add_named(fields, above, parent)
        for name in _BELOW:
            self._add(fields.get(name), *place)

    def _add_named(
        self, fields: dict[str, Any], above: tuple[str, ...], parent: str | None
    ) -> tuple[tuple[str, ...], str]:
        """Add one category, and return its path and its id."""
        row = list(fields.values())
        roles = usual_names(list(fields), self._layout.language)
        used = {list(fields)[i]: role for role, found in roles.items() for i in found}
        self.roles |= used | {name: "children" for name in _BELOW if fields.get(name)}
        self.ignored |= {k: v for k, v in fields.items() if v and k not in (*used, *_BELOW)}
        values = {role: [row[i] for i in found] for role, found in roles.items()}
        category, name = (cells.as_code(values.get(role, [""])[0]) for role in ("id", "name"))
        path = (*above, name or category)
        if not path[-1]:
            raise RowError(f"a category has no id and no name, only {cells.listed(fields)}.")
        category = category or self.found.add_path(path)
        parents = [parent] if parent else cells.as_labels(values.get("parent", [""])[0], None)
        known = Category(category, name or None, tuple(map(str, parents)) or None)
        self.found.add(with_notes(known, values))
        return path, category


def _is_lookup(mapping: Mapping[Any, Any]) -> bool:
    """One level only. Lists hold ids if a child is a key too; else they hold names."""
    values = list(mapping.values())
    items = [item for value in values if isinstance(value, list | tuple) for item in value]
    if any(isinstance(value, Mapping | list) for value in items):
        return False
    if any(isinstance(value, Mapping) for value in values):
        return False
    return not items or any(str(item) in mapping or isinstance(item, int) for item in items)
