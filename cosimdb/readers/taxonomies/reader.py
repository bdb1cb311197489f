"""Read a taxonomy from any source, as one list of categories."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import shown
from cosimdb.readers.detection.category_columns import is_category_column, names_language
from cosimdb.readers.detection.category_contents import ROLES_ADVICE
from cosimdb.readers.detection.checks import check_category_ids, check_truly_flat
from cosimdb.readers.detection.codes import implied_parents
from cosimdb.readers.detection.formats import RDF_FORMATS
from cosimdb.readers.detection.line_shapes import are_unquoted_paths, is_outline
from cosimdb.readers.documents.tagged_lines import line_documents
from cosimdb.readers.files.json_values import json_records
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.files.tables import Table
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.sources import delimited_table, open_source, sheet_table
from cosimdb.readers.taxonomies.builder import FROM_PATHS
from cosimdb.readers.taxonomies.lines import line_categories
from cosimdb.readers.taxonomies.skos import skos_categories
from cosimdb.readers.taxonomies.tables import table_categories
from cosimdb.readers.taxonomies.trees import FROM_EXPORT, record_categories
from cosimdb.records import LIBSVM_PREFIX, Category


class TaxonomySources(NamedTuple):
    """What the user gave as `hierarchy` and as `names`. Either may be None."""

    hierarchy: Any = None
    names: Any = None

    @property
    def given(self) -> list[Any]:
        return [source for source in self if source is not None]

    def read(self, layout: Layout, readings: list[Reading]) -> list[Category]:
        """Return the categories of both, and add to `readings` how each source was read."""
        categories = []
        for reader, source in ((read_hierarchy, self.hierarchy), (read_names, self.names)):
            if source is not None:
                reading = Reading()
                readings.append(reading)
                categories += reader(source, layout, reading)
                reading.language = reading.language or names_language(reading.columns, layout)
        return categories


def read_hierarchy(source: Any, layout: Layout, reading: Reading | None = None) -> list[Category]:
    """Read a file, a data frame, or a list of Category records or of (parent, child) pairs.

    `parents` is None for a category of which the source does not say where it belongs.

    >>> [category[:3] for category in read_hierarchy([("a", "b")], Layout())]
    [('a', None, None), ('b', None, ('a',))]
    """
    reading = reading or Reading()
    categories = _read_categories(source, layout, reading, hierarchy=True)
    names_may_be_paths = reading.parents in ("", FROM_PATHS)
    if not reading.parents:
        categories = _with_implied_parents(categories, layout.code_scheme, reading)
    elif not any(category.parents for category in categories):
        reading.parents = "no category has a parent"
    if names_may_be_paths and not layout.taxonomy_columns:
        check_truly_flat(categories, reading.file)
    reading.categories = categories
    return categories


def read_names(source: Any, layout: Layout, reading: Reading | None = None) -> list[Category]:
    """Read names, synonyms and descriptions, and no parents. A dict maps ids to names."""
    reading = reading or Reading()
    if isinstance(source, Mapping):
        source = list(source.items())
    categories = _read_categories(source, layout, reading, hierarchy=False)
    reading.categories = [category._replace(parents=None) for category in categories]
    reading.parents = ""
    return reading.categories


def _read_categories(
    source: Any, layout: Layout, reading: Reading, hierarchy: bool
) -> list[Category]:
    """Return the categories. Leave `reading.parents` empty if the source has no place for them."""
    opened = open_source(source, layout.taxonomy_format, layout, reading, "taxonomy.jsonl")
    with opened as (kind, content):
        if kind in RDF_FORMATS:
            reading.parents = "skos:broader and skos:narrower"
            return skos_categories(content, kind, layout, reading)
        if kind in ("libsvm", "lshtc"):
            return _feature_descriptions(content, kind)
        if kind == "folder":
            raise InputError("it is a folder. Give the taxonomy's own file.", reading.file)
        if kind == "values":
            return record_categories(_python_records(content), layout, hierarchy, reading)
        if kind in ("json", "jsonl"):
            categories = record_categories(json_records(content), layout, hierarchy, reading)
        elif kind == "table":
            categories = table_categories(content, layout, hierarchy, reading)
        elif table := _file_table(content, kind, layout, reading):
            categories = table_categories(table, layout, hierarchy, reading)
        else:
            categories = line_categories(content, layout, hierarchy, reading)
    if not layout.taxonomy_columns and reading.parents != FROM_EXPORT:
        advice = f"Save it with a column for each part. {ROLES_ADVICE}"
        check_category_ids(categories, reading.file, advice)
    return categories


def _file_table(stream: Stream, kind: str, layout: Layout, reading: Reading) -> Table | None:
    """Return the file's table, or None if it has a category on each line and no columns."""
    is_column = partial(is_category_column, layout=layout)
    if kind == "xlsx":
        return sheet_table(stream, layout.taxonomy_sheet, "--taxonomy-sheet", is_column, reading)
    if kind == "csv" and not layout.taxonomy_format and are_unquoted_paths(stream.sample):
        kind = "lines"
    if kind == "lines":
        if layout.taxonomy_format or is_outline(stream.sample):
            return None
        if layout.taxonomy_columns:
            kind = "csv"
    return delimited_table(stream, kind, is_column, reading)


def _python_records(source: Any) -> Iterable[tuple[int, Any]]:
    if not isinstance(source, Iterable):
        raise InputError(f"{shown(source)} is not a path, a table or a list of categories.")
    return enumerate([source] if isinstance(source, Mapping) else source, 1)


def _with_implied_parents(
    categories: list[Category], chosen_scheme: str | None, reading: Reading
) -> list[Category]:
    """Return the categories with the parents that their codes imply."""
    parents, scheme = implied_parents([category.id for category in categories], chosen_scheme)
    if parents:
        reading.parents = f"the codes, read as by --code-scheme {scheme}"
    elif chosen_scheme == "none":
        reading.parents = "no parents are taken from codes"
    else:
        reading.parents = "no scheme of codes explains all its ids (see --code-scheme)"
    # A scheme that the user chose also takes away the parents that an earlier one gave.
    no_parent = () if chosen_scheme else None
    return [
        category._replace(parents=(parents[category.id],) if category.id in parents else no_parent)
        for category in categories
    ]


def _feature_descriptions(stream: Stream, kind: str) -> list[Category]:
    """Read LSHTC's classDescr.txt, which describes each category by a vector of features."""
    descriptions: dict[str, str] = {}
    for row in line_documents(stream, kind, Layout(), label_check=None):
        if isinstance(row, RowError):
            raise row
        for id in map(str, row.labels):
            descriptions[id] = descriptions.get(id, LIBSVM_PREFIX) + row.text.removeprefix(
                LIBSVM_PREFIX
            )
    return [Category(id, description=description) for id, description in descriptions.items()]
