"""Read stored documents for training."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import orjson

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.records import Contents, Inputs

if TYPE_CHECKING:
    from cosimdb.store.database import Database


class Versions(NamedTuple):
    """Documents in an order that depends on their content alone: by first label, then by draw."""

    keys: np.ndarray
    draws: np.ndarray  # a hash of the id, from 0 to 1, for repeatable samples
    labels: Lists  # category numbers, sorted; none for an unlabelled document
    inputs: Inputs


def read_contents(database: Database, learnt_key: int) -> Contents:
    return Contents(*database.rows("learn/count_contents", key=learnt_key)[0])


def read_arrivals(database: Database, learnt_key: int, ids: Sequence[str]) -> Versions:
    """The documents that were stored since that key was learnt."""
    keys, draws, texts = database.columns("learn/read_texts", key=learnt_key)
    filed, numbers = database.columns("learn/read_labels", key=learnt_key, numbering=numbering(ids))
    pairs = np.sort(positions(keys, filed).astype(np.int64) << 32 | numbers)
    labels = Lists(ragged.starts_of_rows(pairs >> 32, len(keys)), pairs.astype(np.int32))
    order = np.argsort(draws)
    order = order[
        np.sort(labels.firsts[order].astype(np.int64) << 32 | np.arange(len(order))).astype(
            np.int32
        )
    ]
    fields = dict(database.rows("learn/read_fields", key=learnt_key))
    keys, texts = keys[order], texts[order].tolist()
    given = [parse_fields(fields.get(key)) for key in keys.tolist()] if fields else None
    return Versions(keys, draws[order], labels.take(order), Inputs(texts, given))


def read_departures(database: Database) -> np.ndarray:
    """The keys of the learnt versions that were replaced or deleted."""
    return database.columns("learn/read_departures")[0]


def numbering(ids: Sequence[str]) -> Any:
    import pyarrow as pa

    return pa.table(
        {"id": pa.array(ids, pa.string()), "number": np.arange(len(ids), dtype=np.int32)}
    )


def as_lists(table: Lists) -> Any:
    """A column of lists for DuckDB."""
    import pyarrow as pa

    return pa.LargeListArray.from_arrays(*table)


def parse_fields(stored: str | None) -> dict[str, Any]:
    return orjson.loads(stored) if stored else {}


def positions(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted key stands among the keys."""
    low = keys.min() if len(keys) else 0
    places = np.empty(keys.max(initial=0) + 1 - low, np.int32)
    places[keys - low] = np.arange(len(keys))
    return places[wanted - low]
