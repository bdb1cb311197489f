"""Apply a crosswalk from old category ids to new ones: rename, merge, split and retire."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cosimdb.api.access import Access, Draft
from cosimdb.api.ingesting import updated
from cosimdb.errors import CosimError
from cosimdb.methods import training
from cosimdb.methods.cosim.ranking import choose_among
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
from cosimdb.taxonomy import Taxonomy

Crosswalk = Mapping[str, tuple[str, ...]]


def revise(
    access: Access, crosswalk: Crosswalk, given: list[Category], dry_run: bool
) -> dict[str, Any]:
    """All rows apply at once, so a revision may reuse an old id for something else."""
    with access.locked() as base, access.drafting(base) as draft:
        database, manifest = draft.database, draft.generation.manifest
        before = read_taxonomy(database)
        if not any(old in before for old in crosswalk):
            raise CosimError(
                "none of the crosswalk's old ids is in the store. The old id comes first in a row."
            )
        moves = {old: new for old, new in crosswalk.items() if old in before and new != (old,)}
        taxonomy = updated(_revised(before, moves), given, None)
        write_taxonomy(database, manifest, taxonomy)
        rows = database.rows("ingest/documents_in", categories=list(moves))
        waiting = [_follow(unfiled, moves) for unfiled in read_unfiled(database)]
        edit = Edit(database, manifest)
        edit.stage(Document(id, text, tuple(_moved(labels, moves))) for id, text, labels in rows)
        changes = edit.compare()
        edit.apply(changes)
        lost = [
            (Unfiled(id, old, moves[old], None), text)
            for id, text, labels in rows
            for old in labels
            if len(moves.get(old, [old])) != 1
        ]
        write_unfiled(database, waiting + _with_suggestions(access, draft, lost))
        report = _report(before, moves, changes.relabelled, len({it.document for it, _ in lost}))
        report["unfiled"] = database.records("audit/unfiled", top=None)
        if not dry_run and (moves or taxonomy.differences(before)):
            draft.finish("revise", report["summary"], changes.relabelled)
    return report


def _moved(labels: list[str], moves: Crosswalk) -> list[str]:
    """A label that splits or retires is dropped, not guessed."""
    targets = (moves.get(label, (label,)) for label in labels)
    return [new[0] for new in targets if len(new) == 1]


def _follow(unfiled: Unfiled, moves: Crosswalk) -> Unfiled:
    options = {new for old in unfiled.options for new in moves.get(old, (old,))}
    suggestions = _moved([unfiled.suggestion], moves) if unfiled.suggestion else []
    return unfiled._replace(
        options=tuple(sorted(options)), suggestion=next(iter(suggestions), None)
    )


def _revised(before: Taxonomy, moves: Crosswalk) -> list[Category]:
    """A new id takes the place of its first old one, and its name too if it has no rival."""

    def parents(category: str, heir: str) -> set[str]:
        found: set[str] = set()
        for parent in before.parents(category):
            new = moves.get(parent, (parent,))
            found |= set(new) if len(new) == 1 and new != (heir,) else parents(parent, heir)
        return found

    revised = {category.id: category for category in before if category.id not in moves}
    places = {id: id for id in revised}
    for old, targets in sorted(moves.items(), key=lambda move: (move[0] not in move[1], move[0])):
        for new in targets:
            if new not in revised:
                inherits = len(targets) == 1 or new == old
                revised[new], places[new] = before[old] if inherits else Category(new), old
    return [
        category._replace(id=id, parents=tuple(parents(places[id], id)))
        for id, category in revised.items()
    ]


def _with_suggestions(
    access: Access, draft: Draft, lost: list[tuple[Unfiled, str]]
) -> list[Unfiled]:
    """Ask a throwaway model of the revised store, which knows the new categories' names."""
    if not lost or not len(read_taxonomy(draft.database)):
        return [unfiled for unfiled, _ in lost]
    manifest = draft.generation.manifest
    settings = replace(Settings(**manifest.settings), method="cosim")
    lesson, clusters = training.plan(draft.database, manifest, None, settings, 0, access.workers)
    model, _ = training.fit(lesson, list(clusters))
    ids = model.basis.catalogue.ids
    numbers = {id: number for number, id in enumerate(ids)}
    chosen: list[int] = []
    for start in range(0, len(lost), 5000):
        part = lost[start : start + 5000]
        options = [[numbers[option] for option in unfiled.options] for unfiled, _ in part]
        chosen += choose_among(model, model.basis.lexicon.read([t for _, t in part]), options)
    return [
        unfiled._replace(suggestion=ids[number] if number >= 0 else None)
        for (unfiled, _), number in zip(lost, chosen, strict=True)
    ]


def _report(before: Taxonomy, moves: Crosswalk, changed: int, unfiled: int) -> dict[str, Any]:
    sole = [new[0] for new in moves.values() if len(new) == 1]
    ids, counts = np.unique(sole, return_counts=True)
    shared = set(ids[counts > 1].tolist())
    merged = sum(new in shared or (new in before and new not in moves) for new in sole)
    kinds = {
        "renamed": len(sole) - merged,
        "merged": merged,
        "split": sum(len(new) > 1 for new in moves.values()),
        "retired": sum(not new for new in moves.values()),
    }
    told = (
        ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count) or "none changed"
    )
    documents = f"{changed - unfiled:,} moved, {unfiled:,} to be filed again"
    return kinds | {
        "moved": changed - unfiled,
        "summary": f"Categories: {told}. Documents: {documents}.",
    }
