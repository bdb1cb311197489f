"""Look at a store as a whole: its status, its findings, and an export of all that was put in."""

from pathlib import Path
from typing import Any, cast

from cosimdb.commands.access import Access
from cosimdb.records import Category
from cosimdb.reports import ExportReport, Status
from cosimdb.store.database import Database
from cosimdb.store.mass_changes import MAX_CHANGE
from cosimdb.store.schema import statement
from cosimdb.writers.rows import Records

RUNS_SHOWN = 10


class Findings(Records):
    """The rows of one of the statements in sql/."""

    def __init__(self, database: Database, name: str, **parameters: Any) -> None:
        table = database.arrow(statement(name), parameters)
        super().__init__(table.to_pylist(), table.schema)


def status(access: Access) -> Status:
    with access.reading() as (generation, database):
        manifest = generation.manifest
        (counts,) = database.records("inspect/count_documents", learnt_key=manifest.learnt_key)
        runs = database.records("inspect/latest_runs", runs=RUNS_SHOWN)
        decisions = database.run("review/count_waiting")
    pending = {name: counts.pop(name) for name in ("to_learn", "to_forget", "waiting_clusters")}
    report = {
        **counts,
        "method": manifest.settings.get("method"),
        "behind": manifest.behind,
        "pending": pending | {"decisions": decisions, "taxonomy": manifest.taxonomy_changed},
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


def export(access: Access, folder: Path) -> ExportReport:
    """Each kind of document gets a file of its own, since `ingest` takes one kind at a time."""
    from cosimdb.store import decisions
    from cosimdb.store.editing import read_part, read_retired, read_taxonomy
    from cosimdb.writers.export import write_export

    with access.reading() as (_, database):
        decided = decisions.waiting_labels(access.folder.path, database)
        documents = read_part(database, "documents", decided)
        others = {it: read_part(database, it, decided) for it in ("unfiled", "unlabelled", "gold")}
        retired = [Category(it.id, it.name, (), (), None, True) for it in read_retired(database)]
        files = write_export(documents, [*read_taxonomy(database), *retired], folder, others)
    names = list(map(str, files))
    return {"files": names, "summary": f"Wrote {', '.join(names)}."}
