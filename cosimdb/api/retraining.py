"""Retrain a store and publish the new model."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from cosimdb.api.access import Access, Draft
from cosimdb.errors import CosimError
from cosimdb.settings import Settings
from cosimdb.store.generations import RETRAINS_KEPT, Generation
from cosimdb.workers import one_blas_thread

if TYPE_CHECKING:
    from cosimdb.methods.model import Model


def retrain(
    access: Access, full: bool, values: Mapping[str, Any], tolerance: float, dry_run: bool
) -> dict[str, Any]:
    if not 0 <= tolerance <= 1:
        raise CosimError(f"the tolerance is a share from 0 to 1, such as 0.05, not {tolerance}.")
    started = time.perf_counter()
    with access.locked() as base:
        assert base
        manifest, earlier = base.manifest, Settings(**base.manifest.settings)
        settings = earlier.changed(values)
        due = manifest.longest_wait > 0 and manifest.longest_wait >= tolerance
        report = _report(manifest.clusters, {}, "Nothing has changed.")
        if full or manifest.behind or due or settings != earlier or not manifest.retrains:
            with access.drafting(base) as draft, one_blas_thread():
                report = _retrain(access, base, draft, settings, full, tolerance, dry_run)
                trained = time.perf_counter()
            report["publish_seconds"] = round(
                time.perf_counter() - trained + report.pop("saving"), 3
            )
    return report | {"seconds": round(time.perf_counter() - started, 3)}


def _retrain(
    access: Access,
    base: Generation,
    draft: Draft,
    settings: Settings,
    full: bool,
    tolerance: float,
    dry_run: bool,
) -> dict[str, Any]:
    from cosimdb.methods import grouping, tables, training

    database, manifest, workers = draft.database, draft.generation.manifest, access.workers
    old = _previous_model(base, full)
    why = training.reason_for_full_build(database, manifest, old, settings)
    why = why or ("it was asked for" if full else None)
    figures = training.try_on_arrivals(database, manifest, old, workers) if old else {}
    lesson, reasons = training.plan(
        database, manifest, None if why else old, settings, tolerance, workers
    )
    clusters, change = lesson.basis.clusters, lesson.change
    waiting = int((clusters.waiting > 0).sum())
    summary = _summary(
        why,
        len(change.arrived.keys),
        len(change.departed.keys),
        reasons,
        len(clusters.live),
        waiting,
    )
    report = _report(len(clusters.live), reasons, summary) | {"full": bool(why), "waiting": waiting}
    if dry_run:
        return report | figures | {"saving": 0}

    model, learnt = training.fit(lesson, list(reasons))
    tables.record_words(database, lesson, manifest.taxonomy_changed)
    figures["held_out_accuracy"] = model.calibration.accuracy
    tables.record_clusters(database, lesson, learnt)
    saving = time.perf_counter()
    tables.save_model(draft.generation.model, database, lesson, model, learnt)

    draft.compact = manifest.text_removed
    manifest.documents_changed = manifest.taxonomy_changed = manifest.text_removed = False
    manifest.learnt_key, manifest.settings = manifest.last_key, asdict(settings)
    manifest.clusters, manifest.longest_wait = len(clusters.live), grouping.longest_wait(lesson)
    manifest.retrains = [*manifest.retrains, draft.generation.path.name][-RETRAINS_KEPT:]
    draft.finish("retrain", summary, len(change.arrived.keys), **figures)
    return report | figures | {"saving": time.perf_counter() - saving}


def _previous_model(base: Generation, full: bool) -> "Model | None":
    from cosimdb.methods.model import Model

    try:
        return Model.load(base) if base.manifest.retrains else None
    except OSError as error:
        if full:  # it needs the database alone
            return None
        raise CosimError(f"{base.model} cannot be read. Give --full. {error}") from error


def _report(clusters: int, reasons: Mapping[int, str], summary: str) -> dict[str, Any]:
    return {
        "clusters": clusters,
        "retrained": list(reasons),
        "reasons": {str(cluster): reason for cluster, reason in reasons.items()},
        "full": False,
        "summary": summary,
    }


def _summary(
    why_full: str | None,
    learnt: int,
    forgot: int,
    reasons: Mapping[int, str],
    total: int,
    waiting: int,
) -> str:
    if why_full:
        return f"Full build, because {why_full}. Documents: {learnt:,}. Clusters: {total:,}."
    causes = "; ".join(f"{count} {why}" for why, count in Counter(reasons.values()).most_common())
    return (
        f"Documents: {learnt:,} learnt, {forgot:,} forgotten. "
        f"Clusters: {len(reasons):,} of {total:,} refitted{f' ({causes})' if causes else ''}"
        f"{f', {waiting:,} waiting' if waiting else ''}."
    )
