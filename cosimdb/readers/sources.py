"""Open a source for any reader: a file, a folder, stdin, a data frame or Python's own values."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.cells import listed
from cosimdb.readers.detection.formats import detect_format
from cosimdb.readers.detection.headers import IsColumn, as_table, detect_dialect
from cosimdb.readers.files.delimited import delimited_rows
from cosimdb.readers.files.frames import frame_table, parquet_folder_table, parquet_table
from cosimdb.readers.files.streams import Stream, open_stream
from cosimdb.readers.files.tables import Table, count_filled
from cosimdb.readers.files.workbooks import read_sheets
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.records import EXPORT_PARTS, HISTORY_COLUMN


@contextmanager
def open_source(
    source: Any, format: str | None, layout: Layout, reading: Reading, exported_file: str = ""
) -> Iterator[tuple[str, Any]]:
    """Yield the source's kind and its content, which are one of these:

    - "table" and a Table, for a data frame or Parquet;
    - "values" and the source itself, for any other Python object;
    - "folder" and a Path;
    - the name of a format, and a Stream.

    Of a folder that `export` wrote, the `exported_file` is read.
    """
    original = reading.original if reading.original and reading.original.typed else None
    reading.details = []
    if not isinstance(source, str | os.PathLike):
        reading.file = "the input"
        reading.format = f"a {type(source).__name__}"
        table = frame_table(source, original)
        yield ("table", table) if table else ("values", source)
        return

    # Unlike Path's methods, os.path's never raise. Opening the file gives the better message.
    if exported_file and os.path.isfile(Path(source, exported_file)):  # noqa: PTH113
        source = Path(source, exported_file)
    if str(source) != "-" and os.path.isdir(source):  # noqa: PTH112
        table = parquet_folder_table(Path(source), original)
        reading.file = str(source)
        reading.format = "parquet" if table else "a folder"
        yield ("table", table) if table else ("folder", Path(source))
        return

    with open_stream(source, layout.encoding) as stream:
        kind = detect_format(stream, format)
        reading.file = stream.name
        reading.format = kind
        if kind not in ("xlsx", "parquet", "rdfxml"):
            reading.details.append(stream.encoding)
        if kind == "parquet":
            yield "table", parquet_table(stream, original, partition={})
        else:
            yield kind, stream


def export_parts(source: Any) -> list[Any]:
    """Return the source, and if it is a folder that `export` wrote, its other files of documents.

    An export of format 2 has no histories to say what those are, so they are left out.
    """
    if not isinstance(source, str | os.PathLike):
        return [source]
    first, *others = [Path(source, f"{part}.jsonl") for part in EXPORT_PARTS]
    if not os.path.isfile(first):  # noqa: PTH113
        return [source]
    return [source, *filter(_has_histories, others)]


def _has_histories(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return HISTORY_COLUMN.encode() in file.readline()
    except FileNotFoundError:
        return False


def delimited_table(
    stream: Stream, kind: str, is_column: IsColumn, reading: Reading
) -> Table | None:
    """Return the table in a text file, or None if the file has no columns."""
    if kind not in ("csv", "tsv", "lines"):
        return None
    dialect = detect_dialect(stream.sample, kind, is_column)
    if dialect is None:
        return None
    delimiter = dialect.delimiter if dialect.width > 1 else ""
    reading.format = "tsv" if delimiter == "\t" else "csv"
    if delimiter in (";", "|"):
        reading.details.append(f"parted by {delimiter!r}")
    rows = delimited_rows(stream.blocks(), stream.name, dialect)
    return as_table(stream.name, rows, is_column)._replace(delimiter=delimiter)


def sheet_table(
    stream: Stream, sheet: str | None, sheet_option: str, is_column: IsColumn, reading: Reading
) -> Table:
    """Return the named sheet, else the only one with data, else the only one with a known header.

    If there is no such sheet, the error tells the user to give `sheet_option`.
    """
    all_names, sheets = read_sheets(stream, sheet)
    tables = {name: as_table(stream.name, rows, is_column) for name, rows in sheets.items()}
    candidates = [name for name, table in tables.items() if table.header]
    recognised = [
        name
        for name in candidates
        if tables[name].recognised and count_filled(tables[name].header) > 1
    ]
    candidates = recognised or candidates
    if len(candidates) > 1 or not tables:
        problem = "several sheets hold data" if tables else f"there is no sheet {sheet!r}"
        cause = f"{problem}. The sheets are {listed(all_names)}. Give {sheet_option} NAME."
        raise InputError(cause, stream.name)
    if not candidates:
        return Table(stream.name, [], iter(()))
    reading.details.append(f"sheet {candidates[0]!r}")
    return tables[candidates[0]]
