"""Read and change what users have stored: the taxonomy, the documents and the tables beside them.

The first part has functions that read or replace a whole table. The second has `Edit`, which works
out how some incoming documents differ from the stored ones, and stores only that. Whatever writes
needs the database of a draft, and notes in its manifest what the next retrain must do.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import orjson
import pyarrow as pa

from cosimdb.errors import InputError
from cosimdb.records import (
    AUDIT_COLUMNS,
    Category,
    Document,
    Retired,
    batches,
    parse_fields,
    text_id,
)
from cosimdb.store.database import Database
from cosimdb.store.manifest import Manifest
from cosimdb.store.schema import statement
from cosimdb.taxonomy import Taxonomy
from cosimdb.workers import Progress

# Documents are staged in batches of up to this size. Larger ones need fewer statements, and more
# memory.
BATCH_ROWS = 20_000
BATCH_CHARACTERS = 30_000_000

LAST_INPUT = "last_input"
"""A key in `Manifest.remembered`: the input that made the latest change. Any change removes it."""

Kind = Literal["labelled", "unlabelled", "gold"]


# Whole tables


class Unfiled(NamedTuple):
    """A label that a document lost in a revision. The fields are the columns of `unfiled`."""

    document: str
    old_category: str
    options: tuple[str, ...]  # the categories that took the old one's place
    suggestion: str | None


def read_taxonomy(database: Database) -> Taxonomy:
    return Taxonomy(
        Category(id, name, tuple(parents), tuple(synonyms), description)
        for id, name, parents, synonyms, description in database.rows("ingest/read_categories")
    )


def write_taxonomy(database: Database, manifest: Manifest, taxonomy: Taxonomy) -> None:
    """Replace the categories and their edges, and note that the model is behind them."""
    categories = sorted(taxonomy)
    parents = []
    children = []
    for category in categories:
        for parent in category.parents or ():
            parents.append(parent)
            children.append(category.id)
    columns = {
        "id": _strings([category.id for category in categories]),
        "name": _strings([category.name for category in categories]),
        "synonyms": _string_lists([category.synonyms for category in categories]),
        "description": _strings([category.description for category in categories]),
    }
    database.remove("categories")
    database.remove("edges")
    database.append("categories", columns)
    database.append("edges", {"parent": _strings(parents), "child": _strings(children)})
    database.run("ingest/trace_paths")
    database.run("ingest/count_filed")
    manifest.remembered.pop(LAST_INPUT, None)
    manifest.taxonomy_changed = True


def read_retired(database: Database) -> list[Retired]:
    return [
        Retired(id, name, tuple(parents), tuple(successors), emptied)
        for id, name, parents, successors, emptied in database.rows("ingest/read_retired")
    ]


def write_retired(database: Database, retired: Iterable[Retired]) -> None:
    """Replace the list of categories that have left the taxonomy."""
    database.remove("retired")
    categories = sorted(retired)
    if not categories:
        return
    columns = {
        "id": _strings([category.id for category in categories]),
        "name": _strings([category.name for category in categories]),
        "parents": _string_lists([category.parents for category in categories]),
        "successors": _string_lists([category.successors for category in categories]),
        "emptied": pa.array([category.emptied for category in categories], pa.bool_()),
    }
    database.append("retired", columns)


def read_unfiled(database: Database) -> list[Unfiled]:
    return [Unfiled(*row) for row in database.rows("ingest/read_unfiled")]


def write_unfiled(database: Database, unfiled: Sequence[Unfiled]) -> None:
    """Replace the list of documents that wait for a new category."""
    database.remove("unfiled")
    if unfiled:
        columns = {name: [getattr(row, name) for row in unfiled] for name in Unfiled._fields}
        database.append("unfiled", columns)


def read_ids(database: Database) -> set[str]:
    """Return the id of every stored document."""
    return {id for (id,) in database.rows("inspect/all_ids")}


def read_part(
    database: Database, part: str, decided: Mapping[str, Sequence[str]]
) -> Iterator[Document]:
    """Yield one part of an export: "documents" (labelled), "unfiled", "unlabelled" or "gold".

    `decided` has the labels, by document id, that waiting decisions put in place of stored ones.
    """
    parameters = {"part": part, "ids": list(decided), "labels": list(decided.values())}
    result = database.stream(statement("inspect/export_documents"), parameters)
    for id, text, labels, metadata, fields in result.rows:
        yield Document(id, text, tuple(labels), parse_fields(metadata), fields=parse_fields(fields))


# Edits of documents


class Changes(NamedTuple):
    """How many documents an edit changes in each way.

    >>> print(Changes(added=1200, fields_changed=3, made_gold=1))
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
    ) -> Changes:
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
            doomed=pa.table({"id": _strings(deleted)}),
            sync=sync,
            kind=self.kind,
            with_fields=pa.table({"source": pa.array(self._sources_with_fields, pa.int32())}),
        )
        if sync and uphold:
            database.run("review/spare_decided")
        if sync and spared:
            bad_rows = pa.table({"id": _strings(list(spared))})
            self.spared = database.run("ingest/spare_bad_rows", bad_rows=bad_rows)
        return Changes(**dict(database.rows("ingest/count_changes")))

    def apply(self, changes: Changes) -> None:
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
        "id": _strings(ids),
        "text": _strings([document.text for document in batch]),
        "labels": _string_lists([document.labels for document in batch]),
        "fields": _strings([_json(document.fields) for document in batch]),
        "metadata": _strings([_json(document.metadata) for document in batch]),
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


def _strings(values: Sequence[str | None]) -> pa.Array:
    return pa.array(values, pa.string())


def _string_lists(values: Sequence[Any]) -> pa.Array:
    return pa.array(values, pa.list_(pa.string()))
