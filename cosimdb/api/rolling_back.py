"""Undo the last retrain, and the changes that it took in. Later changes stay pending."""

from typing import Any

from cosimdb.api.access import Access
from cosimdb.errors import CosimError
from cosimdb.records import Category
from cosimdb.store.editing import Edit, read_documents, read_taxonomy, write_taxonomy
from cosimdb.taxonomy import Taxonomy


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
            undone = _in_effect([run for run in runs if run["id"] <= last.manifest.number])
            if any(run["command"] == "revise" and run["id"] > last.manifest.number for run in runs):
                raise CosimError(
                    "a revision came after the last retrain, and cannot be kept without it. "
                    "To undo both: retrain, then roll back twice."
                )
            manifest = draft.generation.manifest
            manifest.retrains = current.manifest.retrains[:-1]
            manifest.last_key = current.manifest.last_key
            manifest.declared = target.manifest.declared or (
                current.manifest.taxonomy_changed and current.manifest.declared
            )

            later = list(read_documents(now, after_run=last.manifest.number))
            deleted = set(*then.columns("inspect/all_ids")).difference(
                *now.columns("inspect/all_ids")
            )
            edit = Edit(draft.database, manifest)
            edit.stage(later)
            kept = edit.compare(deleted=sorted(deleted))
            edit.apply(kept)
            old, used = read_taxonomy(draft.database), {l for d in later for l in d.labels}
            taxonomy = _carry_over(old, read_taxonomy(then), read_taxonomy(now), used)
            if taxonomy.differences(old):
                write_taxonomy(draft.database, manifest, taxonomy)

            for run in runs:
                draft.database.run("ingest/record_run", **run)
            told = " ".join(f"[{run['id']}: {run['command']}] {run['summary']}" for run in undone)
            summary = f"Undid {told}" + (
                f" Later changes are pending: {kept}." if sum(kept) else ""
            )
            draft.finish("rollback", summary, sum(r["documents"] for r in undone[:-1]))
    undone = [{key: run[key] for key in ("id", "command", "summary")} for run in undone]
    return {"undone": undone, "pending": kept._asdict(), "summary": summary}


def _in_effect(runs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The runs of the last retrain, without those that an earlier rollback already undid."""
    kept: list[dict[str, Any]] = []
    for run in runs:
        if run["command"] == "rollback":
            retrains = [place for place, it in enumerate(kept) if it["command"] == "retrain"]
            del kept[retrains[-2] + 1 if len(retrains) > 1 else 0 : retrains[-1] + 1]
        else:
            kept.append(run)
    return kept


def _carry_over(old: Taxonomy, learnt: Taxonomy, now: Taxonomy, used: set[Any]) -> Taxonomy:
    """The old taxonomy, with what changed after the last retrain and what that needs."""
    changed = now.differences(learnt)
    needed = {above for id in (*changed, *used) for above in now.lineage(id) if above not in old}
    edits = []
    for id in changed:
        before = learnt[id] if id in learnt else Category(id)
        fields = (new if new != was else None for new, was in zip(now[id], before, strict=True))
        edits.append(Category(*fields)._replace(id=id))  # type: ignore[arg-type]
    return Taxonomy([*old, *(now[id] for id in sorted(needed)), *edits])
