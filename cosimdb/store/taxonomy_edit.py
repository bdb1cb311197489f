"""Change a draft's taxonomy. `refiling.py` moves its documents when categories change their ids.

A category that leaves the taxonomy is recorded as *retired*, so that an old file cannot bring it
back by accident.
"""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.cells import listed, shown
from cosimdb.records import UNDETERMINED, Category, Retired, Wording
from cosimdb.store.database import Database
from cosimdb.store.manifest import Manifest
from cosimdb.store.tables import (
    read_retired,
    read_taxonomy,
    write_retired,
    write_taxonomy,
    write_wordings,
)
from cosimdb.taxonomy import Crosswalk, Taxonomy

log = logging.getLogger("cosimdb")


class TaxonomyEdit:
    """Changes to the taxonomy and the retired categories, kept in memory until `save`.

    A *heading* is a category that has or had children. One whose children have all been retired
    would become a possible answer, so `save` retires it as *emptied*, until it gets a child or a
    document. During the edit it is part of `taxonomy`, and not of `retired`.
    """

    def __init__(self, database: Database, manifest: Manifest) -> None:
        self._database = database
        self._manifest = manifest
        self._stored_retired = read_retired(database)
        self._taxonomy: Taxonomy | None = None
        self.retired = {old.id: old for old in self._stored_retired if not old.emptied}
        # The headings that `save` may find emptied: those that are now, and all after `revise`.
        self.headings = {old.id for old in self._stored_retired if old.emptied}

    @property
    def taxonomy(self) -> Taxonomy:
        """The taxonomy with the changes so far. It is read on first use, which can be slow."""
        if self._taxonomy is None:
            emptied = [old.category() for old in self._stored_retired if old.emptied]
            self._taxonomy = Taxonomy([*self._stored, *emptied]) if emptied else self._stored
        return self._taxonomy

    @cached_property
    def _stored(self) -> Taxonomy:
        return read_taxonomy(self._database)

    def ids(self) -> set[str]:
        """Return the ids of `taxonomy`, or just the stored ones if it has not been read."""
        if self._taxonomy is None:
            return {id for (id,) in self._database.rows("ingest/category_ids")}
        return {category.id for category in self._taxonomy}

    def is_heading(self, category: str) -> bool:
        return category in self.headings or bool(self.taxonomy.children(category))

    def update(self, given: Sequence[Category], source: Any = None) -> None:
        """Add and change categories. An error names their `source`, if that is a file.

        Retired ids stay retired. Records that say `retired` are left to `deprecations`.
        """
        current = [category for category in given if not category.retired]
        if not current:
            return
        named = {category.id for category in current}
        named.update(parent for category in current for parent in category.parents or ())
        named_retired = sorted(named & self.retired.keys())
        # The retired categories come back for a moment, and are then retired once more. That gives
        # a new child of one the parent that it would have got in the revision.
        returning = [old.category() for old in self.retired.values()] if named_retired else []
        try:
            merged = Taxonomy([*self.taxonomy, *returning, *current])
            _check_new_parents(merged, self.taxonomy)
        except InputError as error:
            file = str(source) if isinstance(source, str | Path) else ""
            raise InputError(error.cause, file) from None
        if named_retired:
            successors = {old.id: old.successors for old in self.retired.values()}
            merged = Taxonomy(Crosswalk(merged, successors).categories())
            log.warning("These categories are retired, and stay so: %s.", listed(named_retired, 5))
        self._taxonomy = merged

    def deprecations(self, given: Iterable[Category]) -> Crosswalk | None:
        """Return a crosswalk that retires the categories that their publisher has deprecated.

        Return None if none of them is in use. One that the store never had is recorded as retired.
        """
        deprecated = {category.id: category for category in given if category.retired}
        in_use = []
        for id, category in deprecated.items():
            if id not in self.taxonomy:
                self.retired.setdefault(id, Retired(id, category.name, wordings=category.wordings))
            elif id not in self.headings:
                in_use.append(id)
        return Crosswalk(self.taxonomy, dict.fromkeys(in_use, ())) if in_use else None

    def restore(self, ids: Iterable[str]) -> None:
        """Bring back those of these categories that are retired."""
        self.update([self.retired.pop(id).category() for id in ids if id in self.retired])

    def relabel_retired(self, unnamed: str, language: str) -> None:
        """Note that the retired categories' names under the tag `unnamed` are in this language."""
        for id, old in self.retired.items():
            wordings = old.wordings or [Wording(UNDETERMINED, old.name)]
            tags = [wording.language for wording in wordings]
            if old.name and unnamed in tags and language not in tags:
                relabelled = [
                    wording._replace(language=language) if wording.language == unnamed else wording
                    for wording in wordings
                ]
                self.retired[id] = old._replace(wordings=tuple(relabelled))

    def revise(self, crosswalk: Crosswalk) -> None:
        """Apply a crosswalk to the categories. `refile` applies it to the documents."""
        before = self.taxonomy
        after = Taxonomy(crosswalk.categories())

        # A heading stays one under its new id, unless a leaf has moved into it.
        headings = {category.id for category in before if self.is_heading(category.id)}
        leaves = [category.id for category in before if category.id not in headings]
        new_headings = set(filter(None, map(crosswalk.replacement, headings)))
        self.headings = new_headings.difference(crosswalk.all_targets(leaves))

        retired = [
            old._replace(successors=crosswalk.all_targets(old.successors))
            for old in self.retired.values()
        ]
        retired += [
            Retired.of(before[id])._replace(successors=targets)
            for id, targets in crosswalk.moves.items()
        ]
        self.retired = {old.id: old for old in retired if old.id not in after}
        self._taxonomy = after

    def save(self) -> int:
        """Write what has changed, and return for how many categories.

        Call this once the documents are in place, since they decide which headings are emptied.
        """
        taxonomy = self._taxonomy
        if taxonomy is None:
            return 0
        emptied = self._emptied_headings()
        retired = list(self.retired.values())
        retired += [Retired.of(taxonomy[id])._replace(emptied=True) for id in emptied]
        if emptied:
            taxonomy = Taxonomy(category for category in taxonomy if category.id not in emptied)

        changed = set(taxonomy.differences(self._stored))
        changed.update(category.id for category in self._stored if category.id not in taxonomy)
        if changed:
            write_taxonomy(self._database, self._manifest, taxonomy)
        changed_retired = set(retired).symmetric_difference(self._stored_retired)
        if changed_retired:
            write_retired(self._database, retired)
        if changed or changed_retired:
            write_wordings(self._database, [*taxonomy, *retired])
        return len(changed | {old.id for old in changed_retired})

    def _emptied_headings(self) -> set[str]:
        """Return the headings that have no documents, and no children but emptied headings."""
        taxonomy = self.taxonomy
        if all(taxonomy.children(id) for id in self.headings):
            return set()
        used = self._database.rows("ingest/used_categories", categories=sorted(self.headings))
        unused = self.headings - {id for (id,) in used}
        emptied: set[str] = set()
        for id in reversed(taxonomy.top_down):
            if id in unused and emptied.issuperset(taxonomy.children(id)):
                emptied.add(id)
        return emptied


def _check_new_parents(merged: Taxonomy, before: Taxonomy) -> None:
    """Raise if a new top-level parent has no name, and differs from another id only by case."""
    bare_parents = {}
    for category in merged:
        is_bare = not (category.name or category.parents or category.id in before)
        if is_bare and merged.children(category.id):
            bare_parents[category.id.casefold()] = category.id
    if not bare_parents:
        return
    for category in merged:
        parent = bare_parents.get(category.id.casefold())
        if parent is not None and parent != category.id:
            raise InputError(
                f"the parent {shown(parent)} of {shown(merged.children(parent)[0])} differs from "
                f"the id {shown(category.id)} only by case. Correct it, or give it a name if it "
                "is another category."
            )
