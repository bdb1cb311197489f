"""The journal: a SQLite file beside the generations, to which decisions are only ever added.

A published generation is never written, and a retrain holds the writer's lock for minutes, so
decisions need a place and a lock of their own. Each generation's `decision_log` holds the entries
that it has taken in. The later ones are said to wait.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import orjson

from cosimdb.errors import CosimError
from cosimdb.review.entries import Entry
from cosimdb.store.database import Database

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
