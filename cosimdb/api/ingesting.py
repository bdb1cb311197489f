"""Add, change and delete documents and categories."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cosimdb.api.access import Access, Draft
from cosimdb.errors import CosimError, InputError
from cosimdb.readers import BadRows, Layout, Resolver, read_documents, read_hierarchy, read_names
from cosimdb.records import Category, Document
from cosimdb.store.editing import Changes, Edit, Kind, read_ids, read_taxonomy, write_taxonomy
from cosimdb.taxonomy import Taxonomy

MASS_SHARE, MASS_DOCUMENTS = 0.1, 10
"""`sync` refuses to delete more than both of these, or more than half, unless forced."""


class Options(NamedTuple):
    sync: bool
    force: bool
    add_categories: bool
    rejects: Path | None
    dry_run: bool
    kind: Kind = "labelled"


def ingest(
    access: Access,
    sources: Sequence[Any],
    hierarchy: Any,
    names: Any,
    layout: Layout,
    options: Options,
) -> dict[str, Any]:
    if not sources and (options.sync or (hierarchy is None and names is None)):
        raise CosimError("there is nothing to ingest. Give a file of documents.")
    given = read_categories(hierarchy, names, layout)
    with access.locked(create=True) as base, access.drafting(base) as draft:
        database, manifest = draft.database, draft.generation.manifest
        before = read_taxonomy(database)
        taxonomy = updated(before, given, hierarchy) if given else before
        manifest.declared |= bool(given)
        resolver = Resolver(taxonomy, options.add_categories or not manifest.declared)
        edit, bad = Edit(database, manifest, options.kind), BadRows(options.rejects)
        for source in sources:
            labelled = options.kind != "unlabelled"
            documents = read_documents(source, layout, labelled=labelled, reject=bad)
            if not labelled:
                documents = (document._replace(labels=()) for document in documents)
            resolved = resolver.resolve_all(documents, bad, adopt_strays=not options.rejects)
            edit.stage(_with_some_text(resolved), access.workers.progress)
        bad.check()
        if resolver.added:
            taxonomy = Taxonomy([*taxonomy, *resolver.added])
        changes = edit.compare(sync=options.sync)
        if changes.deleted and not options.force:
            _check_deletions(changes.deleted, edit.rows - edit.united - changes.added, bad.count)
        categories = len(taxonomy.differences(before))
        if not options.dry_run and (changes.total or categories):
            if categories:
                write_taxonomy(database, manifest, taxonomy)
            edit.apply(changes)
            draft.finish("ingest", summarise(changes, categories), changes.total)
        elif base is None and not options.dry_run:
            raise CosimError("there are no documents or categories in this input.")
    return {
        "rows": edit.rows,
        **changes._asdict(),
        "repeated_ids": edit.repeated,
        "rejected": bad.count,
        "categories": categories,
        "summary": summarise(changes, categories),
    }


def delete(access: Access, ids: Sequence[str]) -> dict[str, Any]:
    with access.locked() as base, access.drafting(base) as draft:
        changes = _delete(draft, ids)
    return {"deleted": changes.deleted, "summary": summarise(changes, 0)}


def read_categories(hierarchy: Any, names: Any, layout: Layout) -> list[Category]:
    structure = [] if hierarchy is None else read_hierarchy(hierarchy, layout)
    return structure + ([] if names is None else read_names(names, layout))


def updated(taxonomy: Iterable[Category], given: list[Category], source: Any) -> Taxonomy:
    try:
        return Taxonomy([*taxonomy, *given])
    except InputError as error:
        raise InputError(
            error.cause, str(source) if isinstance(source, str | Path) else ""
        ) from None


def summarise(changes: Changes, categories: int) -> str:
    taxonomy = f" Categories: {categories:,} new or changed." if categories else ""
    return f"Documents: {changes}.{taxonomy}"


def _delete(draft: Draft, ids: Sequence[str]) -> Changes:
    edit = Edit(draft.database, draft.generation.manifest)
    changes = edit.compare(deleted=ids)
    if changes.deleted < len(set(ids)):
        unknown = sorted(set(ids) - read_ids(draft.database))
        more = f" (or {len(unknown) - 1:,} other ids)" if len(unknown) > 1 else ""
        raise CosimError(f"no document has the id {unknown[0]!r}{more}. Nothing was deleted.")
    if changes.deleted:
        edit.apply(changes)
        draft.finish("delete", summarise(changes, 0), changes.deleted)
    return changes


def _with_some_text(documents: Iterator[Document]) -> Iterator[Document]:
    """An export that has lost its texts would otherwise blank every stored one."""
    blanks, file = 0, ""
    for document in documents:
        yield document
        if document.text.strip():
            yield from documents
            return
        blanks, file = blanks + 1, document.file
    if blanks > 1:
        raise InputError(f"all {blanks:,} texts are empty. Check it, or give --text-column.", file)


def _check_deletions(deleted: int, kept: int, rejected: int) -> None:
    stored = deleted + kept
    if rejected:
        doubt = f"and some may be among the {rejected:,} bad rows. Correct those"
    elif deleted > kept or deleted > max(MASS_SHARE * stored, MASS_DOCUMENTS):
        doubt = "so the export may be cut short. Check it"
    else:
        return
    raise CosimError(
        f"--sync would delete {deleted:,} of {stored:,} documents, {doubt}, or give --force."
    )
