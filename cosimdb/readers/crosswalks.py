"""Crosswalks, which map the ids of one edition of a taxonomy to those of the next."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError, refuse
from cosimdb.readers.category_columns import has_header
from cosimdb.readers.category_tables import located
from cosimdb.readers.fields import key
from cosimdb.readers.formats import detect_format
from cosimdb.readers.frames import frame_table
from cosimdb.readers.json_arrays import json_records
from cosimdb.readers.layout import Layout
from cosimdb.readers.streams import Stream, open_stream
from cosimdb.readers.table_files import file_table
from cosimdb.readers.tables import Row, Table

_ENDING = r"(?: (?:ids?|codes?|category|categories|labels?|uri))*"
_OLD = re.compile(rf"(?:old|from|source|previous|before){_ENDING}")
_NEW = re.compile(rf"(?:new|to|target|current|after){_ENDING}")
_CODE = re.compile(r"(?:.{0,30} )?(?:code|id)(?: \d+)?")


def read_crosswalk(source: Any, layout: Layout) -> dict[str, tuple[str, ...]]:
    """Each old id with its new ids. With none, the category is retired.

    >>> read_crosswalk([("a", "x"), ("a", "y"), ("b", None)], Layout())
    {'a': ('x', 'y'), 'b': ()}
    """
    if isinstance(source, str | os.PathLike):
        with open_stream(source, layout.encoding) as stream:
            return _gather(_file_pairs(stream, layout), stream.name, layout)
    if table := frame_table(source):
        return _gather(_table_pairs(table), table.name, layout)
    records = enumerate([source] if isinstance(source, Mapping) else source, 1)
    return _gather(_record_pairs(records, "the crosswalk"), "the crosswalk", layout)


def _gather(pairs: Iterator[Row], file: str, layout: Layout) -> dict[str, tuple[str, ...]]:
    separator = cells.label_separator(layout.label_separator, cells.LIST_SEPARATOR)
    crosswalk: dict[str, tuple[str, ...]] = {}
    for line, pair in pairs:
        with located(file, line):
            if len(pair) != 2 or not (old := cells.as_code(pair[0])):
                raise RowError("a row needs an old id, then a new id or nothing to retire it.")
            new = map(str, cells.as_labels(pair[1], separator))
            crosswalk[old] = tuple(dict.fromkeys((*crosswalk.get(old, ()), *new)))
    return crosswalk


def _is_column(name: str) -> bool:
    return any(pattern.fullmatch(key(name)) for pattern in (_OLD, _NEW, _CODE))


def _file_pairs(stream: Stream, layout: Layout) -> Iterator[Row]:
    kind = detect_format(stream, layout.taxonomy_format)
    if kind in ("json", "jsonl"):
        return _record_pairs(json_records(stream), stream.name)
    kind = kind if kind in ("xlsx", "parquet", "tsv") else "csv"
    sheet = layout.taxonomy_sheet or layout.sheet
    table = file_table(stream, kind, sheet, "--sheet", _is_column, refuse)
    return _table_pairs(table) if table and table.header else iter(())


def _table_pairs(table: Table) -> Iterator[Row]:
    top = list(islice(table.rows, 200))
    table, sample = table._replace(rows=chain(top, table.rows)), [row for _, row in top]
    if table.line and not has_header(table.header, sample, list(map(_is_column, table.header))):
        if all(len(row) == 1 for row in (table.header, *sample)):
            cause = "a crosswalk has two columns, old and new. Part them with a tab or a comma."
            raise InputError(cause, table.name, table.line)
        table = table.without_titles().without_header(["old", "new"])
    old, new = _old_and_new(table)
    for line, row in table.rows:
        with located(table.name, line):
            row = table.fitted(row, pad=True)
        yield line, (row[old], row[new])


def _old_and_new(table: Table) -> list[int]:
    keys = list(map(key, table.header))
    old, new, codes = (
        [i for i, name in enumerate(keys) if pattern.fullmatch(name)]
        for pattern in (_OLD, _NEW, _CODE)
    )
    if old and new:
        return [old[0], new[0]]
    found = codes if len(codes) == 2 else [i for i, name in enumerate(keys) if name]
    if len(found) != 2:
        cause = f"the columns are {cells.listed(table.header)}. Name two of them old and new."
        raise InputError(cause, table.name, table.line)
    return found[::-1] if found[0] in new or found[1] in old else found


def _record_pairs(records: Iterator[tuple[int, Any]], file: str) -> Iterator[Row]:
    for line, record in records:
        if not isinstance(record, Mapping):
            yield line, record if isinstance(record, list | tuple) else ()
        elif all(any(side.fullmatch(key(name)) for name in record) for side in (_OLD, _NEW)):
            rows = iter([(line, list(record.values()))])
            yield from _table_pairs(Table(file, list(map(str, record)), rows))
        else:
            yield from ((line, pair) for pair in record.items())
