"""Changes to the taxonomy of a draft. What leaves it is noted, and does not come back by a slip."""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cosimdb.errors import InputError
from cosimdb.readers.cells import listed, shown
from cosimdb.records import Category, Document, Retired
from cosimdb.store import decisions
from cosimdb.store.database import Database
from cosimdb.store.editing import (
    Edit,
    Kind,
    Unfiled,
    read_retired,
    read_taxonomy,
    read_unfiled,
    write_retired,
    write_taxonomy,
)
from cosimdb.store.manifest import Manifest
from cosimdb.store.transaction import Draft
from cosimdb.taxonomy import Crosswalk, Taxonomy

log = logging.getLogger("cosimdb")


class TaxonomyEdit:
    """The stored taxonomy is read only when `taxonomy` is first used.

    A heading whose children have all been retired would become a possible answer. So `save` leaves
    it out as *emptied*, until it gets a child or a document. Here it is part of `taxonomy`.
    """

    def __init__(self, database: Database, manifest: Manifest) -> None:
        self._database, self._manifest = database, manifest
        self._stored_retired = read_retired(database)
        self.retired = {it.id: it for it in self._stored_retired if not it.emptied}
        self.headings = {it.id for it in self._stored_retired if it.emptied}

    @cached_property
    def _stored(self) -> Taxonomy:
        return read_taxonomy(self._database)

    @cached_property
    def taxonomy(self) -> Taxonomy:
        emptied = [it.category() for it in self._stored_retired if it.emptied]
        return Taxonomy([*self._stored, *emptied]) if emptied else self._stored

    def is_heading(self, category: str) -> bool:
        return category in self.headings or bool(self.taxonomy.children(category))

    def update(self, given: Sequence[Category], source: Any = None) -> None:
        """Add and change categories. Records that say `retired` are for `withdrawals`."""
        if not (live := [category for category in given if not category.retired]):
            return
        named = {id for category in live for id in (category.id, *(category.parents or ()))}
        stale = sorted(named & self.retired.keys())
        ghosts = [it.category() for it in self.retired.values()] if stale else []
        try:
            merged = Taxonomy([*self.taxonomy, *ghosts, *live])
            _check_parents(merged, self.taxonomy)
        except InputError as error:
            file = str(source) if isinstance(source, str | Path) else ""
            raise InputError(error.cause, file) from None
        if stale:
            successors = {it.id: it.successors for it in self.retired.values()}
            merged = Taxonomy(Crosswalk(merged, successors).categories())
            log.warning("These categories are retired, and stay so: %s.", listed(stale, 5))
        self.taxonomy = merged

    def withdrawals(self, given: Iterable[Category]) -> Crosswalk | None:
        """What retires the categories that their publisher has deprecated, if any is in use."""
        withdrawn = {category.id: category for category in given if category.retired}
        in_use = [id for id in withdrawn if id in self.taxonomy and id not in self.headings]
        for id, category in withdrawn.items():
            if id not in self.taxonomy:
                self.retired.setdefault(id, Retired(id, category.name))
        return Crosswalk(self.taxonomy, dict.fromkeys(in_use, ())) if in_use else None

    def restore(self, ids: Iterable[str]) -> None:
        self.update([self.retired.pop(id).category() for id in ids if id in self.retired])

    def revise(self, crosswalk: Crosswalk) -> None:
        before, after = self.taxonomy, Taxonomy(crosswalk.categories())
        headings = {category.id for category in before if self.is_heading(category.id)}
        leaves = (category.id for category in before if category.id not in headings)
        answers = {new for old in leaves for new in crosswalk.targets(old)}
        self.headings = set(filter(None, map(crosswalk.successor, headings))) - answers
        retired = [
            it._replace(successors=crosswalk.all_targets(it.successors))
            for it in self.retired.values()
        ]
        retired += [
            Retired(old, before[old].name, before.parents(old), new)
            for old, new in crosswalk.moves.items()
        ]
        self.retired = {it.id: it for it in retired if it.id not in after}
        self.taxonomy = after

    def save(self) -> int:
        """Call this when the documents are in place. Returns how many categories changed."""
        if "taxonomy" not in vars(self):
            return 0
        taxonomy, emptied = self.taxonomy, self._emptied()
        retired = [*self.retired.values()]
        retired += [
            Retired(id, taxonomy[id].name, taxonomy.parents(id), (), True) for id in emptied
        ]
        if emptied:
            taxonomy = Taxonomy(category for category in taxonomy if category.id not in emptied)
        changed = set(taxonomy.differences(self._stored))
        changed.update(category.id for category in self._stored if category.id not in taxonomy)
        if changed:
            write_taxonomy(self._database, self._manifest, taxonomy)
        if noted := set(retired).symmetric_difference(self._stored_retired):
            write_retired(self._database, retired)
        return len(changed | {it.id for it in noted})

    def _emptied(self) -> set[str]:
        taxonomy, emptied = self.taxonomy, set[str]()
        if all(map(taxonomy.children, self.headings)):
            return emptied
        used = self._database.rows("ingest/used_categories", categories=sorted(self.headings))
        unused = self.headings - {id for (id,) in used}
        for id in reversed(taxonomy.top_down):
            if id in unused and emptied.issuperset(taxonomy.children(id)):
                emptied.add(id)
        return emptied


def _check_parents(merged: Taxonomy, before: Taxonomy) -> None:
    """Refuse a new parent of which nothing is known but that it spells another id in other case."""
    bare = [it.id for it in merged if not (it.name or it.parents or it.id in before)]
    if not (doubtful := {id.casefold(): id for id in bare if merged.children(id)}):
        return
    for category in merged:
        if (parent := doubtful.get(category.id.casefold(), category.id)) != category.id:
            raise InputError(
                f"the parent {shown(parent)} of {shown(merged.children(parent)[0])} differs from "
                f"the id {shown(category.id)} only by case. Correct it, or give it a name if it "
                "is another category."
            )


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
    decisions.follow(draft.database, crosswalk.heir)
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
