"""Taxonomies in JSON: nested objects, or flat records that are read as a table."""

from collections.abc import Iterable, Mapping, Sequence
from shlex import quote
from typing import Any, NamedTuple

from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError, fatal_at
from cosimdb.readers.columns import column_key
from cosimdb.readers.detection.category_columns import is_category_column, roles_by_usual_names
from cosimdb.readers.detection.codes import are_codes
from cosimdb.readers.files.tables import Table
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.taxonomies.builder import TOO_DEEP, CategoryBuilder, first_cell, with_notes
from cosimdb.readers.taxonomies.tables import table_categories
from cosimdb.records import Category, Wording
from cosimdb.taxonomy import MAX_DEPTH

FROM_EXPORT = "the exported records"
"""What `Reading.parents` says of a taxonomy that `export` wrote."""

_OPTIONAL_KEYS = {"retired", "wordings"}
_EXPORTED_KEYS = set(Category._fields) - _OPTIONAL_KEYS
_SURE_CHILD_KEYS = ("children", "sub categories", "subcategories", "narrower", "nodes", "items")
"""A record with one of these keys is part of a tree, whatever the key holds."""
_CHILD_KEYS = (*_SURE_CHILD_KEYS, "categories")
_WRAPPER_KEYS = (*_CHILD_KEYS, "taxonomy", "data", "concepts")
"""The keys under which an object at the top may hold the whole tree."""


class _Parent(NamedTuple):
    """The category under which a value stands."""

    path: tuple[str, ...]  # of names
    id: str | None


_TOP = _Parent(path=(), id=None)


def record_categories(
    records: Iterable[tuple[int, Any]], layout: Layout, hierarchy: bool, reading: Reading
) -> list[Category]:
    """Return the categories in numbered JSON values, or in their like in Python."""
    records = list(records)
    values = [value for _, value in records]
    if all(_is_flat_record(value, layout) for value in values):
        names = list(dict.fromkeys(name for value in values for name in value))
        if not _are_exported_keys(names):
            rows = ((line, [value.get(name) for name in names]) for line, value in records)
            table = Table(reading.file, list(map(str, names)), rows)
            return table_categories(table, layout, hierarchy, reading)

    reading.parents = FROM_EXPORT if all(map(_is_exported, values)) else "the records"
    reader = _TreeReader(layout, hierarchy)
    for line, value in records:
        with fatal_at(reading.file, line):
            reader.add_record(value)
    categories = reader.builder.finish()
    reading.columns = dict(reader.roles)
    for name in reader.ignored:
        reading.columns.setdefault(name, "ignored")
    with fatal_at(reading.file):
        reader.check_ignored_keys(categories)
    return categories


class _TreeReader:
    """Adds JSON values of any shape to a builder."""

    def __init__(self, layout: Layout, hierarchy: bool) -> None:
        self.builder = CategoryBuilder()
        self.roles: dict[str, str] = {}  # of the keys that were used
        self.ignored: dict[str, Any] = {}  # each key that has no role, with a value
        self._layout = layout
        self._hierarchy = hierarchy
        self._given_roles = {}
        for part in (layout.taxonomy_columns or "").split(","):
            role, _, name = part.partition("=")
            if name:
                self._given_roles[column_key(name)] = role.strip()

    def add_record(self, value: Any) -> None:
        if isinstance(value, Category):
            self._add_exported(value._asdict())
        elif _is_exported(value):
            self._add_exported(value)
        elif isinstance(value, list | tuple) and not _holds_objects(value):
            self._add_row(value)
        elif isinstance(value, Mapping) and _is_lookup(value) and not _is_node(value, self._layout):
            self._add_lookup(value)
        else:
            self._add_value(value, _TOP)

    def check_ignored_keys(self, categories: list[Category]) -> None:
        """Raise if all names, or all children, seem to stand under a key that was ignored."""
        if self._given_roles:
            return
        has_names = any(category.name for category in categories)
        has_parents = any(category.parents for category in categories)
        likely_keys: dict[str, str] = {}
        for name, value in self.ignored.items():
            if not has_names and isinstance(value, str) and not are_codes([value]):
                likely_keys.setdefault("name", name)
            if not has_parents and isinstance(value, list) and isinstance(value[0], Mapping):
                likely_keys.setdefault("children", name)
        if likely_keys:
            option = quote(",".join(f"{role}={name}" for role, name in likely_keys.items()))
            raise RowError(
                f"{cells.listed(likely_keys.values())} would be left out. Give --taxonomy-columns "
                f"{option}, with - for the role of a key that is not wanted."
            )

    def _add_exported(self, record: Mapping[str, Any]) -> None:
        """Add a category as `export` writes it, where null and empty differ."""
        name = _optional_text(record["name"])
        description = _optional_text(record["description"])
        retired = record.get("retired")
        category = Category(
            id=cells.as_code(record["id"]),
            name=name,
            parents=_optional_list(record["parents"]),
            synonyms=_optional_list(record["synonyms"]),
            description=description,
            retired=None if retired is None else cells.as_flag(retired),
            wordings=_wordings(record.get("wordings") or ()),
        )
        self.builder.add(category)

    def _add_row(self, row: Sequence[Any]) -> None:
        """Add a list that holds a parent and a child, an id and a name, or a path."""
        has_no_parent = bool(row) and cells.as_code(row[0]) == ""
        steps = cells.as_path(row[1:] if has_no_parent else row)
        steps = steps or ("",)  # the builder refuses it
        if self._hierarchy and len(row) <= 2:
            self.builder.add_chain(steps)
        elif len(row) == 2 and len(steps) == 2:
            id, name = steps
            self.builder.add(Category(id, name))
        else:
            self.builder.add_path(steps)

    def _add_lookup(self, lookup: Mapping[Any, Any]) -> None:
        """Add an object that maps each id to its name, or each parent to its children."""
        for cell, value in lookup.items():
            id = cells.as_code(cell)
            if isinstance(value, list | tuple):
                self.builder.add(Category(id))
                for child in value:
                    self.builder.add_chain([id, cells.as_code(child)])
            elif self._hierarchy and value is not None:
                raise RowError(
                    "ids mapped to single values are read as names: give the file with --names. "
                    'For a hierarchy, write {"parent": ["child", ...]}.'
                )
            else:
                self.builder.add(Category(id, cells.as_code(value) or None))

    def _add_value(self, value: Any, parent: _Parent) -> None:
        """Add a name, a node, an object whose keys are categories, or a list of any of these."""
        if len(parent.path) > MAX_DEPTH:
            raise RowError(TOO_DEEP)
        if isinstance(value, list | tuple):
            for item in value:
                if isinstance(item, list | tuple):
                    raise RowError("a list inside a list is not a category. Use 'children'.")
                self._add_value(item, parent)
        elif not isinstance(value, Mapping):
            self._add_name(cells.as_code(value), parent)
        elif _is_node(value, self._layout):
            self._add_node(value, parent)
        else:
            self._add_keys(value, parent)

    def _add_name(self, text: str, parent: _Parent) -> None:
        """Add a name, which may itself be a path."""
        if text:
            *above, name = cells.split_path(text, self._layout.path_separator) or (text,)
            self._add_category({"name": name}, _Parent((*parent.path, *above), parent.id))

    def _add_keys(self, tree: Mapping[Any, Any], parent: _Parent) -> None:
        """Add an object whose keys are categories, or that only wraps the tree."""
        wrappers = [name for name in tree if name in _WRAPPER_KEYS]
        if parent.id is None and wrappers:
            tree = tree[wrappers[0]]
            if not isinstance(tree, Mapping):
                self._add_value(tree, parent)
                return
        for name, value in tree.items():
            if isinstance(value, Mapping) and _is_node(value, self._layout):
                self._add_node({"id": name, **value}, parent)
            else:
                category = self._add_category({"name": name}, parent)
                self._add_value(value, category)

    def _add_node(self, node: Mapping[Any, Any], parent: _Parent) -> None:
        """Add an object that describes one category, with the ancestors and children in it."""
        fields = self._with_usual_keys(node)
        path = fields.get("path")
        if isinstance(path, list) and all(isinstance(step, Mapping) for step in path):
            for step in map(self._with_usual_keys, path[: MAX_DEPTH + 1]):
                is_itself = all(step.get(name) == fields.get(name) for name in ("id", "name"))
                if not is_itself:
                    parent = self._add_category(step, parent)
        category = self._add_category(fields, parent)
        for name in _CHILD_KEYS:
            self._add_value(fields.get(name), category)

    def _with_usual_keys(self, node: Mapping[Any, Any]) -> dict[str, Any]:
        """Return the node with its keys normalised. One that the user named becomes its role."""
        return {
            self._given_roles.get(column_key(name), column_key(name)): value
            for name, value in node.items()
        }

    def _add_category(self, fields: dict[str, Any], parent: _Parent) -> _Parent:
        """Add one category, and return it as the parent of what stands below it."""
        keys = list(fields)
        roles = roles_by_usual_names(keys, self._layout)
        self._note_keys(fields, {keys[i]: role for role, found in roles.items() for i in found})
        values = {role: [fields[keys[i]] for i in found] for role, found in roles.items()}
        id = cells.as_code(first_cell(values, "id"))
        name = cells.as_code(first_cell(values, "name"))
        if not id and not name:
            raise RowError(f"a category has no id and no name, only {cells.listed(fields)}.")
        path = (*parent.path, name or id)
        id = id or self.builder.add_path(path)
        if parent.id:
            parents: tuple[str, ...] = (parent.id,)
        else:
            parents = tuple(map(str, cells.as_labels(first_cell(values, "parent"), None)))
        self.builder.add(with_notes(Category(id, name or None, parents or None), values))
        return _Parent(path, id)

    def _note_keys(self, fields: dict[str, Any], roles: dict[str, str]) -> None:
        self.roles |= roles
        for name in _CHILD_KEYS:
            if fields.get(name):
                self.roles[name] = "children"
        for name, value in fields.items():
            if value and name not in roles and name not in _CHILD_KEYS:
                self.ignored[name] = value


def _optional_text(value: Any) -> str | None:
    return None if value is None else cells.as_text(value)


def _optional_list(value: Any) -> tuple[str, ...] | None:
    if value is None:
        return None
    items = [value] if isinstance(value, str) else value
    return tuple(map(str, cells.as_labels(items, None)))


def _wordings(records: Any) -> tuple[Wording, ...]:
    """Return what an exported category is called in each language."""
    wordings = []
    for record in records if isinstance(records, list | tuple) else [records]:
        parts = record._asdict() if isinstance(record, Wording) else record
        if not isinstance(parts, Mapping) or not parts.get("language"):
            raise RowError(f"the wording {cells.shown(record)} is not an object with a language.")
        wording = Wording(
            language=cells.as_code(parts["language"]).lower(),
            name=_optional_text(parts.get("name")),
            synonyms=_optional_list(parts.get("synonyms")) or (),
            description=_optional_text(parts.get("description")),
        )
        wordings.append(wording)
    return tuple(wordings)


def _are_exported_keys(names: Iterable[Any]) -> bool:
    return set(names) - _OPTIONAL_KEYS == _EXPORTED_KEYS


def _is_exported(value: Any) -> bool:
    return isinstance(value, Mapping) and _are_exported_keys(value)


def _holds_objects(items: Iterable[Any]) -> bool:
    return any(isinstance(item, Mapping) for item in items)


def _is_flat_record(record: Any, layout: Layout) -> bool:
    """Return whether a value describes one category and holds no others, as a table's row does."""
    if not isinstance(record, Mapping):
        return False
    for name, value in record.items():
        if column_key(name) in _SURE_CHILD_KEYS or (
            isinstance(value, list) and _holds_objects(value)
        ):
            return False
    return bool(layout.taxonomy_columns) or _is_node(record, layout)


def _is_node(record: Mapping[Any, Any], layout: Layout) -> bool:
    """Return whether the keys are such as "id" and "name", and not themselves categories."""
    known_keys = sum(
        is_category_column(str(name), layout) and not isinstance(value, Mapping)
        for name, value in record.items()
    )
    # Among many categories, a few may happen to be called like a column.
    return known_keys > 0 and (len(record) <= 30 or 4 * known_keys > len(record))


def _is_lookup(mapping: Mapping[Any, Any]) -> bool:
    """Return whether an object maps ids to single values, or to flat lists of ids.

    Lists hold ids if some item is a key too, or is a number. Otherwise they hold names.
    """
    values = list(mapping.values())
    items = [item for value in values if isinstance(value, list | tuple) for item in value]
    if _holds_objects(values) or any(isinstance(item, Mapping | list) for item in items):
        return False
    return not items or any(str(item) in mapping or isinstance(item, int) for item in items)
