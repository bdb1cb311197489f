"""Change a store: copy its current generation to a draft, edit the draft, and publish it."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cosimdb.store import files, schema, undo
from cosimdb.store.database import Database, Limits
from cosimdb.store.generations import DATABASE, Folder, Generation
from cosimdb.store.manifest import Manifest
from cosimdb.workers import Workers

WRITER_MEMORY_SHARE = 0.25
"""DuckDB's part of `--memory`. A retrain's arrays need the rest, and DuckDB can spill to disk."""
UPKEEP = ("erase", "rollback", "upgrade")
"""The commands that only look after the store. `rollback` does not undo them."""


@dataclass
class Draft:
    """The next generation, while it is written. It is published only if `finish` is called."""

    generation: Generation
    database: Database
    started: float
    compact: bool = False  # write the database afresh, without the remains of deleted text
    command: str | None = None  # the one that finished it

    @property
    def manifest(self) -> Manifest:
        return self.generation.manifest

    def finish(
        self,
        command: str,
        summary: str,
        documents: int,
        *,
        scored: int | None = None,
        batch_accuracy: float | None = None,
        held_out_accuracy: float | None = None,
    ) -> None:
        """Add a row to the table `runs`, and have the draft published when its block ends."""
        self.command = command
        self.database.run(
            "ingest/record_run",
            id=self.manifest.number,
            finished=datetime.now(UTC).replace(tzinfo=None, microsecond=0),
            command=command,
            summary=summary,
            documents=documents,
            seconds=round(time.perf_counter() - self.started, 3),
            scored=scored,
            batch_accuracy=batch_accuracy,
            held_out_accuracy=held_out_accuracy,
        )


@dataclass(frozen=True)
class Transaction:
    """One command's turn to change a store. Whoever makes it holds the folder's lock."""

    store_path: Path
    folder: Folder  # where drafts go: the store itself, or in a dry run a temporary folder
    base: Generation | None  # what drafts start from; None for a new store
    workers: Workers
    on_publish: Callable[[], None] = lambda: None

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """Yield an editable copy of the base. Publish it if it was finished, or else remove it."""
        started = time.perf_counter()
        base = self.base
        generation = self.folder.draft(base)
        generation.manifest.schema = schema.version()
        # Copying the rows is slower than copying the file. It reads them all, so it also serves
        # to find out what is damaged.
        copies_file = base and base.manifest.schema == schema.version() and base.intact(DATABASE)
        if base and copies_file:
            files.copy(base.database, generation.database)
        with open_database(generation, self.workers, writable=True) as database:
            if base and not copies_file:
                database.take_tables(base.database)
            draft = Draft(generation, database, started)
            yield draft
            if draft.command is None:
                database.abandon()
        if draft.command is None:
            files.remove(generation.path)
        else:
            self._publish(draft)

    def _publish(self, draft: Draft) -> None:
        if draft.compact or draft.database.wasteful:
            self._compact(draft.generation)
        if self.base and draft.command not in UPKEEP:
            _note_undo_step(draft, self.base)
        self.folder.complete(draft.generation, self.base)
        self.on_publish()
        self.folder.publish(draft.generation)

    def _compact(self, generation: Generation) -> None:
        """Write the database again with only its live rows."""
        worn = generation.database.rename(generation.path / "worn.duckdb")
        with open_database(generation, self.workers, writable=True) as database:
            database.take_tables(worn)
        worn.unlink()


def open_database(
    generation: Generation, workers: Workers, writable: bool = False
) -> AbstractContextManager[Database]:
    """Open a generation's database, within the workers' limits on threads and memory."""
    memory = workers.memory
    if memory and writable:
        memory = int(memory * WRITER_MEMORY_SHARE)
    limits = Limits(workers.threads, memory)
    outdated = generation.manifest.schema != schema.version()
    return Database.open(generation.database, limits, writable=writable, outdated=outdated)


def _note_undo_step(draft: Draft, base: Generation) -> None:
    """Record in the draft's manifest how `rollback` can take it back."""
    manifest = draft.manifest
    if draft.command != "retrain":
        manifest.undo = undo.after_change(manifest.undo, base.path.name, manifest.number)
    elif base.manifest.retrains:
        manifest.undo = undo.after_retrain(manifest.undo, base.path.name, manifest.number)
    else:
        manifest.undo = []  # the first retrain cannot be undone
    if draft.compact or manifest.text_removed:
        manifest.undo = undo.after_removal(manifest.undo)
