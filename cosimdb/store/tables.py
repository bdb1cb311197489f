"""Read and write the small tables whole, such as the taxonomy, and read documents for export."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from cosimdb.records import (
    RULE_COLUMNS,
    Category,
    Document,
    Retired,
    Rule,
    Wording,
    parse_fields,
)
from cosimdb.store.database import Database
from cosimdb.store.manifest import LAST_INPUT, Manifest
from cosimdb.store.schema import statement
from cosimdb.taxonomy import Taxonomy


def read_taxonomy(database: Database) -> Taxonomy:
    wordings = _read_wordings(database, retired=False)
    return Taxonomy(
        Category(id, name, tuple(parents), tuple(synonyms), description, wordings=wordings[id])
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
    wordings = _read_wordings(database, retired=True)
    return [
        Retired(id, name, tuple(parents), tuple(successors), emptied, wordings[id])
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


def _read_wordings(database: Database, retired: bool) -> Mapping[str, tuple[Wording, ...]]:
    """Return the wordings of the categories in use, or of the retired ones, for any id."""
    wordings: dict[str, tuple[Wording, ...]] = defaultdict(tuple)
    rows = database.rows("ingest/read_wordings", retired=retired)
    for id, language, name, synonyms, description in rows:
        wordings[id] += (Wording(language, name, tuple(synonyms), description),)
    return wordings


def write_wordings(database: Database, categories: Iterable[Category | Retired]) -> None:
    """Replace what the categories, in use or retired, are called in each language."""
    ids = []
    places = []
    wordings = []
    for category in categories:
        for place, wording in enumerate(category.wordings, 1):
            ids.append(category.id)
            places.append(place)
            wordings.append(wording)
    columns = {
        "category": text_column(ids),
        "place": pa.array(places, pa.int32()),
        "language": text_column([wording.language for wording in wordings]),
        "name": text_column([wording.name for wording in wordings]),
        "synonyms": list_column([wording.synonyms for wording in wordings]),
        "description": text_column([wording.description for wording in wordings]),
    }
    database.remove("wordings")
    database.append("wordings", columns)


def read_rules(database: Database) -> list[Rule]:
    """Return the rules, in the order of the file that they came from."""
    return [Rule(*row) for row in database.rows("ingest/read_rules")]


def write_rules(database: Database, manifest: Manifest, rules: Sequence[Rule]) -> None:
    """Replace the rules, and note that the model is behind them."""
    columns = {
        name: text_column([rule[position] for rule in rules])
        for position, name in enumerate(RULE_COLUMNS)
    }
    database.remove("rules")
    database.append("rules", columns)
    manifest.remembered.pop(LAST_INPUT, None)
    manifest.rules_changed = True


def read_ids(database: Database) -> set[str]:
    """Return the id of every document that is stored, or that has a history."""
    return {id for (id,) in database.rows("inspect/all_ids")}


def read_export_part(database: Database, part: str) -> Iterator[tuple[Document, str]]:
    """Yield the documents of one part of an export, each with its history as JSON."""
    result = database.stream(statement("inspect/export_documents"), {"part": part})
    for id, text, labels, metadata, fields, history in result.rows:
        document = Document(
            id, text, tuple(labels), parse_fields(metadata), fields=parse_fields(fields)
        )
        yield document, history


def id_table(ids: Iterable[str]) -> pa.Table:
    """Return ids as a table for a statement, with the one column `id`."""
    return pa.table({"id": text_column(list(ids))})


def text_column(values: Sequence[str | None]) -> pa.Array:
    return pa.array(values, pa.string())


def list_column(values: Sequence[Any]) -> pa.Array:
    return pa.array(values, pa.list_(pa.string()))
