"""The journal: the way into a store for whatever cannot wait for the writer's lock.

A published generation cannot change, so a reviewer's decision, or a batch of documents from
`classify --queue`, is first added to the SQLite file `decisions.sqlite`. It *waits* there until a
writer *takes it in*, which `decisions.py` does. Until then `waiting.py` shows it to readers. It
stays in the journal afterwards, so that a rollback makes it wait again.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from cosimdb.errors import CosimError
from cosimdb.store.database import Database

JOURNAL = "decisions.sqlite"
LOCK_TIMEOUT_SECONDS = 30
"""How long to wait for the journal's lock, which is held for one addition at a time."""

_DEFINITION = (
    "CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, document, entry)",
    "CREATE TABLE IF NOT EXISTS batches (id INTEGER PRIMARY KEY, documents)",
)


class Entry(NamedTuple):
    """A decision, or the undoing of one. The fields are the keys of the journal's JSON."""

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
    # An entry of format 2 lacks the rest.
    text_digest: int | None = None
    edition: int | None = None
    picked: bool = False
    # What the source had said of the text: each time its labels, and the edition of their ids.
    source_statements: Sequence[tuple[Sequence[str], int]] = ()
    copies: Sequence[str] = ()  # the ids of the documents that take the decision too


class Position(NamedTuple):
    """A place in the journal: the numbers of an entry and of a batch."""

    entry: int
    batch: int

    @classmethod
    def taken_in(cls, database: Database) -> "Position":
        """Return how far a generation has taken the journal in."""
        return cls(*database.rows("journal/read_taken_in")[0])


class Backlog(NamedTuple):
    """What the journal has after some position, in order."""

    entries: list[Entry]
    batches: list[bytes]
    end: Position


class Journal:
    """The open journal. With no `connection`, it is that of a store which has none yet."""

    def __init__(self, connection: sqlite3.Connection | None) -> None:
        self._connection = connection

    @classmethod
    @contextmanager
    def writing(cls, folder: Path) -> Iterator["Journal"]:
        """Lock a store's journal for a block. What that adds is on the disk once it has ended."""
        with _connect(folder) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("BEGIN IMMEDIATE")
            for definition in _DEFINITION:
                connection.execute(definition)
            yield cls(connection)
            connection.execute("COMMIT")

    @classmethod
    @contextmanager
    def reading(cls, folder: Path) -> Iterator["Journal"]:
        """Yield a store's journal, which need not exist."""
        if not has_journal(folder):
            yield cls(None)
            return
        with _connect(folder) as connection:
            yield cls(connection)

    def end(self) -> Position:
        """Return the numbers of the last entry and the last batch."""
        return Position(self._last_number("entries"), self._last_number("batches"))

    def has_more(self, after: Position) -> bool:
        end = self.end()
        return end.entry > after.entry or end.batch > after.batch

    def entries(self, after: int) -> list[Entry]:
        """Return the entries whose numbers are above `after`, in order."""
        rows = self._select("entry", "entries", "id > ? ORDER BY id", after)
        return [Entry(**orjson.loads(entry)) for (entry,) in rows]

    def backlog(self, after: Position) -> Backlog:
        """Return the entries and the batches that come after a position."""
        # The entries are read first, so that none is about a batch that was not read.
        entries = self.entries(after.entry)
        batches = dict(self._select("id, documents", "batches", "id > ? ORDER BY id", after.batch))
        last_entry = entries[-1].id if entries else after.entry
        end = Position(last_entry, max(batches, default=after.batch))
        return Backlog(entries, list(batches.values()), end)

    def documents_decided(self, up_to: int) -> set[str]:
        """Return the ids of the documents in the entries up to a number."""
        return {id for (id,) in self._select("document", "entries", "id <= ?", up_to)}

    def add(self, entry: Entry, after: int) -> Entry:
        """Add an entry under the next number, and return it with that number.

        The number is above `after` too, since the store may have decisions that the journal lacks.
        """
        entry = entry._replace(id=max(self._last_number("entries"), after) + 1)
        as_json = orjson.dumps(entry._asdict()).decode()
        self._change("INSERT INTO entries VALUES (?, ?, ?)", entry.id, entry.document, as_json)
        return entry

    def add_batch(self, documents: bytes, after: int) -> None:
        """Add a batch under the next number, which is above `after` too."""
        number = max(self._last_number("batches"), after) + 1
        self._change("INSERT INTO batches VALUES (?, ?)", number, documents)

    def erase(self, up_to: Position, documents: Iterable[str]) -> None:
        """Erase the batches up to a position, and the entries up to it on these documents."""
        self._change("DELETE FROM batches WHERE id <= ?", up_to.batch)
        self._change(
            "DELETE FROM entries WHERE id <= ? AND document IN (SELECT value FROM json_each(?))",
            up_to.entry,
            orjson.dumps(list(documents)).decode(),
        )

    def has_batches(self, up_to: int) -> bool:
        return bool(self._select("id", "batches", "id <= ? LIMIT 1", up_to))

    def _last_number(self, table: str) -> int:
        rows = self._select("id", table, "TRUE ORDER BY id DESC LIMIT 1")
        return rows[0][0] if rows else 0

    def _select(self, columns: str, table: str, condition: str, *values: int) -> list[Any]:
        """Return the rows that meet a SQL condition. A table that is not yet made has none."""
        connection = self._connection
        listing = "SELECT 1 FROM sqlite_master WHERE name = ?"
        if connection is None or not connection.execute(listing, [table]).fetchall():
            return []
        query = f"SELECT {columns} FROM {table} WHERE {condition}"
        return connection.execute(query, values).fetchall()

    def _change(self, statement: str, *values: int | str | bytes) -> None:
        assert self._connection
        self._connection.execute(statement, values)


def has_journal(folder: Path) -> bool:
    return (folder / JOURNAL).exists()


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
            "loses the decisions and queued documents that no retrain has taken in."
        ) from error
