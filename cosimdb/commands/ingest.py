"""Add, change and delete documents, categories and rules. docs/updates.md gives the rules."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, cast

from cosimdb.commands.access import Access
from cosimdb.commands.column_hints import column_hints
from cosimdb.commands.provenance import Provenances
from cosimdb.errors import CosimError
from cosimdb.readers.bad_rows import BadRows, RowError
from cosimdb.readers.cells import checked_text, listed
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.exports import export_parts, exported_options, exported_rules
from cosimdb.readers.layout import DOCUMENTS, RULES, TAXONOMY, Layout, warn_unused
from cosimdb.readers.reading import Reading
from cosimdb.readers.remembered import (
    given_layout,
    recall,
    recall_for_taxonomy,
    remember,
    remember_language,
    remembered_language,
)
from cosimdb.readers.resolver import Resolver
from cosimdb.readers.rules import read_rule_rows
from cosimdb.readers.taxonomies.reader import TaxonomySources
from cosimdb.records import Category, Document
from cosimdb.reports import DeleteReport, IngestReport
from cosimdb.store import decisions, mass_changes
from cosimdb.store.database import Database
from cosimdb.store.editing import ChangeCounts, Edit, Kind
from cosimdb.store.languages import LanguageEdit, described
from cosimdb.store.last_input import InputFiles
from cosimdb.store.refiling import refile, settle
from cosimdb.store.rules import Replacement, Revision, replace_rules, revise_rules
from cosimdb.store.tables import read_ids, read_rules
from cosimdb.store.taxonomy_edit import TaxonomyEdit
from cosimdb.store.transaction import Draft
from cosimdb.taxonomy import Crosswalk
from cosimdb.workers import Progress
from cosimdb.writers.outputs import check_output
from cosimdb.writers.rejects import write_rejects

log = logging.getLogger("cosimdb")

_SUBJECTS = {
    "labelled": "Documents",
    "unlabelled": "Unlabelled documents",
    "gold": "Gold documents",
    "machine": "Documents labelled by a machine",
}


class Options(NamedTuple):
    rules: Any = None  # a source of the rules that replace the store's own
    unlabelled: bool = False
    gold: bool = False
    machine: bool = False
    sync: bool = False  # delete the documents that this kind of input has supplied, and now lacks
    force: bool = False  # take an input that looks like a mistake
    add_categories: bool = False  # make a category of each unknown label
    max_change: float | None = None  # the share of the documents that a normal night may change
    rejects: str | PathLike[str] | None = None  # the file in which bad rows are set aside
    dry_run: bool = False
    quiet: bool = False  # do not log how the files were read

    @property
    def kind(self) -> Kind:
        if self.gold:
            return "gold"
        if self.machine:
            return "machine"
        return "unlabelled" if self.unlabelled else "labelled"


def ingest(
    access: Access,
    sources: Sequence[Any],
    taxonomy_sources: TaxonomySources,
    layout_options: Mapping[str, Any],
    options: Options,
) -> IngestReport:
    """Store the sources' documents, the categories and the rules as the store's next generation.

    All that is written goes to a draft, so an error before the last step changes nothing.
    """
    # 1. Check the arguments.
    layout = _check_arguments(access, sources, taxonomy_sources, layout_options, options)
    if options.kind == "labelled":
        sources = [part for source in sources for part in export_parts(source)]

    with access.transaction(create=True, dry_run=options.dry_run) as transaction:
        # 2. Stop here if these very files made the store's latest change.
        base = transaction.base
        files = _input_files(sources, taxonomy_sources, layout, options)
        if base and sources and not options.dry_run:
            earlier_report = files.last_report(base.manifest.remembered, options.sync)
            if earlier_report:
                return _report_no_change(earlier_report, options)

        readings = _Readings(options.dry_run)
        with transaction.draft() as draft, readings.logged_if_dry_run_fails():
            database = draft.database
            manifest = draft.manifest
            progress = access.workers.progress

            # 3. Take in what has come by the journal since the last write, and start the edits.
            decisions.take_in(access.folder.path, database, manifest)
            remembered_before = deepcopy(manifest.remembered)
            if options.max_change is not None:
                manifest.remembered["max_change"] = options.max_change
            taxonomy_edit = TaxonomyEdit(database, manifest)
            edit = Edit(database, manifest, options.kind)
            is_first = not database.run("ingest/has_kind", kind=options.kind)
            readings.in_full = is_first or options.dry_run

            # 4. Read the taxonomy, and retire the categories that its publisher has deprecated.
            taxonomy_layout = recall_for_taxonomy(layout, manifest.remembered)
            categories = taxonomy_sources.read(taxonomy_layout, readings.taxonomies)
            language = remembered_language(manifest.remembered)
            if categories or layout.language:
                languages = LanguageEdit(taxonomy_edit, layout.language, language)
                worded = languages.merged(readings.taxonomies, options.force)
                taxonomy_edit.update(worded, taxonomy_sources.hierarchy)
                readings.notes += languages.notes
                if not categories:
                    _check_language(languages, layout, is_alone=not sources)
                remember_language(layout, manifest.remembered)
            deprecations = taxonomy_edit.deprecations(categories)
            if deprecations:
                taxonomy_edit.revise(deprecations)
            if categories:
                manifest.declared = True

            # 5. Read the rules. Their categories may come with the documents, and are found later.
            rules_source = _rules_source(sources, options, database, is_first)
            rule_rows = None
            if rules_source is not None:
                rules_layout = _rules_layout(layout, has_documents=bool(sources))
                rule_rows = read_rule_rows(rules_source, rules_layout, readings.rules)

            # 6. Read the documents into temporary tables, with their labels as category ids.
            bad_rows = BadRows(keep=options.rejects is not None)
            labels = None
            if sources and not options.unlabelled:
                may_add = options.add_categories or not manifest.declared
                labels = _Labels(taxonomy_edit, may_add)
            document_layout = recall(layout, manifest.remembered)
            stager = _Stager(edit, taxonomy_edit, labels, bad_rows, progress)
            for source in sources:
                reading = Reading()
                readings.documents.append(reading)
                stager.stage(source, document_layout, reading)
            bad_rows.check()
            if edit.rows:
                _check_field_columns(layout, readings.documents)
            if labels and labels.new_categories:
                languages = LanguageEdit(taxonomy_edit, layout.language, language)
                taxonomy_edit.update(languages.in_shown_language(labels.new_categories))
            remember(layout, readings.text_columns, manifest.remembered, options.kind == "labelled")
            if base is None and sources:
                _adopt_options(exported_options(sources[0]), manifest.remembered)
            rejects_file = _set_aside(bad_rows, options)

            # 7. Compare them with the stored ones, and refuse what looks like a mistake.
            changes = edit.compare(sync=options.sync, spared=bad_rows.ids)
            max_change = manifest.remembered.get("max_change", mass_changes.MAX_CHANGE)
            if not options.force:
                mass_changes.check(edit, changes, bad_rows.without_id, max_change)
            if changes.added or changes.replaced:  # a row with a stored text keeps its fields
                for reading in readings.documents:
                    reading.warn_of_lacking_fields()
            own_answers = 0 if options.machine else database.run("ingest/count_machine_rows")
            hints = column_hints(database) if readings.in_full or layout.field_columns else []

            # 8. Write the documents, and then the taxonomy, which depends on the labels in use.
            edit.apply(changes)
            # Only the database holds metadata. After a removed text, a retrain rewrites it anyway.
            draft.compact = edit.metadata_removed and not manifest.text_removed
            unfiled = _unfile(draft, deprecations, max_change, options.force) if deprecations else 0
            changed_categories = taxonomy_edit.save()
            has_changes = changes.total > 0 or changed_categories > 0
            if has_changes or edit.has_news:
                settle(draft)

            # 9. Write the rules, which depend on the taxonomy.
            new_rules = None
            revised_rules = Revision()
            if rule_rows is not None:
                separator = document_layout.path_separator
                new_rules = replace_rules(draft, rule_rows, readings.rules.file, separator)
                has_changes |= new_rules.changed
            elif deprecations:
                revised_rules = revise_rules(draft, deprecations)

            # 10. Report, and publish the draft if anything has changed.
            counts = {
                "rows": edit.rows,
                **changes._asdict(),
                "categories": changed_categories,
                "unfiled": unfiled,
                "upheld": edit.upheld,
                "own_answers": own_answers,
                "left_as_gold": edit.left_as_gold,
                "repeated_ids": edit.repeated,
                "rejected": bad_rows.count,
                "rejects": str(rejects_file) if rejects_file else None,
                "understood": readings.lines() + hints,
            }
            report = _report(counts, changes, options.kind, new_rules, revised_rules)
            if not options.quiet:
                log_lines(report["understood"])
            if options.dry_run:
                return report
            if base is None and not has_changes:
                raise CosimError("there are no documents or categories in this input.")
            if has_changes or edit.has_news or manifest.remembered != remembered_before:
                if not bad_rows.count:
                    files.note(manifest.remembered, report, whole=options.sync or is_first)
                draft.finish("ingest", report["summary"], changes.total)
    return report


def delete(access: Access, given_ids: Iterable[Any]) -> DeleteReport:
    """Delete documents with their histories, or raise and delete none if an id is unknown."""
    ids = {checked_text(str(id)) for id in given_ids}
    with access.transaction() as transaction, transaction.draft() as draft:
        decisions.take_in(access.folder.path, draft.database, draft.manifest)
        edit = Edit(draft.database, draft.manifest)
        changes = edit.compare(deleted=sorted(ids))
        # A rollback may have taken a document away, and left the decisions on it.
        if changes.deleted < len(ids) and (unknown := sorted(ids - read_ids(draft.database))):
            more = f" (or {len(unknown) - 1:,} other ids)" if len(unknown) > 1 else ""
            raise CosimError(f"no document has the id {unknown[0]!r}{more}. Nothing was deleted.")
        changes = changes._replace(deleted=len(ids))
        report = DeleteReport(deleted=changes.deleted, summary=f"Documents: {changes}.")
        if ids:
            edit.apply(changes)
            draft.finish("delete", report["summary"], changes.deleted)
    return report


def log_lines(lines: Iterable[str]) -> None:
    for line in lines:
        log.info("%s", line)


def _check_arguments(
    access: Access,
    sources: Sequence[Any],
    taxonomy_sources: TaxonomySources,
    layout_options: Mapping[str, Any],
    options: Options,
) -> Layout:
    """Raise for a wrong argument, warn of one that has no effect, and return the layout."""
    if options.gold and options.unlabelled:
        raise CosimError("gold documents need labels. Give --gold or --unlabelled, not both.")
    if options.machine and (options.gold or options.unlabelled):
        other = "--gold" if options.gold else "--unlabelled"
        raise CosimError(f"--machine is for a program's labels. Give it or {other}, not both.")
    max_change = options.max_change
    if max_change is not None and not 0 <= max_change <= 1:
        raise CosimError(f"--max-change is a share from 0 to 1, such as 0.1, not {max_change}.")

    inputs = [DOCUMENTS] if sources else []
    if taxonomy_sources.given:
        inputs.append(TAXONOMY)
    if options.rules is not None:
        inputs.append(RULES)
    # With no taxonomy to read, --language still chooses among the stored names.
    other_options = dict(layout_options)
    language = other_options.pop("language", None)
    layout = replace(given_layout(other_options, inputs, remembered=True), language=language)
    if inputs and not sources:
        flags = {
            "--unlabelled": options.unlabelled,
            "--gold": options.gold,
            "--machine": options.machine,
            "--add-categories": options.add_categories,
        }
        warn_unused([flag for flag, is_set in flags.items() if is_set], "with no documents to read")
    elif options.unlabelled and options.add_categories:
        warn_unused(["--add-categories"], "on unlabelled documents")

    if options.rejects is not None:
        check_output(options.rejects, access.folder.path)
    has_other_work = bool(inputs or language) or max_change is not None
    if not sources and (options.sync or not has_other_work):
        raise CosimError("there is nothing to ingest. Give a file of documents.")
    return layout


def _input_files(
    sources: Sequence[Any], taxonomy_sources: TaxonomySources, layout: Layout, options: Options
) -> InputFiles:
    # A names file overrides a hierarchy's names, so the two are only recognised together.
    role = "names" if taxonomy_sources.hierarchy is None else "hierarchy"
    rules = [] if options.rules is None else [options.rules]
    sources_by_role = {"documents": sources, role: taxonomy_sources.given, "rules": rules}
    return InputFiles(sources_by_role, options=(layout, options.kind, options.max_change))


@dataclass
class _Readings:
    """How each source has been read so far, to be told to the user."""

    dry_run: bool
    in_full: bool = False  # describe the document files too, and not just what was unusual in them
    taxonomies: list[Reading] = field(default_factory=list)
    documents: list[Reading] = field(default_factory=list)
    rules: Reading = field(default_factory=Reading)
    notes: list[str] = field(default_factory=list)  # on the taxonomy as a whole

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns that gave the texts of the first source."""
        return self.documents[0].named("text") if self.documents else ()

    def lines(self) -> list[str]:
        described = self.taxonomies + self.documents if self.in_full else self.taxonomies
        lines = []
        for reading in [*described, self.rules]:
            if reading.file:
                lines += reading.lines(more=self.dry_run)
        if not self.in_full:
            for reading in self.documents:
                lines += [f"{reading.file}: {note}" for note in reading.notes]
        return lines + self.notes

    @contextmanager
    def logged_if_dry_run_fails(self) -> Iterator[None]:
        """Log the lines if a dry run is refused, since they often show the cause."""
        try:
            yield
        except CosimError:
            if self.dry_run:
                log_lines(self.lines())
            raise


class _Labels:
    """Turns the labels of rows into category ids.

    On most nights every label is an id already, and then only the taxonomy's ids are read.
    """

    def __init__(self, taxonomy_edit: TaxonomyEdit, may_add: bool) -> None:
        self._taxonomy_edit = taxonomy_edit
        self._may_add = may_add
        self._resolver: Resolver | None = None
        self.known_ids = taxonomy_edit.ids()

    @property
    def new_categories(self) -> list[Category]:
        """The categories that were made for unknown labels."""
        return self._resolver.added if self._resolver else []

    def with_ids(self, document: Document) -> Document:
        """Return the document with ids for labels. Raise a RowError for a bad label."""
        if self.known_ids.issuperset(document.labels):
            return document
        if self._resolver is None:
            retired = self._taxonomy_edit.retired.values()
            self._resolver = Resolver(self._taxonomy_edit.taxonomy, self._may_add, retired)
        ids = self._resolver.resolve(document)
        return document if ids == document.labels else document._replace(labels=ids)


@dataclass
class _Stager:
    """Reads sources into an edit. With no `labels`, their rows are taken as unlabelled."""

    edit: Edit
    taxonomy_edit: TaxonomyEdit
    labels: _Labels | None
    bad_rows: BadRows
    progress: Progress

    def stage(self, source: Any, layout: Layout, reading: Reading) -> None:
        documents = read_documents(
            source,
            layout,
            labelled=self.labels is not None,
            reject=self.bad_rows,
            reading=reading,
            known=self.labels.known_ids if self.labels else set(),
            needs_fields=False,
            allows_none=self.edit.kind == "gold",
        )
        provenances = Provenances(self.edit.kind, self.taxonomy_edit, reading)
        self.edit.stage(self._good_rows(documents, provenances), provenances.of, self.progress)
        if not self.labels:
            reading.ignore_labels()
        if reading.named("field"):
            self.edit.note_field_columns()

    def _good_rows(
        self, documents: Iterable[Document], provenances: Provenances
    ) -> Iterator[Document]:
        for document in documents:
            try:
                if self.labels:
                    document = self.labels.with_ids(document)
                if document.metadata:
                    provenances.check(document)
            except RowError as error:
                self.bad_rows(error)
            else:
                yield document


def _check_language(languages: LanguageEdit, layout: Layout, is_alone: bool) -> None:
    """Raise or warn if --language came with no taxonomy, and the store has no names in it."""
    if languages.has_chosen():
        return
    if not is_alone:
        warn_unused(["--language"], "with no taxonomy to read, and is only remembered")
        return
    known = described(languages.languages())
    others = f", only in {known}" if known else ""
    raise CosimError(
        f"the store has no names in {layout.language!r}{others}. Give a file that has them, with "
        f"--names FILE --language {layout.language}."
    )


def _rules_source(
    sources: Sequence[Any], options: Options, database: Database, is_first: bool
) -> Any:
    """Return the source of the new rules, if any: the given one, or that of a restored export."""
    if options.rules is not None or not sources or options.kind != "labelled":
        return options.rules
    exported = exported_rules(sources[0])
    if exported and (not is_first or read_rules(database)):
        log.warning(
            "%s is not read, since this store has documents or rules of its own. To replace its "
            "rules by those, give --rules %s.",
            exported,
            exported.parent,
        )
        return None
    return exported


def _rules_layout(layout: Layout, has_documents: bool) -> Layout:
    """Return the options for reading rules. A format or a sheet is the documents', if any come."""
    return replace(layout, input_format=None, sheet=None) if has_documents else layout


def _adopt_options(exported: dict[str, Any], remembered: dict[str, Any]) -> None:
    """Have a store that is being restored remember the options that its original did."""
    if (max_change := exported.pop("max_change", None)) is not None:
        remembered.setdefault("max_change", max_change)
    layout = given_layout(exported, [DOCUMENTS, TAXONOMY], remembered=True)
    remember(layout, (), remembered, labelled=False)


def _check_field_columns(layout: Layout, readings: list[Reading]) -> None:
    """Raise if no row has a value for a given field. A misspelt name would be remembered."""
    for name in layout.field_columns:
        if all(name in reading.absent_fields for reading in readings):
            columns = listed(list(readings[0].columns))
            raise CosimError(
                f"no row has a value for --field-column {name!r}. The columns are {columns}."
            )


def _set_aside(bad_rows: BadRows, options: Options) -> Path | None:
    """Write the bad rows, unless this is a dry run, and warn of them. Return their file."""
    file = None
    if options.rejects is not None and not options.dry_run:
        file = write_rejects(bad_rows, Path(options.rejects))
    if bad_rows.count:
        where = f"set aside in {file}" if file else "that would be set aside"
        log.warning("Bad rows %s: %s.", where, f"{bad_rows.count:,}")
    return file


def _unfile(draft: Draft, deprecations: Crosswalk, max_change: float, force: bool) -> int:
    """Take the deprecated labels off their documents, and return how many documents lost one."""
    stored = draft.database.run("ingest/count_stored")
    refiled = refile(draft, deprecations)
    if not force and mass_changes.is_many(refiled.unfiled, stored, max_change):
        raise CosimError(
            f"the taxonomy retires the labels of {refiled.unfiled:,} of {stored:,} documents. "
            "Move them first with `cosimdb revise`, or give --force to leave them unfiled."
        )
    return refiled.unfiled


def _report(
    counts: dict[str, Any],
    changes: ChangeCounts,
    kind: Kind,
    new_rules: Replacement | None,
    revised_rules: Revision,
) -> IngestReport:
    """Return the whole report: the counts, and a summary of those that are not 0."""
    sentences = [f"{_SUBJECTS[kind]}: {changes}."]
    upheld_for = "a person's" if kind == "machine" else "a reviewer's"
    templates = {
        "categories": "Categories: {:,} new or changed.",
        "unfiled": "Documents that lost a retired label: {:,}.",
        "upheld": f"Rows that keep {upheld_for} labels: {{:,}}.",
        "own_answers": "Rows that still have the answer of `classify`, taken as a machine's: {:,}.",
        "left_as_gold": "Rows left out because their ids are gold: {:,}.",
    }
    for name, template in templates.items():
        if counts[name]:
            sentences.append(template.format(counts[name]))
    if new_rules:
        sentences.append(new_rules.summary())
    sentences += revised_rules.sentences()
    report = {
        **counts,
        "rules_added": new_rules.added if new_rules else 0,
        "rules_removed": new_rules.removed if new_rules else 0,
        "revised_rules": revised_rules.report(),
        "summary": " ".join(sentences),
    }
    return cast(IngestReport, report)


def _report_no_change(earlier_report: dict[str, Any], options: Options) -> IngestReport:
    """Return the report of ingesting the same files again, and see that `rejects` exists."""
    if options.rejects is not None:
        write_rejects(BadRows(), Path(options.rejects))
    no_changes = ChangeCounts()
    counts = earlier_report | no_changes._asdict() | {"categories": 0, "unfiled": 0}
    same_rules = None if options.rules is None else Replacement()
    return _report(counts, no_changes, options.kind, same_rules, Revision())
