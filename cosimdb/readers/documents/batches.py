"""Read the rows of a table, or records that each name their own columns, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from cosimdb.errors import InputError
from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError, fatal_at
from cosimdb.readers.columns import Metadata, OriginalColumns, as_record, column_key
from cosimdb.readers.detection.checks import LabelCheck
from cosimdb.readers.detection.document_columns import check_named_columns
from cosimdb.readers.documents.rows import RowReader, id_cells
from cosimdb.readers.files.tables import Row, Sample, Table
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.row_ids import bad_row
from cosimdb.records import Document

Batch = list[Document | RowError]
NumberedItems = list[tuple[int, Any]]
"""Rows or records, each after the number of its line."""

_SAMPLE_ROWS = 200
"""The rows from which roles are detected. More is better evidence, and delays the first batch."""
_MOST_BATCH_ROWS = 512
_MOST_BATCH_CHARACTERS = 1 << 20
"""A larger batch saves calls, but takes more memory, and more is redone for a bad row."""
_MOST_READERS = 1000
_MOST_COLUMNS = 10_000
"""These two bound the memory that is taken by records whose keys keep changing."""


class _RecordShape(NamedTuple):
    """What records must share to be read as the rows of one table."""

    names: tuple[Any, ...]
    # False for Documents and bare texts, to which the options that name columns do not apply.
    has_own_columns: bool


class BatchReader:
    """Converts one source's rows to documents, with an error in the place of each bad row."""

    def __init__(
        self, layout: Layout, label_check: LabelCheck | None, reading: Reading, keeps_rows: bool
    ) -> None:
        self.layout = layout
        self.reading = reading
        self.label_check = label_check  # None if the rows need no labels
        self.keeps_rows = keeps_rows
        self.has_columns = False  # it stays so for lines, text files, Documents and bare texts
        self.column_keys: set[str] = set()
        self._row_readers: dict[_RecordShape, RowReader] = {}
        self._last_line: int | None = None  # of a table, once it has been reached

    # Tables

    def table_batches(self, table: Table) -> Iterator[Batch]:
        table, sample = table.peek(_SAMPLE_ROWS)
        try:
            reader = RowReader(table.header, sample, self.layout, self.label_check, self.keeps_rows)
        except RowError as error:
            cause = error.cause
            if not table.recognised:
                cause += " With no header, give --column-names, as in label,text."
            raise InputError(cause, table.name, table.header_line) from None
        self._note_columns(reader, table.header)
        original = self.reading.original
        if original:
            original.names = reader.names[: len(table.header)]
            original.has_id = reader.roles.id is not None or "id" in map(column_key, original.names)

        rows = table.rows
        # A frame that is classified keeps its variants, to get an answer for each of its rows.
        if reader.roles.shop and (self.label_check or table.header_line):
            rows = self._without_variants(rows, reader)
        convert = partial(self._convert_rows, table, reader)
        for batch in _in_batches(self._noting_last_line(rows), convert, _SAMPLE_ROWS):
            if original:
                _attach_original(batch, original)
            yield batch

    def _convert_rows(self, table: Table, reader: RowReader, items: NumberedItems) -> Batch:
        lines, rows = zip(*items, strict=True)
        width = len(table.header)
        if set(map(len, rows)) == {width}:
            return reader.documents(rows, table.name, lines)
        fitted = []
        batch: Batch = []
        for line, row in items:
            try:
                fitted.append((line, table.fit_to_header(row)))
            except RowError as error:
                # Only the first cell is sure to be in its place, and only if the row is not cut.
                may_be_cut = line == self._last_line and len(row) < width
                starts_with_id = reader.roles.id == 0 and len(row) > 1 and not may_be_cut
                id_cell = row[0] if starts_with_id else None
                batch.append(bad_row(error, table.name, line, error.row, id_cell=id_cell))
        if fitted:
            batch += self._convert_rows(table, reader, fitted)
        return sorted(batch, key=lambda item: item.line)

    def _noting_last_line(self, rows: Iterable[Row]) -> Iterator[Any]:
        """Yield a table's rows, and note the last one's line before it is yielded."""
        for row, following in pairwise(chain(rows, [None])):
            if row and following is None:
                self._last_line, _ = row
            yield row

    def _without_variants(self, rows: Iterable[Row], reader: RowReader) -> Iterator[Row]:
        variants = 0
        for line, row in rows:
            if reader.is_variant(row):
                variants += 1
            else:
                yield line, row
        if variants:
            note = f"Left out {variants:,} rows that only add a variant or a picture."
            self.reading.notes.append(note)

    # Records: JSON objects, dicts, Documents and bare texts

    def record_batches(self, records: Iterable[tuple[int, Any]], file: str) -> Iterator[Batch]:
        # Texts to classify may trickle in, and the first should not wait for the rest.
        first_size = _SAMPLE_ROWS if self.label_check else 1
        yield from _in_batches(iter(records), partial(self.convert_records, file=file), first_size)
        # A record may lack a key that an option names, but a key that none has is a mistake.
        readers = [reader for shape, reader in self._row_readers.items() if shape.has_own_columns]
        if readers:
            names = list(self.reading.columns)
            with fatal_at(file):
                check_named_columns(names, readers[0].layout, bool(self.label_check))

    def convert_records(self, items: NumberedItems, file: str) -> Batch:
        # Most batches hold only dicts with the same keys, or only texts.
        lines, records = zip(*items, strict=True)
        types = set(map(type, records))
        if types == {dict}:
            headers = set(map(tuple, records))
            if len(headers) == 1:
                shape = _RecordShape(headers.pop(), has_own_columns=True)
                rows = tuple(map(tuple, map(dict.values, records)))
                return self._convert_shape(shape, rows, file, lines)
        if types == {str}:
            shape = _RecordShape(("text",), has_own_columns=False)
            return self._convert_shape(shape, tuple(zip(records)), file, lines)
        return self._convert_mixed_records(items, file)

    def _convert_mixed_records(self, items: NumberedItems, file: str) -> Batch:
        """Convert the records in groups that have the same keys, and keep their order."""
        batch: list[Any] = [None] * len(items)
        groups = defaultdict(list)
        for place, (line, record) in enumerate(items):
            has_own_columns = isinstance(record, dict | Mapping)  # the test for dict is faster
            origin = file
            if isinstance(record, Document):
                origin = record.file or file
                line = record.line or line
            try:
                mapping = record if has_own_columns else _as_mapping(record, origin, line)
            except RowError as error:
                batch[place] = error
            else:
                row = tuple(mapping.values())
                groups[tuple(mapping), has_own_columns, origin].append((place, line, row))
        for (names, has_own_columns, origin), group in groups.items():
            places, lines, rows = zip(*group, strict=True)
            converted = self._convert_shape(
                _RecordShape(names, has_own_columns), rows, origin, lines
            )
            for place, item in zip(places, converted, strict=True):
                batch[place] = item
        return batch

    def _convert_shape(
        self, shape: _RecordShape, rows: Sample, file: str, lines: Sequence[int]
    ) -> Batch:
        try:
            return self._row_reader(shape, rows).documents(rows, file, lines)
        except RowError as error:  # these keys make no document, so every row is bad
            ids = id_cells(shape.names, rows, self._layout_for(shape))
            batch: Batch = []
            for line, row, id_cell in zip(lines, rows, ids, strict=True):
                record = dict(zip(shape.names, row, strict=True))
                batch.append(bad_row(error, file, line, record, id_cell=id_cell))
            return batch

    def _row_reader(self, shape: _RecordShape, sample: Sample) -> RowReader:
        if shape not in self._row_readers:
            layout = self._layout_for(shape)
            reader = RowReader(
                shape.names, sample, layout, self.label_check, self.keeps_rows, ragged=True
            )
            if len(self._row_readers) > _MOST_READERS:
                self._row_readers.popitem()
            self._row_readers[shape] = reader
            if shape.has_own_columns:
                self._note_columns(reader, shape.names)
        return self._row_readers[shape]

    def _layout_for(self, shape: _RecordShape) -> Layout:
        if shape.has_own_columns:
            return self.layout
        return replace(
            self.layout, id_column=None, text_columns=(), label_columns=(), level_columns=()
        )

    def _note_columns(self, reader: RowReader, names: Sequence[Any]) -> None:
        """Add the columns to the report. A column keeps the first role that is not metadata."""
        self.has_columns = True
        if len(self.column_keys) < _MOST_COLUMNS:
            self.column_keys.update(map(column_key, names))
        columns = self.reading.columns
        for name, role in reader.column_roles().items():
            if columns.get(name, "metadata") == "metadata" and len(columns) < _MOST_COLUMNS:
                columns[name] = role


def _attach_original(batch: Batch, original: OriginalColumns) -> None:
    for item in batch:
        if isinstance(item, Document) and isinstance(item.metadata, Metadata):
            item.metadata.original = original


def _as_mapping(record: Any, file: str, line: int) -> Mapping[str, Any]:
    """Return a Document, a bare text or a missing value as a record. Raise for anything else."""
    if isinstance(record, Document):
        return as_record(record)
    if isinstance(record, RowError):  # a line that was not valid JSON
        raise record
    if isinstance(record, str) or (
        not isinstance(record, list) and cells.as_json_value(record) is None
    ):
        return {"text": record}
    cause = f'{cells.shown(record)} is not a record such as {{"text": "...", "labels": [...]}}.'
    raise RowError(cause, file, line, record)


def _in_batches(
    items: Iterator[Any], convert: Callable[[NumberedItems], Batch], size: int
) -> Iterator[Batch]:
    """Convert the items in batches that start at this size, and double while texts are short."""
    while taken := list(islice(items, size)):
        batch = convert(taken)
        yield batch
        characters = sum([len(item.text) for item in batch if type(item) is Document])
        rows_that_fit = size * _MOST_BATCH_CHARACTERS // (characters + 1)
        size = max(1, min(2 * size, _MOST_BATCH_ROWS, rows_that_fit))
