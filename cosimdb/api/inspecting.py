"""Look at a store as a whole: its status, its findings, and an export of all that was put in."""

from pathlib import Path
from typing import Any

from cosimdb.api.access import Access
from cosimdb.store.database import Database, statement

RUNS_SHOWN = 10


class Findings(list[dict[str, Any]]):
    """The rows of one of the statements in sql/. It knows its `columns` even when it is empty."""

    def __init__(self, database: Database, name: str, **parameters: Any) -> None:
        self.columns, rows = database.stream(statement(name), parameters)
        super().__init__(dict(zip(self.columns, row, strict=True)) for row in rows)


def status(access: Access) -> dict[str, Any]:
    with access.reading() as (generation, database):
        manifest = generation.manifest
        (counts,) = database.records("inspect/count_documents", learnt_key=manifest.learnt_key)
        runs = database.records("inspect/latest_runs", runs=RUNS_SHOWN)
    pending = {name: counts.pop(name) for name in ("to_learn", "to_forget", "waiting_clusters")}
    return {
        **counts,
        "method": manifest.settings.get("method"),
        "behind": manifest.behind,
        "pending": pending | {"taxonomy": manifest.taxonomy_changed},
        "generation": manifest.number,
        "format": manifest.format,
        "disk_bytes": access.folder.disk_use(),
        "settings": manifest.settings,
        "runs": runs,
    }


def export(access: Access, folder: Path) -> dict[str, Any]:
    """Each kind of document gets a file of its own, since `ingest` takes one kind at a time."""
    from cosimdb.store.editing import read_part, read_taxonomy
    from cosimdb.writers import write_export

    with access.reading() as (_, database):
        others = {part: read_part(database, part) for part in ("unfiled", "unlabelled", "gold")}
        documents = read_part(database, "documents")
        files = write_export(documents, read_taxonomy(database), folder, others)
    return {"files": list(map(str, files))}
