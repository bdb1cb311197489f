"""Changes to the documents and the taxonomy of a generation that is not yet published."""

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

BATCH_ROWS, BATCH_CHARACTERS = 20_000, 30_000_000
LAST_INPUT = "last_input"
"""In `Manifest.remembered`: the input that made the latest change, until there is another."""
_TEXTS = pa.list_(pa.string())

Kind = Literal["labelled", "unlabelled", "gold"]


class Changes(NamedTuple):
    """Numbers of documents."""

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
        counts = [f"{count:,} {change}" for change, count in self._asdict().items() if count]
        told = ", ".join(counts).replace("fields_changed", "with changed fields")
        return told.replace("_", " ") or "none changed"


class Unfiled(NamedTuple):
    """A label that a document lost in a revision."""

    document: str
    old_category: str
    options: tuple[str, ...]
    suggestion: str | None


def read_unfiled(database: Database) -> list[Unfiled]:
    return [Unfiled(*row) for row in database.rows("ingest/read_unfiled")]


def write_unfiled(database: Database, unfiled: Sequence[Unfiled]) -> None:
    database.remove("unfiled")
    if unfiled:
        columns = zip(*unfiled, strict=True)
        database.append("unfiled", dict(zip(Unfiled._fields, columns, strict=True)))


def read_taxonomy(database: Database) -> Taxonomy:
    return Taxonomy(
        Category(id, name, tuple(parents), tuple(synonyms), description)
        for id, name, parents, synonyms, description in database.rows("ingest/read_categories")
    )


def write_taxonomy(database: Database, manifest: Manifest, taxonomy: Taxonomy) -> None:
    categories = sorted(taxonomy)
    edges = [(parent, category.id) for category in categories for parent in category.parents or ()]
    database.remove("categories")
    database.remove("edges")
    database.append(
        "categories",
        {
            "id": _strings([category.id for category in categories]),
            "name": _strings([category.name for category in categories]),
            "synonyms": pa.array([category.synonyms for category in categories], _TEXTS),
            "description": _strings([category.description for category in categories]),
        },
    )
    parents, children = zip(*edges, strict=True) if edges else ((), ())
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
    database.remove("retired")
    if rows := sorted(retired):
        types = pa.string(), pa.string(), _TEXTS, _TEXTS, pa.bool_()
        columns = map(pa.array, zip(*rows, strict=True), types)
        database.append("retired", dict(zip(Retired._fields, columns, strict=True)))


def read_ids(database: Database) -> set[str]:
    return {id for (id,) in database.rows("inspect/all_ids")}


def read_documents(database: Database, after_run: int = -1) -> Iterator[Document]:
    return _documents(database, "inspect/all_documents", run=after_run)


def read_part(
    database: Database, part: str, decided: Mapping[str, Sequence[str]]
) -> Iterator[Document]:
    """The labelled "documents", or the "unfiled", "unlabelled" or "gold" ones.

    Those that a reviewer has `decided` on since the last change have the new labels.
    """
    pairs = {"ids": list(decided), "labels": list(decided.values())}
    return _documents(database, "inspect/export_documents", part=part, **pairs)


def _documents(database: Database, name: str, **parameters: Any) -> Iterator[Document]:
    for id, text, labels, metadata, fields in database.stream(statement(name), parameters).rows:
        yield Document(id, text, tuple(labels), parse_fields(metadata), fields=parse_fields(fields))


class Edit:
    """Stage documents of one kind, compare them with the stored ones, then apply the difference.

    A gold document is changed only by an edit of gold ones, or by deleting its id.
    """

    def __init__(self, database: Database, manifest: Manifest, kind: Kind = "labelled") -> None:
        self.database, self._manifest, self.kind = database, manifest, kind
        self.files: list[str] = []
        self._with_fields: set[int] = set()  # the sources that have columns of fields
        self._hashed = False
        self.rows = self.repeated = self.upheld = 0
        self.sync = False
        self.spared = 0  # the documents that a sync keeps only because their rows are bad
        self.metadata_removed = False  # the database file may hold remains of it
        database.run("ingest/open_incoming")
        database.run("ingest/open_stored")

    def stage(self, documents: Iterable[Document], progress: Progress | None = None) -> None:
        """Take one source's documents, whose labels are ids. A later source wins."""
        source = len(self.files)
        self.files.append("")
        for batch in batches(documents, BATCH_ROWS, BATCH_ROWS, BATCH_CHARACTERS):
            ids, texts, labels, metadata, files, lines, fields = zip(*batch, strict=True)
            hashed = [not id for id in ids]
            if any(hashed):
                self._hashed = True
                ids = tuple(it.id or text_id(it.text, it.fields) for it in batch)
            if any(fields):
                self._with_fields.add(source)
            table = {
                "id": _strings(ids),
                "text": _strings(texts),
                "labels": pa.array(labels, _TEXTS),
                "fields": _strings([_json(it) if it else None for it in fields]),
                "metadata": _strings([_json(it) if it else None for it in metadata]),
                "source": pa.repeat(source, len(batch)),
                "line": pa.array(lines, pa.int32()),
                "hashed": pa.array(hashed),
            }
            self.files[-1] = files[0]
            self.rows += self.database.run("ingest/stage_batch", batch=pa.table(table))
            if progress:
                progress("Reading documents", self.rows, None)

    def note_field_columns(self) -> None:
        """Say that the last source has columns of fields, so its empty cells blank stored ones."""
        self._with_fields.add(len(self.files) - 1)

    def compare(
        self,
        deleted: Sequence[str] = (),
        sync: bool = False,
        uphold: bool = False,
        spared: Collection[str] = (),
    ) -> Changes:
        """With `sync`, every document of this kind that is neither staged nor `spared` is deleted.

        With `uphold`, rows from a source that has not heard of a reviewer's decision leave it be.
        """
        database = self.database
        self.sync = sync
        if self._hashed:
            database.run("ingest/number_copies")
        self.repeated = database.run("ingest/find_repeats")
        if self.repeated:
            for id, source, first, second, count in database.rows("ingest/first_clash"):
                others = f" ({count - 1} other ids also repeat)" if count > 1 else ""
                raise InputError(
                    f"the id {id!r} has another text on line {first}{others}. Give each document "
                    "its own id, or use --id-column none.",
                    self.files[source],
                    second,
                )
            database.run("ingest/find_overridden")
            database.run("ingest/unite_repeats")
        if uphold and self.kind == "labelled":
            self.upheld = database.run("review/uphold_decisions")
        database.run(
            "ingest/find_changes",
            doomed=pa.table({"id": _strings(deleted)}),
            sync=sync,
            kind=self.kind,
            with_fields=pa.table({"source": pa.array(self._with_fields, pa.int32())}),
        )
        if uphold and sync:
            database.run("review/spare_decided")
        if sync and spared:
            bad_rows = pa.table({"id": _strings(list(spared))})
            self.spared = database.run("ingest/spare_bad_rows", bad_rows=bad_rows)
        return Changes(**dict(database.rows("ingest/count_changes")))

    def apply(self, changes: Changes) -> None:
        database, manifest = self.database, self._manifest
        if not changes.total:
            return
        manifest.remembered.pop(LAST_INPUT, None)
        if changes.total > changes.added:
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
        manifest.documents_changed |= changes.total > changes.annotated
        ((fields_removed, self.metadata_removed),) = database.rows("ingest/find_removals")
        manifest.text_removed |= bool(changes.replaced or changes.deleted or fields_removed)


def _strings(values: Sequence[str | None]) -> pa.Array:
    return pa.array(values, pa.string())


def _json(values: Mapping[str, Any]) -> str | None:
    kept = {key: value for key, value in values.items() if key not in AUDIT_COLUMNS}
    return orjson.dumps(kept, option=orjson.OPT_SORT_KEYS).decode() if kept else None
