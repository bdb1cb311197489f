"""Suggest a category for documents that lost theirs in a revision. Nothing is fitted for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cosimdb.kernels.evidence import COSINE
from cosimdb.model.collection import Collection
from cosimdb.model.method import in_batches
from cosimdb.records import Inputs
from cosimdb.settings import Settings
from cosimdb.signals.combined import Signals
from cosimdb.store.database import Database
from cosimdb.store.manifest import Manifest
from cosimdb.store.versions import read_contents
from cosimdb.training import changes
from cosimdb.workers import Workers


def revised_words(
    database: Database, manifest: Manifest, old: Collection | None, workers: Workers
) -> Collection:
    """The words of the store as it is now, with the names of its new categories."""
    old = old if old and old.signals.words.postings else None
    pending = changes.read_pending(database, manifest, old)
    start = old or changes.empty_collection(
        Settings(), read_contents(database, 0), pending.change, None
    )
    start = replace(start, signals=Signals(start.signals.words))
    return changes.learnt(changes.with_arrivals(start, pending, workers), pending.change, workers)


def suggest(
    collection: Collection, texts: Sequence[str], options: Sequence[Sequence[str]]
) -> list[str | None]:
    """For each text, the nearest of its options, or with none, of all the categories.

    New categories have only a name, and the cosine is the fairest to them.
    """
    categories, signals, chosen = collection.categories, collection.signals, []
    for rows in in_batches(np.arange(len(texts))):
        batch = signals.encode(Inputs([texts[row] for row in rows]))
        candidates = signals.propose(batch, max([5, *(len(options[row]) for row in rows)]))
        for places, row in zip(candidates, rows, strict=True):
            if given := [categories.numbers[id] for id in options[row]]:
                places[:] = given + [-1] * (len(places) - len(given))
        cosines = signals.evidence(batch, candidates)[:, :, COSINE]
        nearest = candidates[np.arange(len(rows)), cosines.argmax(axis=1)]
        chosen += np.where(cosines.max(axis=1) > 0, nearest, -1).tolist()
    return [categories.ids[number] if number >= 0 else None for number in chosen]
