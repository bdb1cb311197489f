"""The documents that `classify --queue` puts in the journal, and their way into a database."""

from collections.abc import Iterable

import pyarrow as pa

from cosimdb.store.database import Database
from cosimdb.store.journal import Journal, Position

MOST_DRAWN = 3000
"""No more are drawn while so many wait for a check. More would be a backlog of older input."""
BATCH_ROWS = 20_000
"""SQLite limits the size of a value, so the journal gets its documents in batches of so many."""

QUEUED = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "fields": pa.string(),  # JSON
        "metadata": pa.string(),  # JSON
        "drawn": pa.bool_(),
    }
)
"""The columns of a batch. The journal keeps it as an Arrow stream."""


def offer(database: Database, journal: Journal, rows: pa.Table) -> pa.Table:
    """Add to the journal those rows that the queue lacks, and return them.

    The database must show what waits in the journal. Beside the columns of a batch, each row says
    whether it was `answered`, and has its `lot` in the draw. A returned row may be `renamed`.
    """
    database.run("journal/admit_queued", offered=rows)
    taken = database.table("journal/limit_drawn", most=MOST_DRAWN)
    last_taken_in = Position.taken_in(database).batch
    for batch in taken.select(QUEUED.names).cast(QUEUED).to_batches(BATCH_ROWS):
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, QUEUED) as writer:
            writer.write_batch(batch)
        journal.add_batch(stream.getvalue().to_pybytes(), after=last_taken_in)
    return taken


def admit(database: Database, batches: Iterable[bytes]) -> int:
    """Fill the temporary table `admitted` with the batches' news, and return how many those are."""
    rows = pa.concat_tables(pa.ipc.open_stream(batch).read_all() for batch in batches)
    return database.run("journal/admit_queued", offered=rows)
