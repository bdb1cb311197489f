"""Reads documents and taxonomies from the files and tables that people have."""

from cosimdb.readers.bad_rows import BadRows
from cosimdb.readers.categories import read_hierarchy, read_names
from cosimdb.readers.crosswalks import read_crosswalk
from cosimdb.readers.documents import describe, read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.resolver import Resolver

__all__ = [
    "BadRows",
    "Layout",
    "Resolver",
    "describe",
    "read_crosswalk",
    "read_documents",
    "read_hierarchy",
    "read_names",
]
