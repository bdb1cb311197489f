"""One lazy stream of documents behind every format."""

from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import Reject, RowError, refuse
from cosimdb.readers.cells import URIS, shown
from cosimdb.readers.documents.batches import Batch, Batches
from cosimdb.readers.documents.folders import folder_documents
from cosimdb.readers.documents.tagged_lines import line_documents
from cosimdb.readers.fields import key
from cosimdb.readers.files.json_values import json_lines, json_records
from cosimdb.readers.files.tables import Table, filled
from cosimdb.readers.guessing.document_columns import is_document_column
from cosimdb.readers.guessing.formats import RDF
from cosimdb.readers.layout import COLUMN_OPTIONS, Layout, warn_unused
from cosimdb.readers.reading import MOST_EXAMPLES, Reading
from cosimdb.readers.sources import file_table, opened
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
) -> Iterator[Document]:
    """Read a file, a folder, "-", a data frame, or an iterable of dicts, Documents or texts.

    If `labelled`, a row with no label is bad, and labels are checked unless they are `known`.
    Bad rows go to `reject`, or else are raised. If the caller `needs_fields`, a source that lacks
    a field's column gets a warning.

    >>> next(read_documents([{"Title": "Kayak", "Code": 7}], Layout(), labelled=True))[:3]
    (None, 'Kayak', ('7',))
    """
    reading, reject = reading or Reading(), reject or refuse
    batches = Batches(layout, labelled, known, reading)
    labels: set[Label] = set()
    absent = list(layout.field_columns)
    with opened(source, layout.input_format, layout, reading, "documents.jsonl") as (kind, content):
        for batch in _read(kind, content, batches):
            if len(labels) < 3 or len(reading.documents) < MOST_EXAMPLES or absent:
                good = [document for document in batch if isinstance(document, Document)]
                reading.documents += good[: MOST_EXAMPLES - len(reading.documents)]
                labels.update(*(document.labels for document in good))
                absent = [name for name in absent if all(name not in d.fields for d in good)]
            for found in batch:
                if isinstance(found, RowError):
                    reject(found)
                else:
                    yield found
    reading.absent_fields = tuple(absent)
    reading.lacking_fields = _lacking_fields(batches)
    if needs_fields:
        reading.warn_of_lacking_fields()
    _warn_of_unused_options(kind, batches)
    if batches.check:
        batches.check.finish(labels if batches.guessed else set(), reading.file)


def _lacking_fields(batches: Batches) -> tuple[str, ...]:
    """Return the fields for which a source with columns has none. Its cells may well be empty."""
    reading = batches.reading
    # A list that `audit` wrote never has the fields, and its documents keep their stored ones.
    if not batches.keys or AUDIT_COLUMNS.intersection(reading.columns):
        return ()
    return tuple(name for name in reading.absent_fields if key(name) not in batches.keys)


def _warn_of_unused_options(kind: str, batches: Batches) -> None:
    """Warn of the options that were given, and that mean nothing for this kind of source."""
    reading = batches.reading
    in_memory = kind == "values" or (kind == "table" and reading.form[0] != "parquet")
    unused = {
        "input_format": in_memory,
        "encoding": kind in ("values", "table", "xlsx"),
        "sheet": kind != "xlsx",
        "column_names": reading.form[0] not in ("csv", "tsv", "xlsx"),
        **dict.fromkeys(COLUMN_OPTIONS, bool(reading.documents) and not batches.keys),
    }
    # A Document has no columns, yet a field can be found in its metadata.
    unused["field_columns"] &= reading.absent_fields == batches.layout.field_columns
    options = [name for name, is_unused in unused.items() if is_unused]
    warn_unused(batches.layout.asked(options), f"on {reading.file}, read as {reading.form[0]}")


def _read(kind: str, content: Any, batches: Batches) -> Iterable[Batch]:
    layout, reading = batches.layout, batches.reading
    if kind == "values":
        return batches.of_records(enumerate(_values(content), 1), reading.file)
    if kind == "folder":
        return ([found] for found in folder_documents(content, batches))
    if kind in RDF:
        cause = "XML and RDF are read only as a SKOS taxonomy. Give it with --hierarchy."
        raise InputError(cause, reading.file)
    if kind in ("json", "jsonl"):
        values = json_records if kind == "json" else json_lines
        return batches.of_records(values(content), reading.file)
    table = content if kind == "table" else None
    if not table and layout.input_format != "lines":
        kind = "csv" if kind == "lines" and layout.column_names else kind
        table = file_table(
            content, kind, layout.sheet, "--sheet", lambda c: is_document_column(c, layout), reading
        )
    if table is None:
        return ([found] for found in line_documents(content, kind, layout, batches.check))
    table = _named(table, layout) if table.line else table
    if table.line > 1:
        reading.form.append(f"header on line {table.line}")
    return batches.of_table(table) if table.header else ()


def _values(source: Any) -> Iterable[Any]:
    if isinstance(source, Mapping | Document):
        return [source]
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(f"{shown(source)} is not a path, a table or an iterable of documents.")
    values = source.to_pylist() if hasattr(source, "to_pylist") else source
    # Rows wait for their batch, and a generator may fill one dict again and again.
    return (dict(value) if isinstance(value, dict) else value for value in values)


def _named(table: Table, layout: Layout) -> Table:
    """Give names to the columns of a table that has no header."""
    if layout.column_names:
        names = [name.strip() for name in layout.column_names.split(",")]
        known = sum(is_document_column(cell, layout) for cell in table.header)
        if known == filled(table.header):
            return table._replace(header=names)
        return table.without_header(names)
    table, top = table.sampled(10)
    subjects = (row[1] for row in (table.header, *top) if filled(row[1:2]) and not filled(row[2:]))
    if any(URIS.fullmatch(str(cell)) for cell in islice(subjects, 1)):  # Annif's TSV
        return table.without_header(["text", "subject_uris"])
    if len(table.header) == 1 and not table.recognised:
        cause = (
            f"{shown(table.header[0])} may be a header or a text. "
            "If it is a header, give it with --text-column; if not, give --column-names text."
        )
        raise InputError(cause, table.name, table.line)
    return table
