"""Opening a store's generations, to read the current one or to write the next."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from threading import RLock, local
from typing import TYPE_CHECKING, Any, TypeVar

from cosimdb.errors import CosimError, StoreBusyError
from cosimdb.store import files, undo
from cosimdb.store.generations import DATABASE, Folder, Generation, LostError
from cosimdb.store.manifest import DamagedError
from cosimdb.workers import Workers, rarely_collecting

if TYPE_CHECKING:
    from cosimdb.model.classifier import Classifier
    from cosimdb.store.database import Database

log = logging.getLogger("cosimdb")
Opened = TypeVar("Opened")


@dataclass
class Draft:
    """The next generation. It is published only if `finish` is called."""

    generation: Generation
    database: Database
    started: float
    compact: bool = False  # write the database afresh, without the remains of deleted text
    finished: bool = False
    command: str = ""

    def finish(self, command: str, summary: str, documents: int, **figures: Any) -> None:
        self.finished, self.command = True, command
        self.database.run(
            "ingest/record_run",
            id=self.generation.manifest.number,
            finished=datetime.now(UTC).replace(tzinfo=None, microsecond=0),
            command=command,
            summary=summary,
            documents=documents,
            seconds=round(time.perf_counter() - self.started, 3),
            **{"scored": None, "batch_accuracy": None, "held_out_accuracy": None} | figures,
        )


class _DryRun(local):
    """Where this thread's drafts go while it is in a dry run."""

    scratch: Folder | None = None


@dataclass
class Access:
    folder: Folder
    workers: Workers
    wait: float = 0
    on_publish: Callable[[], None] = lambda: None  # a command's change is about to take effect
    _loaded: tuple[str, Classifier] | None = None
    _loading: RLock = field(default_factory=RLock)
    _stand_in: tuple[str, Generation] | None = None
    _dry_run: _DryRun = field(default_factory=_DryRun)

    @contextmanager
    def reading(self) -> Iterator[tuple[Generation, Database]]:
        from cosimdb.store.journal import show_waiting

        with ExitStack() as stack:

            def opened(generation: Generation) -> tuple[Generation, Database]:
                generation = self.upgraded(generation)
                return generation, stack.enter_context(self.database(generation))

            generation, database = self.with_current(opened)
            show_waiting(self.folder.path, database)
            yield generation, database

    def with_current(self, action: Callable[[Generation], Opened]) -> Opened:
        """Act on the current generation, and again on the next if a writer prunes it meanwhile.

        An action that needs more than the manifest must first ask for it `upgraded`.
        """
        while True:
            name = self.folder.current_name()
            try:
                return action(self.folder.generation(name))
            except (OSError, CosimError) as error:
                if name != self.folder.current_name():
                    continue
                if isinstance(error, CosimError):
                    raise
                raise self._reported(error) from error

    def upgraded(self, old: Generation) -> Generation:
        """Return the generation as it is, or what an upgrade makes of it if it needs one."""
        if not old.manifest.needs_upgrade:
            return old
        from cosimdb.commands.upgrade import stand_in

        if self.folder.writable():
            with replace(self, wait=-1).locked() as current:  # another process may be at it
                assert current
                return current
        with self._loading:
            if not self._stand_in or self._stand_in[0] != old.path.name:
                self._stand_in = old.path.name, stand_in(self, old)
            return self._stand_in[1]

    def database(self, generation: Generation, writable: bool = False) -> Any:
        from cosimdb.store import schema
        from cosimdb.store.database import Database, Limits

        # A retrain needs most of the memory for its arrays, and DuckDB can spill to disk.
        memory = self.workers.memory
        limits = Limits(self.workers.threads, memory and memory // (4 if writable else 1))
        outdated = generation.manifest.schema != schema.version()
        return Database.open(generation.database, limits, writable=writable, outdated=outdated)

    @contextmanager
    def locked(
        self, create: bool = False, repair: bool = False, dry_run: bool = False
    ) -> Iterator[Generation | None]:
        """Be the only writer. Gives the current generation, if there is one.

        A writer that comes to `repair` the store gets it even if its manifest is damaged.
        A `dry_run` only reads the store: it takes no lock, and drafts in a temporary folder.
        """
        turn = self._in_scratch(create) if dry_run else self.folder.locked(self.wait, create)
        try:
            with turn, rarely_collecting():
                yield self._base(repair) if self.folder.exists() else None
        except OSError as error:
            raise self._reported(error) from error

    @contextmanager
    def drafting(self, base: Generation | None) -> Iterator[Draft]:
        from cosimdb.store import schema

        started = time.perf_counter()
        folder = self._dry_run.scratch or self.folder
        generation = folder.draft(base)
        # Taking the rows one by one reads them all, so it also finds out any damage.
        same = base and base.manifest.schema == schema.version() and base.intact(DATABASE)
        generation.manifest.schema = schema.version()
        if base and same:
            files.copy(base.database, generation.database)
        with self.database(generation, writable=True) as database:
            if base and not same:
                database.take_tables(base.database)
            draft = Draft(generation, database, started)
            yield draft
            if not draft.finished:
                database.abandon()
        if not draft.finished:
            files.remove(generation.path)
            return
        if draft.compact or database.wasteful:
            self._compact(generation)
        if base:
            _note_step(draft, base)
        folder.complete(generation, base)
        if draft.command != "upgrade":  # which only prepares for a command
            self.on_publish()
        folder.publish(generation)

    def erase_removed(self, base: Generation) -> None:
        """For a retrain with nothing to learn: removed texts still come closer to their end."""
        if base.manifest.text_removed or any(step.holds_removed for step in base.manifest.undo):
            with self.drafting(base) as draft:
                manifest = draft.generation.manifest
                draft.compact, manifest.text_removed = manifest.text_removed, False
                manifest.undo = undo.after_idle_retrain(manifest.undo)
                ages = [step.age for step in manifest.undo if step.holds_removed]
                left = undo.RETRAINS_KEPT - min(ages, default=undo.RETRAINS_KEPT)
                summary = f"Retrains until removed texts are off the disk: {left}."
                draft.finish("erase", summary if left else "Removed texts are off the disk.", 0)

    def classifier(self) -> Classifier:
        """The current model. It is loaded again when another generation has been published."""
        name = self.folder.current_name()
        if not self._loaded or self._loaded[0] != name:
            with self._loading:
                if not self._loaded or self._loaded[0] != name:
                    self._loaded = name, self.with_current(self._load)
        return self._loaded[1]

    def require_model(self, generation: Generation) -> None:
        if not generation.manifest.retrains:
            raise CosimError(f"{self.folder.path} has no model yet. Run `cosimdb retrain`.")
        if generation.manifest.behind:
            log.warning("The model is behind the store's latest changes. Run `cosimdb retrain`.")

    def _load(self, generation: Generation) -> Classifier:
        from cosimdb.model.classifier import Classifier
        from cosimdb.saving import load_model

        generation = self.upgraded(generation)
        self.require_model(generation)
        return Classifier(load_model(generation))

    def _reported(self, error: OSError) -> CosimError:
        return CosimError(f"{error.filename or self.folder.path}: {error.strerror or error}.")

    @contextmanager
    def _in_scratch(self, create: bool) -> Iterator[None]:
        """Send this thread's drafts to a temporary folder."""
        from tempfile import TemporaryDirectory

        if create and not self.folder.exists():
            self.folder.require_unused()
            name = None
        else:
            name = self.folder.current_name()
        with TemporaryDirectory(prefix="cosimdb-", ignore_cleanup_errors=True) as place:
            self._dry_run.scratch = Folder(Path(place, "drafts"))
            try:
                yield
            except (OSError, CosimError) as error:
                if name and name != self.folder.current_name():  # its files may have been pruned
                    raise StoreBusyError(
                        f"another process changed {self.folder.path} during the dry run. Try again."
                    ) from error
                raise
            finally:
                self._dry_run.scratch = None

    def _base(self, repair: bool) -> Generation:
        try:
            base = self.folder.current(spare=repair)
        except DamagedError as error:
            if not repair or isinstance(error, LostError):
                raise
            from cosimdb.commands.upgrade import salvaged

            base = salvaged(self)
        if base.manifest.model_only:
            raise CosimError(
                f"{self.folder.path} is a model-only store, which cannot be changed. "
                "Change the store that it came from, and export that again."
            )
        if base.manifest.needs_upgrade:
            from cosimdb.commands.upgrade import rehearse_upgrade, upgrade

            if scratch := self._dry_run.scratch:
                return rehearse_upgrade(self, base, scratch.path.parent)
            upgrade(self, base)
            return self.folder.current()
        return base

    def _compact(self, generation: Generation) -> None:
        worn = generation.database.rename(generation.path / "worn.duckdb")
        with self.database(generation, writable=True) as database:
            database.take_tables(worn)
        worn.unlink()


def _note_step(draft: Draft, base: Generation) -> None:
    """Record how to undo the draft, unless its command only looks after the store."""
    if draft.command in ("", "erase", "rollback", "upgrade"):
        return
    manifest = draft.generation.manifest
    if draft.command != "retrain":
        manifest.undo = undo.after_change(manifest.undo, base.path.name, manifest.number)
    elif base.manifest.retrains:
        manifest.undo = undo.after_retrain(manifest.undo, base.path.name, manifest.number)
    else:
        manifest.undo = []
    if draft.compact or manifest.text_removed:
        manifest.undo = undo.after_removal(manifest.undo)
