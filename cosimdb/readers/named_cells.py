"""Find what documents have in some columns, whatever role those columns were read in."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from cosimdb.readers.columns import Metadata, column_key
from cosimdb.readers.documents.rows import value_at
from cosimdb.records import Document

_cached_key = lru_cache(4096)(column_key)


def cells_by_column(documents: Sequence[Document], columns: Sequence[str]) -> dict[str, list[Any]]:
    """Return each document's cell, or None, for those of the columns that any document has.

    A name matches in any spelling, and one such as `item.brand` also finds a nested value.

    >>> document = Document(None, "", metadata={"Item": {"brand": "x"}})
    >>> cells_by_column([document], ["item.brand", "price"])
    {'item.brand': ['x']}
    """
    rows = list(map(_whole_row, documents))
    names_by_key: dict[str, list[str]] = {}
    for name in sorted(set().union(*rows), key=str):
        names_by_key.setdefault(_cached_key(name), []).append(name)
    found = {}
    for column in columns:
        outer, *path = column.split(".")
        if names := names_by_key.get(_cached_key(column)):
            found[column] = _cells(rows, names)
        elif path and (names := names_by_key.get(_cached_key(outer))):
            cells = [value_at(cell, path) for cell in _cells(rows, names)]
            if any(cell is not None for cell in cells):
                found[column] = cells
    return found


def _whole_row(document: Document) -> Mapping[str, Any]:
    """Return all that is known of a document's row. A cell as it was typed outranks its field."""
    metadata = document.metadata
    row = {**metadata.row, **metadata} if isinstance(metadata, Metadata) else metadata
    return {**document.fields, **row} if document.fields else row


def _cells(rows: Sequence[Mapping[str, Any]], spellings: list[str]) -> list[Any]:
    """Return each row's cell under the first of a column's spellings that it has filled."""
    first, *others = spellings
    cells = [row.get(first) for row in rows]
    for name in others:
        pairs = zip(cells, rows, strict=True)
        cells = [row.get(name) if cell is None else cell for cell, row in pairs]
    return cells
