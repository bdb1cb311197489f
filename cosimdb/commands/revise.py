"""Revise the taxonomy by a crosswalk, and suggest a place for the documents that lose theirs."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from cosimdb.commands.access import Access
from cosimdb.commands.ingest import log_lines
from cosimdb.commands.inspection import read_records
from cosimdb.errors import CosimError
from cosimdb.readers.layout import CROSSWALK, TAXONOMY, Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.remembered import (
    given_layout,
    recall_for_taxonomy,
    remember_language,
    remembered_language,
)
from cosimdb.readers.taxonomies.crosswalks import read_crosswalk
from cosimdb.readers.taxonomies.reader import TaxonomySources
from cosimdb.records import Category
from cosimdb.reports import ReviseReport
from cosimdb.store import decisions
from cosimdb.store.editions import APPLIED_MOVES
from cosimdb.store.generations import Generation
from cosimdb.store.languages import LanguageEdit
from cosimdb.store.refiling import Loss, Refiled, add_suggestions, refile, settle
from cosimdb.store.rules import Revision, revise_rules
from cosimdb.store.tables import id_table
from cosimdb.store.taxonomy_edit import TaxonomyEdit
from cosimdb.store.transaction import Draft
from cosimdb.taxonomy import Crosswalk, Moves
from cosimdb.workers import Workers
from cosimdb.writers.outputs import Output, check_kind, choose_format, staged
from cosimdb.writers.rows import Records, rows_kind, write_records

AppliedMoves = Mapping[str, list[str]]
"""Each old id's new ids, sorted."""


class Options(NamedTuple):
    force: bool = False  # apply rows that were applied before, and names that look translated
    dry_run: bool = False
    output: Output = None  # where the unfiled documents are listed, if anywhere
    format: str | None = None


def revise(
    access: Access,
    crosswalk_source: Any,
    taxonomy_sources: TaxonomySources,
    layout_options: Mapping[str, Any],
    options: Options,
) -> ReviseReport:
    """Move the store's categories and documents to a new edition of its taxonomy."""
    # 1. Read the crosswalk, and the new edition if one is given.
    inputs = [CROSSWALK, TAXONOMY] if taxonomy_sources.given else [CROSSWALK]
    layout = given_layout(layout_options, inputs)
    moves, edition = _read(access, crosswalk_source, taxonomy_sources, layout, options)

    # The output is written before the store changes, and takes its name only after.
    with (
        _staged_output(options) as staged_path,
        access.transaction(dry_run=options.dry_run) as transaction,
        transaction.draft() as draft,
    ):
        assert transaction.base
        database = draft.database
        manifest = draft.manifest
        decisions.take_in(access.folder.path, database, manifest)
        taxonomy_edit = TaxonomyEdit(database, manifest)

        # 2. Choose the moves: the crosswalk's unless they are a repeat, and the deprecations.
        applied = manifest.remembered.get(APPLIED_MOVES, {})
        _check_old_ids(moves, taxonomy_edit)
        already_applied = _is_repeat(moves, taxonomy_edit, {} if options.force else applied)
        if already_applied:
            moves = {}
        deprecations = taxonomy_edit.deprecations(
            category for reading in edition for category in reading.categories
        )
        if deprecations:
            moves = {**deprecations.moves, **moves}

        # 3. Revise the taxonomy. A row such as `104,104` brings a retired category back.
        taxonomy_edit.restore(old for old, new in moves.items() if new == (old,))
        crosswalk = Crosswalk(taxonomy_edit.taxonomy, moves)
        taxonomy_edit.revise(crosswalk)
        chosen = layout.language if edition else None
        languages = LanguageEdit(taxonomy_edit, chosen, remembered_language(manifest.remembered))
        revised = set(crosswalk.all_targets(crosswalk.moves))
        _take_new_edition(taxonomy_edit, languages.merged(edition, options.force, revised))
        log_lines(languages.notes)
        if edition:
            remember_language(layout, manifest.remembered)

        # 4. Move the documents, save the taxonomy, and move the rules.
        refiled = refile(draft, crosswalk)
        if taxonomy_edit.headings.issuperset(taxonomy_edit.ids()):
            raise CosimError("the crosswalk retires every category. Check its column of new ids.")
        changed_categories = taxonomy_edit.save()
        settle(draft)
        revised_rules = revise_rules(draft, crosswalk)
        manifest.remembered[APPLIED_MOVES] = _applied_after(applied, crosswalk, taxonomy_edit)

        # 5. List the documents that are left unfiled, with suggestions.
        if refiled.losses:
            _suggest(refiled.losses, transaction.base, draft, access.workers)
        unfiled = read_records(database, "audit/unfiled", top=None)
        _write_output(unfiled, staged_path, options)

        # 6. Report, and publish the draft if anything has changed.
        report = _report(crosswalk, refiled, unfiled, revised_rules, already_applied)
        if not options.dry_run and (crosswalk.moves or changed_categories):
            draft.finish("revise", report["summary"], refiled.moved + refiled.unfiled)
    return report


def _read(
    access: Access,
    crosswalk_source: Any,
    taxonomy_sources: TaxonomySources,
    given: Layout,
    options: Options,
) -> tuple[Moves, list[Reading]]:
    """Return the crosswalk's rows and the new edition's files, and log how they were read."""
    remembered = access.with_current(lambda generation: generation.manifest.remembered)
    layout = recall_for_taxonomy(given, remembered)
    readings = [Reading()]
    moves = read_crosswalk(crosswalk_source, layout, readings[0])
    taxonomy_sources.read(layout, readings)
    for reading in readings:
        log_lines(reading.lines(more=options.dry_run))
    return moves, readings[1:]


def _check_old_ids(moves: Moves, taxonomy_edit: TaxonomyEdit) -> None:
    if not any(old in taxonomy_edit.taxonomy or old in taxonomy_edit.retired for old in moves):
        raise CosimError(
            "none of the crosswalk's old ids is in the store. The old id comes first in a row."
        )


def _is_repeat(moves: Moves, taxonomy_edit: TaxonomyEdit, applied: AppliedMoves) -> bool:
    """Return whether earlier revisions have applied all these moves. Raise if only some.

    Applied twice, a crosswalk that reuses ids would move the same documents on again.
    """
    effective = Crosswalk(taxonomy_edit.taxonomy, moves).moves
    if not effective:
        # Nothing is left to move. That is a repeat if an old id has been retired already.
        return any(old in taxonomy_edit.retired and new != (old,) for old, new in moves.items())
    repeated = [old for old, new in effective.items() if applied.get(old) == sorted(new)]
    if 0 < len(repeated) < len(effective):
        raise CosimError(
            f"an earlier revision has applied the row for {repeated[0]!r} (such rows: "
            f"{len(repeated):,}). Take them out, or give --force to apply them again."
        )
    return bool(repeated)


def _applied_after(
    applied: AppliedMoves, crosswalk: Crosswalk, taxonomy_edit: TaxonomyEdit
) -> AppliedMoves:
    """Return the moves to remember after this revision.

    An earlier move is forgotten once its old id gets documents again, since it may then be meant.
    """
    refilled = set(crosswalk.all_targets(crosswalk.moves))
    moves = {old: new for old, new in applied.items() if old not in refilled}
    moves |= {old: sorted(new) for old, new in crosswalk.moves.items()}
    return {old: new for old, new in moves.items() if old in taxonomy_edit.taxonomy}


def _take_new_edition(taxonomy_edit: TaxonomyEdit, edition: list[Category]) -> None:
    """Update the taxonomy. A retired id that comes with another name is a new category."""
    for new in edition:
        old = taxonomy_edit.retired.get(new.id)
        if old is None or new.retired:
            continue
        if _has_another_name(old.category(), new):
            del taxonomy_edit.retired[new.id]
    taxonomy_edit.update(edition)


def _has_another_name(old: Category, new: Category) -> bool:
    """Return whether the two have different names in some language in which both have one."""
    old_names = {wording.language: wording.name for wording in old.by_language}
    return any(
        wording.name and old_names.get(wording.language) not in (None, "", wording.name)
        for wording in new.by_language
    )


def _suggest(losses: list[Loss], base: Generation, draft: Draft, workers: Workers) -> None:
    """Note for each lost label a category that is suggested for its document's text."""
    from cosimdb.training.suggestions import suggest  # a plain renaming does not wait for numba

    documents = id_table(loss.document for loss in losses)
    text_of = dict(draft.database.rows("history/read_texts", wanted=documents))
    texts = [text_of[loss.document] for loss in losses]
    suggestions = suggest(base, draft, texts, [loss.options for loss in losses], workers)
    add_suggestions(draft, dict(zip(losses, suggestions, strict=True)))


def _staged_output(options: Options) -> AbstractContextManager[Path | None]:
    """Give a temporary path for the output, or None if there is nothing to write."""
    if options.output and not options.dry_run:
        return staged(Path(options.output))
    return nullcontext()


def _write_output(unfiled: Records, staged_path: Path | None, options: Options) -> None:
    """Write the list to the staged path. A dry run has none, and only checks the output."""
    if not options.output:
        return
    format = choose_format(options.format, options.output)
    check_kind(options.output, rows_kind(unfiled.schema.names, format))
    if staged_path:
        write_records(unfiled, format, staged_path)


def _report(
    crosswalk: Crosswalk, refiled: Refiled, unfiled: Records, rules: Revision, already_applied: bool
) -> ReviseReport:
    counts = crosswalk.counts()
    if already_applied:
        summary = "This crosswalk has been applied already, so no document moved."
    else:
        categories = ", ".join(f"{count:,} {change}" for change, count in counts.items() if count)
        summary = (
            f"Categories: {categories or 'none changed'}. "
            f"Documents: {refiled.moved:,} moved, {refiled.unfiled:,} to be filed again."
        )
    if refiled.gold_lost:
        summary += f" Gold documents that lost a label: {refiled.gold_lost:,}."
    return ReviseReport(
        renamed=counts["renamed"],
        merged=counts["merged"],
        split=counts["split"],
        retired=counts["retired"],
        moved=refiled.moved,
        unfiled=unfiled,
        revised_rules=rules.report(),
        already_applied=already_applied,
        summary=" ".join([summary, *rules.sentences()]),
    )
