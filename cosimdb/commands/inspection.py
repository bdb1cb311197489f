"""The commands that look at a store as a whole: `status`, `audit` and `similar`."""

from typing import Any, cast

from cosimdb.commands.access import Access
from cosimdb.errors import CosimError
from cosimdb.reports import Status
from cosimdb.store.database import Database
from cosimdb.store.mass_changes import MAX_CHANGE
from cosimdb.text.normalisation import normalise
from cosimdb.writers.rows import Records

RUNS_SHOWN = 10
AUDIT_KINDS = ("labels", "confusions", "thin", "unfiled", "next", "random")
KINDS_WITHOUT_MODEL = ("unfiled", "next", "random")


def status(access: Access) -> Status:
    with access.reading() as (generation, database):
        manifest = generation.manifest
        (counts,) = database.records("inspect/count_documents", learnt_key=manifest.learnt_key)
        runs = database.records("inspect/latest_runs", runs=RUNS_SHOWN)
        decisions = database.run("journal/count_waiting")
    pending = {name: counts.pop(name) for name in ("to_learn", "to_forget", "waiting_clusters")}
    pending["decisions"] = decisions
    pending["taxonomy"] = manifest.taxonomy_changed
    pending["rules"] = manifest.rules_changed
    report = {
        **counts,
        "method": manifest.settings.get("method"),
        "behind": manifest.behind,
        "pending": pending,
        "generation": manifest.number,
        "format": manifest.format,
        "model_only": manifest.model_only,
        "disk_bytes": access.folder.disk_use(),
        "settings": manifest.settings,
        "reading": manifest.remembered.get("reading", {}),
        "max_change": manifest.remembered.get("max_change", MAX_CHANGE),
        "runs": runs,
    }
    return cast(Status, report)


def audit(access: Access, kind: str, top: int | None) -> Records:
    """Return the findings of the statement sql/audit/KIND.sql."""
    if kind not in AUDIT_KINDS:
        raise CosimError(f"{kind!r} is no kind of finding. Choose from: {', '.join(AUDIT_KINDS)}.")
    access.require_documents()
    with access.reading() as (generation, database):
        if kind not in KINDS_WITHOUT_MODEL:
            access.require_model(generation)
        return read_records(database, f"audit/{kind}", top=top)


def similar(access: Access, word: str, top: int) -> Records:
    """Return a word's co-similar words in each cluster."""
    access.require_documents()
    with access.reading(journal=False) as (generation, database):
        access.require_model(generation)
        word = normalise(word).strip()
        return read_records(database, "inspect/similar_words", word=word, top=top)


def read_records(database: Database, name: str, **parameters: Any) -> Records:
    """Return the rows of one of the statements in sql/, with the types of their columns."""
    table = database.table(name, **parameters)
    return Records(table.to_pylist(), table.schema)
