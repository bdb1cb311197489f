"""Opening a store's generations, to read the current one or to write the next."""

from __future__ import annotations

import gc
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from cosimdb.errors import CosimError
from cosimdb.store.generations import Folder, Generation
from cosimdb.workers import Workers

if TYPE_CHECKING:
    from cosimdb.classify.classifier import Classifier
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

    def finish(self, command: str, summary: str, documents: int, **figures: Any) -> None:
        self.finished = True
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


@dataclass
class Access:
    folder: Folder
    workers: Workers
    wait: float = 0
    _loaded: tuple[str, Classifier] | None = None
    _loading: Lock = field(default_factory=Lock)

    @contextmanager
    def reading(self) -> Iterator[tuple[Generation, Database]]:
        with ExitStack() as stack:
            yield self._with_current(lambda it: (it, stack.enter_context(self.database(it))))

    def database(self, generation: Generation, writable: bool = False) -> Any:
        from cosimdb.store.database import Database, Limits

        # A retrain needs most of the memory for its arrays, and DuckDB can spill to disk.
        memory = self.workers.memory
        limits = Limits(self.workers.threads, memory and memory // (4 if writable else 1))
        return Database.open(generation.database, limits, writable=writable)

    @contextmanager
    def locked(self, create: bool = False) -> Iterator[Generation | None]:
        """Be the only writer. Gives the current generation, if there is one."""
        try:
            with self.folder.locked(self.wait, create), _rarely_collecting():
                yield self.folder.current() if self.folder.exists() else None
        except OSError as error:
            place = error.filename or self.folder.path
            raise CosimError(f"{place}: {error.strerror or error}.") from error

    @contextmanager
    def drafting(self, base: Generation | None) -> Iterator[Draft]:
        started, generation = time.perf_counter(), self.folder.draft(base)
        with self.database(generation, writable=True) as database:
            draft = Draft(generation, database, started)
            yield draft
            if not draft.finished:
                database.abandon()
        if draft.finished:
            if draft.compact:
                fresh = generation.path / "fresh.duckdb"
                with self.database(generation) as database:
                    database.copy_to(fresh)
                fresh.replace(generation.database)
            self.folder.publish(generation, base)

    def classifier(self) -> Classifier:
        """The current model. It is loaded again when another generation has been published."""
        name = self.folder.current_name()
        if not self._loaded or self._loaded[0] != name:
            with self._loading:
                if not self._loaded or self._loaded[0] != name:
                    self._loaded = name, self._with_current(self._load)
        return self._loaded[1]

    def require_model(self, generation: Generation) -> None:
        if not generation.manifest.retrains:
            raise CosimError(f"{self.folder.path} has no model yet. Run `cosimdb retrain`.")
        if generation.manifest.behind:
            log.warning("The model is behind the store's latest changes. Run `cosimdb retrain`.")

    def _load(self, generation: Generation) -> Classifier:
        from cosimdb.classify.classifier import Classifier
        from cosimdb.methods.model import Model

        self.require_model(generation)
        return Classifier(Model.load(generation))

    def _with_current(self, action: Callable[[Generation], Opened]) -> Opened:
        """A writer may prune a generation between our finding it and opening it."""
        while True:
            name = self.folder.current_name()
            try:
                return action(self.folder.generation(name))
            except (OSError, CosimError) as error:
                if name != self.folder.current_name():
                    continue
                if isinstance(error, CosimError):
                    raise
                raise CosimError(
                    f"the store at {self.folder.path} cannot be read: {error}"
                ) from error


@contextmanager
def _rarely_collecting() -> Iterator[None]:
    """Writers make millions of small records, in no cycles. Searching them doubles the time."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 200_000) if usual[0] else 0, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
