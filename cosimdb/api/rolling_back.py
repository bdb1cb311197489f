"""Undo the last retrain, and the changes that it took in. Later changes stay pending.

Three generations matter: `target`, made by the retrain before the last; `last`, made by the last;
and the current one. The next is `target`, plus the difference between `last` and the current one.
"""

from collections.abc import Iterable
from typing import Any

from cosimdb.api.access import Access, Draft
from cosimdb.errors import CosimError
from cosimdb.records import Category
from cosimdb.store.database import Database
from cosimdb.store.editing import (
    Changes,
    Edit,
    read_documents,
    read_ids,
    read_taxonomy,
    write_taxonomy,
)
from cosimdb.store.generations import Manifest
from cosimdb.taxonomy import Taxonomy

Run = dict[str, Any]


def rollback(access: Access) -> dict[str, Any]:
    with access.locked() as current:
        assert current
        if len(current.manifest.retrains) < 2:
            raise CosimError("no earlier retrain is kept, so there is nothing to go back to.")
        target, last = map(access.folder.generation, current.manifest.retrains[-2:])
        with (
            access.drafting(target) as draft,
            access.database(current) as now,
            access.database(last) as then,
        ):
            runs = now.records("inspect/runs_after", run=target.manifest.number)
            undone = _to_undo(runs, last.manifest.number)
            _carry_manifest(draft.generation.manifest, current.manifest)
            pending = _carry_changes(draft, then, now, last.manifest.number)
            for run in runs:  # the history keeps what was undone
                draft.database.run("ingest/record_run", **run)
            summary = _summary(undone, pending)
            draft.finish("rollback", summary, sum(run["documents"] for run in undone[:-1]))
    undone = [{key: run[key] for key in ("id", "command", "summary")} for run in undone]
    return {"undone": undone, "pending": pending._asdict(), "summary": summary}


def _to_undo(runs: list[Run], last_retrain: int) -> list[Run]:
    standing = _standing(runs)
    if any(run["command"] == "revise" and run["id"] > last_retrain for run in standing):
        raise CosimError(
            "a revision came after the last retrain, and cannot be kept without it. "
            "To undo the revision, retrain and then roll back."
        )
    return [run for run in standing if run["id"] <= last_retrain]


def _standing(runs: list[Run]) -> list[Run]:
    """The runs that no earlier rollback has undone."""
    batches: list[list[Run]] = []  # each is a retrain, after the runs that it took in
    pending: list[Run] = []
    for run in runs:
        if run["command"] == "rollback":
            batches.pop()
        elif run["command"] == "retrain":
            batches.append([*pending, run])
            pending = []
        else:
            pending.append(run)
    return [run for batch in (*batches, pending) for run in batch]


def _carry_manifest(manifest: Manifest, current: Manifest) -> None:
    manifest.retrains = current.retrains[:-1]
    manifest.last_key = current.last_key  # a reader's model may still refer to the undone keys
    manifest.declared |= current.taxonomy_changed and current.declared


def _carry_changes(draft: Draft, then: Database, now: Database, last_retrain: int) -> Changes:
    """Make again, in the draft, the changes that came after the last retrain."""
    database, manifest = draft.database, draft.generation.manifest
    later = list(read_documents(now, after_run=last_retrain))
    deleted = read_ids(then) - read_ids(now)
    edit = Edit(database, manifest)
    edit.stage(later)
    changes = edit.compare(deleted=sorted(deleted))
    edit.apply(changes)

    old, labels = read_taxonomy(database), {str(it) for row in later for it in row.labels}
    taxonomy = _carry_categories(old, read_taxonomy(then), read_taxonomy(now), labels)
    if taxonomy.differences(old):
        write_taxonomy(database, manifest, taxonomy)
    return changes


def _carry_categories(
    old: Taxonomy, then: Taxonomy, now: Taxonomy, labels: Iterable[str]
) -> Taxonomy:
    """The old taxonomy, with the later edits and the categories that they or the labels need."""
    changed = now.differences(then)
    needed = {above for id in (*changed, *labels) for above in now.lineage(id) if above not in old}
    edits = (_edit(then[id], now[id]) if id in then else now[id] for id in changed)
    return Taxonomy([*old, *(now[id] for id in sorted(needed)), *edits])


def _edit(before: Category, after: Category) -> Category:
    """An update that sets only the fields that differ."""
    fields = zip(Category._fields, before, after, strict=True)
    changed: dict[str, Any] = {field: new for field, old, new in fields if new != old}
    return Category(after.id, **changed)


def _summary(undone: list[Run], pending: Changes) -> str:
    told = " ".join(f"[{run['id']}: {run['command']}] {run['summary']}" for run in undone)
    return f"Undid {told}" + (f" Later changes are pending: {pending}." if pending.total else "")
