"""Reads documents and taxonomies from the files and tables that people have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cosimdb.readers.bad_rows import BadRows
    from cosimdb.readers.documents.sources import read_documents
    from cosimdb.readers.layout import Layout
    from cosimdb.readers.reading import Reading
    from cosimdb.readers.resolver import Resolver
    from cosimdb.readers.taxonomies.crosswalks import read_crosswalk
    from cosimdb.readers.taxonomies.sources import read_hierarchy, read_names

__all__ = [
    "BadRows",
    "Layout",
    "Reading",
    "Resolver",
    "read_crosswalk",
    "read_documents",
    "read_hierarchy",
    "read_names",
]

_MODULES = {
    "BadRows": "bad_rows",
    "Layout": "layout",
    "Reading": "reading",
    "Resolver": "resolver",
    "read_crosswalk": "taxonomies.crosswalks",
    "read_documents": "documents.sources",
    "read_hierarchy": "taxonomies.sources",
    "read_names": "taxonomies.sources",
}


def __getattr__(name: str) -> Any:
    # On first use, so that a command pays only for the readers that it needs.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
