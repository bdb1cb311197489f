"""Revise the taxonomy by a crosswalk, and suggest a place for the documents that lose theirs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cosimdb.api.access import Access, Draft
from cosimdb.api.crosswalk import Crosswalk
from cosimdb.api.ingesting import updated
from cosimdb.api.inspecting import Findings
from cosimdb.errors import CosimError
from cosimdb.methods import training
from cosimdb.methods.cosim.ranking import choose_among
from cosimdb.methods.model import Model
from cosimdb.records import Category, Document
from cosimdb.settings import Settings
from cosimdb.store.editing import (
    Edit,
    Unfiled,
    read_taxonomy,
    read_unfiled,
    write_taxonomy,
    write_unfiled,
)
from cosimdb.workers import Workers

BATCH = 5000


def revise(
    access: Access, rows: Mapping[str, tuple[str, ...]], given: list[Category], dry_run: bool
) -> dict[str, Any]:
    with access.locked() as base, access.drafting(base) as draft:
        before = read_taxonomy(draft.database)
        if not any(old in before for old in rows):
            raise CosimError(
                "none of the crosswalk's old ids is in the store. The old id comes first in a row."
            )
        crosswalk = Crosswalk(before, rows)
        taxonomy = updated(crosswalk.categories(), given, None)
        if not len(taxonomy):
            raise CosimError("the crosswalk retires every category. Check its column of new ids.")
        write_taxonomy(draft.database, draft.generation.manifest, taxonomy)
        moved, unfiled = _refile(draft, crosswalk, access.workers)
        report = _report(crosswalk.counts(), moved, unfiled)
        report["unfiled"] = Findings(draft.database, "audit/unfiled", top=None)
        if not dry_run and (crosswalk.moves or taxonomy.differences(before)):
            draft.finish("revise", report["summary"], moved + unfiled)
    return report


def _refile(draft: Draft, crosswalk: Crosswalk, workers: Workers) -> tuple[int, int]:
    """Returns how many documents moved, and how many lost a label."""
    database = draft.database
    rows = database.rows("ingest/documents_in", categories=list(crosswalk.moves))
    waiting = [_follow(unfiled, crosswalk) for unfiled in read_unfiled(database)]
    edit = Edit(database, draft.generation.manifest)
    edit.stage(Document(id, text, crosswalk.relabel(labels)) for id, text, labels in rows)
    edit.apply(edit.compare())
    gold = database.rows("ingest/gold_in", categories=list(crosswalk.moves))
    edit = Edit(database, draft.generation.manifest, "gold")
    edit.stage(Document(id, text, crosswalk.relabel(labels)) for id, text, labels in gold)
    edit.apply(edit.compare())
    lost = {
        Unfiled(id, old, crosswalk.targets(old), None): text
        for id, text, labels in rows
        for old in labels
        if crosswalk.heir(old) is None
    }
    suggested = _with_suggestions(_model_of(draft, workers), lost) if lost else []
    write_unfiled(database, waiting + suggested)
    unfiled = len({it.document for it in lost})
    return len(rows) - unfiled, unfiled


def _follow(unfiled: Unfiled, crosswalk: Crosswalk) -> Unfiled:
    """A document that an earlier revision left waiting, in the ids of this one."""
    options = {new for old in unfiled.options for new in crosswalk.targets(old)}
    suggestion = unfiled.suggestion and crosswalk.heir(unfiled.suggestion)
    return unfiled._replace(options=tuple(sorted(options)), suggestion=suggestion)


def _model_of(draft: Draft, workers: Workers) -> Model:
    """A throwaway model of the revised store, which knows the new categories' names."""
    manifest = draft.generation.manifest
    settings = replace(Settings(**manifest.settings), method="cosim")
    lesson, clusters = training.plan(draft.database, manifest, None, settings, 0, workers)
    return training.fit(lesson, list(clusters))[0]


def _with_suggestions(model: Model, lost: Mapping[Unfiled, str]) -> list[Unfiled]:
    ids, texts = model.basis.catalogue.ids, list(lost.values())
    numbers = {id: number for number, id in enumerate(ids)}
    options = [[numbers[option] for option in unfiled.options] for unfiled in lost]
    chosen: list[int] = []
    for start in range(0, len(texts), BATCH):
        part = slice(start, start + BATCH)
        chosen += choose_among(model, model.basis.lexicon.read(texts[part]), options[part])
    return [
        unfiled._replace(suggestion=ids[number] if number >= 0 else None)
        for unfiled, number in zip(lost, chosen, strict=True)
    ]


def _report(counts: Mapping[str, int], moved: int, unfiled: int) -> dict[str, Any]:
    categories = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    summary = (
        f"Categories: {categories or 'none changed'}. "
        f"Documents: {moved:,} moved, {unfiled:,} to be filed again."
    )
    return {**counts, "moved": moved, "summary": summary}
