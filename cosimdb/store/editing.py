"""Change the documents of a generation that is not yet published."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import orjson
import pyarrow as pa

from cosimdb.errors import InputError
from cosimdb.readers.numbers import parse_number
from cosimdb.records import AUDIT_COLUMNS, HISTORY_COLUMN, Document, batches, parse_fields, text_id
from cosimdb.store.database import Database
from cosimdb.store.hearing import Hearing
from cosimdb.store.manifest import LAST_INPUT, Manifest
from cosimdb.store.tables import id_table, list_column, text_column
from cosimdb.workers import Progress

# Documents are staged in batches of up to this size. Larger ones need fewer statements, and more
# memory.
BATCH_ROWS = 20_000
BATCH_CHARACTERS = 30_000_000
_NOT_STORED = {*AUDIT_COLUMNS, HISTORY_COLUMN}

Kind = Literal["labelled", "unlabelled", "gold", "machine"]


class Provenance(NamedTuple):
    """Where an ingested row comes from. The fields are columns of the table `incoming`."""

    author: str | None  # of its labels; None if it has none to give
    origin: str | None = None  # "audit", "classify", "export", or "absent" for a bare history
    history: str | None = None  # JSON, from an export


class ChangeCounts(NamedTuple):
    """How many documents an edit changes in each way.

    >>> print(ChangeCounts(added=1200, fields_changed=3, made_gold=1))
    1,200 added, 3 with changed fields, 1 made gold
    """

    added: int = 0
    replaced: int = 0  # another text
    relabelled: int = 0
    annotated: int = 0  # only the metadata differs
    deleted: int = 0
    labelled: int = 0  # they had no label, or only whose label it is has changed
    fields_changed: int = 0
    made_gold: int = 0

    @property
    def total(self) -> int:
        return sum(self)

    def __str__(self) -> str:
        wording = {"fields_changed": "with changed fields", "made_gold": "made gold"}
        counts = [
            f"{count:,} {wording.get(change, change)}"
            for change, count in self._asdict().items()
            if count
        ]
        return ", ".join(counts) or "none changed"


class Edit:
    """A change to the stored documents by one kind of input, in three steps.

    1. `stage` puts each source's documents in the temporary table `incoming`.
    2. `compare` adds what they say to the history of labels, which gives the temporary table
       `outcomes`, and fills `changes` with how the documents would differ from the stored ones.
    3. `apply` stores those changes. Until then, the caller can inspect them and refuse.

    A gold document is changed only by gold rows, or by deleting it.
    """

    def __init__(self, database: Database, manifest: Manifest, kind: Kind = "labelled") -> None:
        self.database = database
        self.kind = kind
        self._manifest = manifest

        # Set by `stage`.
        self.files: list[str] = []  # the name of each source, by its number
        self.rows = 0
        self._sources_with_fields: set[int] = set()
        self._has_hashed_ids = False  # some rows came without an id
        self._has_answers = False  # some rows come from the output of `classify`

        # Set by `compare`.
        self.sync = False
        self.repeated = 0  # the ids that came more than once
        self.upheld = 0  # the rows whose labels gave way to a person's
        self.left_as_gold = 0  # the ordinary rows that have the ids of gold documents
        self.spared = 0  # the documents that a sync keeps only because their rows are bad
        self.has_news = False  # the history or a standing changes, even if no document does
        self._deleted_ids = id_table([])

        # Set by `apply`.
        self.metadata_removed = False  # the database file may hold remains of it

        database.run("ingest/open_incoming")
        database.run("ingest/open_outcomes")
        database.run("ingest/open_stored")

    def stage(
        self,
        documents: Iterable[Document],
        provenance: Callable[[Document], Provenance],
        progress: Progress | None = None,
    ) -> None:
        """Add one source's documents, whose labels are category ids. A later source wins."""
        source = len(self.files)
        self.files.append("")
        for batch in batches(documents, BATCH_ROWS, BATCH_ROWS, BATCH_CHARACTERS):
            self.files[source] = batch[0].file
            if not all(document.id for document in batch):
                self._has_hashed_ids = True
            if any(document.fields for document in batch):
                self._sources_with_fields.add(source)
            provenances = list(map(provenance, batch))
            if any(row.origin == "classify" for row in provenances):
                self._has_answers = True
            rows = _incoming(batch, provenances, source)
            self.rows += self.database.run("ingest/stage_batch", batch=rows)
            if progress:
                progress("Reading documents", self.rows, None)

    def note_field_columns(self) -> None:
        """Note that the last source has columns of fields, so its empty cells blank stored ones."""
        self._sources_with_fields.add(len(self.files) - 1)

    def compare(
        self, deleted: Sequence[str] = (), sync: bool = False, spared: Collection[str] = ()
    ) -> ChangeCounts:
        """Work out what the staged documents and the `deleted` ids change, and return the counts.

        With `sync`, the documents that this kind of input has supplied are deleted, unless they
        are staged or `spared`.
        """
        database = self.database
        self.sync = sync
        self._deleted_ids = id_table(deleted)
        if self._has_hashed_ids:
            database.run("ingest/number_copies")
            stored_ids = self._keep_stored_ids()
            spared = [*spared, *(stored_ids[id] for id in spared if id in stored_ids)]
        self._make_ids_unique()
        self.left_as_gold = database.run("ingest/find_left_as_gold", kind=self.kind)
        hearing = Hearing(database, self._manifest.number, self.kind, sync)
        hearing.hear_all()
        database.run("ingest/leave_out")
        new_suppliers = database.run("ingest/find_suppliers", kind=self.kind, sync=sync)
        self.upheld = hearing.upheld
        self.has_news = hearing.has_news or new_suppliers > 0 or len(deleted) > 0
        self._find_changes()
        if sync and spared:
            self.spared = database.run("ingest/spare_bad_rows", bad_rows=id_table(spared))
        return self._count_changes()

    def apply(self, changes: ChangeCounts) -> None:
        """Store the changes that `compare` found, and note them in the manifest."""
        if not changes.total and not self.has_news:
            return
        database = self.database
        self._store(changes)
        database.run("ingest/update_suppliers")
        if changes.deleted or self._deleted_ids.num_rows:
            database.run("ingest/erase_standings")
            database.run("ingest/erase_statements", deleted_ids=self._deleted_ids)

    def apply_outcomes(self) -> None:
        """Store the standings in the table `outcomes`, where no rows were staged."""
        if self.database.run("ingest/stage_stored"):
            self.database.run("ingest/find_left_as_gold", kind="gold")
            self._find_changes()
            self._store(self._count_changes())

    def _find_changes(self) -> None:
        self.database.run(
            "ingest/find_changes",
            deleted_ids=self._deleted_ids,
            synced=self.kind if self.sync else None,
            with_fields=pa.table({"source": pa.array(self._sources_with_fields, pa.int32())}),
        )

    def _count_changes(self) -> ChangeCounts:
        return ChangeCounts(**dict(self.database.rows("ingest/count_changes")))

    def _store(self, changes: ChangeCounts) -> None:
        database = self.database
        manifest = self._manifest
        _store_standings(database, manifest)
        if not changes.total:
            return
        if changes.total > changes.added:  # some stored versions must go
            database.run("ingest/supersede", learnt_key=manifest.learnt_key)
            database.run("ingest/remove_changed")
            database.run("ingest/remove_gold")
        database.run("ingest/insert_gold", run=manifest.number)
        manifest.last_key += database.run(
            "ingest/insert_changed", last_key=manifest.last_key, run=manifest.number
        )
        database.run("ingest/count_filed")
        if changes.total > changes.annotated:  # the model does not read metadata
            manifest.documents_changed = True
        fields_removed, self.metadata_removed = database.rows("ingest/find_removals")[0]
        if changes.replaced or changes.deleted or fields_removed:
            manifest.text_removed = True

    def _keep_stored_ids(self) -> dict[str, str]:
        """Give rows that have no id those of their documents, and return these by the rows' hashes.

        The two differ where a field was stored as a text, such as "59.00 USD", and is now read as
        a number. The document would otherwise be deleted with its history, and added again.
        """
        stored_ids = {}
        copies: Counter[str] = Counter()
        for id, text, stored in self.database.rows("ingest/find_unmatched_hashes", sync=self.sync):
            fields = {name: _as_read_now(value) for name, value in parse_fields(stored).items()}
            new_id = text_id(text, fields)
            if not id.startswith(new_id):
                copies[new_id] += 1
                suffix = f"-{copies[new_id]}" if copies[new_id] > 1 else ""
                stored_ids[new_id + suffix] = id
        if stored_ids:
            columns = {"id": list(stored_ids), "stored_id": list(stored_ids.values())}
            self.database.run("ingest/keep_stored_ids", aliases=pa.table(columns))
        return stored_ids

    def _make_ids_unique(self) -> None:
        """Leave one incoming row for each id. Raise if a file gives an id to two texts."""
        database = self.database
        if self._has_answers:
            database.run("ingest/follow_queued_ids")
        self.repeated = database.run("ingest/find_repeats")
        if not self.repeated:
            return
        clashes = database.rows("ingest/first_clash")
        if clashes:
            id, source, first_line, second_line, count = clashes[0]
            others = f" ({count - 1} other ids also repeat)" if count > 1 else ""
            raise InputError(
                f"the id {id!r} has another text on line {first_line}{others}. Give each document "
                "its own id, or use --id-column none.",
                self.files[source],
                second_line,
            )
        database.run("ingest/find_overridden")
        database.run("ingest/unite_repeats")


@contextmanager
def restating(database: Database, manifest: Manifest) -> Iterator[None]:
    """Bring the documents into line with the histories that a block's ledgers have saved."""
    edit = Edit(database, manifest)
    yield
    edit.apply_outcomes()


def store_queued(database: Database, manifest: Manifest) -> None:
    """Store the queued documents of the temporary table `admitted`."""
    database.run("ingest/open_outcomes")
    database.append("outcomes", database.table("journal/queued_standings"))
    _store_standings(database, manifest)
    added = database.run("journal/insert_queued", last_key=manifest.last_key, run=manifest.number)
    manifest.last_key += added
    manifest.documents_changed |= added > 0


def _store_standings(database: Database, manifest: Manifest) -> None:
    manifest.remembered.pop(LAST_INPUT, None)
    database.run("ingest/remove_standings")
    database.run("ingest/insert_standings")


def _incoming(batch: list[Document], provenances: list[Provenance], source: int) -> pa.Table:
    """Return documents as rows of the table `incoming`. One without an id gets a hash for it."""
    ids = [document.id or text_id(document.text, document.fields) for document in batch]
    labels = [
        document.labels if provenance.author else ()
        for document, provenance in zip(batch, provenances, strict=True)
    ]
    columns = {
        "id": text_column(ids),
        "text": text_column([document.text for document in batch]),
        "labels": list_column(labels),
        "fields": text_column([stored_json(document.fields) for document in batch]),
        "metadata": text_column([stored_json(document.metadata) for document in batch]),
        "source": pa.repeat(source, len(batch)),
        "line": pa.array([document.line for document in batch], pa.int32()),
        "hashed": pa.array([not document.id for document in batch]),
    }
    for name, values in zip(Provenance._fields, zip(*provenances, strict=True), strict=True):
        columns[name] = text_column(values)
    return pa.table(columns)


def _as_read_now(stored: str | float) -> str | float:
    number = parse_number(stored) if isinstance(stored, str) else None
    return stored if number is None else number


def stored_json(values: Mapping[str, Any]) -> str | None:
    """Return fields or metadata as they are stored: JSON with sorted keys, or None if empty."""
    if not values:
        return None
    kept = {key: value for key, value in values.items() if key not in _NOT_STORED}
    return orjson.dumps(kept, option=orjson.OPT_SORT_KEYS).decode() if kept else None
