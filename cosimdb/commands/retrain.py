"""Retrain a store, if there is anything to learn. `training/pipeline.py` has the steps."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cosimdb.commands.access import Access
from cosimdb.errors import CosimError
from cosimdb.reports import RetrainReport
from cosimdb.settings import Settings
from cosimdb.store import decisions, undo
from cosimdb.store.transaction import Transaction, open_database


def retrain(
    access: Access,
    new_settings: Mapping[str, Any],
    *,
    full: bool,
    force: bool,
    tolerance: float,
    dry_run: bool,
) -> RetrainReport:
    if not 0 <= tolerance <= 1:
        raise CosimError(f"the tolerance is a share from 0 to 1, such as 0.05, not {tolerance}.")
    started = time.perf_counter()
    with access.transaction(repair=full, dry_run=dry_run) as transaction:
        assert transaction.base
        manifest = transaction.base.manifest
        earlier = Settings.from_saved(manifest.settings)
        settings = earlier.changed(new_settings)
        settings.warn_of_unread(earlier)
        if full or settings != earlier or _has_work(transaction, tolerance):
            from cosimdb.training import pipeline  # an idle night does not wait for numba

            options = pipeline.Options(full, force, tolerance, dry_run)
            report = pipeline.retrain(transaction, settings, options)
        else:
            if not dry_run:
                _age_removed_texts(transaction)
            report = RetrainReport(
                clusters=manifest.clusters,
                retrained=[],
                reasons={},
                full=False,
                summary="Nothing has changed.",
                seconds=0,
            )
        if not dry_run:
            _erase_spent_journal(access)
    report["seconds"] = round(time.perf_counter() - started, 3)
    return report


def _has_work(transaction: Transaction, tolerance: float) -> bool:
    """Return whether there is no model, or a change, a due cluster or the journal to learn."""
    base = transaction.base
    assert base
    manifest = base.manifest
    is_cluster_due = manifest.longest_wait > 0 and manifest.longest_wait >= tolerance
    if not manifest.retrains or manifest.behind or is_cluster_due:
        return True
    return decisions.is_waiting(
        transaction.store_path, lambda: open_database(base, transaction.workers)
    )


def _erase_spent_journal(access: Access) -> None:
    """Erase from the journal what no rollback can need. What fails is left to the next retrain."""
    folder = access.folder
    with suppress(CosimError, OSError):
        current = folder.current()
        steps = current.manifest.undo
        oldest = folder.generation(steps[0].generation) if steps else current
        decisions.erase_spent(folder.path, lambda: open_database(oldest, access.workers))


def _age_removed_texts(transaction: Transaction) -> None:
    """Count a retrain with nothing to learn towards getting removed texts off the disk."""
    assert transaction.base
    before = transaction.base.manifest
    if not before.text_removed and not any(step.holds_removed for step in before.undo):
        return
    with transaction.draft() as draft:
        manifest = draft.manifest
        draft.compact = manifest.text_removed
        manifest.text_removed = False
        manifest.undo = undo.after_idle_retrain(manifest.undo)
        ages = [step.age for step in manifest.undo if step.holds_removed]
        if ages:
            left = undo.RETRAINS_KEPT - min(ages)
            summary = f"Retrains until removed texts are off the disk: {left}."
        else:
            summary = "Removed texts are off the disk."
        draft.finish("erase", summary, 0)
