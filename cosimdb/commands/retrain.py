"""Retrain a store and publish the new model."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from cosimdb.commands.access import Access, Draft
from cosimdb.errors import CosimError
from cosimdb.settings import Settings
from cosimdb.store import decisions
from cosimdb.store.generations import Generation
from cosimdb.store.manifest import DamagedError
from cosimdb.store.undo import RETRAINS_KEPT
from cosimdb.workers import one_blas_thread

if TYPE_CHECKING:
    from cosimdb.model.method import Refit
    from cosimdb.model.model import Model
    from cosimdb.store.database import Database
    from cosimdb.store.segments import Reader
    from cosimdb.training.pipeline import Fitted, Plan


class Options(NamedTuple):
    full: bool
    force: bool
    tolerance: float
    dry_run: bool


def retrain(access: Access, values: Mapping[str, Any], options: Options) -> dict[str, Any]:
    if not 0 <= options.tolerance <= 1:
        raise CosimError(
            f"the tolerance is a share from 0 to 1, such as 0.05, not {options.tolerance}."
        )
    started = time.perf_counter()
    with access.locked(repair=options.full, dry_run=options.dry_run) as base:
        assert base
        manifest, earlier = base.manifest, Settings.from_saved(base.manifest.settings)
        settings = earlier.changed(values)
        settings.warn_of_unread(earlier)
        due = manifest.longest_wait > 0 and manifest.longest_wait >= options.tolerance
        asked = options.full or settings != earlier or not manifest.retrains
        report = _report(manifest.clusters, {}, "Nothing has changed.")
        if (
            asked
            or due
            or manifest.behind
            or decisions.is_waiting(access.folder.path, lambda: access.database(base))
        ):
            with access.drafting(base) as draft, one_blas_thread():
                report, trained = _retrain(access, base, draft, settings, options)
            report["publish_seconds"] = round(time.perf_counter() - trained, 3)
        elif not options.dry_run:
            access.erase_removed(base)
    return report | {"seconds": round(time.perf_counter() - started, 3)}


def previous_model(base: Generation, optional: bool) -> tuple[Model, Reader] | tuple[None, None]:
    """One that cannot be read is never touched. A full build needs the database alone."""
    from cosimdb.saving import OutdatedError, load_model, open_segments

    try:
        if base.manifest.retrains and base.manifest.model_files:
            reader = open_segments(base, for_training=True)
            return load_model(base, reader), reader
    except OutdatedError:
        pass
    except DamagedError:
        if not optional:
            raise
    return None, None


def _retrain(
    access: Access, base: Generation, draft: Draft, settings: Settings, options: Options
) -> tuple[dict[str, Any], float]:
    """Gives the report, and the time at which only saving was left to do."""
    from cosimdb.saving import save_model
    from cosimdb.training import gate, pipeline, publishing
    from cosimdb.training.clusters import longest_wait

    database, manifest, workers = draft.database, draft.generation.manifest, access.workers
    folded = decisions.fold(access.folder.path, database, manifest)
    old, reader = previous_model(base, options.full)
    plan = pipeline.plan(
        database, manifest, old, settings, workers, options.full, options.tolerance
    )
    figures = dict[str, Any](plan.trial.figures)
    fitted = None
    if not options.force:
        gate.check_labels(plan.trial, database)
    if not options.dry_run:
        fitted = pipeline.fit(plan, old, manifest.number, workers)
        if old and not options.force:
            _check_model(access, base, database, plan, old, fitted)
    refit, trained = plan.regroup(), time.perf_counter()
    clusters, summary = (
        refit.collection.clusters,
        " ".join(filter(None, (_summary(plan, refit), str(folded)))),
    )
    report = _report(len(clusters.live), refit.reasons, summary)
    report |= {"full": bool(plan.why_full), "waiting": int((clusters.waiting > 0).sum())}
    if fitted is None:
        return report | figures, trained
    model = fitted.model

    # A new base holds nothing of a text that was removed.
    since, measures = None if plan.why_full or manifest.text_removed else reader, model.measures
    with workers.beside(partial(save_model, model, draft.generation, since)):
        publishing.record(database, plan, model, fitted.verdicts, workers)
    draft.compact = manifest.text_removed
    manifest.documents_changed = manifest.taxonomy_changed = manifest.text_removed = False
    manifest.learnt_key, manifest.settings = manifest.last_key, settings.to_saved()
    manifest.clusters, manifest.longest_wait = (
        len(clusters.live),
        longest_wait(model.collection),
    )
    manifest.retrains = [*manifest.retrains, draft.generation.path.name][-RETRAINS_KEPT:]
    figures["held_out_accuracy"] = measures.accuracy
    draft.finish("retrain", summary, len(plan.change.arrived), **figures)
    figures["measured"] = measures.gold_documents or len(measures.held_out.keys)
    figures["measured_on"] = "gold" if measures.gold_documents else "held_out"
    return report | figures, trained


def _check_model(
    access: Access, base: Generation, database: Database, plan: Plan, old: Model, new: Fitted
) -> None:
    """Refuse a clearly worse model, unless the settings that the user chose are alone to blame."""
    from cosimdb.training import gate

    try:
        gate.check_model(old, new, plan.successors, database, access.workers)
    except gate.WorseModelError:
        earlier = old.collection.settings
        if new.model.collection.settings.alike(earlier):
            raise
        # The pending changes must pass by themselves. This draft is thrown away.
        with access.drafting(base) as scratch:
            _check_changes(access, scratch, old)


def _check_changes(access: Access, scratch: Draft, old: Model) -> None:
    """Learn the pending changes with the old model's settings, and refuse a clearly worse model."""
    from cosimdb.training import gate, pipeline

    database = scratch.database
    manifest = scratch.generation.manifest
    workers = access.workers
    decisions.fold(access.folder.path, database, manifest)
    if manifest.behind:
        plan = pipeline.plan(database, manifest, old, old.collection.settings, workers)
        fitted = pipeline.fit(plan, old, manifest.number, workers)
        gate.check_model(old, fitted, plan.successors, database, workers)


def _report(clusters: int, reasons: Mapping[int, str], summary: str) -> dict[str, Any]:
    return {
        "clusters": clusters,
        "retrained": list(reasons),
        "reasons": {str(cluster): reason for cluster, reason in reasons.items()},
        "full": False,
        "summary": summary,
    }


def _summary(plan: Plan, refit: Refit) -> str:
    clusters, learnt, reasons = refit.collection.clusters, len(plan.change.arrived), refit.reasons
    total, waiting = len(clusters.live), int((clusters.waiting > 0).sum())
    if plan.why_full:
        return f"Full build, because {plan.why_full}. Documents: {learnt:,}. Clusters: {total:,}."
    causes = "; ".join(f"{count} {why}" for why, count in Counter(reasons.values()).most_common())
    return (
        f"Documents: {learnt:,} learnt, {len(plan.change.departed):,} forgotten. "
        f"Clusters: {len(reasons):,} of {total:,} refitted{f' ({causes})' if causes else ''}"
        f"{f', {waiting:,} waiting' if waiting else ''}."
    )
