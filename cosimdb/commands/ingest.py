"""Add, change and delete documents and categories."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, cast

from cosimdb.commands.access import Access
from cosimdb.commands.column_hints import hints
from cosimdb.errors import CosimError
from cosimdb.readers.bad_rows import BadRows, RowError
from cosimdb.readers.cells import listed, shown
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.remembered import recall, recall_for_taxonomy, remember
from cosimdb.readers.resolver import Resolver
from cosimdb.readers.row_ids import bad_document
from cosimdb.readers.taxonomies.reader import read_hierarchy, read_names
from cosimdb.records import Category, Document
from cosimdb.reports import DeleteReport, IngestReport
from cosimdb.store import decisions, mass_changes
from cosimdb.store.editing import Changes, Edit, Kind, read_ids, write_unfiled
from cosimdb.store.last_input import Input
from cosimdb.store.taxonomy_edit import TaxonomyEdit, refile
from cosimdb.store.transaction import Draft
from cosimdb.workers import Progress
from cosimdb.writers.rejects import write_rejects

log = logging.getLogger("cosimdb")


class Options(NamedTuple):
    kind: Kind = "labelled"
    sync: bool = False
    force: bool = False
    add_categories: bool = False
    max_change: float | None = None
    rejects: Path | None = None
    dry_run: bool = False
    quiet: bool = False  # do not log what was understood


def ingest(
    access: Access,
    sources: Sequence[Any],
    hierarchy: Any,
    names: Any,
    layout: Layout,
    options: Options,
) -> IngestReport:
    others = (hierarchy, names, options.max_change)
    if not sources and (options.sync or all(it is None for it in others)):
        raise CosimError("there is nothing to ingest. Give a file of documents.")
    with access.transaction(create=True, dry_run=options.dry_run) as transaction:
        base = transaction.base
        # A names file overrides a hierarchy's names, so the two are known only together.
        taxonomy = [source for source in (hierarchy, names) if source is not None]
        role = "names" if hierarchy is None else "hierarchy"
        given = Input(
            {"documents": sources, role: taxonomy}, (layout, options.kind, options.max_change)
        )
        earlier = base and given.last_report(base.manifest.remembered, options.sync)
        if earlier and sources and not options.dry_run:
            return _unchanged(earlier, options)
        with transaction.draft() as draft:
            manifest = draft.generation.manifest
            decisions.fold(access.folder.path, draft.database, manifest)
            remembered = deepcopy(manifest.remembered)
            ingestion = _Ingestion(draft, layout, options)
            changes, report = ingestion.run(sources, hierarchy, names, access.workers.progress)
            changed = changes.total or report["categories"]
            if base is None and not changed and not options.dry_run:
                raise CosimError("there are no documents or categories in this input.")
            if not options.dry_run and (changed or remembered != manifest.remembered):
                if not report["rejected"]:
                    given.note(manifest.remembered, report, options.sync or ingestion.is_first)
                draft.finish("ingest", report["summary"], changes.total)
    return report


def delete(access: Access, ids: Sequence[str]) -> DeleteReport:
    with access.transaction() as transaction, transaction.draft() as draft:
        edit = Edit(draft.database, draft.generation.manifest)
        changes = edit.compare(deleted=ids)
        if changes.deleted < len(set(ids)):
            unknown = sorted(set(ids) - read_ids(draft.database))
            more = f" (or {len(unknown) - 1:,} other ids)" if len(unknown) > 1 else ""
            raise CosimError(f"no document has the id {unknown[0]!r}{more}. Nothing was deleted.")
        report = DeleteReport(deleted=changes.deleted, summary=f"Documents: {changes}.")
        if changes.deleted:
            edit.apply(changes)
            draft.finish("delete", report["summary"], changes.deleted)
    return report


def read_categories(
    hierarchy: Any, names: Any, layout: Layout, readings: list[Reading]
) -> list[Category]:
    """Adds to `readings` how each source was understood."""
    categories = []
    for read, source in ((read_hierarchy, hierarchy), (read_names, names)):
        if source is not None:
            readings.append(Reading())
            categories += read(source, layout, readings[-1])
    return categories


class _Ingestion:
    """One ingest into a draft: read the taxonomy, read the documents, then check and apply."""

    def __init__(self, draft: Draft, layout: Layout, options: Options) -> None:
        self._draft, self._layout, self._options = draft, layout, options
        self._database, self._manifest = draft.database, draft.generation.manifest
        self._categories = TaxonomyEdit(self._database, self._manifest)
        self._edit = Edit(self._database, self._manifest, options.kind)
        self._bad = BadRows(keep=options.rejects is not None)
        self._given: list[Category] = []
        self._taxonomies: list[Reading] = []
        self._documents: list[Reading] = []
        self.is_first = options.dry_run or not self._database.run(
            "ingest/has_kind", kind=options.kind
        )
        if options.max_change is not None:
            self._manifest.remembered["max_change"] = options.max_change
        self._max_change = self._manifest.remembered.get("max_change", mass_changes.MAX_CHANGE)

    def run(
        self, sources: Sequence[Any], hierarchy: Any, names: Any, progress: Progress
    ) -> tuple[Changes, IngestReport]:
        try:
            self._read_taxonomy(hierarchy, names)
            self._read_documents(sources, progress)
            changes, report = self._apply()
        except CosimError:
            if self._options.dry_run:
                tell(self._understood())
            raise
        if not self._options.quiet:
            tell(report["understood"])
        return changes, report

    def _read_taxonomy(self, hierarchy: Any, names: Any) -> None:
        layout = recall_for_taxonomy(self._layout, self._manifest.remembered)
        self._given = read_categories(hierarchy, names, layout, self._taxonomies)
        self._categories.update(self._given, hierarchy)
        if withdrawals := self._categories.withdrawals(self._given):
            self._categories.revise(withdrawals)
        self._withdrawals = withdrawals
        self._manifest.declared |= bool(self._given)

    def _read_documents(self, sources: Sequence[Any], progress: Progress) -> None:
        remembered, labelled = self._manifest.remembered, self._options.kind != "unlabelled"
        layout = recall(self._layout, remembered)
        known = self._known_ids() if sources and labelled else set()
        for source in sources:
            self._documents.append(reading := Reading())
            rows = read_documents(
                source,
                layout,
                labelled=labelled,
                reject=self._bad,
                reading=reading,
                known=known,
                needs_fields=False,
            )
            bare = (row._replace(labels=()) for row in rows)
            self._edit.stage(self._resolved(rows, known) if labelled else bare, progress)
            if reading.named("field"):
                self._edit.note_field_columns()
            if not labelled:
                reading.ignore_labels()
        self._bad.check()
        self._check_fields()
        if "_resolver" in vars(self):
            self._categories.update(self._resolver.added)
        texts = self._documents[0].named("text") if sources else ()
        remember(self._layout, texts, remembered, self._options.kind == "labelled")

    def _apply(self) -> tuple[Changes, IngestReport]:
        edit, bad, options = self._edit, self._bad, self._options
        set_aside = None
        if options.rejects and not options.dry_run:
            set_aside = write_rejects(bad, options.rejects)
        if bad.count:
            where = f"set aside in {set_aside}" if set_aside else "that would be set aside"
            log.warning("Bad rows %s: %s.", where, f"{bad.count:,}")
        changes = edit.compare(sync=options.sync, uphold=True, spared=bad.ids)
        if not options.force:
            mass_changes.check(edit, changes, bad.without_id, self._max_change)
        if changes.added or changes.replaced:  # a row with a stored text keeps the stored fields
            for reading in self._documents:
                reading.warn_of_lacking_fields()
        gold = self._database.run("ingest/count_known_ids", kind="gold")
        notes = hints(self._database) if self.is_first or self._layout.field_columns else []
        edit.apply(changes)
        # Only the database holds metadata. After a removed text, the retrain rewrites it anyway.
        self._draft.compact = edit.metadata_removed and not self._manifest.text_removed
        unfiled = self._withdraw()
        counts = {
            "categories": self._categories.save(),
            "unfiled": unfiled,
            "upheld": edit.upheld,
            "left_as_gold": 0 if options.kind == "gold" else gold,
        }
        report = {
            "rows": edit.rows,
            **changes._asdict(),
            **counts,
            "repeated_ids": edit.repeated,
            "rejected": bad.count,
            "rejects": set_aside and str(set_aside),
            "understood": self._understood() + notes,
            "summary": _summary(changes, options.kind, counts),
        }
        return changes, cast(IngestReport, report)

    def _understood(self) -> list[str]:
        """After the first ingest, only what is out of the ordinary is said of the documents."""
        whole = self._taxonomies + (self._documents if self.is_first else [])
        lines = [line for it in whole if it.file for line in it.lines(self._options.dry_run)]
        notes = [f"{it.file}: {note}" for it in self._documents for note in it.notes]
        return lines if self.is_first else lines + notes

    def _check_fields(self) -> None:
        """A misspelt field would be remembered, and missing from every document."""
        for name in self._layout.field_columns if self._edit.rows else ():
            if all(name in reading.absent_fields for reading in self._documents):
                columns = listed(list(self._documents[0].columns))
                raise CosimError(
                    f"no row has a value for --field-column {name!r}. The columns are {columns}."
                )

    def _known_ids(self) -> set[str]:
        """On most nights all labels are ids, and then no more of the taxonomy is read."""
        if not self._given:
            return {id for (id,) in self._database.rows("ingest/category_ids")}
        return {category.id for category in self._categories.taxonomy}

    @cached_property
    def _resolver(self) -> Resolver:
        categories = self._categories
        is_open = self._options.add_categories or not self._manifest.declared
        return Resolver(categories.taxonomy, is_open, categories.retired.values())

    def _resolved(self, documents: Iterable[Document], known: set[str]) -> Iterator[Document]:
        for document in documents:
            try:
                if not known.issuperset(document.labels):
                    labels = self._resolver.resolve(document)
                    if labels != document.labels:
                        document = document._replace(labels=labels)
                if document.metadata and _was_backed_off(document):
                    self._check_corrected(document)
            except RowError as error:
                self._bad(error)
            else:
                yield document

    def _check_corrected(self, document: Document) -> None:
        """An answer that backed off names a heading. Whoever corrects it chooses a leaf."""
        categories = self._categories
        for label in map(str, document.labels):
            if label not in categories.taxonomy or categories.is_heading(label):
                cause = (
                    f"the label {shown(label)} is an answer of `classify` that backed off, not a "
                    "true label. Give the exact category, or empty the row's decision cell."
                )
                raise bad_document(RowError(cause), document)

    def _withdraw(self) -> int:
        """Take the deprecated labels off the documents that still have them."""
        if not self._withdrawals:
            return 0
        stored = self._database.run("ingest/count_stored")
        refiled = refile(self._draft, self._withdrawals)
        if (
            mass_changes.is_many(refiled.unfiled, stored, self._max_change)
            and not self._options.force
        ):
            raise CosimError(
                f"the taxonomy retires the labels of {refiled.unfiled:,} of {stored:,} documents. "
                "Move them first with `cosimdb revise`, or give --force to leave them unfiled."
            )
        write_unfiled(self._database, [*refiled.waiting, *refiled.lost])
        return refiled.unfiled


def _was_backed_off(document: Document) -> bool:
    """Whether the row's labels are those that `classify` wrote beside that decision."""
    cells = document.metadata
    decision = cells.get("predicted_decision", cells.get("decision"))
    return decision == "backed_off" and "predicted_labels" not in cells and "labels" not in cells


def tell(lines: list[str]) -> None:
    for line in lines:
        log.info("%s", line)


def _unchanged(earlier: dict[str, Any], options: Options) -> IngestReport:
    if options.rejects:
        write_rejects(BadRows(), options.rejects)
    report = earlier | Changes()._asdict() | {"categories": 0, "unfiled": 0}
    return cast(IngestReport, report | {"summary": _summary(Changes(), options.kind, report)})


def _summary(changes: Changes, kind: Kind, counts: dict[str, int]) -> str:
    sentences = {
        "categories": "Categories: {:,} new or changed.",
        "unfiled": "Documents that lost a retired label: {:,}.",
        "upheld": "Rows that keep a reviewer's labels: {:,}.",
        "left_as_gold": "Rows left out because their ids are gold: {:,}.",
    }
    subject = "Documents" if kind == "labelled" else f"{kind.capitalize()} documents"
    told = (sentence.format(counts[name]) for name, sentence in sentences.items() if counts[name])
    return " ".join([f"{subject}: {changes}.", *told])
