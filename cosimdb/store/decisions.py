"""Take what waits in the journal into a draft, and erase from it what no generation needs.

pyarrow is imported only where something waits, since a night with nothing to learn does without.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from cosimdb.store.database import Database
from cosimdb.store.journal import Journal, Position, has_journal
from cosimdb.store.manifest import Manifest

Opener = Callable[[], AbstractContextManager[Database]]


class TakenIn(NamedTuple):
    """What a writer has taken in from the journal.

    >>> print(TakenIn(applied=3, lapsed=1, queued=1200))
    Queued documents: 1,200 taken in. Decisions: 3 taken in, 1 lapsed.
    """

    applied: int = 0
    lapsed: int = 0  # the text has changed, or a label is lost
    absent: int = 0  # a rollback has taken the document away
    queued: int = 0  # documents

    def __str__(self) -> str:
        counts = [f"{self.applied:,} taken in"]
        if self.lapsed:
            counts.append(f"{self.lapsed:,} lapsed")
        if self.absent:
            counts.append(f"{self.absent:,} kept for documents that are not in the store")
        sentences = []
        if self.queued:
            sentences.append(f"Queued documents: {self.queued:,} taken in.")
        if self.applied or self.lapsed or self.absent:
            sentences.append(f"Decisions: {', '.join(counts)}.")
        return " ".join(sentences)


def is_waiting(folder: Path, opened: Opener) -> bool:
    """Return whether anything waits. The database is `opened` only if there is a journal."""
    if not has_journal(folder):
        return False
    with opened() as database, Journal.reading(folder) as journal:
        return journal.has_more(Position.taken_in(database))


def take_in(folder: Path, database: Database, manifest: Manifest) -> TakenIn:
    """Store the queued documents and the decisions that wait in a draft.

    The journal is not touched, so they go on waiting unless the draft is published.
    """
    with Journal.reading(folder) as journal:
        entries, batches, end = journal.backlog(after=Position.taken_in(database))
    if not entries and not batches:
        return TakenIn()
    from cosimdb.store import queue
    from cosimdb.store.editing import restating, store_queued
    from cosimdb.store.ledger import Ledger

    queued = 0
    if batches:
        queued = queue.admit(database, batches)
        store_queued(database, manifest)
    with restating(database, manifest):
        ledger = Ledger(database, manifest.number)
        if batches:
            ledger.spread_to_arrivals()
        statements = ledger.enter(entries)
        ledger.save()
    database.remove("taken_in")
    database.append("taken_in", {"entry": [end.entry], "batch": [end.batch]})

    absent = 0
    lapsed = 0
    for statement in statements:
        present_digest = ledger[statement.document].digest
        if present_digest is None and not statement.lapsed:
            absent += 1
        elif statement.lapsed or statement.lost or statement.digest != present_digest:
            lapsed += 1
    return TakenIn(len(statements) - absent - lapsed, lapsed, absent, queued)


def erase_spent(folder: Path, oldest: Opener) -> None:
    """Erase the queued texts, and the decisions on deleted documents, that no rollback can need.

    `oldest` opens the database of the oldest generation that is kept.
    """
    if not has_journal(folder):
        return
    with oldest() as database, Journal.reading(folder) as journal:
        spent = Position.taken_in(database)
        decided = {id for (id,) in database.rows("history/list_decided")}
        deleted = journal.documents_decided(up_to=spent.entry) - decided
        has_batches = journal.has_batches(up_to=spent.batch)
    if deleted or has_batches:
        with Journal.writing(folder) as journal:
            journal.erase(spent, deleted)
