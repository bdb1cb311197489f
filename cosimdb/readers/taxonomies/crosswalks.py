"""Crosswalks, which map the ids of one edition of a taxonomy to those of the next."""

from collections.abc import Iterator, Mapping
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.files.json_values import json_records
from cosimdb.readers.files.tables import Row, Table, located
from cosimdb.readers.guessing.checks import fault_of
from cosimdb.readers.guessing.crosswalk_columns import is_crosswalk_column, names_both, old_and_new
from cosimdb.readers.guessing.headers import has_header
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.sources import file_table, opened


def read_crosswalk(
    source: Any, layout: Layout, reading: Reading | None = None
) -> dict[str, tuple[str, ...]]:
    """Each old id with its new ids. With none, the category is retired.

    >>> read_crosswalk([("a", "x"), ("a", "y"), ("b", None)], Layout())
    {'a': ('x', 'y'), 'b': ()}
    """
    reading = reading or Reading()
    with opened(source, layout.taxonomy_format, layout, reading) as (kind, content):
        return _gather(_pairs(kind, content, layout, reading), reading.file, layout)


def _gather(pairs: Iterator[Row], file: str, layout: Layout) -> dict[str, tuple[str, ...]]:
    separator = cells.label_separator(layout.label_separator, cells.LIST_SEPARATOR)
    crosswalk: dict[str, tuple[str, ...]] = {}
    for line, pair in pairs:
        with located(file, line):
            if len(pair) != 2 or not (old := cells.as_code(pair[0])):
                raise RowError("a row needs an old id, then a new id or nothing to retire it.")
            new = list(map(str, cells.as_labels(pair[1], separator)))
            for category in new if layout.label_separator != "none" else ():
                if fault := fault_of(category):
                    raise RowError(
                        f"the new id {cells.shown(category)} {fault}. To retire a category, leave "
                        "the cell empty. If this is the id, give --label-separator none."
                    )
            crosswalk[old] = tuple(dict.fromkeys((*crosswalk.get(old, ()), *new)))
    return crosswalk


def _pairs(kind: str, content: Any, layout: Layout, reading: Reading) -> Iterator[Row]:
    if kind == "folder":
        raise InputError("it is a folder. Give the crosswalk's own file.", reading.file)
    if kind in ("json", "jsonl"):
        return _record_pairs(json_records(content), layout, reading)
    if kind == "values":
        records = enumerate([content] if isinstance(content, Mapping) else content, 1)
        return _record_pairs(records, layout, reading)
    if kind != "table":
        content = file_table(
            content,
            kind if kind in ("xlsx", "tsv") else "csv",
            layout.taxonomy_sheet or layout.sheet,
            "--sheet",
            lambda name: is_crosswalk_column(name, layout),
            reading,
        )
    return _table_pairs(content, layout, reading) if content.header else iter(())


def _table_pairs(table: Table, layout: Layout, reading: Reading) -> Iterator[Row]:
    table, sample = table.sampled(200)
    if table.line and not has_header(
        table.header, sample, lambda c: is_crosswalk_column(c, layout)
    ):
        if all(len(row) == 1 for row in (table.header, *sample)):
            cause = "a crosswalk has two columns, old and new. Part them with a tab or a comma."
            raise InputError(cause, table.name, table.line)
        table = table.without_titles().without_header(["old", "new"])
    with located(table.name, table.line):
        old, new = old_and_new(table.header, layout)
    reading.columns = dict.fromkeys(table.header, "ignored")
    reading.columns |= {table.header[old]: "old", table.header[new]: "new"}
    for line, row in table.rows:
        with located(table.name, line):
            row = table.fitted(row, pad=True)
        yield line, (row[old], row[new])


def _record_pairs(
    records: Iterator[tuple[int, Any]], layout: Layout, reading: Reading
) -> Iterator[Row]:
    for line, record in records:
        if not isinstance(record, Mapping):
            yield line, record if isinstance(record, list | tuple) else ()
        elif names_both(list(map(str, record)), layout):
            table = Table(reading.file, list(map(str, record)), iter([(line, [*record.values()])]))
            yield from _table_pairs(table, layout, reading)
        else:
            yield from ((line, pair) for pair in record.items())
