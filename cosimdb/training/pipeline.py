"""The steps of a retrain, in order. `plan` decides what to fit, and `fit` does it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from cosimdb.categories import NO_CATEGORIES
from cosimdb.model.calibration import Sample
from cosimdb.model.collection import Collection
from cosimdb.model.documents import CHOSEN
from cosimdb.model.method import Arrivals, Method, Refit, Verdicts
from cosimdb.model.model import Drift, Model
from cosimdb.records import Contents
from cosimdb.registry import METHODS, check_left_out, signals_for
from cosimdb.settings import Settings
from cosimdb.signals.signal import ChangeSet
from cosimdb.store.database import Database
from cosimdb.store.manifest import Manifest
from cosimdb.store.versions import read_contents
from cosimdb.training import changes, clusters, validation
from cosimdb.training.held_out import HeldOut, extra_folds, hold_out, keep_held_out
from cosimdb.training.memory import check_memory
from cosimdb.training.prequential import NO_TRIAL, Trial, chosen_rows, try_on_arrivals
from cosimdb.workers import Workers

ALWAYS_THOROUGH, THOROUGH_SHARE = 20_000, 0.03
"""All words are selected again once the changes reach that share of the documents beyond these."""
MOST_BESIDE_SQL = 500_000  # more documents fill the cores by themselves, and the memory too


class Plan(NamedTuple):
    why_full: str | None
    collection: Collection  # up to date, but for its clusters
    change: ChangeSet
    arrivals: Arrivals
    turns: list[HeldOut]  # more documents to measure a small store on
    thorough: bool  # all words are selected again, not only those of the categories that changed
    trial: Trial
    successors: np.ndarray  # each old category's present number
    drift: Drift
    regroup: Callable[[], Refit]  # updates the word scores and the clusters, the first time


class Fitted(NamedTuple):
    model: Model
    verdicts: Verdicts
    gold: Sample  # how it ranked the whole gold sample


def plan(
    database: Database,
    manifest: Manifest,
    old: Model | None,
    settings: Settings,
    workers: Workers,
    full: bool = False,
    tolerance: float = 0,
) -> Plan:
    """Update the signals, and decide which documents are held out."""
    contents, earlier = (
        read_contents(database, manifest.learnt_key),
        old.collection if old else None,
    )
    why = _reason_for_full_build(old, settings, contents) or ("it was asked for" if full else None)
    pending = changes.read_pending(database, manifest, None if why else earlier)
    change = pending.change
    if old and not why:
        start, drift = replace(old.collection, settings=settings), _drifted(old.drift, contents)
    else:
        start = changes.empty_collection(settings, contents, change, earlier)
        drift = Drift(
            contents.labelled, contents.labelled + contents.unlabelled, contents.categories
        )
    # A name that an earlier release let pass must not stop a nightly job.
    if settings.without != Settings.from_saved(manifest.settings).without:
        check_left_out(settings, start.signals)
    if workers.memory:
        check_memory(start, change.arrivals.texts, workers.memory)
    read, trial = changes.with_arrivals(start, pending, workers), NO_TRIAL
    before = earlier.categories if earlier else NO_CATEGORIES
    successors = changes.find_successors(database, before, change.categories)
    if old:
        trial = try_on_arrivals(
            old, None if why else read, pending.arrivals, successors, manifest.learnt_key, workers
        )
    collection = changes.learnt(read, change, workers)

    rows = change.arrived[change.labels.lengths > 0]
    chosen = chosen_rows(collection, rows, trial, earlier if why else None)
    collection = replace(collection, documents=collection.documents.with_roles(chosen, CHOSEN))
    if why:
        documents, leaders, turns = hold_out(collection, rows, workers)
        collection = replace(collection, documents=documents)
    else:
        documents, leaders = keep_held_out(
            collection, start.documents, change.departed, rows, workers
        )
        collection = replace(collection, documents=documents)
        turns = extra_folds(collection, workers)

    due = drift.unmeasured >= THOROUGH_SHARE * (contents.labelled - ALWAYS_THOROUGH)
    thorough = due or pending.taxonomy_changed or not (earlier and settings.alike(earlier.settings))
    regroup = cache(
        partial(clusters.regroup, database, start, collection, pending, thorough, tolerance)
    )
    drift = drift._replace(unmeasured=0) if thorough else drift
    return Plan(
        why,
        collection,
        change,
        Arrivals(rows, leaders, change.departed),
        turns,
        thorough,
        trial,
        successors,
        drift,
        regroup,
    )


def fit(plan: Plan, old: Model | None, number: int, workers: Workers) -> Fitted:
    """Fit the clusters, and measure the result. No ranking of an earlier model is kept."""
    earlier = None if plan.why_full else old
    kind: type[Method] = METHODS[plan.collection.settings.method]
    if len(plan.arrivals.rows) > MOST_BESIDE_SQL:
        plan.regroup()
    with workers.beside(plan.regroup) as regrouped:
        method, verdicts = kind.fit(
            plan.collection, plan.arrivals, earlier.method if earlier else None, regrouped, workers
        )
    collection, _, scores = plan.regroup()
    documents = collection.documents.judged(verdicts.rows, verdicts.label_probabilities)
    collection = replace(collection, documents=documents)
    held_out = validation.rank_in_turn(collection, method, plan.turns, scores, workers)
    gold = validation.read_gold(scores.database)
    gold_batch, gold_sample = validation.rank_gold(collection, method, gold, workers)
    measures = validation.measure(collection, held_out, gold_batch, gold_sample)
    return Fitted(Model(number, collection, method, measures, plan.drift), verdicts, gold_sample)


def _reason_for_full_build(old: Model | None, settings: Settings, contents: Contents) -> str | None:
    if old is None:
        return "there is no model yet"
    if changed := settings.needs_rebuild(old.collection.settings):
        return f"the settings changed: {', '.join(changed)}"
    had, has = (
        {it.name for it in its}
        for its in (old.collection.signals.others, signals_for(settings, contents))
    )
    if had != has:
        return f"the signals changed: {', '.join(sorted(had ^ has))}"
    drift = _drifted(old.drift, contents)
    share = max(
        drift.labelled_changes / max(drift.labelled, 1),
        drift.changes / max(drift.documents, 1),
        (contents.categories - drift.categories) / max(drift.categories, drift.labelled, 1),
    )
    if settings.drift and share > settings.drift:
        part = f"{share:.0%}" if share < 1 else "most"
        return f"{part} of the store has changed since the last full build"
    return None


def _drifted(drift: Drift, contents: Contents) -> Drift:
    return drift._replace(
        labelled_changes=drift.labelled_changes + contents.labelled_changes,
        changes=drift.changes + contents.changes,
        unmeasured=drift.unmeasured + contents.labelled_changes,
    )
