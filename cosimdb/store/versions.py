"""Read stored documents for training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.store.database import Database


class Versions(NamedTuple):
    """Documents in an order that depends on their content alone, with like ones together."""

    keys: np.ndarray
    texts: list[str]
    lots: np.ndarray  # a hash of the id, from 0 to 1, for repeatable samples
    labels: Lists  # category numbers, sorted


def pending_keys(database: Database, learnt_key: int) -> tuple[np.ndarray, np.ndarray]:
    """The versions that arrived since that key was learnt, and the learnt ones that left."""
    keys, arrived = database.columns("learn/pending_keys", learnt_key=learnt_key)
    return keys[arrived], keys[~arrived]


def read_versions(database: Database, keys: np.ndarray, categories: Sequence[str]) -> Versions:
    if not len(keys):
        return Versions(np.empty(0, np.int32), [], np.empty(0), ragged.lists([]))
    wanted = {"key": keys}
    numbering = pa.table({"id": categories, "number": np.arange(len(categories), dtype=np.int32)})
    keys, texts, lots = database.columns("learn/read_texts", wanted=wanted)
    filed, numbers = database.columns("learn/read_labels", wanted=wanted, numbering=numbering)
    pairs = np.sort(positions(keys, filed).astype(np.int64) << 32 | numbers)
    labels = Lists(ragged.grouped(pairs >> 32, len(keys)), pairs.astype(np.int32))
    order = np.lexsort((lots, labels.items[labels.starts[:-1]]))
    return Versions(keys[order], texts[order].tolist(), lots[order], ragged.take(labels, order))


def positions(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted key stands among the keys."""
    places = np.empty(keys.max(initial=0) + 1, np.int32)
    places[keys] = np.arange(len(keys))
    return places[wanted]
