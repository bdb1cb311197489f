"""From rows with named columns to documents."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers import cells
from cosimdb.readers.bad_rows import Reject, RowError
from cosimdb.readers.columns import (
    NO_LABEL,
    PLURAL_LABELS,
    find_roles,
    is_document_column,
    need_labels,
)
from cosimdb.readers.fields import Metadata, as_record, distinct_names, key
from cosimdb.readers.layout import Layout
from cosimdb.readers.tables import Table
from cosimdb.records import Document, Label

_LETTER = re.compile(r"[^\W\d]")


class RowReader:
    """Makes documents of rows that have the same columns."""

    def __init__(self, names: Sequence[str], layout: Layout, labelled: bool) -> None:
        layout = layout.for_columns(names)
        self.names = distinct_names([cells.checked(str(name)) for name in names])
        needs_column = labelled and not layout.label_marker
        self.roles = roles = find_roles([str(name) for name in names], layout, needs_column)
        if needs_column:
            need_labels(names, roles)
        self.layout, self.labelled = layout, labelled
        taken = {roles.id, *roles.texts, *roles.labels, *roles.levels}
        self._others = [(i, name) for i, name in enumerate(self.names) if i not in taken]
        self.separators = {i: self._separator(names[i]) for i in roles.labels}

    def _separator(self, name: str) -> str | None:
        usual = cells.LIST_SEPARATOR if key(name) in PLURAL_LABELS else None
        return cells.label_separator(self.layout.label_separator, usual)

    def column_roles(self) -> dict[str, str]:
        roles = {self.roles.id: "id"} | dict.fromkeys(self.roles.texts, "text")
        roles |= dict.fromkeys(self.roles.labels, "label")
        roles |= dict.fromkeys(self.roles.levels, "level")
        found = {self.names[i]: role for i, role in roles.items() if i is not None}
        found |= dict.fromkeys(self.layout.field_columns, "field")
        return found | {name: "metadata" for name in self.names if name not in found}

    def document(self, values: Sequence[Any], file: str, line: int) -> Document:
        roles = self.roles
        name = None if roles.id is None else cells.as_code(values[roles.id]) or None
        text = "\n".join(filter(None, [cells.as_lines(values[i]) for i in roles.texts]))
        ending = ""
        if (marker := self.layout.label_marker) and marker in text:
            text, _, ending = map(str.strip, text.rpartition(marker))
        labels = self._labels(values, ending)
        if self.labelled and not labels:
            raise RowError(NO_LABEL)
        metadata = self._metadata(values)
        fields = metadata.pop("fields") if isinstance(metadata.get("fields"), dict) else {}
        if wanted := self.layout.field_columns:
            keyed = {key(name): value for name, value in metadata.items()}
            found = {name: cells.as_field(keyed.get(key(name))) for name in wanted}
            fields = fields | {k: v for k, v in found.items() if v is not None}
        return Document(name, text, labels, metadata, file, line, fields)

    def _labels(self, values: Sequence[Any], ending: str) -> tuple[Label, ...]:
        labels = cells.as_labels(ending, self._separator("labels")) if ending else []
        for column, separator in self.separators.items():
            labels += cells.as_labels(values[column], separator)
        if step := self.layout.path_separator:
            labels = [cells.split_path(x, step) if isinstance(x, str) else x for x in labels]
        if self.roles.levels:
            labels.append(cells.as_path([values[i] for i in self.roles.levels]))
        return tuple(filter(None, labels))

    def _metadata(self, values: Sequence[Any]) -> dict[str, Any]:
        others = {name: cells.plain(values[i]) for i, name in self._others}
        # An export keeps its metadata apart, where no name can be taken for a text or a label.
        nested = others.pop("metadata") if isinstance(others.get("metadata"), dict) else {}
        if self.labelled:
            return others | nested
        metadata = Metadata(others | nested)
        metadata.row = dict(zip(self.names, map(cells.plain, values), strict=True))
        return metadata


def table_documents(table: Table, reader: RowReader, reject: Reject) -> Iterator[Document]:
    first = list(islice(table.rows, 200))
    _check_guessed_text(reader, [values for _, values in first], table)
    if reader.layout.label_separator is None and reader.labelled:
        _check_separators(reader, [values for _, values in first], table.name)
    width = len(table.header)
    for line, values in chain(first, table.rows):
        try:
            if len(values) != width:
                values = table.fitted(values)
            yield reader.document(values, table.name, line)
        except RowError as error:
            row = dict(zip(reader.names, values, strict=True)) if len(values) == width else values
            reject(RowError(error.cause, table.name, line, row))


def table_reader(table: Table, layout: Layout, labelled: bool) -> RowReader:
    try:
        return RowReader(table.header, layout, labelled)
    except RowError as error:
        hint = "" if table.recognised else " With no header, give --column-names, as in label,text."
        raise InputError(error.cause + hint, table.name, table.line) from None


def _check_guessed_text(reader: RowReader, rows: list[Sequence[Any]], table: Table) -> None:
    """The only column that is left over is not the text if it holds prices or dates."""
    column = reader.roles.texts[0]
    name = table.header[column]
    texts = (str(row[i]) for row in rows for i in reader.roles.texts if i < len(row))
    if rows and not is_document_column(name, reader.layout) and not any(map(_LETTER.search, texts)):
        cause = f"the column {name!r} holds no words. Give --text-column NAME."
        raise InputError(f"{cause} The columns are {cells.listed(table.header)}.", table.name)


def _check_separators(reader: RowReader, rows: list[Sequence[Any]], file: str) -> None:
    """Refuse to take "a;b" for one label where "a" and "b" are labels too."""
    for column, in_use in reader.separators.items():
        texts = (row[column] for row in rows if len(row) > column and isinstance(row[column], str))
        seen = {text.strip() for text in texts if not text.lstrip().startswith("[")}
        for separator in sorted(set(";,|") - {in_use}):
            if cell := _several_labels(seen, separator, plural=in_use is not None):
                raise InputError(
                    f"{cells.shown(cell)} looks like several labels. Give --label-separator "
                    f"{separator!r}, or --label-separator none if it is one.",
                    file,
                )


def _several_labels(seen: set[str], separator: str, plural: bool) -> str | None:
    parts = {cell: {part.strip() for part in cell.split(separator)} - {""} for cell in seen}
    uses = Counter(part for found in parts.values() for part in found)
    for cell, found in sorted(parts.items()):
        # In a column such as "tags" one shared part tells, except in "Food, Beverages".
        shared = plural and ", " not in cell and any(uses[part] > 1 for part in found)
        if len(found) > 1 and (found <= seen or shared):
            return cell
    return None


class RecordReader:
    """Makes documents of values that each name their own fields: JSON objects and dicts."""

    def __init__(self, file: str, layout: Layout, labelled: bool) -> None:
        self.file, self.layout, self.labelled = file, layout, labelled
        self._reader_for = lru_cache(256)(lambda names: RowReader(names, layout, labelled))
        self._latest: RowReader | None = None

    def column_roles(self) -> dict[str, str]:
        """The roles of the latest record's fields."""
        return self._latest.column_roles() if self._latest else {}

    def document(self, record: Any, line: int) -> Document:
        """Raises a RowError with the file, the line and the record."""
        file = self.file
        try:
            if isinstance(record, Document):
                file, line, record = record.file or file, record.line or line, as_record(record)
            elif not isinstance(record, Mapping) and cells.plain(record) is None:
                record = ""
            return self._read({"text": record} if isinstance(record, str) else record, file, line)
        except RowError as error:
            raise RowError(error.cause, file, line, record) from None

    def _read(self, record: Any, file: str, line: int) -> Document:
        if not isinstance(record, Mapping):
            raise RowError(
                f'{cells.shown(record)} is not a record such as {{"text": "...", "labels": [...]}}.'
            )
        self._latest = self._reader_for(tuple(record))
        return self._latest.document(tuple(record.values()), file, line)

    def documents(self, records: Iterable[tuple[int, Any]], reject: Reject) -> Iterator[Document]:
        for line, record in records:
            try:
                yield self.document(record, line)
            except RowError as error:
                reject(error)
