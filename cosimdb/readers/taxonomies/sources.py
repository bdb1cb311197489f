"""One list of categories behind every taxonomy format."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import shown
from cosimdb.readers.documents.tagged_lines import line_documents
from cosimdb.readers.files.json_values import json_records
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.files.tables import Table
from cosimdb.readers.guessing.category_columns import is_category_column
from cosimdb.readers.guessing.category_contents import HOW_TO_NAME
from cosimdb.readers.guessing.checks import check_categories, check_flat
from cosimdb.readers.guessing.codes import implied_parents
from cosimdb.readers.guessing.formats import RDF
from cosimdb.readers.guessing.lines import are_unquoted_paths, is_outline
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.sources import file_table, opened
from cosimdb.readers.taxonomies.lines import line_categories
from cosimdb.readers.taxonomies.skos import skos_categories
from cosimdb.readers.taxonomies.tables import table_categories
from cosimdb.readers.taxonomies.trees import EXPORTED, record_categories
from cosimdb.records import FEATURES, Category


def read_hierarchy(source: Any, layout: Layout, reading: Reading | None = None) -> list[Category]:
    """Read a file, a data frame, or a list of Category records or of (parent, child) pairs.

    `parents` is None for a category of which the source does not say where it belongs.

    >>> [category[:3] for category in read_hierarchy([("a", "b")], Layout())]
    [('a', None, None), ('b', None, ('a',))]
    """
    reading = reading or Reading()
    found = _read(source, layout, True, reading)
    unplaced = reading.parents in ("", "the paths")
    if not reading.parents:
        found = _with_implied_parents(found, layout.code_scheme, reading)
    if not any(category.parents for category in found) and not reading.parents.startswith("no "):
        reading.parents = "no category has a parent"
    if unplaced and not layout.taxonomy_columns:
        check_flat(found, reading.file)
    reading.categories = found
    return found


def read_names(source: Any, layout: Layout, reading: Reading | None = None) -> list[Category]:
    """Read names, synonyms and descriptions, and no parents. A dict maps ids to names."""
    reading = reading or Reading()
    source = list(source.items()) if isinstance(source, Mapping) else source
    reading.categories = [c._replace(parents=None) for c in _read(source, layout, False, reading)]
    reading.parents = ""
    return reading.categories


def _read(source: Any, layout: Layout, hierarchy: bool, reading: Reading) -> list[Category]:
    """Leaves `reading.parents` empty if the source has no place for parents."""
    format = layout.taxonomy_format
    with opened(source, format, layout, reading, "taxonomy.jsonl") as (kind, content):
        if kind in RDF:
            reading.parents = "skos:broader and skos:narrower"
            return skos_categories(content, kind, layout.language)
        if kind in ("libsvm", "lshtc"):
            return _described(content, kind)
        if kind == "folder":
            raise InputError("it is a folder. Give the taxonomy's own file.", reading.file)
        if kind == "values":
            return record_categories(_values(content), layout, hierarchy, reading)
        if kind in ("json", "jsonl"):
            found = record_categories(json_records(content), layout, hierarchy, reading)
        elif table := content if kind == "table" else _table(content, kind, layout, reading):
            found = table_categories(table, layout, hierarchy, reading)
        else:
            found = line_categories(content, layout, hierarchy, reading)
    if not layout.taxonomy_columns and reading.parents != EXPORTED:
        check_categories(found, reading.file, f"Save it with a column for each part. {HOW_TO_NAME}")
    return found


def _table(stream: Stream, kind: str, layout: Layout, reading: Reading) -> Table | None:
    if kind == "csv" and not layout.taxonomy_format and are_unquoted_paths(stream.sample):
        kind = "lines"
    if kind == "lines" and (layout.taxonomy_format or is_outline(stream.sample)):
        return None
    kind = "csv" if kind == "lines" and layout.taxonomy_columns else kind
    is_column = partial(is_category_column, layout=layout)
    return file_table(stream, kind, layout.taxonomy_sheet, "--taxonomy-sheet", is_column, reading)


def _values(source: Any) -> Iterable[tuple[int, Any]]:
    if not isinstance(source, Iterable):
        raise InputError(f"{shown(source)} is not a path, a table or a list of categories.")
    return enumerate([source] if isinstance(source, Mapping) else source, 1)


def _with_implied_parents(
    found: list[Category], chosen: str | None, reading: Reading
) -> list[Category]:
    parents, scheme = implied_parents([category.id for category in found], chosen)
    reading.parents = f"the codes, read as by --code-scheme {scheme}"
    if not parents:
        reading.parents = "no scheme of codes explains all its ids (see --code-scheme)"
    if chosen == "none":
        reading.parents = "no parents are taken from codes"
    # A scheme that the user chose also takes away the parents that an earlier one gave.
    top = () if chosen else None
    return [c._replace(parents=(parents[c.id],) if c.id in parents else top) for c in found]


def _described(stream: Stream, kind: str) -> list[Category]:
    """LSHTC's classDescr.txt: a vector of features for each category."""
    features: dict[str, str] = {}
    for row in line_documents(stream, kind, Layout(), None):
        if isinstance(row, RowError):
            raise row
        for category in map(str, row.labels):
            features[category] = features.get(category, "") + row.text.removeprefix(FEATURES)
    return [Category(c, description=FEATURES + pairs) for c, pairs in features.items()]
