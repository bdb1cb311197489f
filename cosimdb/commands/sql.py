"""The result of a user's query as dicts, a frame or a file."""

import os
import re
from collections.abc import Iterator, Mapping
from glob import glob
from typing import Any

from cosimdb.commands.access import Access
from cosimdb.readers.fields import distinct_names
from cosimdb.reports import Row
from cosimdb.store.database import Result
from cosimdb.writers.outputs import Output, choose_format
from cosimdb.writers.rows import write_batches, write_rows

_NAME = re.compile(r"""'((?:[^'\0]|'')+)'|"([^"\0]+)"|(\w+\.[\w.]+)""")


def as_records(result: Result) -> list[Row]:
    names = distinct_names(result.columns)
    return [dict(zip(names, row, strict=True)) for row in result.rows]


def write_result(
    access: Access,
    query: str,
    parameters: Any,
    tables: Mapping[str, Any] | None,
    output: Output,
    format: str | None,
) -> None:
    """Write a query's rows. Parquet gets the types that the query gives its columns."""
    format = choose_format(format, output)
    with access.reading() as (_, database):
        if format == "parquet":
            schema, batches = database.batches(query, parameters, tables)
            write_batches(schema, batches, output)
        else:
            columns, rows = database.stream(query, parameters, tables)
            write_rows(columns, rows, format, output)


def as_frame(
    access: Access, query: str, parameters: Any, tables: Mapping[str, Any] | None, library: str
) -> Any:
    from cosimdb.writers import frames

    with access.reading() as (_, database):
        table = database.arrow(query, parameters, tables)
    return frames.as_frame(table.rename_columns(distinct_names(table.column_names)), library)


def files_named(query: str) -> Iterator[str]:
    """The files that the query's quoted texts and dotted words would name, were they read."""
    for found in _NAME.findall(query):
        name = os.path.expanduser("".join(found).replace("''", "'"))  # noqa: PTH111 - it never raises
        yield from filter(os.path.isfile, (name, *glob(name)))  # noqa: PTH207 - it may be absolute
