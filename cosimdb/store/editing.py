"""Change the documents of a generation that is not yet published."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import orjson
import pyarrow as pa

from cosimdb.errors import InputError
from cosimdb.records import (
    AUDIT_COLUMNS,
    Document,
    batches,
    text_id,
)
from cosimdb.store.database import Database
from cosimdb.store.manifest import LAST_INPUT, Manifest
from cosimdb.store.tables import list_column, text_column
from cosimdb.workers import Progress

# Documents are staged in batches of up to this size. Larger ones need fewer statements, and more
# memory.
BATCH_ROWS = 20_000
BATCH_CHARACTERS = 30_000_000


Kind = Literal["labelled", "unlabelled", "gold"]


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
    labelled: int = 0  # they had no label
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
    """A change to the stored documents of one kind, in three steps.

    1. `stage` puts each source's documents in the temporary table `incoming`.
    2. `compare` fills the temporary table `changes` with how they differ from the stored ones.
    3. `apply` stores those changes. Until then, the caller can inspect them and refuse.

    A gold document is changed only by an edit of gold ones, or by deleting its id.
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

        # Set by `compare`.
        self.sync = False
        self.repeated = 0  # the ids that came more than once
        self.upheld = 0  # the rows whose labels gave way to a reviewer's decision
        self.spared = 0  # the documents that a sync keeps only because their rows are bad

        # Set by `apply`.
        self.metadata_removed = False  # the database file may hold remains of it

        database.run("ingest/open_incoming")
        database.run("ingest/open_stored")

    def stage(self, documents: Iterable[Document], progress: Progress | None = None) -> None:
        """Add one source's documents, whose labels are category ids. A later source wins."""
        source = len(self.files)
        self.files.append("")
        for batch in batches(documents, BATCH_ROWS, BATCH_ROWS, BATCH_CHARACTERS):
            self.files[source] = batch[0].file
            if not all(document.id for document in batch):
                self._has_hashed_ids = True
            if any(document.fields for document in batch):
                self._sources_with_fields.add(source)
            self.rows += self.database.run("ingest/stage_batch", batch=_incoming(batch, source))
            if progress:
                progress("Reading documents", self.rows, None)

    def note_field_columns(self) -> None:
        """Note that the last source has columns of fields, so its empty cells blank stored ones."""
        self._sources_with_fields.add(len(self.files) - 1)

    def compare(
        self,
        deleted: Sequence[str] = (),
        sync: bool = False,
        uphold: bool = False,
        spared: Collection[str] = (),
    ) -> ChangeCounts:
        """Work out what the staged documents and the `deleted` ids change, and return the counts.

        With `sync`, every document of this kind that is neither staged nor `spared` is deleted.
        With `uphold`, a source that is unaware of a reviewer's decision does not undo it.
        """
        database = self.database
        self.sync = sync
        self._make_ids_unique()
        if uphold and self.kind == "labelled":
            self.upheld = database.run("review/uphold_decisions")
        database.run(
            "ingest/find_changes",
            deleted_ids=pa.table({"id": text_column(deleted)}),
            sync=sync,
            kind=self.kind,
            with_fields=pa.table({"source": pa.array(self._sources_with_fields, pa.int32())}),
        )
        if sync and uphold:
            database.run("review/spare_decided")
        if sync and spared:
            bad_rows = pa.table({"id": text_column(list(spared))})
            self.spared = database.run("ingest/spare_bad_rows", bad_rows=bad_rows)
        return ChangeCounts(**dict(database.rows("ingest/count_changes")))

    def apply(self, changes: ChangeCounts) -> None:
        """Store the changes that `compare` found, and note them in the manifest."""
        if not changes.total:
            return
        database = self.database
        manifest = self._manifest
        manifest.remembered.pop(LAST_INPUT, None)
        if changes.total > changes.added:  # some stored versions must go
            database.run("ingest/supersede", learnt_key=manifest.learnt_key)
            database.run("ingest/remove_changed")
            database.run("ingest/remove_gold")
            database.run("ingest/settle_unfiled")
        if self.kind == "gold":
            database.run("ingest/insert_gold", run=manifest.number)
        else:
            manifest.last_key += database.run(
                "ingest/insert_changed", last_key=manifest.last_key, run=manifest.number
            )
        database.run("ingest/count_filed")
        if changes.total > changes.annotated:  # the model does not read metadata
            manifest.documents_changed = True
        fields_removed, self.metadata_removed = database.rows("ingest/find_removals")[0]
        if changes.replaced or changes.deleted or fields_removed:
            manifest.text_removed = True

    def _make_ids_unique(self) -> None:
        """Leave one incoming row for each id. Raise if a file gives an id to two texts."""
        database = self.database
        if self._has_hashed_ids:
            database.run("ingest/number_copies")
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


def _incoming(batch: list[Document], source: int) -> pa.Table:
    """Return documents as rows of the table `incoming`. One without an id gets a hash for it."""
    ids = [document.id or text_id(document.text, document.fields) for document in batch]
    columns = {
        "id": text_column(ids),
        "text": text_column([document.text for document in batch]),
        "labels": list_column([document.labels for document in batch]),
        "fields": text_column([_json(document.fields) for document in batch]),
        "metadata": text_column([_json(document.metadata) for document in batch]),
        "source": pa.repeat(source, len(batch)),
        "line": pa.array([document.line for document in batch], pa.int32()),
        "hashed": pa.array([not document.id for document in batch]),
    }
    return pa.table(columns)


def _json(values: Mapping[str, Any]) -> str | None:
    """Return fields or metadata as they are stored: JSON with sorted keys, or None if empty."""
    if not values:
        return None
    kept = {key: value for key, value in values.items() if key not in AUDIT_COLUMNS}
    return orjson.dumps(kept, option=orjson.OPT_SORT_KEYS).decode() if kept else None
