"""Read documents from any source, as one lazy stream."""

from collections.abc import Container, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import Reject, RowError
from cosimdb.readers.cells import URIS, shown
from cosimdb.readers.columns import column_key
from cosimdb.readers.detection.checks import LabelCheck
from cosimdb.readers.detection.document_columns import is_document_column
from cosimdb.readers.detection.formats import RDF_FORMATS
from cosimdb.readers.documents.batches import Batch, BatchReader
from cosimdb.readers.documents.folders import folder_documents
from cosimdb.readers.documents.tagged_lines import line_documents
from cosimdb.readers.files.json_values import json_lines, json_records
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.files.tables import Sample, Table, count_filled
from cosimdb.readers.layout import COLUMN_OPTIONS, Layout, warn_unused
from cosimdb.readers.reading import MOST_EXAMPLES, Reading
from cosimdb.readers.sources import delimited_table, open_source, sheet_table
from cosimdb.records import AUDIT_COLUMNS, Document, Label


def read_documents(
    source: Any,
    layout: Layout,
    *,
    labelled: bool,
    reject: Reject | None = None,
    reading: Reading | None = None,
    known: Container[str] = (),
    needs_fields: bool = True,
    allows_none: bool = False,
    keeps_rows: bool = False,
) -> Iterator[Document]:
    """Read a file, a folder, "-", a data frame, or an iterable of dicts, Documents or texts.

    If `labelled`, a row with no label is bad, and labels are checked unless they are `known`.
    Bad rows go to `reject`, or else are raised; each has its id if that can be told. If the caller
    `needs_fields`, a source that lacks a field's column gets a warning. If it `allows_none`, a
    row may say that no category fits, with `[]` or `(none)`. Documents to classify keep their whole
    rows, for the output and for rules. Labelled ones do so if the caller `keeps_rows`.

    >>> next(read_documents([{"Title": "Kayak", "Code": 7}], Layout(), labelled=True))[:3]
    (None, 'Kayak', ('7',))
    """
    reading = reading or Reading()
    label_check = LabelCheck(layout, known, allows_none) if labelled else None
    reader = BatchReader(layout, label_check, reading, keeps_rows or not labelled)
    first_labels: set[Label] = set()
    absent_fields = list(layout.field_columns)
    opened = open_source(source, layout.input_format, layout, reading, "documents.jsonl")
    with opened as (kind, content):
        for batch in _batches(kind, content, reader):
            # Most sources have shown all this after their first batch.
            if len(first_labels) < 3 or len(reading.documents) < MOST_EXAMPLES or absent_fields:
                good = [item for item in batch if isinstance(item, Document)]
                reading.documents += good[: MOST_EXAMPLES - len(reading.documents)]
                first_labels.update(label for document in good for label in document.labels)
                absent_fields = [name for name in absent_fields if not _has_field(good, name)]
            for item in batch:
                if not isinstance(item, RowError):
                    yield item
                elif reject:
                    reject(item)
                else:
                    raise item from None
    reading.absent_fields = tuple(absent_fields)
    reading.lacking_fields = _lacking_fields(reader)
    if needs_fields:
        reading.warn_of_lacking_fields()
    _warn_of_unused_options(kind, reader)
    if reader.label_check:
        reader.label_check.finish(first_labels if reader.has_columns else set(), reading.file)


def _has_field(documents: list[Document], name: str) -> bool:
    return any(name in document.fields for document in documents)


def _lacking_fields(reader: BatchReader) -> tuple[str, ...]:
    """Return the fields for which a source with columns has none, not even an empty one."""
    reading = reader.reading
    # A list that `audit` wrote never has the fields, and its documents keep their stored ones.
    if not reader.column_keys or AUDIT_COLUMNS.intersection(reading.columns):
        return ()
    return tuple(
        name for name in reading.absent_fields if column_key(name) not in reader.column_keys
    )


def _warn_of_unused_options(kind: str, reader: BatchReader) -> None:
    """Warn of the options that were given, and that mean nothing for this kind of source."""
    reading = reader.reading
    in_memory = kind == "values" or (kind == "table" and reading.format != "parquet")
    has_no_columns = bool(reading.documents) and not reader.column_keys
    is_unused = {
        "input_format": in_memory,
        "encoding": kind in ("values", "table", "xlsx"),
        "sheet": kind != "xlsx",
        "column_names": reading.format not in ("csv", "tsv", "xlsx"),
        **dict.fromkeys(COLUMN_OPTIONS, has_no_columns),
    }
    # A Document has no columns, yet a field can be found in its metadata.
    if reading.absent_fields != reader.layout.field_columns:
        is_unused["field_columns"] = False
    options = [option for option in is_unused if is_unused[option]]
    warn_unused(reader.layout.asked(options), f"on {reading.file}, read as {reading.format}")


def _batches(kind: str, content: Any, reader: BatchReader) -> Iterable[Batch]:
    """Return the batches of what `open_source` gave."""
    layout = reader.layout
    reading = reader.reading
    if kind == "values":
        return reader.record_batches(enumerate(_python_records(content), 1), reading.file)
    if kind == "json":
        return reader.record_batches(json_records(content), reading.file)
    if kind == "jsonl":
        return reader.record_batches(json_lines(content), reading.file)
    if kind == "folder":
        return ([item] for item in folder_documents(content, reader))
    if kind in RDF_FORMATS:
        cause = "XML and RDF are read only as a SKOS taxonomy. Give it with --hierarchy."
        raise InputError(cause, reading.file)

    table = content if kind == "table" else _file_table(content, kind, layout, reading)
    if table is None:
        return ([item] for item in line_documents(content, kind, layout, reader.label_check))
    if table.header_line:
        table = _with_column_names(table, layout)
    if table.header_line > 1:
        reading.details.append(f"header on line {table.header_line}")
    return reader.table_batches(table) if table.header else ()


def _file_table(stream: Stream, kind: str, layout: Layout, reading: Reading) -> Table | None:
    """Return the file's table, or None if it has a document on each line and no columns."""
    is_column = partial(is_document_column, layout=layout)
    if kind == "xlsx":
        return sheet_table(stream, layout.sheet, "--sheet", is_column, reading)
    if layout.input_format == "lines":
        return None
    if kind == "lines" and layout.column_names:
        kind = "csv"
    return delimited_table(stream, kind, is_column, reading)


def _python_records(source: Any) -> Iterable[Any]:
    if isinstance(source, Mapping | Document):
        return [source]
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(f"{shown(source)} is not a path, a table or an iterable of documents.")
    values = source.to_pylist() if hasattr(source, "to_pylist") else source
    # Dicts are copied: rows wait for their batch, and a generator may fill one again and again.
    return (dict(value) if isinstance(value, dict) else value for value in values)


def _with_column_names(table: Table, layout: Layout) -> Table:
    """Return the table under the given names, or under Annif's, or else under its own header."""
    if layout.column_names:
        names = [name.strip() for name in layout.column_names.split(",")]
        known_names = sum(is_document_column(cell, layout) for cell in table.header)
        if known_names == count_filled(table.header):
            return table._replace(header=names)
        return table.with_header_as_data(names)
    table, sample = table.peek(10)
    if _is_annif_tsv([table.header, *sample]):
        return table.with_header_as_data(["text", "subject_uris"])
    if len(table.header) == 1 and not table.recognised:
        cause = (
            f"{shown(table.header[0])} may be a header or a text. "
            "If it is a header, give it with --text-column; if not, give --column-names text."
        )
        raise InputError(cause, table.name, table.header_line)
    return table


def _is_annif_tsv(rows: Sample) -> bool:
    """Return whether the first row that ends with its second cell has URIs there."""
    for row in rows:
        if count_filled(row[1:2]) and not count_filled(row[2:]):
            return URIS.fullmatch(str(row[1])) is not None
    return False
