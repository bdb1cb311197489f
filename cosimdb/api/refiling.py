"""Move the stored documents along a crosswalk."""

from typing import NamedTuple

from cosimdb.api.access import Draft
from cosimdb.api.crosswalk import Crosswalk
from cosimdb.records import Document
from cosimdb.review import folding
from cosimdb.store.editing import Edit, Kind, Unfiled, read_unfiled


class Refiled(NamedTuple):
    moved: int
    lost: dict[Unfiled, str]  # each label that has no heir, with its document's text
    waiting: list[Unfiled]  # from earlier revisions, in the ids of this one
    gold_lost: int

    @property
    def unfiled(self) -> int:
        return len({it.document for it in self.lost})


def refile(draft: Draft, crosswalk: Crosswalk) -> Refiled:
    """The caller writes the list of unfiled documents."""
    waiting = [_follow(unfiled, crosswalk) for unfiled in read_unfiled(draft.database)]
    rows = _relabel(draft, crosswalk, "labelled", "ingest/documents_in")
    gold = _relabel(draft, crosswalk, "gold", "ingest/gold_in")
    folding.follow(draft.database, crosswalk.heir)
    lost = {
        Unfiled(id, old, crosswalk.targets(old), None): text
        for id, text, labels in rows
        for old in labels
        if crosswalk.heir(old) is None
    }
    gold_lost = sum(not all(map(crosswalk.heir, labels)) for _, _, labels in gold)
    return Refiled(len(rows) - len({it.document for it in lost}), lost, waiting, gold_lost)


def _relabel(draft: Draft, crosswalk: Crosswalk, kind: Kind, statement: str) -> list[tuple]:
    if rows := draft.database.rows(statement, categories=list(crosswalk.moves)):
        edit = Edit(draft.database, draft.generation.manifest, kind)
        edit.stage(Document(id, text, crosswalk.relabel(labels)) for id, text, labels in rows)
        edit.apply(edit.compare())
    return rows


def _follow(unfiled: Unfiled, crosswalk: Crosswalk) -> Unfiled:
    suggestion = unfiled.suggestion and crosswalk.heir(unfiled.suggestion)
    return unfiled._replace(options=crosswalk.all_targets(unfiled.options), suggestion=suggestion)
