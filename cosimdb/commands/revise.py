"""Revise the taxonomy by a crosswalk, and suggest a place for the documents that lose theirs."""

from collections.abc import Callable, Mapping
from typing import Any

from cosimdb.commands.access import Access
from cosimdb.commands.ingest import read_categories, tell
from cosimdb.commands.inspection import read_records
from cosimdb.errors import CosimError
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.remembered import recall_for_taxonomy
from cosimdb.readers.taxonomies.crosswalks import read_crosswalk
from cosimdb.records import Category
from cosimdb.reports import ReviseReport
from cosimdb.store import decisions
from cosimdb.store.editing import Unfiled, write_unfiled
from cosimdb.store.generations import Generation
from cosimdb.store.taxonomy_edit import Refiled, TaxonomyEdit, refile
from cosimdb.store.transaction import Draft
from cosimdb.taxonomy import Crosswalk
from cosimdb.workers import Workers
from cosimdb.writers.rows import Records

APPLIED = "applied_moves"
"""In `Manifest.remembered`: the rows of earlier crosswalks whose old ids are still in use."""

Moves = Mapping[str, tuple[str, ...]]


def read(
    crosswalk: Any,
    hierarchy: Any,
    names: Any,
    layout: Layout,
    remembered: Mapping[str, Any],
    dry_run: bool,
) -> tuple[Moves, list[Category]]:
    """Read the files of a revision, and say how they were understood."""
    layout, readings = recall_for_taxonomy(layout, remembered), [Reading()]
    moves = read_crosswalk(crosswalk, layout, readings[0])
    given = read_categories(hierarchy, names, layout, readings)
    tell([line for reading in readings for line in reading.lines(dry_run)])
    return moves, given


def revise(
    access: Access,
    rows: Moves,
    given: list[Category],
    force: bool,
    dry_run: bool,
    deliver: Callable[[Records], object],
) -> ReviseReport:
    """`deliver` gets the unfiled documents before the store changes."""
    with access.transaction(dry_run=dry_run) as transaction, transaction.draft() as draft:
        base = transaction.base
        database, manifest = draft.database, draft.generation.manifest
        decisions.fold(access.folder.path, database, manifest)
        categories, applied = TaxonomyEdit(database, manifest), manifest.remembered.get(APPLIED, {})
        again = _was_applied(rows, categories, {} if force else applied)
        deprecated = categories.withdrawals(given)
        rows = {**(deprecated.moves if deprecated else {}), **({} if again else rows)}
        categories.restore(old for old, new in rows.items() if new == (old,))
        crosswalk = Crosswalk(categories.taxonomy, rows)
        categories.revise(crosswalk)
        _take_new_edition(categories, given)
        refiled = refile(draft, crosswalk)
        if categories.headings.issuperset(it.id for it in categories.taxonomy):
            raise CosimError("the crosswalk retires every category. Check its column of new ids.")
        changed, lost = categories.save(), refiled.lost
        suggested = _with_suggestions(base, draft, lost, access.workers) if base and lost else []
        write_unfiled(database, refiled.waiting + suggested)
        manifest.remembered[APPLIED] = _noted(applied, crosswalk, categories)
        unfiled = read_records(database, "audit/unfiled", top=None)
        deliver(unfiled)
        report = _report(crosswalk.counts(), refiled, unfiled, again)
        if not dry_run and (crosswalk.moves or changed):
            draft.finish("revise", report["summary"], refiled.moved + refiled.unfiled)
    return report


def _was_applied(rows: Moves, categories: TaxonomyEdit, applied: Mapping[str, list[str]]) -> bool:
    """Applied twice, a crosswalk that reuses ids would move the same documents on again."""
    if not any(old in categories.taxonomy or old in categories.retired for old in rows):
        raise CosimError(
            "none of the crosswalk's old ids is in the store. The old id comes first in a row."
        )
    moves = Crosswalk(categories.taxonomy, rows).moves
    repeated = [old for old, new in moves.items() if applied.get(old) == sorted(new)]
    if 0 < len(repeated) < len(moves):
        raise CosimError(
            f"an earlier revision has applied the row for {repeated[0]!r} (such rows: "
            f"{len(repeated):,}). Take them out, or give --force to apply them again."
        )
    spent = any(old in categories.retired and new != (old,) for old, new in rows.items())
    return len(repeated) == len(moves) and bool(repeated or spent)


def _noted(
    applied: Mapping[str, list[str]], crosswalk: Crosswalk, categories: TaxonomyEdit
) -> dict[str, list[str]]:
    refilled = set(crosswalk.all_targets(crosswalk.moves))
    noted = {old: new for old, new in applied.items() if old not in refilled}
    noted |= {old: sorted(new) for old, new in crosswalk.moves.items()}
    return {old: new for old, new in noted.items() if old in categories.taxonomy}


def _take_new_edition(categories: TaxonomyEdit, given: list[Category]) -> None:
    """A retired id that comes with another name is a new category, not the old one back."""
    for new in given:
        old = categories.retired.get(new.id)
        if old and old.name and new.name and old.name != new.name and not new.retired:
            del categories.retired[new.id]
    categories.update(given)


def _with_suggestions(
    base: Generation, draft: Draft, lost: Mapping[Unfiled, str], workers: Workers
) -> list[Unfiled]:
    from cosimdb.training.suggestions import suggest

    options = [unfiled.options for unfiled in lost]
    chosen = suggest(base, draft, list(lost.values()), options, workers)
    return [it._replace(suggestion=id) for it, id in zip(lost, chosen, strict=True)]


def _report(
    counts: Mapping[str, int], refiled: Refiled, unfiled: Records, again: bool
) -> ReviseReport:
    categories = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    summary = (
        f"Categories: {categories or 'none changed'}. "
        f"Documents: {refiled.moved:,} moved, {refiled.unfiled:,} to be filed again."
    )
    if again:
        summary = "This crosswalk has been applied already, so no document moved."
    if refiled.gold_lost:
        summary += f" Gold documents that lost a label: {refiled.gold_lost:,}."
    return ReviseReport(
        renamed=counts["renamed"],
        merged=counts["merged"],
        split=counts["split"],
        retired=counts["retired"],
        moved=refiled.moved,
        unfiled=unfiled,
        already_applied=again,
        summary=summary,
    )
