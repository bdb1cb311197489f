"""Take the journal's waiting decisions into a draft, and carry decisions through a revision."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import orjson

from cosimdb.records import Document, parse_fields
from cosimdb.store.database import Database
from cosimdb.store.journal import Entry, StoredDocument, has_journal, replay, waiting_entries
from cosimdb.store.manifest import Manifest


class TakenIn(NamedTuple):
    """How many of the entries that were taken in were applied, and how many lapsed."""

    applied: int = 0
    lapsed: int = 0

    def __str__(self) -> str:
        if self.lapsed:
            return f"Decisions: {self.applied:,} taken in, {self.lapsed:,} lapsed."
        if self.applied:
            return f"Decisions: {self.applied:,} taken in."
        return ""


def is_waiting(folder: Path, opened: Callable[[], AbstractContextManager[Database]]) -> bool:
    """Return whether any decision waits. The database is `opened` only if there is a journal."""
    if not has_journal(folder):
        return False
    with opened() as database:
        return bool(waiting_entries(folder, database))


def take_in(folder: Path, database: Database, manifest: Manifest) -> TakenIn:
    """Apply the waiting entries to a draft's documents, and add them to its `decision_log`.

    The journal is not touched, so the entries go on waiting unless the draft is published.
    """
    entries = waiting_entries(folder, database)
    if not entries:
        return TakenIn()
    before = _read_documents(database, entries)
    after, reasons = replay(database, before, entries)
    _write_changes(database, manifest, before, after)

    columns = {name: [getattr(entry, name) for entry in entries] for name in Entry._fields}
    columns["run"] = [manifest.number] * len(entries)
    columns["lapsed"] = reasons
    database.append("decision_log", columns)
    database.run("review/settle_unfiled", after=entries[0].id - 1)
    applied = reasons.count(None)
    return TakenIn(applied, lapsed=len(entries) - applied)


def waiting_labels(folder: Path, database: Database) -> dict[str, list[str]]:
    """Return the labels that the waiting decisions will leave their documents with, by id."""
    entries = waiting_entries(folder, database)
    if not entries:
        return {}
    documents, _ = replay(database, _read_documents(database, entries), entries)
    return {id: document.labels for id, document in documents.items()}


def rewrite_categories(database: Database, sole_target: Callable[[str], str | None]) -> None:
    """Rewrite the category ids in decisions and suggestions, after a revision of the taxonomy.

    `sole_target` gives an old id's new one, or None if the category was split or retired.
    """
    new_ids = {old: sole_target(old) for (old,) in database.rows("review/categories_named")}
    moves = orjson.dumps({old: new for old, new in new_ids.items() if new != old}).decode()
    database.run("review/move_decisions", moves=moves)
    database.run("review/move_verdicts", moves=moves)
    database.run("review/move_guesses", moves=moves)


def _read_documents(database: Database, entries: list[Entry]) -> list[StoredDocument]:
    """Return those of the entries' documents that still exist."""
    ids = sorted({entry.document for entry in entries})
    return [StoredDocument(*row) for row in database.rows("review/read_documents", ids=ids)]


def _write_changes(
    database: Database,
    manifest: Manifest,
    before: list[StoredDocument],
    after: dict[str, StoredDocument],
) -> None:
    """Store the documents that the decisions have changed."""
    # This loads pyarrow, which a retrain with nothing to learn does without.
    from cosimdb.store.editing import Edit, Kind

    # An edit of ordinary documents leaves gold ones alone, so those must be deleted first.
    no_longer_gold = [old.id for old in before if old.gold and not after[old.id].gold]
    if no_longer_gold:
        edit = Edit(database, manifest)
        edit.apply(edit.compare(deleted=no_longer_gold))

    changed = [after[old.id] for old in before if after[old.id] != old]
    by_kind: dict[Kind, list[Document]] = {
        "labelled": [_as_document(new) for new in changed if not new.gold],
        "gold": [_as_document(new) for new in changed if new.gold],
    }
    for kind, documents in by_kind.items():
        if documents:
            edit = Edit(database, manifest, kind)
            edit.stage(documents)
            edit.apply(edit.compare())


def _as_document(stored: StoredDocument) -> Document:
    return Document(
        id=stored.id,
        text=stored.text,
        labels=tuple(stored.labels),
        metadata=parse_fields(stored.metadata),
        fields=parse_fields(stored.fields),
    )
