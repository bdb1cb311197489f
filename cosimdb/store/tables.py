"""Read and write the small tables whole, such as the taxonomy, and read documents for export."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from cosimdb.records import (
    Category,
    Document,
    Retired,
    parse_fields,
)
from cosimdb.store.database import Database
from cosimdb.store.manifest import LAST_INPUT, Manifest
from cosimdb.store.schema import statement
from cosimdb.taxonomy import Taxonomy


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
        "id": text_column([category.id for category in categories]),
        "name": text_column([category.name for category in categories]),
        "synonyms": list_column([category.synonyms for category in categories]),
        "description": text_column([category.description for category in categories]),
    }
    database.remove("categories")
    database.remove("edges")
    database.append("categories", columns)
    database.append("edges", {"parent": text_column(parents), "child": text_column(children)})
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
        "id": text_column([category.id for category in categories]),
        "name": text_column([category.name for category in categories]),
        "parents": list_column([category.parents for category in categories]),
        "successors": list_column([category.successors for category in categories]),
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


def read_export_part(
    database: Database, part: str, decided: Mapping[str, Sequence[str]]
) -> Iterator[Document]:
    """Yield one part of an export: "documents" (labelled), "unfiled", "unlabelled" or "gold".

    `decided` has the labels, by document id, that waiting decisions put in place of stored ones.
    """
    parameters = {"part": part, "ids": list(decided), "labels": list(decided.values())}
    result = database.stream(statement("inspect/export_documents"), parameters)
    for id, text, labels, metadata, fields in result.rows:
        yield Document(id, text, tuple(labels), parse_fields(metadata), fields=parse_fields(fields))


def text_column(values: Sequence[str | None]) -> pa.Array:
    return pa.array(values, pa.string())


def list_column(values: Sequence[Any]) -> pa.Array:
    return pa.array(values, pa.list_(pa.string()))
