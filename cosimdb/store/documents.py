"""Read stored documents back as they came, with all that the model and the rules read of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cosimdb.records import Document, parse_fields

if TYPE_CHECKING:  # `evaluate` on a file does not wait for DuckDB
    from cosimdb.store.database import Database


class GoldDocument(NamedTuple):
    document: Document  # its labels are category ids
    id_hash: float


def read_gold(database: Database, most: int | None = None) -> list[GoldDocument]:
    """Return the gold documents that can measure a model, or a repeatable part of them."""
    rows = database.rows("learn/read_gold", most=most)
    return [GoldDocument(_document(*columns), id_hash) for *columns, id_hash in rows]


def read_by_key(database: Database, keys: np.ndarray) -> dict[int, Document]:
    """Return those of the documents with these keys that are still stored."""
    rows = database.rows("learn/read_by_key", wanted={"key": keys})
    return {key: _document(*columns) for key, *columns in rows}


def _document(
    id: str, text: str, labels: list[str], fields: str | None, metadata: str | None
) -> Document:
    return Document(id, text, tuple(labels), parse_fields(metadata), fields=parse_fields(fields))
