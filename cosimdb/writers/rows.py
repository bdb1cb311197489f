"""Rows of values as a table, JSON Lines, CSV or Parquet."""

import codecs
import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice
from typing import IO, Any

from cosimdb.readers.cells import LIST_SEPARATOR, guard, plain
from cosimdb.readers.fields import distinct_names
from cosimdb.writers.outputs import Output, choose_format, is_stdout, open_output
from cosimdb.writers.terminal import print_table

Rows = Iterable[Sequence[Any]]

_SIMPLE_ITEM = re.compile(r"(?!https?://\S+\s)[^\[{<|;,\\\n\r\t][^|;,\\\n\r\t]*")


def write_rows(
    columns: Sequence[str], rows: Rows, format: str | None = None, output: Output = None
) -> None:
    """Write to a file, or to stdout. With no format, the file's suffix or the terminal decides."""
    format = choose_format(format, output)
    with open_output(output) as file:
        if format == "jsonl":
            names = distinct_names(columns)
            write_json_lines((dict(zip(names, row, strict=True)) for row in rows), file)
        elif format == "csv":
            # Excel needs the byte order mark to see UTF-8; the next program in a pipe does not.
            _write_csv(columns, rows, file, "utf-8" if is_stdout(output) else "utf-8-sig")
        elif format == "parquet":
            _write_parquet(distinct_names(columns), rows, file)
        else:
            print_table(columns, ([_for_eyes(value) for value in row] for row in rows), file)


def write_records(records: Sequence[Mapping[str, Any]], format: str | None, output: Output) -> None:
    """An empty list gets a header too, if it knows its `columns`."""
    columns = list(records[0]) if records else getattr(records, "columns", [])
    write_rows(columns, [list(record.values()) for record in records], format, output)


def write_json_lines(values: Iterable[Any], file: IO[bytes]) -> None:
    import orjson

    dumps, write = orjson.dumps, file.write
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    for value in values:
        try:
            write(dumps(value, plain, options))
        except orjson.JSONEncodeError:  # SQL has integers and map keys that JSON has not
            write(dumps(plain(value), None, options))


def cell_text(value: Any) -> str:
    """A value in one cell, in a form that the readers take back.

    >>> cell_text(["a", "b"]), cell_text(["Food, Beverages"]), cell_text(None)
    ('a | b', '["Food, Beverages"]', '')
    """
    if isinstance(value, str | Decimal):
        return str(value)
    value = plain(value)
    if isinstance(value, list) and all(
        isinstance(item, str) and _SIMPLE_ITEM.fullmatch(item) for item in value
    ):
        return f" {LIST_SEPARATOR} ".join(value)
    if isinstance(value, list | Mapping | bool):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def _for_eyes(value: Any) -> Any:
    if isinstance(value, float):
        return Decimal(f"{value:.6g}" if abs(value) < 1e6 else f"{value:.0f}")
    return value if type(value) in (int, Decimal) else cell_text(value)


def _write_csv(columns: Sequence[str], rows: Rows, file: IO[bytes], encoding: str) -> None:
    writer = csv.writer(codecs.getwriter(encoding)(file))
    writer.writerow(map(guard, columns))
    numbers = (int, float, Decimal)
    for row in rows:
        writer.writerow([v if type(v) in numbers else guard(cell_text(v)) for v in row])


def _write_parquet(columns: Sequence[str], rows: Rows, file: IO[bytes]) -> None:
    import pyarrow
    import pyarrow.parquet

    # A column's type is known only at the end, since its first values may all be null.
    chunks: list[list[Any]] = [[] for _ in columns]
    for batch in batches(rows, 20_000):
        for column, values in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(_arrow_array(values))
    table = pyarrow.table([_one_type(column) for column in chunks], names=list(columns))
    pyarrow.parquet.write_table(table, file)


def _arrow_array(values: Sequence[Any]) -> Any:
    import pyarrow

    try:
        array = pyarrow.array(values)
    except (pyarrow.ArrowException, OverflowError):
        return _as_strings(values)
    return _as_strings(values) if "struct<>" in str(array.type) else array  # Parquet has none


def _as_strings(values: Sequence[Any]) -> Any:
    import pyarrow

    return pyarrow.array([None if v is None else cell_text(v) for v in values], pyarrow.string())


def _one_type(chunks: list[Any]) -> Any:
    import pyarrow

    tables = [pyarrow.table({"": chunk}) for chunk in chunks]
    try:
        return pyarrow.concat_tables(tables, promote_options="permissive")[0]
    except pyarrow.ArrowException:
        strings = [_as_strings(chunk.to_pylist()) for chunk in chunks]
        return pyarrow.chunked_array(strings, pyarrow.string())


def batches(rows: Rows, size: int) -> Iterator[list[Sequence[Any]]]:
    rows = iter(rows)
    while batch := list(islice(rows, size)):
        yield batch
