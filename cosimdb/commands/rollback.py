"""Undo the latest change, by publishing a copy of the generation before it.

Every table goes back, but for the lists of runs and of editions, which tell what was undone. What
those runs took in from the journal waits there again, so no reviewer's work is taken back.
"""

from dataclasses import replace

from cosimdb.commands.access import Access
from cosimdb.errors import CosimError
from cosimdb.reports import RollbackReport, Row
from cosimdb.store.editions import APPLIED_MOVES, Editions
from cosimdb.store.generations import DATABASE, Folder, Generation
from cosimdb.store.transaction import Draft, open_database
from cosimdb.store.undo import Step
from cosimdb.taxonomy import Crosswalk
from cosimdb.workers import Workers


def rollback(access: Access, dry_run: bool, force: bool) -> RollbackReport:
    with access.transaction(dry_run=dry_run) as transaction:
        current = transaction.base
        assert current
        *earlier_steps, step = _reachable_steps(access.folder, current)
        target = access.folder.generation(step.generation, spare=True)
        if target.manifest.needs_upgrade:
            raise CosimError("the earlier state is from before an upgrade, and cannot be restored.")
        all_runs = _all_runs(current, access.workers)
        runs = _undone_runs(step, all_runs)
        listing = " ".join(f"[{run['id']}: {run['command']}] {run['summary']}" for run in runs)
        is_one_change = step == current.manifest.undo[-1] and (step.retrained or len(runs) == 1)
        if not (is_one_change or force or dry_run):
            raise CosimError(
                f"the states between these {len(runs)} changes are no longer kept, so they can "
                f"only be undone together. Give --force for that. {listing}"
            )
        summary = f"{'Would undo' if dry_run else 'Undid'} {listing}"
        if not dry_run:
            with replace(transaction, base=target).draft() as draft:
                draft.manifest.undo = earlier_steps
                # A reader's model may still refer to the undone keys, so none is given out again.
                draft.manifest.last_key = current.manifest.last_key
                if all_runs:
                    _keep_lists(draft, current, access.workers)
                documents = sum(run["documents"] for run in runs if run["command"] != "retrain")
                draft.finish("rollback", summary, documents)
    undone = [{key: run[key] for key in ("id", "command", "summary")} for run in runs]
    return {"undone": undone, "behind": target.manifest.behind, "summary": summary}


def _keep_lists(draft: Draft, current: Generation, workers: Workers) -> None:
    """Give the draft the current lists of runs and editions, and keep its own edition."""
    restored_edition = Editions(draft.database).present
    draft.database.take_tables(current.database, ["runs", "editions"])
    editions = Editions(draft.database)
    undone = editions.revisions_since(restored_edition)
    if len(undone) == 1 and undone[0].forward is None:
        crosswalk = _crosswalk_between(draft, current, workers)
        editions.add(undone[0].run, undone[0].parent, crosswalk.moves, crosswalk.reversed())
    if editions.present != restored_edition:
        editions.add(draft.manifest.number, restored_edition, forward={}, back={})


def _crosswalk_between(draft: Draft, current: Generation, workers: Workers) -> Crosswalk:
    """Return the one revision of format 2 that is being undone, from the traces that it left.

    Each of its old ids is either retired now, or still in use and so among the applied moves.
    """
    from cosimdb.store.tables import read_retired, read_taxonomy  # they load pyarrow

    with open_database(current, workers) as database:
        moves = {old.id: old.successors for old in read_retired(database) if not old.emptied}
    applied_before = draft.manifest.remembered.get(APPLIED_MOVES, {})
    for old, new in current.manifest.remembered.get(APPLIED_MOVES, {}).items():
        if applied_before.get(old) != new:
            moves[old] = tuple(new)
    return Crosswalk(read_taxonomy(draft.database), moves)


def _reachable_steps(folder: Folder, current: Generation) -> list[Step]:
    """Return the undo steps, up to the latest whose generation is whole.

    A copy of the store may lack the later ones, whose runs are then undone with that step.
    """
    steps = list(current.manifest.undo)
    later_runs: list[int] = []
    while steps:
        step = steps.pop()
        if folder.is_whole(step.generation, spare=True):
            return [*steps, step._replace(runs=step.runs + later_runs)]
        later_runs = step.runs + later_runs
    if later_runs:
        lost = folder.place(current.manifest.undo[-1].generation)
        raise CosimError(f"{lost} is damaged or missing, so there is no way back.")
    raise CosimError("no earlier state is kept, so there is nothing to go back to.")


def _all_runs(current: Generation, workers: Workers) -> list[Row]:
    """Return the store's runs. A damaged database gives none, since this is its way out."""
    try:
        with open_database(current, workers) as database:
            return database.records("store/list_runs")
    except CosimError:
        if current.intact(DATABASE):
            raise
        return []


def _undone_runs(step: Step, all_runs: list[Row]) -> list[Row]:
    by_id = {run["id"]: run for run in all_runs}
    lost = {"command": "unknown", "summary": "Its record is damaged.", "documents": 0}
    return [by_id.get(id, {"id": id, **lost}) for id in step.runs]
