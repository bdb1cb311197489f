"""Reads the rows of a table, or records that each name their own fields, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.documents.rows import RowReader, readable_id
from cosimdb.readers.fields import Metadata, as_record, key
from cosimdb.readers.files.tables import Sample, Table, located
from cosimdb.readers.guessing.checks import LabelCheck
from cosimdb.readers.guessing.document_columns import check_named
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.records import Document

Batch = list[Document | RowError]
Items = list[tuple[int, Any]]

_SAMPLE, _MOST_ROWS, _CHARACTERS, _MOST_SHAPES = 200, 512, 1 << 20, 1000
_NO_COLUMNS: Any = {"id_column": None, "text_columns": (), "label_columns": (), "level_columns": ()}


class Batches:
    """One source's rows as documents, with an error in the place of each bad row."""

    def __init__(
        self, layout: Layout, labelled: bool, known: Container[str], reading: Reading
    ) -> None:
        self.layout, self.reading = layout, reading
        self.check = LabelCheck(layout, known) if labelled else None
        self.guessed = False  # whether any labels came from columns, and not from Documents
        self.keys: set[str] = set()  # of the columns that the source has
        self._readers: dict[Any, RowReader] = {}
        self._variants = 0
        self._last_line: int | None = None  # of a table, once it has been reached

    def of_table(self, table: Table) -> Iterator[Batch]:
        table, sample = table.sampled(_SAMPLE)
        try:
            reader = RowReader(table.header, sample, self.layout, self.check)
        except RowError as error:
            hint = " With no header, give --column-names, as in label,text."
            cause = error.cause if table.recognised else error.cause + hint
            raise InputError(cause, table.name, table.line) from None
        self._note(reader, table.header)
        if original := self.reading.original:
            original.names = reader.names[: len(table.header)]
            original.has_id = reader.roles.id is not None or "id" in map(key, original.names)
        # A frame that is classified gets an answer for each of its rows.
        if reader.roles.export and (self.check or table.line):
            table = table._replace(rows=(row for row in table.rows if self._kept(reader, row[1])))

        def convert(items: Items) -> Batch:
            lines, rows = zip(*items, strict=True)
            if set(map(len, rows)) == {len(table.header)}:
                return reader.documents(rows, table.name, lines)
            fitted, found = [], []
            for line, row in items:
                try:
                    fitted.append((line, table.fitted(row)))
                except RowError as error:
                    # A first cell stays in place. If a file ends in a short row, it may be cut off.
                    is_cut = line == self._last_line and len(row) < len(table.header)
                    has_id = reader.roles.id == 0 and len(row) > 1 and not is_cut
                    id = readable_id(row[0]) if has_id else None
                    found.append(RowError(error.cause, table.name, line, error.row, id))
            return sorted([*found, *(convert(fitted) if fitted else ())], key=lambda x: x.line)

        for batch in _in_batches(self._noting_last(table.rows), convert, _SAMPLE):
            for found in batch if original else ():
                if isinstance(found, Document) and isinstance(found.metadata, Metadata):
                    found.metadata.original = original
            yield batch
        if self._variants:
            note = f"Left out {self._variants:,} rows that only add a variant or a picture."
            self.reading.notes.append(note)

    def _noting_last(self, rows: Iterable[Any]) -> Iterator[Any]:
        """Yield a table's rows, and note the last one's line before it is yielded."""
        for row, following in pairwise(chain(rows, [None])):
            if row and following is None:
                self._last_line = row[0]
            yield row

    def _kept(self, reader: RowReader, row: Any) -> bool:
        self._variants += (variant := reader.is_variant(row))
        return not variant

    def of_records(self, records: Iterable[tuple[int, Any]], file: str) -> Iterator[Batch]:
        """Records are JSON objects, dicts, Documents and bare texts."""
        # Texts to classify may trickle in, and the first should not wait for the rest.
        first = _SAMPLE if self.check else 1
        yield from _in_batches(iter(records), lambda items: self.records(items, file), first)
        # A record may lack a key that an option names, but a key that none has is a slip.
        for layout in [r.layout for (ready, *_), r in self._readers.items() if not ready][:1]:
            with located(file):
                check_named(list(self.reading.columns), layout, bool(self.check))

    def records(self, items: Items, file: str) -> Batch:
        lines, values = zip(*items, strict=True)
        if set(map(type, values)) == {dict} and len(keys := set(map(tuple, values))) == 1:
            rows = tuple(map(tuple, map(dict.values, values)))
            return self._alike(False, file, keys.pop(), rows, lines)
        if set(map(type, values)) == {str}:
            return self._alike(True, file, ["text"], tuple(zip(values)), lines)
        found: list[Any] = [None] * len(items)
        # Records with the same keys are rows of one table.
        shapes: dict[Any, list[Any]] = defaultdict(list)
        for place, (line, record) in enumerate(items):
            ready, origin = not isinstance(record, dict | Mapping), file
            if isinstance(record, Document):
                origin, line = record.file or file, record.line or line
            try:
                record = _as_mapping(record, origin, line)
                shapes[ready, origin, *record].append((place, line, tuple(record.values())))
            except RowError as error:
                found[place] = error
        for (ready, origin, *names), group in shapes.items():
            places, lines, rows = zip(*group, strict=True)
            batch = self._alike(ready, origin, names, rows, lines)
            for place, document in zip(places, batch, strict=True):
                found[place] = document
        return found

    def _alike(
        self, ready: bool, file: str, names: Sequence[Any], rows: Sample, lines: Sequence[int]
    ) -> Batch:
        try:
            return self._reader(ready, names, rows).documents(rows, file, lines)
        except RowError as error:
            records = (dict(zip(names, row, strict=True)) for row in rows)
            return [RowError(error.cause, file, *it) for it in zip(lines, records, strict=True)]

    def _reader(self, ready: bool, names: Sequence[Any], rows: Sample) -> RowReader:
        """Documents and bare texts are `ready`: the options that name columns are not for them."""
        if (shape := (ready, *names)) not in self._readers:
            layout = replace(self.layout, **_NO_COLUMNS) if ready else self.layout
            reader = RowReader(names, rows, layout, self.check, ragged=True)
            if len(self._readers) > _MOST_SHAPES:
                self._readers.popitem()
            self._readers[shape] = reader
            if not ready:
                self._note(reader, names)
        return self._readers[shape]

    def _note(self, reader: RowReader, names: Sequence[Any]) -> None:
        if len(self.keys) < 10 * _MOST_SHAPES:
            self.keys.update(map(key, names))
        self.guessed, columns = True, self.reading.columns
        for name, role in reader.column_roles().items():
            if columns.get(name, "metadata") == "metadata" and len(columns) < 10 * _MOST_SHAPES:
                columns[name] = role


def _as_mapping(record: Any, file: str, line: int) -> Mapping[Any, Any]:
    if isinstance(record, dict | Mapping):
        return record
    if isinstance(record, Document):
        return as_record(record)
    if isinstance(record, RowError):
        raise record
    if isinstance(record, str) or (not isinstance(record, list) and cells.plain(record) is None):
        return {"text": record}
    cause = f'{cells.shown(record)} is not a record such as {{"text": "...", "labels": [...]}}.'
    raise RowError(cause, file, line, record)


def _in_batches(
    items: Iterator[Any], convert: Callable[[Items], Batch], size: int
) -> Iterator[Batch]:
    """Batches grow while their texts are short."""
    while taken := list(islice(items, size)):
        yield (batch := convert(taken))
        characters = sum([len(found.text) for found in batch if type(found) is Document])
        size = max(1, min(2 * size, _MOST_ROWS, size * _CHARACTERS // (characters + 1)))
