"""Upgrade a store whose model this code cannot load, which is one of format 1.

What users put in is copied to a new store as it stood at the last retrain, and a model is built
there. Then the later changes are copied too, so they stay pending. Nothing from before an upgrade
can be rolled back.
"""

import logging
import weakref
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from cosimdb.errors import CosimError
from cosimdb.settings import Settings
from cosimdb.store import files
from cosimdb.store.generations import Folder, Generation
from cosimdb.store.manifest import FORMAT
from cosimdb.store.transaction import Transaction, open_database
from cosimdb.training import pipeline
from cosimdb.workers import Workers

log = logging.getLogger("cosimdb")
USERS_TABLES = {
    *("documents", "superseded", "categories", "edges", "runs"),
    *("statements", "standings", "editions"),
}


def upgrade(transaction: Transaction, dry_run: bool) -> Generation:
    """Publish the transaction's base in the running format, and return the new generation.

    A dry run only builds it, beside its drafts.
    """
    old = transaction.base
    assert old
    store = Folder(transaction.store_path)
    if dry_run:
        log.warning(
            f"{store.path} has format {old.manifest.format}, so this dry run first builds its "
            "model in the temporary folder. Without --dry-run, the store would be upgraded."
        )
        return _rebuild(store, old, transaction.folder.path.parent, transaction.workers)
    log.warning(
        f"Upgrading {store.path} to format {FORMAT}. This is done once, and takes as long "
        "as a full retrain. Older versions of cosimdb cannot read the result."
    )
    # Named as generation 0, so that the next writer removes it if this one is killed.
    with TemporaryDirectory(prefix="0-", dir=old.path.parent, ignore_cleanup_errors=True) as place:
        rebuilt = _rebuild(store, old, Path(place), transaction.workers)
        with replace(transaction, base=rebuilt).draft() as draft:
            draft.finish("upgrade", f"Upgraded from format {old.manifest.format} to {FORMAT}.", 0)
    return transaction.folder.current()


def temporary_copy(store: Folder, old: Generation, workers: Workers, owner: object) -> Generation:
    """Return an upgraded copy of a read-only store. It is removed when its `owner` is."""
    log.warning(
        f"{store.path} has format {old.manifest.format} and is read-only, so each start "
        "builds its model again. Open it once with permission to write, and it stays upgraded."
    )
    place = Path(mkdtemp(prefix="cosimdb-"))
    weakref.finalize(owner, files.remove, place)
    return _rebuild(store, old, place, workers)


def _rebuild(store: Folder, old: Generation, place: Path, workers: Workers) -> Generation:
    """Make a new store in a place, with the state of an old generation. Return its current one."""
    folder = Folder(place / "store")
    new = Transaction(folder.path, folder, None, workers)
    with folder.locked(wait=0, create=True):
        if old.manifest.retrains:
            learnt = _last_retrain(store, old, workers)
            if learnt is None:  # so the pending changes are learnt with the rest
                settled = replace(old.manifest, documents_changed=False, taxonomy_changed=False)
                old = replace(old, manifest=settled)
                learnt = old
            # The build then gets the number of the retrain that it stands for.
            _copy_users_rows(new, learnt, learnt.manifest.number - 1)
            settings = Settings.from_saved(learnt.manifest.settings)
            pipeline.retrain(replace(new, base=folder.current()), settings, pipeline.Options())
            new = replace(new, base=folder.current())
        _copy_users_rows(new, old, old.manifest.number)
        return folder.current()


def _last_retrain(store: Folder, old: Generation, workers: Workers) -> Generation | None:
    """Return the generation that the last retrain published, or None if it is lost."""
    if not old.manifest.behind:
        return old
    try:
        generation = store.generation(old.manifest.retrains[-1])
        with open_database(generation, workers):
            return generation
    except CosimError:
        return None


def _copy_users_rows(transaction: Transaction, source: Generation, number: int) -> None:
    """Publish a generation of that number, with the source's documents, taxonomy and history."""
    with transaction.draft() as draft:
        draft.database.take_tables(source.database, USERS_TABLES)
        draft.database.run("ingest/trace_paths")
        draft.database.run("ingest/count_filed")
        if not source.manifest.behind:
            draft.database.remove("superseded")
        manifest = draft.manifest
        manifest.number = number
        manifest.settings = manifest.settings or source.manifest.settings
        manifest.last_key = source.manifest.last_key
        manifest.declared = source.manifest.declared
        manifest.documents_changed = source.manifest.documents_changed
        manifest.taxonomy_changed = source.manifest.taxonomy_changed
        manifest.text_removed = source.manifest.text_removed
        draft.compact = transaction.base is not None
        draft.command = "upgrade"  # and not `finish`, since the history is the source's alone
