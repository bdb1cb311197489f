"""Look at a store as a whole: its status, and an export of all that was put in."""

from pathlib import Path
from typing import Any

from cosimdb.api.access import Access

RUNS_SHOWN = 10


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


def export(access: Access, folder: Path) -> None:
    from cosimdb.store.editing import read_documents, read_taxonomy
    from cosimdb.writers import write_export

    with access.reading() as (_, database):
        taxonomy = read_taxonomy(database)
        write_export(read_documents(database), taxonomy, folder)
