"""The journal of reviewers' decisions, and what a decision does to a document.

A published generation cannot change, so a decision is first added to the SQLite file
`decisions.sqlite`. It *waits* there until a writer *takes it in*, which `decisions.py` does: that
applies it to the documents, and copies it to the table `decision_log`. An entry that no longer
fits its document by then *lapses*. The same rule, `lapse_reason`, refuses a new decision.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

import orjson

from cosimdb.errors import CosimError
from cosimdb.store.database import Database

JOURNAL = "decisions.sqlite"
LOCK_TIMEOUT_SECONDS = 30
"""How long to wait for the journal's lock, which is held for one decision at a time."""


class Entry(NamedTuple):
    """A decision, or the undoing of one.

    The fields are columns of the table `decision_log`, and the keys of the journal's JSON.
    """

    id: int
    decided: str  # when, in UTC
    reviewer: str | None
    document: str  # its id
    digest: str  # the SHA-256 of the text that the reviewer saw
    generation: int  # the one in which the reviewer saw it
    kind: str  # "labels", "unfiled" or "next", as in `audit`; or "gold"
    old_labels: list[str]
    labels: list[str]
    undoes: int | None = None  # the id of the decision that this takes back


class StoredDocument(NamedTuple):
    """A document as the database has it, gold or not."""

    id: str
    text: str
    digest: str  # the SHA-256 of the text
    labels: list[str]
    gold: bool
    unfiled: bool
    fields: str | None  # JSON
    metadata: str | None  # JSON


class TaxonomyState(NamedTuple):
    """What is needed of the taxonomy to check some entries."""

    known_ids: Collection[str]  # those of the entries' labels that are categories
    last_revision: int  # the generation that it made, or 0

    @classmethod
    def read(cls, database: Database, entries: Iterable[Entry]) -> Self:
        labels = sorted({label for entry in entries for label in entry.labels})
        known_ids, last_revision = database.rows("review/check_categories", ids=labels)[0]
        return cls(set(known_ids), last_revision)


def lapse_reason(
    entry: Entry, document: StoredDocument | None, taxonomy: TaxonomyState
) -> str | None:
    """Return why an entry cannot be applied to its document, or None if it can."""
    if document is None:
        return "the document was deleted"
    if document.digest != entry.digest:
        return "the document's text has changed"
    if taxonomy.last_revision > entry.generation:  # an id may now stand for another category
        return "the taxonomy was revised"
    if document.labels not in (entry.old_labels, entry.labels):
        return "the document's labels have changed"
    if document.gold and entry.kind != "gold":
        return "the document is in the gold sample"
    for label in entry.labels:
        if label not in taxonomy.known_ids:
            return f"the category {label!r} is not in the taxonomy"
    return None


def replay(
    database: Database, stored: Iterable[StoredDocument], entries: list[Entry]
) -> tuple[dict[str, StoredDocument], list[str | None]]:
    """Apply entries to documents in memory, in order.

    Return the resulting documents by id, and for each entry why it lapsed, or None.
    """
    documents = {document.id: document for document in stored}
    if not entries:
        return documents, []
    taxonomy = TaxonomyState.read(database, entries)
    reasons = []
    for entry in entries:
        id = entry.document
        reason = lapse_reason(entry, documents.get(id), taxonomy)
        reasons.append(reason)
        if reason is None:
            gold = entry.kind == "gold" and not entry.undoes
            documents[id] = documents[id]._replace(labels=entry.labels, gold=gold)
    return documents, reasons


class Journal:
    """The open journal. Entries are only ever added, and stay after they are taken in."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @classmethod
    @contextmanager
    def writing(cls, folder: Path) -> Iterator["Journal"]:
        """Lock a store's journal for a block. What that adds is on the disk once it has ended."""
        with _connect(folder) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(
                "CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, document, entry)"
            )
            connection.execute("CREATE INDEX IF NOT EXISTS by_document ON entries (document)")
            yield cls(connection)
            connection.execute("COMMIT")

    @classmethod
    @contextmanager
    def reading(cls, folder: Path) -> Iterator["Journal | None"]:
        """Yield a store's journal, or None if it has none."""
        if not has_journal(folder):
            yield None
            return
        with _connect(folder) as connection:
            yield cls(connection)

    def find(self, id: int) -> Entry | None:
        """Return the entry that has this number, if there is one."""
        found = self._select("id = ?", id)
        return _parse(found[0]) if found else None

    def entries(self, after: int) -> list[Entry]:
        """Return the entries whose numbers are above `after`, in order."""
        return [_parse(entry) for entry in self.entries_as_json(after)]

    def entries_as_json(self, after: int) -> list[str]:
        return self._select("id > ?", after)

    def entries_on(self, document: str, after: int) -> list[Entry]:
        """Return one document's entries whose numbers are above `after`, in order."""
        return [_parse(entry) for entry in self._select("id > ? AND document = ?", after, document)]

    def add(self, entry: Entry, after: int) -> Entry:
        """Add an entry under the next number, and return it with that number.

        The number is above `after` too, since a restored journal may be older than the store.
        """
        (last,) = self._connection.execute("SELECT coalesce(max(id), 0) FROM entries").fetchone()
        entry = entry._replace(id=max(last, after) + 1)
        as_json = orjson.dumps(entry._asdict()).decode()
        self._connection.execute(
            "INSERT INTO entries VALUES (?, ?, ?)", (entry.id, entry.document, as_json)
        )
        return entry

    def _select(self, condition: str, *parameters: str | int) -> list[str]:
        """Return the JSON of each entry that meets a SQL condition, in order."""
        if not self._connection.execute("SELECT 1 FROM sqlite_master").fetchall():
            return []  # there is no table, since the first decision was refused or is under way
        query = f"SELECT entry FROM entries WHERE {condition} ORDER BY id"
        return [entry for (entry,) in self._connection.execute(query, parameters)]


def has_journal(folder: Path) -> bool:
    return (folder / JOURNAL).exists()


def last_taken_in(database: Database) -> int:
    """Return the number of the last entry that a generation has taken in, or 0."""
    return database.rows("review/last_taken_in")[0][0]


def waiting_entries(folder: Path, database: Database) -> list[Entry]:
    """Return the entries that a generation has not taken in."""
    with Journal.reading(folder) as journal:
        return journal.entries(last_taken_in(database)) if journal else []


def show_waiting(folder: Path, database: Database) -> None:
    """Let this connection see the waiting entries in `decision_log`, and so in its views."""
    with Journal.reading(folder) as journal:
        entries = journal.entries_as_json(last_taken_in(database)) if journal else []
    if entries:
        database.run("review/show_waiting", entries=f"[{','.join(entries)}]")


def _parse(entry: str) -> Entry:
    return Entry(**orjson.loads(entry))


@contextmanager
def _connect(folder: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection to the journal, and turn its errors into messages for the user."""
    path = folder / JOURNAL
    try:
        connection = sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS, isolation_level=None)
        with closing(connection):
            yield connection
    except sqlite3.OperationalError as error:
        raise CosimError(f"{path} cannot be used: {error}.") from error
    except (sqlite3.DatabaseError, orjson.JSONDecodeError) as error:
        raise CosimError(
            f"{path} is damaged ({error}). Restore it from a backup, or move it away, which "
            "loses the decisions that no retrain has taken in."
        ) from error
