"""From rows that have the same columns to documents. It works a column at a time, for speed."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, repeat
from typing import Any

from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.fields import Metadata, distinct_names, key
from cosimdb.readers.files.tables import Sample
from cosimdb.readers.guessing.checks import LabelCheck
from cosimdb.readers.guessing.document_columns import (
    BARE_LIST,
    PLURAL_LABELS,
    find_roles,
    holds_bare_lists,
)
from cosimdb.readers.layout import Layout
from cosimdb.records import Document, Label, text_id

Column = Sequence[Any]
Labels = tuple[Label, ...]

_NO_LABEL = "the row has no label. Give it one, or name its column with --label-column."
_NONE = type(None)
_as_document = partial(tuple.__new__, Document)


class RowReader:
    """With no `check`, the rows need no labels."""

    def __init__(
        self,
        header: Iterable[Any],
        sample: Sample,
        layout: Layout,
        check: LabelCheck | None,
        ragged: bool = False,
    ) -> None:
        names = [cells.checked(str(name)) for name in header]
        self.layout = layout = layout.for_columns(names)
        self._check, self._width = check, len(names)
        self._nested = _nested_columns(names, sample, layout)
        whole = [row for row in sample if len(row) >= len(names)]
        sample = [[*row[: len(names)], *self._dug(row)] for row in whole]
        names += self._nested
        self.names, self._keys = distinct_names(names), list(map(key, names))
        self.roles = roles = find_roles(names, sample, layout, bool(check), ragged)
        taken = {roles.id, *roles.texts, *roles.labels, *roles.levels}
        self._others = [i for i in range(self._width) if i not in taken]
        self._parsers = {
            i: _cached(partial(self._labels, self._keys[i], holds_bare_lists(sample, i)))
            for i in roles.labels
        }
        self._field = _cached(cells.as_field)
        self._path = _cached(lambda steps: tuple(filter(None, [cells.as_path(steps)])))

    def column_roles(self) -> dict[str, str]:
        roles = self.roles
        used: dict[str, Sequence[int | None]]
        used = {"id": [roles.id], "text": roles.texts, "label": roles.labels, "level": roles.levels}
        found = {self.names[i]: role for role, of in used.items() for i in of if i is not None}
        found |= dict.fromkeys(roles.fields, "field")
        others = (i for i in self._others if i not in roles.fields.values())
        return found | {self.names[i]: "metadata" for i in others}

    def is_variant(self, row: Sequence[Any]) -> bool:
        """Whether a shop's row only adds a size or a picture to another row's product."""
        name, pattern = self.roles.export.variant if self.roles.export else ("", "")
        cell = row[self._keys.index(name)] if name and len(row) >= self._width else "?"
        return bool(re.fullmatch(pattern, str(cells.plain(cell) or "").strip()))

    def documents(self, rows: Sample, file: str, lines: Sequence[int]) -> list[Document | RowError]:
        """For each row its document, or what is wrong with it."""
        try:
            return list(self._convert(rows, file, lines))
        except RowError as error:
            if len(rows) == 1:
                row = dict(zip(self.names, rows[0], strict=False))
                return [RowError(error.cause, file, lines[0], row, self._id_of(rows[0]))]
        step = -(-len(rows) // 16)
        pieces = (slice(start, start + step) for start in range(0, len(rows), step))
        return [found for i in pieces for found in self.documents(rows[i], file, lines[i])]

    def _dug(self, row: Sequence[Any]) -> list[Any]:
        return [_dig(row[position], path) for position, path in self._nested.values()]

    def _columns(self, rows: Sample) -> list[Column]:
        columns: list[Column] = list(zip(*rows, strict=True))
        if self._nested:
            columns += zip(*map(self._dug, rows), strict=True)
        return columns

    def _id_of(self, row: Sequence[Any]) -> str | None:
        """Return the id that a bad row's document would have had, or None if it cannot be read."""
        columns = self._columns([row])
        if self.roles.id is not None:
            return readable_id(columns[self.roles.id][0])
        try:
            (text,), _ = self._texts(columns)
            _, fields = self._metadata(columns)
        except RowError:
            return None
        return text_id(text, next(iter(fields)))

    def _convert(self, rows: Sample, file: str, lines: Sequence[int]) -> Iterable[Document]:
        columns = self._columns(rows)
        ids: Iterable[str | None] = repeat(None)
        if self.roles.id is not None:
            ids = [code.strip() or None for code in _each(cells.as_code, columns[self.roles.id])]
        texts, endings = self._texts(columns)
        labels = self._all_labels(columns, endings, len(rows))
        if self._check and not all(labels):
            raise RowError(_NO_LABEL)
        metadata, fields = self._metadata(columns)
        return map(_as_document, zip(ids, texts, labels, metadata, repeat(file), lines, fields))

    def _texts(self, columns: list[Column]) -> tuple[Column, Column]:
        """The texts, and what follows the label marker in each."""
        parts = []
        for i in self.roles.texts:
            parts.append(_each(cells.as_lines, columns[i]))
            if "html" in self._keys[i] or (self.roles.export and "description" in self._keys[i]):
                from cosimdb.readers.documents.markup import without_markup

                parts[-1] = list(map(without_markup, parts[-1]))
        texts = parts[0]
        if len(parts) > 1:
            texts = ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]
        if not (marker := self.layout.label_marker):
            return texts, ()
        cut = [map(str.strip, t.rsplit(marker, 1)) if marker in t else (t, "") for t in texts]
        texts, endings = zip(*cut, strict=True)
        return texts, endings

    def _all_labels(self, columns: list[Column], endings: Column, count: int) -> list[Labels]:
        roles = self.roles
        found = [[self._labels("labels", False, ending) for ending in endings]] if endings else []
        try:
            for i in roles.labels:
                if roles.one_hot:
                    found.append([(self.names[i],) * on for on in map(cells.as_flag, columns[i])])
                else:
                    found.append(self._parsers[i](columns[i]))
            if roles.levels:
                found.append(
                    self._path(list(zip(*(columns[i] for i in roles.levels), strict=True)))
                )
        except RowError:
            if self._check or count > 1:
                raise  # a text to classify is not refused for a label that nobody needs
        if len(found) == 1:
            return found[0]
        return [sum(row, ()) for row in zip(*found, strict=True)] or [()] * count

    def _labels(self, name: str, bare_lists: bool, value: Any) -> Labels:
        plural, export = name in PLURAL_LABELS, self.roles.export
        usual = "," if export and name in export.lists else cells.LIST_SEPARATOR * plural
        separator = cells.label_separator(self.layout.label_separator, usual)
        if isinstance(value, str) and not cells.unpacked(value := value.strip()):
            given = self.layout.label_separator
            if bare_lists and given != "none" and (inside := BARE_LIST.fullmatch(value)):
                value, separator = inside[1], cells.label_separator(given, ",")
            if self._check:
                value = self._check.split(value, separator, plural and not export)
        labels = cells.as_labels(value, separator)
        if step := self.layout.path_separator:
            labels = [cells.split_path(x, step) if isinstance(x, str) else x for x in labels]
        return tuple(filter(None, labels))

    def _metadata(self, columns: list[Column]) -> tuple[Iterable[Any], Iterable[Any]]:
        """The rows' metadata and their fields."""
        if self._check and not self._others and not self.roles.fields:
            return repeat({}), repeat({})
        kept = self._others if self._check else range(self._width)
        plain = {self.names[i]: _each(cells.plain, columns[i]) for i in kept}
        count, others = len(columns[0]), [self.names[i] for i in self._others]
        metadata = _dicts({name: plain[name] for name in others}, count)
        own = {name: self._field(columns[i]) for name, i in self.roles.fields.items()}
        fields = _dicts(own, count)
        # An export keeps these apart, where no name can be taken for a text or a label.
        exported = "fields" in others and "text" in self.names
        for row, its in zip(metadata, fields, strict=True) if exported else ():
            if isinstance(row["fields"], dict):
                for name, value in row.pop("fields").items():
                    its.setdefault(name, value if type(value) is str else cells.as_field(value))
        for row in metadata if "metadata" in others else ():
            if isinstance(row["metadata"], dict):
                row.update(row.pop("metadata"))
        if exported or any(None in column for column in own.values()):
            fields = [{k: v for k, v in its.items() if v is not None} for its in fields]
        if not self._check:
            metadata = list(map(Metadata, metadata))
            for row, whole in zip(metadata, _dicts(plain, count), strict=True):
                row.row = whole  # type: ignore[attr-defined]
        return metadata, fields


def readable_id(cell: Any) -> str | None:
    """Return the id in a cell, or None if it is empty or bad."""
    try:
        return cells.as_code(cell).strip() or None
    except RowError:
        return None


def _each(convert: Callable[[Any], Any], column: Column) -> Column:
    """Convert a column's values. Clean texts, which most are, stay as they are."""
    if set(map(type, column)) == {str} and "\0" not in (joined := "".join(column)):
        cells.checked(joined)
        return column
    return list(map(convert, column))


def _cached(parse: Callable[[Any], Any]) -> Callable[[Column], list[Any]]:
    """Parse a column, and each distinct value only once. Equal numbers may be typed differently,
    as 1.1 and 1.10 are, so only texts and integers are remembered."""
    remembered = lru_cache(1 << 16)(parse)

    def parse_column(column: Column) -> list[Any]:
        kinds = set(map(type, column))
        if kinds <= {list, tuple}:
            kinds, column = set(map(type, chain.from_iterable(column))), list(map(tuple, column))
        return list(map(remembered if kinds <= {str, int, _NONE} else parse, column))

    return parse_column


def _dicts(columns: Mapping[str, Column], count: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, column in columns.items():
        for row, value in zip(rows, column, strict=True):
            row[name] = value
    return rows


def _nested_columns(
    names: list[str], sample: Sample, layout: Layout
) -> dict[str, tuple[int, list[str]]]:
    """Each dotted name that is needed, with the column that holds it and the keys down to it.

    Label Studio keeps a task's own columns under `data`, and an export has its `metadata`.
    """
    keys = list(map(key, names))
    wanted = [layout.id_column or "", *layout.text_columns, *layout.label_columns]
    wanted += [*layout.level_columns, *layout.field_columns]
    wanted += [f"metadata.{name}" for name in layout.field_columns]
    if "data" in keys and "text" not in keys:
        boxes = (row[keys.index("data")] for row in sample if len(row) >= len(keys))
        wanted += [f"data.{name}" for box in boxes if isinstance(box, Mapping) for name in box]
    found: dict[str, tuple[int, list[str]]] = {}
    for name in dict.fromkeys(wanted):
        top, *path = name.split(".")
        if path and key(top) in keys and key(name) not in (*keys, *map(key, found)):
            found[name] = keys.index(key(top)), path
    return found


def _dig(value: Any, path: Sequence[str]) -> Any:
    """The value under these keys. A list on the way gives a list.

    >>> _dig({"Tags": [{"name": "a"}, {"name": "b"}]}, ["tags", "name"])
    ['a', 'b']
    """
    if not path:
        return value
    if isinstance(value, list):
        found = (_dig(item, path) for item in value if isinstance(item, Mapping))
        return [x for item in found for x in (item if isinstance(item, list) else [item])]
    if not isinstance(value, Mapping):
        return None
    name = path[0] if path[0] in value else next((k for k in value if key(k) == key(path[0])), None)
    return _dig(value.get(name), path[1:])
