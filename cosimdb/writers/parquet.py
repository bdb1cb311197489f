"""Write Parquet files a batch at a time, so that memory does not grow with the rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from cosimdb.readers.files.frames import arrow_array, text_array

ROW_GROUP_BYTES = 32 << 20
"""Larger row groups compress better, and take more memory to write."""


def write_parquet(schema: pa.Schema, tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    """Write tables of this schema. A column of a type that Parquet lacks gets the nearest one."""
    stored = pa.schema([field.with_type(_stored_type(field.type)) for field in schema])
    with pq.ParquetWriter(file, stored) as writer:
        row_group: list[pa.Table] = []
        row_group_bytes = 0
        for table in tables:
            converted = conform(table, stored)
            row_group.append(converted)
            row_group_bytes += converted.nbytes
            if row_group_bytes >= ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(row_group))
                row_group.clear()
                row_group_bytes = 0
        if row_group:
            writer.write_table(pa.concat_tables(row_group))


def infer_table(rows: Sequence[dict[str, Any]]) -> pa.Table:
    """Return a table of rows whose source declares no types. A cell that a row lacks is null."""
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {}
    for name in names:
        columns[name] = arrow_array([row.get(name) for row in rows])
    return pa.table(columns)


def concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    """Return the rows of tables that have the same columns, in types that hold them all."""
    types: dict[str, pa.DataType] = {}
    for table in tables:
        _widen(types, table.schema)
    schema = pa.schema(types)
    return pa.concat_tables(conform(table, schema) for table in tables)


class Spool:
    """Tables that wait on disk, because the last may bring a new column or widen a type."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []
        self.types: dict[str, pa.DataType] = {}  # for each column, one that holds every table's

    def add(self, table: pa.Table) -> None:
        _widen(self.types, table.schema)
        buffer = pa.BufferOutputStream()
        with pa.ipc.new_stream(buffer, table.schema) as stream:
            stream.write_table(table)
        size = self._file.write(buffer.getvalue())
        self._sizes.append(size)

    def __iter__(self) -> Iterator[pa.Table]:
        self._file.seek(0)
        for size in self._sizes:
            yield pa.ipc.open_stream(self._file.read(size)).read_all()


@contextmanager
def open_spool() -> Iterator[Spool]:
    with TemporaryFile() as file:
        yield Spool(file)


def common_type(first: pa.DataType | None, second: pa.DataType) -> pa.DataType:
    """Return a type that holds the values of both, which is text if no other does."""
    if first is None or first == second:
        return second
    if {first, second} == {pa.int64(), pa.uint64()}:
        return pa.string()  # Arrow would choose int64, in which the large ones wrap round
    schemas = [pa.schema({"column": first}), pa.schema({"column": second})]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return pa.string()


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the table with just these columns and types. A column that it lacks is null."""
    present = dict(zip(table.column_names, table.columns, strict=True))
    columns = []
    for field in schema:
        if field.name in present:
            columns.append(_cast(present[field.name], field.type))
        else:
            columns.append(pa.nulls(len(table), field.type))
    return pa.table(columns, schema=schema)


def _widen(types: dict[str, pa.DataType], schema: pa.Schema) -> None:
    """Change `types` in place, so that they hold the schema's columns too."""
    for field in schema:
        types[field.name] = common_type(types.get(field.name), field.type)


def _cast(column: pa.ChunkedArray, wanted: pa.DataType) -> Any:
    """Return the column in the wanted type, by way of Python values where Arrow cannot cast it."""
    if column.type == wanted:
        return column
    if wanted == pa.string() and not pa.types.is_timestamp(column.type):
        return text_array(column.to_pylist())
    if pa.types.is_interval(column.type):
        return pa.array(map(_duration, column.to_pylist()), wanted)
    if pa.types.is_nested(wanted):  # Arrow cannot cast a struct to one with further fields
        return pa.array(column.to_pylist(), wanted)
    return column.cast(wanted, safe=False)


def _duration(interval: Any) -> timedelta | None:
    """Return the interval with 30 days to a month, as DuckDB counts them."""
    if interval is None:
        return None
    days = 30 * interval.months + interval.days
    return timedelta(days, microseconds=interval.nanoseconds // 1000)


def _stored_type(given: pa.DataType) -> pa.DataType:
    """Return the given type if Parquet can store it, and otherwise the nearest that it can."""
    if pa.types.is_interval(given):
        return pa.duration("us")
    try:
        pq.ParquetWriter(pa.BufferOutputStream(), pa.schema({"column": given})).close()
    except pa.ArrowException:  # such as a union, or a struct with no fields
        return pa.string()
    return given
