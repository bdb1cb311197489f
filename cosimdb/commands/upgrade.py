"""Bring a store of format 1 to the running format.

Its model is never read. What users put in is copied to a scratch store, first as it stood at the
last retrain. A full build follows, and then the changes since, which so stay pending.
"""

import logging
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from cosimdb.api.store import Store
from cosimdb.commands.access import Access
from cosimdb.errors import CosimError
from cosimdb.settings import Settings
from cosimdb.store import files
from cosimdb.store.generations import Folder, Generation, number_of
from cosimdb.store.manifest import FORMAT, Manifest
from cosimdb.store.undo import Step

log = logging.getLogger("cosimdb")
USERS_TABLES = {"documents", "superseded", "unfiled", "categories", "edges", "runs"}
MODELS_TABLES = {
    *("settings", "words", "document_words", "lineage"),
    *("clusters", "cluster_categories", "term_pairs", "verdicts"),
}
STATE = ("last_key", "declared", "documents_changed", "taxonomy_changed", "text_removed")
"""The fields of a manifest that tell of the users' tables."""


def upgrade(access: Access, old: Generation) -> None:
    """The caller holds the lock. Nothing changes until the new generation is published."""
    summary = f"Upgraded from format {old.manifest.format} to {FORMAT}."
    log.warning(
        f"Upgrading {access.folder.path} to format {FORMAT}. This is done once, and takes as long "
        "as a full retrain. Older versions of cosimdb cannot read the result."
    )
    steps = _steps(access, old)
    with rebuilding(access, old) as rebuilt, access.drafting(rebuilt) as draft:
        draft.generation.manifest.undo = steps
        draft.finish("upgrade", summary, 0)


def rehearse_upgrade(access: Access, old: Generation, place: Path) -> Generation:
    """Build in another place what an upgrade would publish, for a dry run to start from."""
    log.warning(
        f"{access.folder.path} has format {old.manifest.format}, so this dry run first builds its "
        "model in the temporary folder. Without --dry-run, the store would be upgraded."
    )
    rebuilt = _rebuild(access, old, place)
    rebuilt.manifest.undo = _steps(access, old)
    return rebuilt


def stand_in(access: Access, old: Generation) -> Generation:
    """An upgraded copy of a store that cannot be written to. It lasts as long as `access`."""
    log.warning(
        f"{access.folder.path} has format {old.manifest.format} and is read-only, so each start "
        "builds its model again. Open it once with permission to write, and it stays upgraded."
    )
    scratch = Path(mkdtemp(prefix="cosimdb-"))
    weakref.finalize(access, files.remove, scratch)
    return _rebuild(access, old, scratch)


@contextmanager
def rebuilding(access: Access, old: Generation) -> Iterator[Generation]:
    """The same state in the running format, for a writer to start from."""
    # Named as generation 0, so that the next writer removes it if this one is killed.
    with TemporaryDirectory(prefix="0-", dir=old.path.parent, ignore_cleanup_errors=True) as place:
        yield _rebuild(access, old, Path(place))


def salvaged(access: Access) -> Generation:
    """The current generation without its manifest, of which format 1 has no spare copy."""
    from cosimdb.store.database import Database, Limits

    folder, name = access.folder, access.folder.current_name()
    manifest = Manifest(format=1, number=number_of(name), declared=True, text_removed=True)
    manifest.documents_changed = manifest.taxonomy_changed = True
    for earlier in folder.names():
        with suppress(CosimError):
            manifest.declared = folder.generation(earlier).manifest.declared
    generation = Generation(folder.place(name), manifest)
    with Database.open(generation.database, Limits()) as database:
        if set(database.tables()) != USERS_TABLES | MODELS_TABLES:
            raise CosimError(
                f"both copies of the manifest in {generation.path} are damaged. Restore the store "
                "from a backup. A SQL client can still read its documents."
            )
        ((manifest.last_key, settings),) = database.rows("store/read_state")
    manifest.settings = Settings.from_saved(settings or {}).to_saved()
    return generation


def _rebuild(access: Access, old: Generation, place: Path) -> Generation:
    scratch = Access(Folder(place / "store"), access.workers)
    if old.manifest.retrains:
        learnt = _last_retrain(access, old)
        # The build then gets the number of the retrain that it stands for.
        _take(scratch, learnt or old, number=(learnt or old).manifest.number - 1)
        Store(scratch).retrain(full=True)
        if not learnt:
            settled = replace(old.manifest, documents_changed=False, taxonomy_changed=False)
            old = Generation(old.path, settled)
    return _take(scratch, old, number=old.manifest.number)


def _last_retrain(access: Access, old: Generation) -> Generation | None:
    """None if it is lost. The pending changes are then learnt with the rest."""
    if not old.manifest.behind:
        return old
    with suppress(CosimError):
        generation = access.folder.generation(old.manifest.retrains[-1])
        with access.database(generation):
            return generation
    return None


def _take(scratch: Access, old: Generation, number: int) -> Generation:
    with scratch.locked(create=True) as base, scratch.drafting(base) as draft:
        manifest = draft.generation.manifest
        draft.database.take_tables(old.database, USERS_TABLES)
        draft.database.run("ingest/trace_paths")
        draft.database.run("ingest/count_filed")
        for field in STATE:
            setattr(manifest, field, getattr(old.manifest, field))
        manifest.number = number
        manifest.settings = manifest.settings or old.manifest.settings
        if not base and old.manifest.retrains:  # to the build, all of it is new
            manifest.documents_changed = manifest.taxonomy_changed = True
        elif base and not old.manifest.behind:
            draft.database.remove("superseded")
        draft.compact, draft.finished = bool(base), True
    return scratch.folder.current()


def _steps(access: Access, old: Generation) -> list[Step]:
    """What can be undone, from the history and the generations that are on disk."""
    with access.database(old) as database:
        runs = database.records("store/list_runs")
    batches: list[list[int]] = []  # each is a retrain, after the runs that it took in
    pending: list[int] = []
    for run in runs:
        if run["command"] == "rollback":  # in format 1, it undid a retrain and no pending run
            batches.pop()
        elif run["command"] == "retrain":
            batches.append([*pending, run["id"]])
            pending = []
        else:
            pending.append(run["id"])
    *earlier, last = old.manifest.retrains or [""]
    steps = [
        Step(name, batches[-age], retrained=True, age=age)
        for age, name in reversed(list(enumerate(reversed(earlier), 1)))
    ]
    on_disk = {number_of(name): name for name in access.folder.names()}
    before = on_disk.get(old.manifest.number - 1)
    alone = before and pending[-1:] == [old.manifest.number]
    if together := pending[:-1] if alone else pending:
        steps.append(Step(last, together))
    if before and alone:
        steps.append(Step(before, pending[-1:]))
    # Format 1 does not say which generations hold removed texts.
    return [it._replace(holds_removed=True) for it in steps if it.generation in on_disk.values()]
