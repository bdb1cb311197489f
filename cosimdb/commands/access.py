"""How a command gets at a store: to read it, to change it, or to answer from its model.

DuckDB and the model are imported where they are used, since most commands need only one of them.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, TypeVar

from cosimdb.errors import CosimError, StoreBusyError
from cosimdb.store.generations import Folder, Generation, LostError
from cosimdb.store.manifest import DamagedError
from cosimdb.workers import Workers, rarely_collecting

if TYPE_CHECKING:
    from cosimdb.model.classifier import Classifier
    from cosimdb.store.database import Database
    from cosimdb.store.transaction import Transaction

log = logging.getLogger("cosimdb")
Result = TypeVar("Result")
WAIT_FOR_EVER = -1


@dataclass
class Access:
    """One open store. Threads may share it."""

    folder: Folder
    workers: Workers
    wait: float = 0  # seconds for which a writer waits for another
    on_publish: Callable[[], None] = lambda: None  # a command's change is about to take effect
    # Each of these two is kept with the name of the generation that it was made from.
    _classifier: tuple[str, Classifier] | None = None
    _upgraded_copy: tuple[str, Generation] | None = None
    _loading: RLock = field(default_factory=RLock)

    @contextmanager
    def reading(self, journal: bool = True) -> Iterator[tuple[Generation, Database]]:
        """Yield the current generation and its database, which shows the `journal` if asked to."""
        from cosimdb.store.transaction import open_database

        with ExitStack() as stack:

            def opened(generation: Generation) -> tuple[Generation, Database]:
                generation = self.upgraded(generation)
                return generation, stack.enter_context(open_database(generation, self.workers))

            generation, database = self.with_current(opened)
            if journal:
                self._show_journal(database)
            yield generation, database

    @contextmanager
    def transaction(
        self, *, create: bool = False, repair: bool = False, dry_run: bool = False
    ) -> Iterator[Transaction]:
        """Be the store's only writer, and upgrade it first if it needs that.

        With `create`, the store need not exist. With `repair`, a damaged manifest gives way to its
        spare copy. A `dry_run` takes no lock, and writes its drafts in a temporary folder.
        """
        from cosimdb.store.transaction import Transaction

        try:
            with ExitStack() as stack:
                if dry_run:
                    drafts = stack.enter_context(self._scratch_folder(create))
                else:
                    stack.enter_context(self.folder.locked(self.wait, create))
                    drafts = self.folder
                stack.enter_context(rarely_collecting())
                base = self._base(repair) if self.folder.exists() else None
                transaction = Transaction(self.folder.path, drafts, base, self.workers)
                if base and base.manifest.needs_upgrade:
                    from cosimdb.commands.upgrade import upgrade

                    base = upgrade(transaction, dry_run)
                yield replace(transaction, base=base, on_publish=self.on_publish)
        except OSError as error:
            raise self._as_cosim_error(error) from error

    def classifier(self) -> Classifier:
        """Return the current model's classifier. It is loaded once for each generation."""
        name = self.folder.current_name()
        if not self._classifier or self._classifier[0] != name:
            with self._loading:
                if not self._classifier or self._classifier[0] != name:
                    self._classifier = name, self.with_current(self._load_classifier)
        return self._classifier[1]

    def with_current(self, action: Callable[[Generation], Result]) -> Result:
        """Act on the current generation, and again on the next if a writer removes it meanwhile.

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
                raise self._as_cosim_error(error) from error

    def upgraded(self, generation: Generation) -> Generation:
        """Return the generation as it is, or what an upgrade makes of it if it needs one."""
        if not generation.manifest.needs_upgrade:
            return generation
        if self.folder.writable():
            # Another process may be upgrading the store already.
            with replace(self, wait=WAIT_FOR_EVER).transaction() as transaction:
                assert transaction.base
                return transaction.base
        from cosimdb.commands.upgrade import temporary_copy

        with self._loading:
            name = generation.path.name
            if not self._upgraded_copy or self._upgraded_copy[0] != name:
                copy = temporary_copy(self.folder, generation, self.workers, owner=self)
                self._upgraded_copy = name, copy
            return self._upgraded_copy[1]

    def require_model(self, generation: Generation) -> None:
        """Raise if the store has no model, and warn if it has changes that the model lacks."""
        if not generation.manifest.retrains:
            raise CosimError(f"{self.folder.path} has no model yet. Run `cosimdb retrain`.")
        if generation.manifest.behind:
            log.warning("The model is behind the store's latest changes. Run `cosimdb retrain`.")

    def require_documents(self) -> None:
        """Raise if this is a model-only store."""
        if self.with_current(lambda generation: generation.manifest.model_only):
            raise CosimError(
                f"{self.folder.path} is a model-only store, which holds no documents. "
                "Use the store that it came from."
            )

    def require_writable(self, what: str) -> None:
        """Raise if the store's journal cannot take `what`, such as "decisions"."""
        self.require_documents()
        if not self.folder.writable():
            raise CosimError(f"{self.folder.path} is read-only, so {what} cannot be stored in it.")

    def _show_journal(self, database: Database) -> None:
        from cosimdb.store.journal import Journal, Position, has_journal

        if not has_journal(self.folder.path):
            return
        with Journal.reading(self.folder.path) as journal:
            if journal.has_more(Position.taken_in(database)):
                from cosimdb.store.waiting import Waiting  # it loads pyarrow

                Waiting(database, journal).show()

    def _load_classifier(self, generation: Generation) -> Classifier:
        from cosimdb.model.classifier import Classifier
        from cosimdb.saving import load_model

        generation = self.upgraded(generation)
        self.require_model(generation)
        return Classifier(load_model(generation))

    def _base(self, repair: bool) -> Generation:
        """Return the generation that a writer starts from."""
        try:
            base = self.folder.current(spare=repair)
        except DamagedError as error:
            if not repair or isinstance(error, LostError):
                raise
            raise CosimError(
                f"every copy of the manifest in {error.path.parent} is damaged. Restore the store "
                "from a backup. A SQL client can still read its documents."
            ) from None
        if base.manifest.model_only:
            raise CosimError(
                f"{self.folder.path} is a model-only store, which cannot be changed. "
                "Change the store that it came from, and export that again."
            )
        return base

    @contextmanager
    def _scratch_folder(self, create: bool) -> Iterator[Folder]:
        """Yield a temporary folder for a dry run's drafts."""
        from tempfile import TemporaryDirectory

        if create and not self.folder.exists():
            self.folder.require_unused()
            name = None
        else:
            name = self.folder.current_name()
        with TemporaryDirectory(prefix="cosimdb-", ignore_cleanup_errors=True) as place:
            try:
                yield Folder(Path(place, "drafts"))
            except (OSError, CosimError) as error:
                # With no lock, the generation that was read may have been removed.
                if name and name != self.folder.current_name():
                    raise StoreBusyError(
                        f"another process changed {self.folder.path} during the dry run. Try again."
                    ) from error
                raise

    def _as_cosim_error(self, error: OSError) -> CosimError:
        return CosimError(f"{error.filename or self.folder.path}: {error.strerror or error}.")
