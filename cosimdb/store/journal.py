"""A decision, and what it does to a document. Recording it and folding it in share this rule."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import orjson

from cosimdb.errors import CosimError
from cosimdb.store.database import Database


class Entry(NamedTuple):
    """A decision, or the undoing of one. The fields are columns of the table `decision_log`."""

    id: int
    decided: str
    reviewer: str | None
    document: str
    digest: str
    generation: int
    kind: str
    old_labels: list[str]
    labels: list[str]
    undoes: int | None = None


class Stored(NamedTuple):
    """A document, gold or not. Its fields and metadata are JSON."""

    id: str
    text: str
    digest: str
    labels: list[str]
    gold: bool
    unfiled: bool
    fields: str | None
    metadata: str | None


class Categories(NamedTuple):
    """What a decision must know of the taxonomy."""

    ids: Collection[str]
    revised: int  # the generation that the last revision made, or 0

    @classmethod
    def read(cls, database: Database, wanted: Iterable[str]) -> "Categories":
        ((ids, revised),) = database.rows("review/check_categories", ids=sorted(set(wanted)))
        return cls(set(ids), revised)


def obstacle(entry: Entry, document: Stored | None, categories: Categories) -> str | None:
    """Why the entry no longer fits the document, if it does not."""
    if document is None:
        return "the document was deleted"
    if document.digest != entry.digest:
        return "the document's text has changed"
    if categories.revised > entry.generation:  # an id may now stand for another category
        return "the taxonomy was revised"
    if document.labels not in (entry.old_labels, entry.labels):
        return "the document's labels have changed"
    if document.gold and entry.kind != "gold":
        return "the document is in the gold sample"
    if missing := [label for label in entry.labels if label not in categories.ids]:
        return f"the category {missing[0]!r} is not in the taxonomy"
    return None


def replay(
    database: Database, stored: Iterable[Stored], entries: list[Entry]
) -> tuple[dict[str, Stored], list[str | None]]:
    """The documents after these entries, and for each entry the reason if it lapsed."""
    documents = {document.id: document for document in stored}
    if not entries:
        return documents, []
    categories = Categories.read(database, (label for it in entries for label in it.labels))
    reasons = []
    for entry in entries:
        id = entry.document
        reasons.append(reason := obstacle(entry, documents.get(id), categories))
        if not reason:
            gold = entry.kind == "gold" and not entry.undoes
            documents[id] = documents[id]._replace(labels=entry.labels, gold=gold)
    return documents, reasons


JOURNAL = "decisions.sqlite"
PATIENCE = 30
"""Seconds to wait for the lock, which is held for one decision at a time."""


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @classmethod
    @contextmanager
    def writing(cls, folder: Path) -> Iterator["Journal"]:
        """Be the only one to add entries. They are on the disk when the block has ended."""
        with _connected(folder) as connection:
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
    def reading(cls, folder: Path) -> Iterator["Journal"]:
        with _connected(folder) as connection:
            yield cls(connection)

    def entries(self, after: int, **matching: str | int) -> list[Entry]:
        """Those after the given number; with `document=` or `id=`, only those that match."""
        return [Entry(**orjson.loads(entry)) for entry in self.as_json(after, **matching)]

    def as_json(self, after: int, **matching: str | int) -> list[str]:
        if not self._connection.execute("SELECT 1 FROM sqlite_master").fetchall():
            return []  # the first decision was refused, or is under way
        conditions = "".join(f" AND {column} = ?" for column in matching)
        query = f"SELECT entry FROM entries WHERE id > ?{conditions} ORDER BY id"
        return [entry for (entry,) in self._connection.execute(query, [after, *matching.values()])]

    def add(self, entry: Entry, after: int) -> Entry:
        """Numbers it above `after` too, since a restored journal may be older than the store."""
        ((last,),) = self._connection.execute("SELECT coalesce(max(id), 0) FROM entries")
        entry = entry._replace(id=max(last, after) + 1)
        row = entry.id, entry.document, orjson.dumps(entry._asdict()).decode()
        self._connection.execute("INSERT INTO entries VALUES (?, ?, ?)", row)
        return entry


def exists(folder: Path) -> bool:
    return (folder / JOURNAL).exists()


def last_folded(database: Database) -> int:
    return database.rows("review/last_folded")[0][0]


def waiting(folder: Path, database: Database) -> list[Entry]:
    if not exists(folder):
        return []
    with Journal.reading(folder) as journal:
        return journal.entries(last_folded(database))


def show_waiting(folder: Path, database: Database) -> None:
    """Let this connection see the waiting entries in `decision_log`, and so in its views."""
    if exists(folder):
        with Journal.reading(folder) as journal:
            entries = journal.as_json(last_folded(database))
        if entries:
            database.run("review/show_waiting", entries=f"[{','.join(entries)}]")


@contextmanager
def _connected(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder / JOURNAL
    try:
        with closing(sqlite3.connect(path, PATIENCE, isolation_level=None)) as connection:
            yield connection
    except sqlite3.OperationalError as error:
        raise CosimError(f"{path} cannot be used: {error}.") from error
    except (sqlite3.DatabaseError, orjson.JSONDecodeError) as error:
        raise CosimError(
            f"{path} is damaged ({error}). Restore it from a backup, or move it away, which "
            "loses the decisions that no retrain has taken in."
        ) from error
