"""What a writer does with decisions: take the waiting ones into the generation that it drafts."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import orjson

from cosimdb.records import Document
from cosimdb.store import journal
from cosimdb.store.database import Database
from cosimdb.store.journal import Entry, Stored, replay
from cosimdb.store.manifest import Manifest


class Folded(NamedTuple):
    """Numbers of entries."""

    applied: int = 0
    lapsed: int = 0

    def __str__(self) -> str:
        lapsed = f", {self.lapsed:,} lapsed" if self.lapsed else ""
        return f"Decisions: {self.applied:,} taken in{lapsed}." if any(self) else ""


def is_waiting(folder: Path, opened: Callable[[], AbstractContextManager[Database]]) -> bool:
    """The database is opened only if anyone has ever decided."""
    if not journal.exists(folder):
        return False
    with opened() as database:
        return bool(journal.waiting(folder, database))


def fold(folder: Path, database: Database, manifest: Manifest) -> Folded:
    """The journal is not touched, so the entries go on waiting unless the draft is published."""
    entries = journal.waiting(folder, database)
    if not entries:
        return Folded()
    before = _stored(database, entries)
    after, reasons = replay(database, before, entries)
    _store([(old, after[old.id]) for old in before if after[old.id] != old], database, manifest)
    columns = dict(zip(Entry._fields, zip(*entries, strict=True), strict=True))
    outcomes = {"run": [manifest.number] * len(entries), "lapsed": reasons}
    database.append("decision_log", columns | outcomes)
    database.run("review/settle_unfiled", after=entries[0].id - 1)
    return Folded(reasons.count(None), len(reasons) - reasons.count(None))


def waiting_labels(folder: Path, database: Database) -> dict[str, list[str]]:
    """By document, the labels that the waiting decisions will leave it with."""
    entries = journal.waiting(folder, database)
    documents, _ = replay(database, _stored(database, entries) if entries else (), entries)
    return {id: document.labels for id, document in documents.items()}


def follow(database: Database, heir: Callable[[str], str | None]) -> None:
    """Move decisions and suggestions to a revision's ids. `heir` gives None for a lost category."""
    heirs = {old: heir(old) for (old,) in database.rows("review/categories_named")}
    moves = orjson.dumps({old: new for old, new in heirs.items() if new != old}).decode()
    for table in ("decisions", "verdicts", "guesses"):
        database.run(f"review/move_{table}", moves=moves)


def _stored(database: Database, entries: list[Entry]) -> list[Stored]:
    ids = sorted({entry.document for entry in entries})
    return [Stored(*row) for row in database.rows("review/read_documents", ids=ids)]


def _store(changes: list[tuple[Stored, Stored]], database: Database, manifest: Manifest) -> None:
    from cosimdb.store.editing import Edit

    # An edit of ordinary documents leaves gold ones alone, so those that return must leave first.
    if returning := [old.id for old, new in changes if old.gold and not new.gold]:
        edit = Edit(database, manifest)
        edit.apply(edit.compare(deleted=returning))
    for gold in (False, True):
        if documents := [_document(new) for _, new in changes if new.gold == gold]:
            edit = Edit(database, manifest, "gold" if gold else "labelled")
            edit.stage(documents)
            edit.apply(edit.compare())


def _document(stored: Stored) -> Document:
    metadata, fields = (orjson.loads(it or "{}") for it in (stored.metadata, stored.fields))
    return Document(stored.id, stored.text, tuple(stored.labels), metadata, fields=fields)
