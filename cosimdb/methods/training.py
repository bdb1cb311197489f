"""One retrain: count what changed, update the clusters, fit those affected, and calibrate."""

from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from cosimdb.errors import CosimError
from cosimdb.methods import grouping
from cosimdb.methods.calibration import Ranking, calibrate
from cosimdb.methods.catalogue import number_categories
from cosimdb.methods.counting import empty_basis, update_counts
from cosimdb.methods.lesson import Learnt, Lesson
from cosimdb.methods.memory import check_memory
from cosimdb.methods.model import Batch, Model
from cosimdb.settings import Settings
from cosimdb.store.database import Database
from cosimdb.store.editing import read_taxonomy
from cosimdb.store.generations import Manifest
from cosimdb.store.versions import pending_keys, read_versions
from cosimdb.workers import Workers

MOST_MONITORED = 5000
SEVERAL_LABELS = 1.02
"""Up to so many labels a document, on average, a store counts as having one each."""


def reason_for_full_build(
    database: Database, manifest: Manifest, previous: Model | None, settings: Settings
) -> str | None:
    if previous is None:
        return "there is no model yet"
    if changed := settings.needs_rebuild(previous.settings):
        return f"the settings changed: {', '.join(changed)}"
    census = previous.basis.census
    ((documents, categories),) = database.rows("learn/count_pending", key=manifest.learnt_key)
    drift = census.drift + documents + max(categories - len(previous.basis.catalogue.ids), 0)
    if settings.drift and drift > settings.drift * census.built_from:
        return f"{drift / census.built_from:.0%} of the store has changed since the last full build"
    return None


def plan(
    database: Database,
    manifest: Manifest,
    previous: Model | None,
    settings: Settings,
    tolerance: float,
    workers: Workers,
) -> tuple[Lesson, grouping.Reasons]:
    """Update the counts and the clusters. With no previous model, this is a full build."""
    method = _training(settings)
    arriving, leaving = pending_keys(database, manifest.learnt_key if previous else 0)
    taxonomy, ids = cache(partial(read_taxonomy, database)), None
    if previous is None or manifest.taxonomy_changed:
        if not len(taxonomy()):
            raise CosimError("the store is empty. Add documents with `cosimdb ingest`.")
        ids = number_categories(taxonomy(), previous.basis.catalogue if previous else None)
    numbering = ids or (previous.basis.catalogue.ids if previous else [])
    read = partial(read_versions, database, categories=numbering)
    arrived, departed = read(arriving), read(leaving if previous else leaving[:0])
    if previous:
        old = previous.basis
    else:
        old = empty_basis(method.choose_analyser(settings, arrived.texts), len(arriving))
    if workers.memory:
        check_memory(old, arrived, workers.memory)
    basis, change = update_counts(old, taxonomy, ids, arrived, departed, workers)
    lesson = Lesson(settings, basis, change, previous, read, workers, method.LONE_WORDS)
    most = method.max_clusters(lesson)
    if previous:
        clusters, reasons = grouping.next_clusters(lesson, not most, tolerance)
        drift = max(len(arriving), len(leaving)) + len(numbering) - len(old.catalogue.ids)
        census = basis.census._replace(drift=basis.census.drift + drift)
    else:
        clusters, reasons = grouping.first_clusters(lesson, most, method.SHARED_CUSTODY)
        census = basis.census._replace(built_from=max(len(arriving), len(numbering)))
    lesson.basis = basis._replace(clusters=clusters, census=census)
    return lesson, reasons


def fit(lesson: Lesson, clusters: list[int]) -> tuple[Model, Learnt]:
    learnt = _training(lesson.settings).learn(lesson, np.array(clusters, np.int64))
    model, basis, held_out = (
        lesson.model(learnt.parts, learnt.fitted),
        lesson.basis,
        lesson.held_out,
    )
    one_label = len(basis.filed.keys) <= SEVERAL_LABELS * basis.census.documents
    ranking = rank_all(model, held_out, lesson.workers)
    calibration = calibrate(ranking, held_out.keys, held_out.labels, one_label)
    return replace(model, calibration=calibration), learnt


def try_on_arrivals(
    database: Database, manifest: Manifest, model: Model, workers: Workers
) -> dict[str, Any]:
    """The old model's accuracy on a sample of the documents that it is about to learn."""
    rows = database.rows("learn/sample_arrivals", key=manifest.learnt_key, most=MOST_MONITORED)
    if not rows:
        return {}
    texts, labels = zip(*rows, strict=True)
    first = rank_all(model, model.basis.lexicon.read(texts), workers).categories[:, 0].tolist()
    ids = [*model.basis.catalogue.ids, None]  # -1 is no answer
    right = sum(ids[number] in truth for number, truth in zip(first, labels, strict=True))
    return {"scored": len(rows), "batch_accuracy": round(right / len(rows), 4)}


def rank_all(model: Model, batch: Batch, workers: Workers) -> Ranking:
    parts = workers.map(model.rank, batch.halves())
    return Ranking(*map(np.concatenate, zip(*parts, strict=True)))


def _training(settings: Settings) -> Any:
    """It has `choose_analyser`, `max_clusters`, `SHARED_CUSTODY`, `LONE_WORDS` and `learn`."""
    return import_module(f"cosimdb.methods.{settings.method}.training")
