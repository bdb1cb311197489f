"""Opens a source for any reader: as a table where it is one, else as a stream."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.cells import listed
from cosimdb.readers.files.delimited import delimited_rows
from cosimdb.readers.files.frames import frame_table, parquet_table, parts_table
from cosimdb.readers.files.streams import Stream, open_stream
from cosimdb.readers.files.tables import Table, filled
from cosimdb.readers.files.workbooks import read_sheets
from cosimdb.readers.guessing.formats import detect_format
from cosimdb.readers.guessing.headers import IsColumn, as_table, find_dialect
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading


@contextmanager
def opened(
    source: Any, format: str | None, layout: Layout, reading: Reading, exported: str = ""
) -> Iterator[tuple[str, Any]]:
    """The source's kind, and what to read: a "table", a "folder", Python's own "values", or a
    Stream in one of the formats. Of a folder that `export` wrote, the file `exported` is read."""
    typed = reading.original if reading.original and reading.original.typed else None
    if not isinstance(source, str | os.PathLike):
        reading.file, reading.form = "the input", [f"a {type(source).__name__}"]
        yield ("table", table) if (table := frame_table(source, typed)) else ("values", source)
        return
    if os.path.isfile(inside := Path(source, exported)) and exported:  # noqa: PTH113 - never raises
        source = inside
    if str(source) != "-" and os.path.isdir(source):  # noqa: PTH112
        table = parts_table(Path(source), typed)
        reading.file, reading.form = str(source), ["parquet" if table else "a folder"]
        yield ("table", table) if table else ("folder", Path(source))
        return
    with open_stream(source, layout.encoding) as stream:
        kind = detect_format(stream, format)
        reading.file, reading.form = stream.name, [kind]
        if kind not in ("xlsx", "parquet", "rdfxml"):
            reading.form.append(stream.encoding)
        yield ("table", parquet_table(stream, typed)) if kind == "parquet" else (kind, stream)


def file_table(
    stream: Stream, kind: str, sheet: str | None, option: str, is_column: IsColumn, reading: Reading
) -> Table | None:
    """None if the file has no columns. `option` is the one that chooses a sheet."""
    if kind == "xlsx":
        return _sheet_table(stream, sheet, option, is_column, reading)
    dialect = kind in ("csv", "tsv", "lines") and find_dialect(stream.sample, kind, is_column)
    if not dialect:
        return None
    delimiter = dialect.delimiter if dialect.width > 1 else ""
    reading.form[0] = "tsv" if delimiter == "\t" else "csv"
    if delimiter in (";", "|"):
        reading.form.append(f"parted by {delimiter!r}")
    rows = delimited_rows(stream.blocks(), stream.name, dialect)
    return as_table(stream.name, rows, is_column)._replace(delimiter=delimiter)


def _sheet_table(
    stream: Stream, sheet: str | None, option: str, is_column: IsColumn, reading: Reading
) -> Table:
    """The named sheet, else the only one with data, else the only one with a known header."""
    names, sheets = read_sheets(stream, sheet)
    tables = {name: as_table(stream.name, rows, is_column) for name, rows in sheets.items()}
    found = [name for name, table in tables.items() if table.header]
    if len(found) > 1:
        found = [n for n in found if tables[n].recognised and filled(tables[n].header) > 1] or found
    if len(found) > 1 or not tables:
        problem = "several sheets hold data" if tables else f"there is no sheet {sheet!r}"
        cause = f"{problem}. The sheets are {listed(names)}. Give {option} NAME."
        raise InputError(cause, stream.name)
    reading.form += [f"sheet {name!r}" for name in found]
    return tables[found[0]] if found else Table(stream.name, [], iter(()))
