"""Show a reader what waits in the journal, as if a writer had taken it in.

The published tables are hidden behind temporary views of the same names, so every view of the
schema follows. Only `documents.labels` and `gold` stay as the last writer left them.
"""

from cosimdb.store import queue
from cosimdb.store.database import Database
from cosimdb.store.history import Statement
from cosimdb.store.journal import Journal, Position
from cosimdb.store.ledger import Ledger


class Waiting:
    """The histories of an open generation, with the journal's entries added in memory."""

    def __init__(self, database: Database, journal: Journal) -> None:
        self._database = database
        entries, batches, end = journal.backlog(after=Position.taken_in(database))
        self.last_batch = end.batch
        self.last_entry = end.entry
        database.run("journal/open_standings")
        if batches:
            queue.admit(database, batches)
            database.append("waiting_standings", database.table("journal/queued_standings"))
            database.run("journal/show_queued")
            database.run("journal/show_standings")
        self.ledger = Ledger(database)
        if batches:
            self.ledger.spread_to_arrivals()
        self.ledger.enter(entries)

    def catch_up(self, journal: Journal) -> list[Statement]:
        """Add the entries that have been made since this last looked, and return them."""
        entries = journal.entries(after=self.last_entry)
        if entries:
            self.last_entry = entries[-1].id
        return self.ledger.enter(entries)

    def show(self) -> None:
        """Let the database's queries see the histories as they now are. Call this only once."""
        database = self._database
        standings, statements = self.ledger.changes()
        database.run("journal/remove_standings", changed=standings)
        database.append("waiting_standings", standings)
        database.run("journal/open_statements")
        database.append("waiting_statements", statements)
        database.run("journal/show_standings")
        database.run("journal/show_statements")
