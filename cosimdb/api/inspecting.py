"""Look at a store as a whole: its status, its findings, and an export of all that was put in."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cosimdb.api.access import Access
from cosimdb.records import Document
from cosimdb.store.database import Database, statement

RUNS_SHOWN = 10
UNFILED = "unfiled.jsonl"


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
    """`ingest` takes no document without a label, so those get a file of their own."""
    from cosimdb.readers.fields import as_record
    from cosimdb.store.editing import read_documents, read_taxonomy
    from cosimdb.writers import write_export
    from cosimdb.writers.outputs import open_output
    from cosimdb.writers.rows import write_json_lines

    unfiled: list[Document] = []

    def labelled(documents: Iterator[Document]) -> Iterator[Document]:
        for document in documents:
            if document.labels:
                yield document
            else:
                unfiled.append(document)

    with access.reading() as (_, database):
        taxonomy = read_taxonomy(database)
        write_export(labelled(read_documents(database)), taxonomy, folder)
    files = [folder / "documents.jsonl", folder / "taxonomy.jsonl"]
    if unfiled or (folder / UNFILED).exists():  # an earlier export's must not linger
        files.append(folder / UNFILED)
        with open_output(files[-1]) as file:
            write_json_lines(map(as_record, unfiled), file)
    return {"files": list(map(str, files))}
