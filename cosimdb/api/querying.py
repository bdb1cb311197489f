"""The result of a user's query as dicts, a frame or a file."""

import os
import re
from collections.abc import Iterator, Mapping
from glob import glob
from typing import Any

from cosimdb.api.access import Access
from cosimdb.readers.fields import distinct_names
from cosimdb.reports import Row
from cosimdb.store.database import Result
from cosimdb.writers import write_rows
from cosimdb.writers.outputs import Output

_NAME = re.compile(r"""'((?:[^'\0]|'')+)'|"([^"\0]+)"|(\w+\.[\w.]+)""")


def as_records(result: Result, output: Output, format: str | None) -> list[Row]:
    if output is not None:
        write_rows(result.columns, result.rows, format, output)
        return []
    names = distinct_names(result.columns)
    return [dict(zip(names, row, strict=True)) for row in result.rows]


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
