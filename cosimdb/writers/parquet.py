"""Parquet files, written a part at a time so that memory does not grow with the rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from cosimdb.readers.files.frames import arrow_array, text_array

ROW_GROUP_BYTES = 32 << 20


def write_parquet(schema: pa.Schema, tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    """Write tables of this schema. A column of a type that Parquet lacks gets the nearest one."""
    stored = pa.schema([field.with_type(_stored_type(field.type)) for field in schema])
    with pq.ParquetWriter(file, stored) as writer:
        group: list[pa.Table] = []
        size = 0
        for table in tables:
            group.append(conformed(table, stored))
            size += group[-1].nbytes
            if size >= ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group.clear()
                size = 0
        if group:
            writer.write_table(pa.concat_tables(group))


def inferred_table(columns: dict[str, Sequence[Any]]) -> pa.Table:
    """Return a table of values whose source declares no types."""
    return pa.table({name: arrow_array(values) for name, values in columns.items()})


def concatenated(tables: Sequence[pa.Table]) -> pa.Table:
    """Return the rows of tables that have the same columns, in types that hold them all."""
    types: dict[str, pa.DataType] = {}
    for table in tables:
        _widen(types, table.schema)
    return pa.concat_tables(conformed(table, pa.schema(types)) for table in tables)


class Spool:
    """Tables that wait on disk, because the last may bring a new column or widen a type."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []
        self.types: dict[str, pa.DataType] = {}

    def add(self, table: pa.Table) -> None:
        _widen(self.types, table.schema)
        buffer = pa.BufferOutputStream()
        with pa.ipc.new_stream(buffer, table.schema) as stream:
            stream.write_table(table)
        self._sizes.append(self._file.write(buffer.getvalue()))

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


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the table with just these columns and types. A column that it lacks is null."""
    present = dict(zip(table.column_names, table.columns, strict=True))
    columns = [
        _converted(present[field.name], field.type)
        if field.name in present
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def _widen(types: dict[str, pa.DataType], schema: pa.Schema) -> None:
    for field in schema:
        types[field.name] = common_type(types.get(field.name), field.type)


def _converted(column: pa.ChunkedArray, wanted: pa.DataType) -> Any:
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
    if pa.types.is_interval(given):
        return pa.duration("us")
    try:
        pq.ParquetWriter(pa.BufferOutputStream(), pa.schema({"column": given})).close()
    except pa.ArrowException:  # such as a union, or a struct with no fields
        return pa.string()
    return given
