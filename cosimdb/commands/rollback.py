"""Undo the latest change, by publishing a copy of the generation before it.

Every table goes back, whatever it holds. Only the history stays, and tells what was undone.
"""

import logging
from contextlib import ExitStack
from typing import Any

from cosimdb.commands.access import Access
from cosimdb.errors import CosimError
from cosimdb.store.generations import Generation
from cosimdb.store.undo import Step

log = logging.getLogger("cosimdb")
Run = dict[str, Any]


def rollback(access: Access, dry_run: bool = False, force: bool = False) -> dict[str, Any]:
    with access.locked(dry_run=dry_run) as current:
        assert current
        *earlier, step = _reachable_steps(access, current)
        target = access.folder.generation(step.generation, spare=True)
        history = _history(access, current)
        runs = _undone(step, history)
        told = " ".join(f"[{run['id']}: {run['command']}] {run['summary']}" for run in runs)
        one_change = step == current.manifest.undo[-1] and (step.retrained or len(runs) == 1)
        if not (one_change or force or dry_run):
            raise CosimError(
                f"the states between these {len(runs)} changes are no longer kept, so they can "
                f"only be undone together. Give --force for that. {told}"
            )
        summary = f"{'Would undo' if dry_run else 'Undid'} {told}"
        if not dry_run:
            changes = sum(run["documents"] for run in runs if run["command"] != "retrain")
            _restore(access, current, target, earlier, bool(history), summary, changes)
    undone = [{key: run[key] for key in ("id", "command", "summary")} for run in runs]
    return {"undone": undone, "behind": target.manifest.behind, "summary": summary}


def _reachable_steps(access: Access, current: Generation) -> list[Step]:
    """Return the undo steps, up to the latest whose generation is whole.

    A copy of the store may lack the later ones, whose runs are then undone with that step.
    """
    steps = list(current.manifest.undo)
    later_runs: list[int] = []
    while steps:
        step = steps.pop()
        if access.folder.is_whole(step.generation, spare=True):
            return [*steps, step._replace(runs=step.runs + later_runs)]
        later_runs = step.runs + later_runs
    if later_runs:
        lost = access.folder.place(current.manifest.undo[-1].generation)
        raise CosimError(f"{lost} is damaged or missing, so there is no way back.")
    raise CosimError("no earlier state is kept, so there is nothing to go back to.")


def _history(access: Access, current: Generation) -> list[Run]:
    """Empty if the database is damaged, since going back is the way out of that."""
    try:
        with access.database(current) as database:
            return database.records("store/list_runs")
    except CosimError:
        if current.intact(current.database.name):
            raise
        return []


def _undone(step: Step, history: list[Run]) -> list[Run]:
    known = {run["id"]: run for run in history}
    lost = {"command": "unknown", "summary": "Its record is damaged.", "documents": 0}
    return [known.get(id, {"id": id, **lost}) for id in step.runs]


def _restore(
    access: Access,
    current: Generation,
    target: Generation,
    earlier: list[Step],
    history: bool,
    summary: str,
    count: int,
) -> None:
    with ExitStack() as stack:
        if target.manifest.needs_upgrade:
            from cosimdb.commands.upgrade import rebuilding

            log.warning("That state is from before the store's upgrade. Rebuilding its model.")
            target = stack.enter_context(rebuilding(access, target))
        with access.drafting(target) as draft:
            manifest = draft.generation.manifest
            manifest.undo = earlier
            # A reader's model may still refer to the undone keys.
            manifest.last_key = current.manifest.last_key
            if history:
                draft.database.take_tables(current.database, ["runs"])
            draft.finish("rollback", summary, count)
