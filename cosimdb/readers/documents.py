"""One lazy stream of documents behind every format."""

import os
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import Reject, RowError, refuse
from cosimdb.readers.cells import URIS, shown
from cosimdb.readers.columns import is_document_column
from cosimdb.readers.folders import folder_documents
from cosimdb.readers.formats import RDF, detect_format
from cosimdb.readers.frames import frame_table
from cosimdb.readers.json_arrays import json_records
from cosimdb.readers.json_lines import jsonl_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import MOST_EXAMPLES, Reading
from cosimdb.readers.rows import RecordReader, table_documents, table_reader
from cosimdb.readers.streams import Stream, exported, open_stream
from cosimdb.readers.table_files import file_table
from cosimdb.readers.tables import Table, filled
from cosimdb.readers.tagged_lines import line_documents
from cosimdb.records import Document

Facts = dict[str, Any]
"""What was found out about a source while it was opened."""


def read_documents(
    source: Any,
    layout: Layout,
    *,
    labelled: bool,
    reject: Reject | None = None,
    reading: Reading | None = None,
    known: Container[str] = (),
) -> Iterator[Document]:
    """Read a file, a folder, "-", a data frame, or an iterable of dicts, Documents or texts.

    If `labelled`, a row with no label is bad. Bad rows go to `reject`, or else are raised.

    >>> next(read_documents([{"Title": "Kayak", "Code": 7}], Layout(), labelled=True))[:3]
    (None, 'Kayak', ('7',))
    """
    facts: Facts = {}
    reading = reading or Reading()
    with _opened(source, layout, labelled, reject or refuse, facts) as documents:
        reading.file, reading.form = facts.get("file", "the input"), [facts["format"]]
        for document in islice(documents, MOST_EXAMPLES):
            reading.documents.append(document)
            reading.columns = facts.get("columns", dict)()
            yield document
        yield from documents


def describe(source: Any, layout: Layout, rows: int = 5) -> Facts:
    """How `ingest` understands a source: its format, columns and first rows, good and bad."""
    facts: Facts = {}
    bad: list[str] = []

    def note(error: InputError) -> None:
        bad.append(str(error))
        if len(bad) == rows:
            raise error

    first: list[Document] = []
    try:
        with _opened(source, layout, True, note, facts) as documents:
            first.extend(islice(documents, rows))
    except RowError:
        if len(bad) < rows:
            raise
    facts["columns"] = facts.pop("columns", dict)()
    facts["first_rows"] = [
        {"line": d.line, "id": d.id, "text": d.text[:200], "labels": list(d.labels)} for d in first
    ]
    return facts | {"bad_rows": bad}


@contextmanager
def _opened(
    source: Any, layout: Layout, labelled: bool, reject: Reject, facts: Facts
) -> Iterator[Iterator[Document]]:
    if not isinstance(source, str | os.PathLike):
        facts["format"] = type(source).__name__
        yield _in_memory(source, layout, labelled, reject, facts)
        return
    source = exported(source, "documents.jsonl")
    if str(source) != "-" and os.path.isdir(folder := Path(source)):  # noqa: PTH112
        facts.update(file=str(folder), format="folder")
        yield folder_documents(folder, layout, labelled, reject)
        return
    with open_stream(source, layout.encoding) as stream:
        facts.update(file=stream.name, format=detect_format(stream, layout.input_format))
        if facts["format"] not in ("xlsx", "parquet"):
            facts["encoding"] = stream.encoding
        yield _in_stream(stream, layout, labelled, reject, facts)


def _in_memory(
    source: Any, layout: Layout, labelled: bool, reject: Reject, facts: Facts
) -> Iterator[Document]:
    if table := frame_table(source):
        return _in_table(table, layout, labelled, reject, facts)
    if isinstance(source, Mapping | Document):
        source = [source]
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(f"{shown(source)} is not a path, a table or an iterable of documents.")
    if type(source).__name__ in ("ChunkedArray", "StringArray") and hasattr(source, "to_pylist"):
        source = source.to_pylist()
    reader = RecordReader("the input", layout, labelled)
    facts["columns"] = reader.column_roles
    return reader.documents(enumerate(source, 1), reject)


def _in_stream(
    stream: Stream, layout: Layout, labelled: bool, reject: Reject, facts: Facts
) -> Iterator[Document]:
    kind = facts["format"]
    if kind in RDF:
        cause = "XML and RDF are read only as a SKOS taxonomy. Give it with --hierarchy."
        raise InputError(cause, stream.name)
    if kind in ("json", "jsonl"):
        reader = RecordReader(stream.name, layout, labelled)
        facts["columns"] = reader.column_roles
        if kind == "json":
            return reader.documents(json_records(stream), reject)
        return jsonl_documents(stream, reader, reject)
    if kind == "lines" and layout.column_names:
        kind = "csv"
    table = None
    if layout.input_format != "lines":
        table = file_table(
            stream, kind, layout.sheet, "--sheet", lambda c: is_document_column(c, layout), reject
        )
    if table is None:
        return line_documents(stream, kind, labelled, reject)
    if table.delimiter:
        facts.update(format="tsv" if table.delimiter == "\t" else "csv", delimiter=table.delimiter)
    return _in_table(_named(table, layout), layout, labelled, reject, facts)


def _named(table: Table, layout: Layout) -> Table:
    """Give names to the columns of a table that has no header."""
    if layout.column_names:
        names = [name.strip() for name in layout.column_names.split(",")]
        known = sum(is_document_column(cell, layout) for cell in table.header)
        if known == filled(table.header):
            return table._replace(header=names)
        return table.without_header(names)
    top = list(islice(table.rows, 10))
    table = table._replace(rows=chain(top, table.rows))
    if _is_annif([table.header, *(cells for _, cells in top)]):
        return table.without_header(["text", "subject_uris"])
    if len(table.header) == 1 and not table.recognised:
        cause = (
            f"{shown(table.header[0])} may be a header or a text. "
            "If it is a header, give it with --text-column; if not, give --column-names text."
        )
        raise InputError(cause, table.name, table.line)
    return table


def _is_annif(rows: list[Any]) -> bool:
    subjects = [str(row[1]) for row in rows if filled(row[1:2]) and not filled(row[2:])]
    return bool(subjects and URIS.fullmatch(subjects[0]))


def _in_table(
    table: Table, layout: Layout, labelled: bool, reject: Reject, facts: Facts
) -> Iterator[Document]:
    if not table.header:
        return iter(())
    reader = table_reader(table, layout, labelled)
    facts["columns"] = reader.column_roles
    if table.line:
        facts["header_line"] = table.line
    return table_documents(table, reader, reject)
