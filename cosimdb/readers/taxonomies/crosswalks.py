"""Crosswalks, which map the ids of one edition of a taxonomy to those of the next."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError, fatal_at
from cosimdb.readers.detection.checks import label_fault
from cosimdb.readers.detection.crosswalk_columns import (
    is_crosswalk_column,
    is_crosswalk_row,
    old_and_new_columns,
)
from cosimdb.readers.detection.headers import is_header
from cosimdb.readers.files.json_values import json_records
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.files.tables import Row, Table
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.sources import delimited_table, open_source, sheet_table

_SAMPLE_ROWS = 200
"""The rows that tell whether the first is a header. More is better evidence, and takes longer."""


def read_crosswalk(
    source: Any, layout: Layout, reading: Reading | None = None
) -> dict[str, tuple[str, ...]]:
    """Return each old id with its new ids. With none, the category is retired.

    >>> read_crosswalk([("a", "x"), ("a", "y"), ("b", None)], Layout())
    {'a': ('x', 'y'), 'b': ()}
    """
    reading = reading or Reading()
    crosswalk: dict[str, tuple[str, ...]] = {}
    with open_source(source, layout.taxonomy_format, layout, reading) as (kind, content):
        for line, pair in _pairs(kind, content, layout, reading):
            with fatal_at(reading.file, line):
                old_id = cells.as_code(pair[0]) if len(pair) == 2 else ""
                if not old_id:
                    raise RowError("a row needs an old id, then a new id or nothing to retire it.")
                new_ids = [*crosswalk.get(old_id, ()), *_new_ids(pair[1], layout)]
            crosswalk[old_id] = tuple(dict.fromkeys(new_ids))
    return crosswalk


def _new_ids(cell: Any, layout: Layout) -> list[str]:
    separator = cells.label_separator(layout.label_separator, cells.LIST_SEPARATOR)
    ids = list(map(str, cells.as_labels(cell, separator)))
    if layout.label_separator != "none":
        for id in ids:
            if fault := label_fault(id):
                raise RowError(
                    f"the new id {cells.shown(id)} {fault}. To retire a category, leave "
                    "the cell empty. If this is the id, give --label-separator none."
                )
    return ids


def _pairs(kind: str, content: Any, layout: Layout, reading: Reading) -> Iterable[Row]:
    """Return the old and the new cell of each row in what `open_source` gave."""
    if kind == "folder":
        raise InputError("it is a folder. Give the crosswalk's own file.", reading.file)
    if kind in ("json", "jsonl"):
        return _record_pairs(json_records(content), layout, reading)
    if kind == "values":
        records = [content] if isinstance(content, Mapping) else content
        return _record_pairs(enumerate(records, 1), layout, reading)
    table = content if kind == "table" else _file_table(content, kind, layout, reading)
    return _table_pairs(table, layout, reading) if table and table.header else ()


def _file_table(stream: Stream, kind: str, layout: Layout, reading: Reading) -> Table | None:
    is_column = partial(is_crosswalk_column, layout=layout)
    if kind == "xlsx":
        sheet = layout.taxonomy_sheet or layout.sheet
        return sheet_table(stream, sheet, "--sheet", is_column, reading)
    return delimited_table(stream, "tsv" if kind == "tsv" else "csv", is_column, reading)


def _table_pairs(table: Table, layout: Layout, reading: Reading) -> Iterator[Row]:
    table, sample = table.peek(_SAMPLE_ROWS)
    is_column = partial(is_crosswalk_column, layout=layout)
    if table.header_line and not is_header(table.header, sample, is_column):
        if all(len(row) == 1 for row in (table.header, *sample)):
            cause = "a crosswalk has two columns, old and new. Part them with a tab or a comma."
            raise InputError(cause, table.name, table.header_line)
        table = table.without_titles().with_header_as_data(["old", "new"])
    with fatal_at(table.name, table.header_line):
        old, new = old_and_new_columns(table.header, layout)
    reading.columns = dict.fromkeys(table.header, "ignored")
    reading.columns[table.header[old]] = "old"
    reading.columns[table.header[new]] = "new"
    for line, row in table.rows:
        with fatal_at(table.name, line):
            row = table.fit_to_header(row, pad=True)
        yield line, (row[old], row[new])


def _record_pairs(
    records: Iterable[tuple[int, Any]], layout: Layout, reading: Reading
) -> Iterator[Row]:
    """Yield the pairs in records, each of which is a pair, a row, or a map of old ids to new."""
    for line, record in records:
        if isinstance(record, list | tuple):
            yield line, record
        elif not isinstance(record, Mapping):
            yield line, ()  # refused like any other row that is no pair
        elif is_crosswalk_row(list(map(str, record)), layout):
            row = (line, list(record.values()))
            table = Table(reading.file, list(map(str, record)), iter([row]))
            yield from _table_pairs(table, layout, reading)
        else:
            for pair in record.items():
                yield line, pair
