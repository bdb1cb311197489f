"""One list of categories behind every format."""

from itertools import pairwise
from typing import Any

from cosimdb.readers.bad_rows import refuse
from cosimdb.readers.formats import detect_format
from cosimdb.readers.layout import Layout
from cosimdb.readers.streams import open_stream
from cosimdb.readers.tagged_lines import line_documents
from cosimdb.records import Category


def _rows(source: Any, layout: Layout) -> list[list[str]]:
    with open_stream(source, layout.encoding) as stream:
        return [x.strip().split("\t" if "\t" in x else " ") for _, x in stream.lines() if x.strip()]


def read_hierarchy(source: Any, layout: Layout) -> list[Category]:
    parents: dict[str, dict[str, None]] = {}
    for row in source if isinstance(source, list) else _rows(source, layout):
        for parent, child in pairwise(row):
            parents.setdefault(child, {})[parent] = None
    return [Category(child, None, tuple(above)) for child, above in parents.items()]


def read_names(source: Any, layout: Layout) -> list[Category]:
    with open_stream(source, layout.encoding) as stream:
        if detect_format(stream, None) == "libsvm":
            rows = line_documents(stream, "libsvm", True, refuse)
            return [Category(str(row.labels[0]), description=row.text) for row in rows]
    return [Category(row[0], row[1]) for row in _rows(source, layout)]


def read_crosswalk(source: Any, layout: Layout) -> dict[str, tuple[str, ...]]:
    new: dict[str, tuple[str, ...]] = {}
    for old, *rest in _rows(source, layout):
        new[old] = (*new.get(old, ()), *rest)
    return new
