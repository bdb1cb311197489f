"""Run a user's query, and give its result as dicts, a frame or a file."""

import os
import re
from collections.abc import Iterator, Mapping
from glob import glob
from typing import Any, NamedTuple

from cosimdb.commands.access import Access
from cosimdb.readers.columns import distinct_names
from cosimdb.reports import Row
from cosimdb.writers.outputs import Output, choose_format
from cosimdb.writers.rows import write_parquet_batches, write_rows

_POSSIBLE_PATH = re.compile(r"""'((?:[^'\0]|'')+)'|"([^"\0]+)"|(\w+\.[\w.]+)""")
"""A text in single quotes, a name in double quotes, or a word with a dot in it."""


class Query(NamedTuple):
    text: str
    parameters: Any  # for its ? or $name
    tables: Mapping[str, Any] | None  # the user's frames, by the names that it knows them by


def as_records(access: Access, query: Query) -> list[Row]:
    with access.reading() as (_, database):
        result = database.stream(*query)
        names = distinct_names(result.columns)
        return [dict(zip(names, row, strict=True)) for row in result.rows]


def as_frame(access: Access, query: Query, library: str) -> Any:
    from cosimdb.writers import frames  # other queries do not wait for Arrow

    with access.reading() as (_, database):
        table = database.arrow(*query)
    return frames.as_frame(table.rename_columns(distinct_names(table.column_names)), library)


def write_result(access: Access, query: Query, output: Output, format: str | None) -> None:
    """Write a query's rows. Parquet gets the types that the query gives its columns."""
    format = choose_format(format, output)
    with access.reading() as (_, database):
        if format == "parquet":
            schema, batches = database.batches(*query)
            write_parquet_batches(schema, batches, output)
        else:
            columns, rows = database.stream(*query)
            write_rows(columns, rows, format, output)


def files_named(query: str) -> Iterator[str]:
    """Yield every existing file that the query may read, so that no output replaces one."""
    for groups in _POSSIBLE_PATH.findall(query):
        spelled = "".join(groups).replace("''", "'")
        name = os.path.expanduser(spelled)  # noqa: PTH111 - it never raises
        yield from filter(os.path.isfile, (name, *glob(name)))  # noqa: PTH207 - it may be absolute
