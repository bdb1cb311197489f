"""Bring a collection up to date from a change set. A full build starts from an empty one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cosimdb.categories import NO_CATEGORIES, Categories, wording
from cosimdb.cosim.word_scores import WordChange
from cosimdb.errors import CosimError
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.kernels.shortlist import MOST_CATEGORIES
from cosimdb.model.collection import NO_CLUSTERS, Collection
from cosimdb.model.documents import NO_DOCUMENTS
from cosimdb.records import Contents
from cosimdb.registry import signals_for
from cosimdb.settings import Settings
from cosimdb.signals.combined import Signals, with_fields
from cosimdb.signals.signal import ChangeSet
from cosimdb.signals.words import WordSignal
from cosimdb.store.database import Database
from cosimdb.store.editing import read_retired, read_taxonomy
from cosimdb.store.manifest import Manifest
from cosimdb.store.versions import Versions, positions, read_arrivals, read_departures
from cosimdb.taxonomy import Taxonomy
from cosimdb.workers import Workers


class Pending(NamedTuple):
    """What a collection has yet to learn."""

    arrivals: Versions
    change: ChangeSet
    taxonomy_changed: bool


def read_pending(database: Database, manifest: Manifest, old: Collection | None) -> Pending:
    """With no collection, that is the whole store."""
    before, documents = (old.categories, old.documents) if old else (NO_CATEGORIES, NO_DOCUMENTS)
    taxonomy = read_taxonomy(database) if old is None or manifest.taxonomy_changed else None
    ids = before.ids if taxonomy is None else before.numbering(taxonomy)
    if not ids:
        raise CosimError("the store is empty. Add documents with `cosimdb ingest`.")
    if len(ids) > MOST_CATEGORIES:
        raise CosimError(f"a model holds at most {MOST_CATEGORIES:,} categories, not {len(ids):,}.")
    arrivals = read_arrivals(database, manifest.learnt_key if old else 0, ids)
    leaving = read_departures(database) if old else documents.keys
    departed = np.sort(positions(documents.keys, leaving)) if len(leaving) else leaving
    departed_labels, sizes = (
        documents.labels.take(departed),
        ragged.widen(before.documents, len(ids)),
    )
    for labels, sign in ((arrivals.labels, 1), (departed_labels, -1)):
        sizes += sign * np.bincount(labels.items, minlength=len(ids)).astype(np.int32)
    inner, changed = before.parents.items, taxonomy is not None
    if taxonomy is None and np.any(before.answerable[inner] != (sizes[inner] > 0)):
        taxonomy = read_taxonomy(database)
    rows = len(documents) + np.arange(len(arrivals.keys))
    moves = arrivals.inputs, rows, arrivals.labels, departed, departed_labels
    return Pending(arrivals, ChangeSet(*moves, *_redefine(before, taxonomy, ids, sizes)), changed)


def find_successors(database: Database, before: Categories, now: Categories) -> np.ndarray:
    """Return each old category's present number, or that of the one it was renamed or merged into.

    One that was split or withdrawn gets -1. So does the index -1, with which rankings are padded.
    """
    retired = {category.id: category.successors for category in read_retired(database)}
    successors = np.full(len(before) + 1, -1, np.int32)
    for number, id in enumerate(before.ids):
        present_ids = retired.get(id, (id,))
        if len(present_ids) == 1:
            successors[number] = now.numbers.get(present_ids[0], -1)
    return successors


def _redefine(
    before: Categories, taxonomy: Taxonomy | None, ids: list[str], sizes: np.ndarray
) -> tuple[Categories, np.ndarray, list[str]]:
    if taxonomy is None:
        return replace(before, documents=sizes), np.empty(0, np.int64), []
    now = Categories.of(taxonomy, ids, sizes)
    redefined = np.flatnonzero(now.digests != ragged.widen(before.digests, len(ids)))
    texts = [wording(taxonomy[ids[n]]) if now.answerable[n] else "" for n in redefined.tolist()]
    return now, redefined, texts


def empty_collection(
    settings: Settings, contents: Contents, change: ChangeSet, earlier: Collection | None
) -> Collection:
    """A signal may take over from an earlier one what is costly to make again."""
    before = {signal.name: signal for signal in earlier.signals} if earlier else {}
    kinds = signals_for(settings, contents)
    others = tuple(kind.start(settings, change.arrivals, before.get(kind.name)) for kind in kinds)
    signals = Signals(WordSignal.start(settings, change.arrivals, None), others)
    return Collection(settings, NO_CATEGORIES, NO_DOCUMENTS, signals, NO_CLUSTERS)


def with_arrivals(old: Collection, pending: Pending, workers: Workers) -> Collection:
    """The arrivals are encoded and have rows, but are no evidence yet."""
    change = pending.change
    signals = old.signals.map(lambda signal: signal.read(change, workers))
    assert signals.words.arrivals
    fingerprints = with_fields(signals.words.arrivals.documents.fingerprints, change.arrivals)
    documents = old.documents.updated(change.departed, pending.arrivals, fingerprints)
    return replace(old, documents=documents, signals=signals)


def learnt(read: Collection, change: ChangeSet, workers: Workers) -> Collection:
    signals = read.signals.map(lambda signal: signal.learn(change, workers))
    return replace(read, categories=change.categories, signals=signals)


def word_change(old: Collection, new: Collection, change: ChangeSet) -> WordChange:
    """The change set as the SQL tables need it."""
    before, lexicon, keys = old.signals.words.lexicon, new.signals.words.lexicon, new.documents.keys
    assert new.signals.words.arrivals

    whole, known = lexicon.vocabulary.are_words(slice(None)), len(before.idf)
    terms = Lists(*new.signals.words.arrivals.documents.vectors[:2])
    labelled = np.flatnonzero(change.labels.lengths)
    words = terms.keep(whole[terms.items]).take(labelled)
    new_words = known + np.flatnonzero(whole[known:]).astype(np.int32)
    lost = len(change.departed) or len(change.redefined)
    forgotten = (
        np.flatnonzero(before.vocabulary.are_words(slice(None)) & ~whole[:known])
        if lost
        else new_words[:0]
    )
    return WordChange(
        keys[change.arrived[labelled]],
        change.labels.take(labelled),
        words,
        keys[change.departed],
        new_words,
        lexicon.spell(new_words) if len(new_words) else [],
        forgotten,
    )
