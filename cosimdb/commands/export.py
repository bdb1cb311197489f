"""Export a store that answers as this one does, and holds none of its documents."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from cosimdb.commands.access import Access
from cosimdb.errors import CosimError
from cosimdb.saving import strip
from cosimdb.store import schema
from cosimdb.store.database import Database, Limits
from cosimdb.store.generations import Folder, Generation
from cosimdb.store.manifest import Manifest

TABLES = {
    *("categories", "edges", "retired", "runs"),
    *("settings", "lineage", "learnt_categories", "clusters", "cluster_categories"),
}
"""Any other table stays empty, so a new one cannot leak."""


def export_model(access: Access, folder: Path) -> dict[str, Any]:
    """An earlier export in that folder is replaced in one step, so a server can go on."""
    target = Folder(folder)
    if target.path.resolve().is_relative_to(access.folder.path.resolve()):
        raise CosimError(f"{target.path} is within the store. Give another folder.")
    access.with_current(lambda source: _write(access, access.upgraded(source), target))
    size = target.disk_use()
    summary = f"Wrote a model-only store of {size / 1e6:,.1f} MB to {target.path}."
    return {"files": [str(target.path)], "disk_bytes": size, "summary": summary}


def _write(access: Access, source: Generation, target: Folder) -> None:
    access.require_model(source)
    with target.locked(access.wait, create=True):
        if target.exists() and not target.current(spare=True).manifest.model_only:
            raise CosimError(f"{target.path} is a store with documents. Give another folder.")
        draft = target.draft(Generation(source.path, _shipped(source.manifest)))
        draft.manifest.schema = schema.version()
        draft.manifest.model_files = strip(source, draft.path)
        with Database.open(draft.database, Limits(), writable=True, small=True) as database:
            database.take_tables(source.database, TABLES)
        target.complete(draft, None)
        target.publish(draft)


def _shipped(manifest: Manifest) -> Manifest:
    shipped = deepcopy(manifest)
    shipped.number -= 1  # a first export then has the number of the generation that it came from
    shipped.model_only, shipped.undo = True, []
    shipped.documents_changed = shipped.taxonomy_changed = shipped.text_removed = False
    return shipped
