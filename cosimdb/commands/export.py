"""Export a store's documents and taxonomy, or a store that has only its model."""

from copy import deepcopy
from pathlib import Path

from cosimdb.commands.access import Access
from cosimdb.errors import CosimError
from cosimdb.readers.remembered import OPTIONS
from cosimdb.records import EXPORT_PARTS, Category
from cosimdb.reports import ExportReport
from cosimdb.store import schema
from cosimdb.store.database import Database, Limits
from cosimdb.store.generations import Folder, Generation
from cosimdb.store.manifest import Manifest
from cosimdb.store.tables import read_export_part, read_retired, read_rules, read_taxonomy
from cosimdb.writers.export import write_export
from cosimdb.writers.outputs import check_outside_store

MODEL_ONLY_TABLES = {
    *("categories", "edges", "retired", "wordings", "rules", "runs"),
    *("settings", "lineage", "learnt_categories", "clusters", "cluster_categories"),
}
"""The tables that a model-only store gets. Any other stays empty, so a new one cannot leak."""


def export_documents(access: Access, folder: Path) -> ExportReport:
    """Write the taxonomy, the rules and each kind of document, as `ingest` takes them."""
    access.require_documents()
    check_outside_store(folder, access.folder.path)
    with access.reading() as (generation, database):
        parts = {part: read_export_part(database, part) for part in EXPORT_PARTS}
        retired = [
            Category(old.id, old.name, (), synonyms=(), retired=True, wordings=old.wordings)
            for old in read_retired(database)
        ]
        remembered = generation.manifest.remembered
        options = dict(remembered.get(OPTIONS, {}))
        if "max_change" in remembered:
            options["max_change"] = remembered["max_change"]
        categories = [*read_taxonomy(database), *retired]
        files = write_export(parts, categories, options, folder, read_rules(database))
    sources = [str(file) for file in files if file.stem not in ("rules", "options")]
    return {"files": sources, "summary": f"Wrote {', '.join(map(str, files))}."}


def export_model(access: Access, folder: Path) -> ExportReport:
    """Write a model-only store. It replaces an earlier one in one step, so a server can go on."""
    target = Folder(folder)
    if target.path.resolve().is_relative_to(access.folder.path.resolve()):
        raise CosimError(f"{target.path} is within the store. Give another folder.")
    access.with_current(lambda source: _write_model(access, access.upgraded(source), target))
    size = target.disk_use()
    summary = f"Wrote a model-only store of {size / 1e6:,.1f} MB to {target.path}."
    return {"files": [str(target.path)], "disk_bytes": size, "summary": summary}


def _write_model(access: Access, source: Generation, target: Folder) -> None:
    from cosimdb.saving import save_for_answers  # an export of documents does not wait for numba

    access.require_model(source)
    with target.locked(access.wait, create=True):
        if target.exists() and not target.current(spare=True).manifest.model_only:
            raise CosimError(f"{target.path} is a store with documents. Give another folder.")
        draft = target.draft(Generation(source.path, _model_only_manifest(source.manifest)))
        draft.manifest.schema = schema.version()
        save_for_answers(source, draft)
        with Database.open(draft.database, Limits(), writable=True, small=True) as database:
            database.take_tables(source.database, MODEL_ONLY_TABLES)
        target.complete(draft, None)
        target.publish(draft)


def _model_only_manifest(source: Manifest) -> Manifest:
    manifest = deepcopy(source)
    manifest.number -= 1  # a first export then has the number of the generation that it came from
    manifest.model_only = True
    manifest.undo = []
    manifest.clear_pending()
    return manifest
