"""One list of categories behind every taxonomy format."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import refuse
from cosimdb.readers.category_columns import is_category_column
from cosimdb.readers.category_json import record_categories
from cosimdb.readers.category_lines import (
    are_unquoted_paths,
    check_flat,
    is_outline,
    line_categories,
)
from cosimdb.readers.category_tables import table_categories
from cosimdb.readers.cells import shown
from cosimdb.readers.formats import RDF, detect_format
from cosimdb.readers.frames import frame_table
from cosimdb.readers.json_arrays import json_records
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.skos import skos_categories
from cosimdb.readers.streams import Stream, exported, open_stream
from cosimdb.readers.table_files import file_table
from cosimdb.readers.tagged_lines import line_documents
from cosimdb.records import FEATURES, Category


def read_hierarchy(source: Any, layout: Layout, reading: Reading | None = None) -> list[Category]:
    """Read a file, a data frame, or a list of Category records or of (parent, child) pairs.

    `parents` is None for a category of which the source does not say where it belongs.

    >>> [category[:3] for category in read_hierarchy([("a", "b")], Layout())]
    [('a', None, None), ('b', None, ('a',))]
    """
    return _noted(_read(source, layout, hierarchy=True), source, reading)


def read_names(source: Any, layout: Layout, reading: Reading | None = None) -> list[Category]:
    """Read names, synonyms and descriptions, and no parents. A dict maps ids to names."""
    if isinstance(source, Mapping):
        source = list(source.items())
    found = [c._replace(parents=None) for c in _read(source, layout, hierarchy=False)]
    return _noted(found, source, reading)


def _noted(found: list[Category], source: Any, reading: Reading | None) -> list[Category]:
    if reading:
        reading.file = str(source) if isinstance(source, str | os.PathLike) else "the taxonomy"
        reading.form, reading.categories, reading.parents = ["a taxonomy"], found, "the file"
    return found


def _read(source: Any, layout: Layout, hierarchy: bool) -> list[Category]:
    if isinstance(source, str | os.PathLike):
        with open_stream(exported(source, "taxonomy.jsonl"), layout.encoding) as stream:
            return _in_stream(stream, layout, hierarchy)
    if table := frame_table(source):
        return table_categories(table, layout, hierarchy)
    if not isinstance(source, Iterable):
        raise InputError(f"{shown(source)} is not a path, a table or a list of categories.")
    records = enumerate([source] if isinstance(source, Mapping) else source, 1)
    return record_categories(records, "the taxonomy", layout, hierarchy)


def _in_stream(stream: Stream, layout: Layout, hierarchy: bool) -> list[Category]:
    kind = detect_format(stream, layout.taxonomy_format)
    if kind in RDF:
        return skos_categories(stream, kind, layout.language)
    if kind in ("json", "jsonl"):
        return record_categories(json_records(stream), stream.name, layout, hierarchy)
    if kind in ("libsvm", "lshtc"):
        return _described(stream, kind)
    if kind == "csv" and not layout.taxonomy_format and are_unquoted_paths(stream.sample):
        kind = "lines"
    table = None
    if kind != "lines" or not (layout.taxonomy_format or is_outline(stream.sample)):
        table = file_table(
            stream,
            "csv" if kind == "lines" and layout.taxonomy_columns else kind,
            layout.taxonomy_sheet,
            "--taxonomy-sheet",
            lambda name: is_category_column(name, layout),
            refuse,
        )
    if table is None:
        categories = line_categories(stream, layout, hierarchy)
    else:
        categories = table_categories(table, layout, hierarchy)
    if hierarchy:
        check_flat(categories, stream.name)
    return categories


def _described(stream: Stream, kind: str) -> list[Category]:
    """LSHTC's classDescr.txt: a vector of features for each category."""
    features: dict[str, str] = {}
    for row in line_documents(stream, kind, True, refuse):
        for category in map(str, row.labels):
            features[category] = features.get(category, "") + row.text.removeprefix(FEATURES)
    return [Category(c, description=FEATURES + pairs) for c, pairs in features.items()]
