"""From rows that have the same columns to documents. It works a column at a time, for speed."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from functools import lru_cache, partial
from itertools import chain, repeat
from math import ceil
from types import NoneType
from typing import Any, NamedTuple

from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.columns import Metadata, column_key, distinct_names
from cosimdb.readers.detection.checks import NO_CATEGORY, LabelCheck
from cosimdb.readers.detection.document_columns import (
    BARE_LIST,
    PLURAL_LABEL_NAMES,
    document_roles,
    find_id_column,
    holds_bare_lists,
)
from cosimdb.readers.files.tables import Sample
from cosimdb.readers.layout import Layout
from cosimdb.readers.row_ids import bad_row
from cosimdb.records import HISTORY_COLUMN, Document, Label

Column = Sequence[Any]
Labels = tuple[Label, ...]

_NO_LABEL = "the row has no label. Give it one, or name its column with --label-column."
_RETRY_PIECES = 16
"""A batch with a bad row is tried again in so many pieces. More means more calls, fewer rounds."""
_CACHED_VALUES = 1 << 16
"""The parsed values that are kept for a column. More saves parsing, and takes memory."""
_as_document = partial(tuple.__new__, Document)  # faster than Document(*values)


class _NestedColumn(NamedTuple):
    """A value inside a JSON column, such as `data.text`."""

    position: int  # of the column that holds it
    path: list[str]  # the keys down to it


class RowReader:
    """Converts the rows under one header. With no `label_check`, the rows need no labels.

    If it `keeps_rows`, each document's metadata has its whole row too. JSON records are `ragged`:
    one may lack a column that others have.
    """

    def __init__(
        self,
        header: Iterable[Any],
        sample: Sample,
        layout: Layout,
        label_check: LabelCheck | None,
        keeps_rows: bool,
        ragged: bool = False,
    ) -> None:
        names = [cells.checked_text(str(name)) for name in header]
        self.layout = layout.for_columns(names)
        self._label_check = label_check
        self._keeps_rows = keeps_rows
        self._width = len(names)

        # Nested values count as further columns, after the header's own.
        sample = [row for row in sample if len(row) >= self._width]
        self._nested = _nested_columns(names, sample, self.layout)
        sample = [[*row[: self._width], *self._nested_values(row)] for row in sample]
        names += self._nested
        self.names = distinct_names(names)
        self._keys = list(map(column_key, names))

        roles = document_roles(names, sample, self.layout, bool(label_check), ragged)
        self.roles = roles
        taken = {roles.id, *roles.texts, *roles.labels, *roles.levels}
        self._metadata_columns = [i for i in range(self._width) if i not in taken]
        self._label_parsers = {
            i: _column_parser(
                partial(self._cell_labels, self._keys[i], holds_bare_lists(sample, i))
            )
            for i in roles.labels
        }
        self._parse_fields = _column_parser(cells.as_field)
        self._parse_paths = _column_parser(_path_labels)

    def column_roles(self) -> dict[str, str]:
        """Return each column's role, by its name."""
        roles = self.roles
        positions = {
            "id": [] if roles.id is None else [roles.id],
            "text": roles.texts,
            "label": roles.labels,
            "level": roles.levels,
        }
        found = {self.names[i]: role for role, columns in positions.items() for i in columns}
        found |= dict.fromkeys(roles.fields, "field")
        for position in self._metadata_columns:
            if position not in roles.fields.values():
                name = self.names[position]
                found[name] = "history" if name == HISTORY_COLUMN else "metadata"
        return found

    def is_variant(self, row: Sequence[Any]) -> bool:
        """Return whether a shop's row only adds a size or a picture to another row's product."""
        shop = self.roles.shop
        if shop is None or len(row) < self._width:
            return False
        cell = row[self._keys.index(shop.variant_column)]
        text = str(cells.as_json_value(cell) or "").strip()
        return re.fullmatch(shop.variant_pattern, text) is not None

    def documents(self, rows: Sample, file: str, lines: Sequence[int]) -> list[Document | RowError]:
        """Return each row's document, or its error."""
        try:
            return list(self._convert(rows, file, lines))
        except RowError as error:
            if len(rows) == 1:
                return [self._bad_row(error, rows[0], file, lines[0])]
        # An error does not say which row of a column is bad, so the batch is narrowed down.
        found = []
        size = ceil(len(rows) / _RETRY_PIECES)
        for start in range(0, len(rows), size):
            piece = slice(start, start + size)
            found += self.documents(rows[piece], file, lines[piece])
        return found

    def _bad_row(self, error: RowError, row: Sequence[Any], file: str, line: int) -> RowError:
        record = dict(zip(self.names, row, strict=False))
        columns = self._columns([row])
        if self.roles.id is not None:
            return bad_row(error, file, line, record, id_cell=columns[self.roles.id][0])
        try:
            (text,), _ = self._texts(columns)
            _, (fields,) = self._metadata_and_fields(columns)
        except RowError:
            return bad_row(error, file, line, record)
        return bad_row(error, file, line, record, text=text, fields=fields)

    def _convert(self, rows: Sample, file: str, lines: Sequence[int]) -> Iterable[Document]:
        """Return the rows' documents. Raise a RowError if any row is bad."""
        columns = self._columns(rows)
        ids: Iterable[str | None] = repeat(None)
        if self.roles.id is not None:
            codes = _convert_column(cells.as_code, columns[self.roles.id])
            ids = [code.strip() or None for code in codes]
        texts, endings = self._texts(columns)
        labels = self._labels(columns, endings, len(rows))
        check = self._label_check
        if check and (check.allows_none or not all(labels)):
            labels = [
                self._checked(check, row_labels, [columns[i][row] for i in self.roles.labels])
                for row, row_labels in enumerate(labels)
            ]
        metadata, fields = self._metadata_and_fields(columns)
        return map(_as_document, zip(ids, texts, labels, metadata, repeat(file), lines, fields))

    def _checked(self, check: LabelCheck, labels: Labels, label_cells: list[Any]) -> Labels:
        """Return a row's labels, or none if it may and does say so. Raise if it only lacks them."""
        if any(map(check.says_none, labels)):
            if len(labels) > 1:
                raise RowError(
                    f"the row has both {NO_CATEGORY} and a label. Give one or the other."
                )
            return ()
        says_none = check.allows_none and any(map(_is_empty_list, label_cells))
        is_exported = HISTORY_COLUMN in self.names  # its history says why it has no label
        if labels or says_none or is_exported:
            return labels
        raise RowError(_NO_LABEL)

    def _columns(self, rows: Sample) -> list[Column]:
        columns: list[Column] = list(zip(*rows, strict=True))
        if self._nested:
            columns += zip(*map(self._nested_values, rows), strict=True)
        return columns

    def _nested_values(self, row: Sequence[Any]) -> list[Any]:
        return [value_at(row[nested.position], nested.path) for nested in self._nested.values()]

    def _texts(self, columns: list[Column]) -> tuple[Column, Column]:
        """Return the texts, and what follows the label marker in each, if a marker is given."""
        parts = [self._column_texts(columns, position) for position in self.roles.texts]
        texts = parts[0]
        if len(parts) > 1:
            texts = ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]
        marker = self.layout.label_marker
        if not marker:
            return texts, ()
        pairs = [_split_at_marker(text, marker) for text in texts]
        texts, endings = zip(*pairs, strict=True)
        return texts, endings

    def _column_texts(self, columns: list[Column], position: int) -> Column:
        texts = _convert_column(cells.as_lines, columns[position])
        name = self._keys[position]
        if "html" in name or (self.roles.shop and "description" in name):
            # The HTML parser is slow to import, and seldom needed.
            from cosimdb.readers.documents.markup import without_markup

            return list(map(without_markup, texts))
        return texts

    def _labels(self, columns: list[Column], endings: Column, count: int) -> list[Labels]:
        """Return each row's labels: from its text's ending, its label columns and its levels."""
        roles = self.roles
        parts = []
        if endings:
            parts.append([self._cell_labels("labels", False, ending) for ending in endings])
        try:
            for position in roles.labels:
                if roles.one_hot:
                    label = (self.names[position],)
                    flags = map(cells.as_flag, columns[position])
                    parts.append([label if applies else () for applies in flags])
                else:
                    parts.append(self._label_parsers[position](columns[position]))
            if roles.levels:
                paths = zip(*(columns[i] for i in roles.levels), strict=True)
                parts.append(self._parse_paths(list(paths)))
        except RowError:
            # A text to classify is not refused for a label that nobody needs. Its batch is still
            # narrowed down to it, so that the other rows keep their labels.
            if self._label_check or count > 1:
                raise
        if not parts:
            return [()] * count
        if len(parts) == 1:
            return parts[0]
        return [sum(row, ()) for row in zip(*parts, strict=True)]

    def _cell_labels(self, column_key: str, bare_lists: bool, value: Any) -> Labels:
        """Return the labels in one cell. `bare_lists` says that its column holds such as [a, b]."""
        shop = self.roles.shop
        plural = column_key in PLURAL_LABEL_NAMES
        default_separator = None
        if shop and column_key in shop.comma_lists:
            default_separator = ","
        elif plural:
            default_separator = cells.LIST_SEPARATOR
        option = self.layout.label_separator
        separator = cells.label_separator(option, default_separator)

        if isinstance(value, str):
            value = value.strip()
        if isinstance(value, str) and not cells.parse_list(value):
            bare_list = BARE_LIST.fullmatch(value) if bare_lists and option != "none" else None
            if bare_list:
                value = bare_list[1]
                separator = cells.label_separator(option, ",")
            if self._label_check:
                value = self._label_check.split(value, separator, plural and not shop)
        labels = cells.as_labels(value, separator)
        if path_separator := self.layout.path_separator:
            labels = [
                cells.split_path(label, path_separator) if isinstance(label, str) else label
                for label in labels
            ]
        return tuple(filter(None, labels))

    def _metadata_and_fields(self, columns: list[Column]) -> tuple[Column, Column]:
        count = len(columns[0])
        keeps_rows = self._keeps_rows
        if not (keeps_rows or self._metadata_columns or self.roles.fields):
            return [{}] * count, [{}] * count
        kept = range(self._width) if keeps_rows else self._metadata_columns
        values = {self.names[i]: _convert_column(cells.as_json_value, columns[i]) for i in kept}
        metadata_names = [self.names[i] for i in self._metadata_columns]
        metadata = _as_dicts({name: values[name] for name in metadata_names}, count)
        field_values = {
            name: self._parse_fields(columns[i]) for name, i in self.roles.fields.items()
        }
        fields = _as_dicts(field_values, count)

        # An export nests these two, so that no name in them can be taken for a text or a label.
        has_exported_fields = "fields" in metadata_names and "text" in self.names
        if has_exported_fields:
            _move_exported_fields(metadata, fields)
        if "metadata" in metadata_names:
            for row in metadata:
                if isinstance(row["metadata"], dict):
                    row.update(row.pop("metadata"))

        if has_exported_fields or any(None in column for column in field_values.values()):
            fields = [
                {name: value for name, value in row.items() if value is not None} for row in fields
            ]
        if not keeps_rows:
            return metadata, fields
        with_rows = list(map(Metadata, metadata))
        for row_metadata, row in zip(with_rows, _as_dicts(values, count), strict=True):
            row_metadata.row = row
        return with_rows, fields


def id_cells(
    header: Iterable[Any], rows: Sample, layout: Layout, default: str | None = None
) -> list[Any]:
    """Return the id cell of each row, even under a header that a RowReader would refuse.

    That is the `default` if the rows plainly have no id column, and None if in doubt.
    """
    names = list(map(str, header))
    layout = layout.for_columns(names)
    try:
        position = find_id_column(names, layout)
    except RowError:
        return [None] * len(rows)
    if position is not None:
        return [row[position] for row in rows]
    id_is_named = layout.id_column not in (None, "none")  # it may be nested, then
    return [None if id_is_named else default] * len(rows)


def _is_empty_list(cell: Any) -> bool:
    if isinstance(cell, str):
        return "".join(cell.split()) == "[]"
    return isinstance(cell, Sized) and len(cell) == 0


def _split_at_marker(text: str, marker: str) -> tuple[str, str]:
    if marker not in text:
        return text, ""
    before, _, after = text.rpartition(marker)
    return before.strip(), after.strip()


def _path_labels(levels: Sequence[Any]) -> Labels:
    path = cells.as_path(levels)
    return (path,) if path else ()


def _move_exported_fields(metadata: list[dict[str, Any]], fields: list[dict[str, Any]]) -> None:
    """Move the object under "fields" from each row's metadata into its fields."""
    for row_metadata, row_fields in zip(metadata, fields, strict=True):
        if isinstance(row_metadata["fields"], dict):
            for name, value in row_metadata.pop("fields").items():
                row_fields.setdefault(name, value if type(value) is str else cells.as_field(value))


def _convert_column(convert: Callable[[Any], Any], column: Column) -> Column:
    """Convert a column's values. Clean texts, which most are, are only checked, all at once."""
    if set(map(type, column)) == {str}:
        joined = "".join(column)
        if "\0" not in joined:
            cells.checked_text(joined)
            return column
    return list(map(convert, column))


def _column_parser(parse: Callable[[Any], Any]) -> Callable[[Column], list[Any]]:
    """Return a function that parses a column, and each distinct value only once.

    Equal numbers may be typed differently, as 1.1 and 1.10 are, so only texts and integers, and
    lists of them, are cached.
    """
    cached_parse = lru_cache(_CACHED_VALUES)(parse)

    def parse_column(column: Column) -> list[Any]:
        types = set(map(type, column))
        if types <= {list, tuple}:
            types = set(map(type, chain.from_iterable(column)))
            column = list(map(tuple, column))
        can_cache = types <= {str, int, NoneType}
        return list(map(cached_parse if can_cache else parse, column))

    return parse_column


def _as_dicts(columns: Mapping[str, Column], count: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, column in columns.items():
        for row, value in zip(rows, column, strict=True):
            row[name] = value
    return rows


def _nested_columns(names: list[str], sample: Sample, layout: Layout) -> dict[str, _NestedColumn]:
    """Return the nested values that may be needed, by their dotted names.

    Options may name them, an export has its `metadata`, and Label Studio keeps a task's own
    columns under `data`.
    """
    keys = list(map(column_key, names))
    wanted = [
        layout.id_column or "",
        *layout.text_columns,
        *layout.label_columns,
        *layout.level_columns,
        *layout.field_columns,
        *(f"metadata.{name}" for name in layout.field_columns),
    ]
    if "data" in keys and "text" not in keys:
        for row in sample:
            task = row[keys.index("data")]
            if isinstance(task, Mapping):
                wanted += [f"data.{name}" for name in task]
    nested = {}
    seen = set(keys)
    for name in dict.fromkeys(wanted):
        top, *path = name.split(".")
        if path and column_key(top) in keys and column_key(name) not in seen:
            nested[name] = _NestedColumn(keys.index(column_key(top)), path)
            seen.add(column_key(name))
    return nested


def value_at(value: Any, path: Sequence[str]) -> Any:
    """Return the value under these keys, in any spelling. A list on the way gives a list.

    >>> value_at({"Tags": [{"name": "a"}, {"name": "b"}]}, ["tags", "name"])
    ['a', 'b']
    """
    if not path:
        return value
    if isinstance(value, list):
        values = []
        for item in value:
            if isinstance(item, Mapping):
                found = value_at(item, path)
                values += found if isinstance(found, list) else [found]
        return values
    if not isinstance(value, Mapping):
        return None
    if path[0] in value:
        return value_at(value[path[0]], path[1:])
    for name in value:
        if column_key(name) == column_key(path[0]):
            return value_at(value[name], path[1:])
    return None
