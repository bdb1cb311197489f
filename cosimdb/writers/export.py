"""A whole store as two JSON Lines files that `ingest` reads back."""

from collections.abc import Iterable
from pathlib import Path

from cosimdb.errors import CosimError
from cosimdb.readers.fields import as_record
from cosimdb.records import Category, Document
from cosimdb.writers.outputs import open_output
from cosimdb.writers.rows import write_json_lines


def write_export(
    documents: Iterable[Document], categories: Iterable[Category], folder: str | Path
) -> None:
    """Write documents.jsonl and taxonomy.jsonl. If either fails, neither is replaced."""
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CosimError(f"the folder {folder} cannot be made: {error.strerror}.") from None
    with open_output(folder / "taxonomy.jsonl") as taxonomy:
        write_json_lines((category._asdict() for category in categories), taxonomy)
        taxonomy.flush()
        with open_output(folder / "documents.jsonl") as file:
            write_json_lines(map(as_record, documents), file)
