"""The steps of a retrain, in order. `plan` decides what to fit, and `fit` does it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.model.calibration import Sample
from cosimdb.model.collection import Collection
from cosimdb.model.documents import CHOSEN, FITTED
from cosimdb.model.method import Method, Refit, Verdicts
from cosimdb.model.model import Drift, Model
from cosimdb.records import Contents
from cosimdb.registry import METHODS, signals_for
from cosimdb.scores import WordScores
from cosimdb.settings import Settings
from cosimdb.signals.signal import ChangeSet
from cosimdb.store.database import Database
from cosimdb.store.generations import Manifest
from cosimdb.store.versions import read_contents
from cosimdb.training import changes, grouping, measuring
from cosimdb.training.gate import check_gate
from cosimdb.training.holding_out import HeldOut, choose_held_out, group_copies, keep_held_out
from cosimdb.training.memory import check_memory
from cosimdb.training.monitoring import NO_TRIAL, Trial, chosen_rows, try_on_arrivals
from cosimdb.workers import Workers

ALWAYS_MEASURED, UNMEASURED_SHARE = 20_000, 0.03
"""A larger store ranks its held-out documents again once this share of the rest has changed."""


class Plan(NamedTuple):
    why_full: str | None
    collection: Collection  # already up to date
    change: ChangeSet
    refit: Refit
    reasons: grouping.Reasons
    turns: list[HeldOut]  # more documents to measure a small store on
    thorough: bool  # everything is measured and selected again, not only what changed
    trial: Trial
    scores: WordScores
    drift: Drift


def plan(
    database: Database,
    manifest: Manifest,
    old: Model | None,
    settings: Settings,
    workers: Workers,
    full: bool = False,
    tolerance: float = 0,
) -> Plan:
    """Update the signals, the word scores and the clusters."""
    contents, method = read_contents(database, manifest.learnt_key), METHODS[settings.method]
    why = _reason_for_full_build(old, settings, contents) or ("it was asked for" if full else None)
    earlier = old.collection if old else None
    pending = changes.read_pending(database, manifest, None if why else earlier)
    change = pending.change
    if earlier and not why:
        start = replace(earlier, settings=settings)
    else:
        start = changes.empty_collection(settings, contents, change, earlier)
    if workers.memory:
        check_memory(start, change.arrivals.texts, workers.memory)
    read, trial = changes.with_arrivals(start, pending, workers), NO_TRIAL
    if old:
        arrivals = pending.arrivals, change.categories.ids, manifest.learnt_key
        trial = try_on_arrivals(old, None if why else read, *arrivals, workers)
    collection = changes.learnt(read, change, workers)

    arrived, turns = change.arrived[ragged.lengths(change.labels) > 0], []
    chosen = chosen_rows(collection, arrived, trial, earlier if why else None)
    collection = replace(collection, documents=collection.documents.with_roles(chosen, CHOSEN))
    if why:
        leaders = group_copies(collection, arrived, workers)
        turns = choose_held_out(collection, arrived, leaders)
        documents = turns[0].applied(collection.documents) if turns else collection.documents
    else:
        documents, leaders = keep_held_out(
            collection, start.documents, change.departed, arrived, workers
        )
    collection = replace(collection, documents=documents)

    drift = (
        _drifted(old.drift, contents)
        if old and not why
        else Drift(contents.labelled, contents.labelled + contents.unlabelled, contents.categories)
    )
    due = drift.unmeasured >= UNMEASURED_SHARE * (contents.labelled - ALWAYS_MEASURED)
    thorough = bool(
        why or due or pending.taxonomy_changed or len(chosen) or settings != start.settings
    )
    scores = _update_scores(database, start, collection, pending, thorough)
    if why:
        clusters, reasons = grouping.first_clusters(collection, method, scores)
    else:
        clusters, reasons = grouping.next_clusters(collection, method, scores, change, tolerance)
    refit = Refit(np.array(list(reasons), np.int64), arrived, leaders, change.departed)
    drift = drift._replace(unmeasured=0) if thorough else drift
    collection = replace(collection, clusters=clusters)
    return Plan(why, collection, change, refit, reasons, turns[1:], thorough, trial, scores, drift)


def fit(
    plan: Plan, old: Model | None, number: int, workers: Workers, gated: bool = False
) -> tuple[Model, Verdicts]:
    """Fit the clusters, and measure the result. A `gated` one must not be clearly worse."""
    collection, earlier = plan.collection, None if plan.why_full else old
    kind: type[Method] = METHODS[collection.settings.method]
    method, verdicts = kind.fit(
        collection, plan.refit, earlier.method if earlier else None, plan.scores, workers
    )
    plausibility = collection.documents.plausibility.copy()
    plausibility[verdicts.rows] = verdicts.label_probabilities
    collection = replace(
        collection, documents=replace(collection.documents, plausibility=plausibility)
    )

    samples = (
        [measuring.still_true(earlier.measures.held_out, collection, plan.thorough)]
        if earlier
        else []
    )
    if plan.thorough:
        samples.append(
            measuring.rank_held_out(collection, method.trial(collection, plan.scores), workers)
        )
        fresh = Sample.stack(
            [
                samples[-1],
                *measuring.rank_in_turn(collection, method, plan.turns, plan.scores, workers),
            ]
        )
        samples[-1] = fresh
        if old and gated:
            check_gate(
                old.measures.held_out,
                old.collection.categories,
                fresh,
                collection.categories,
                "held-out",
            )
    gold = measuring.read_gold(plan.scores.database)
    gold_batch, gold_sample = measuring.rank_gold(collection, method, gold, workers)
    if old and gated and gold.labels:
        before = measuring.rank_gold(old.collection, old.method, gold, workers)[1]
        check_gate(before, old.collection.categories, gold_sample, collection.categories, "gold")
    measures = measuring.measure(collection, Sample.stack(samples), gold_batch, gold_sample)
    return Model(number, collection, method, measures, plan.drift), verdicts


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
        return f"{share:.0%} of the store has changed since the last full build"
    return None


def _drifted(drift: Drift, contents: Contents) -> Drift:
    return drift._replace(
        labelled_changes=drift.labelled_changes + contents.labelled_changes,
        changes=drift.changes + contents.changes,
        unmeasured=drift.unmeasured + contents.labelled_changes,
    )


def _update_scores(
    database: Database, old: Collection, new: Collection, pending: changes.Pending, thorough: bool
) -> WordScores:
    categories, documents, lone_words = (
        new.categories,
        new.documents,
        METHODS[new.settings.method].lone_words,
    )
    scores = WordScores(
        database, new.settings, categories, documents.labelled, lone_words, categories.documents
    )
    if not len(old.categories):
        scores.clear()
    change = changes.word_change(old, new, pending.change)
    scores.count(change)
    every_key = documents.keys[documents.roles >= FITTED] if pending.taxonomy_changed else None
    scores.count_below(change, every_key)
    if thorough:
        scores.select_all()
    else:
        scores.select_leaves(pending.change.touched)
    return scores
