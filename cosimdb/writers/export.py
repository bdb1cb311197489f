"""Write a whole store as JSON Lines files that `ingest` reads back."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any

import orjson

from cosimdb.errors import CosimError
from cosimdb.readers.columns import as_record
from cosimdb.records import HISTORY_COLUMN, RULE_COLUMNS, Category, Document, Rule
from cosimdb.writers.kinds import OutputKind
from cosimdb.writers.outputs import open_output
from cosimdb.writers.rows import write_json_lines

_DOCUMENTS_KIND = OutputKind(
    "jsonl", ("id", "text", "labels"), optional=("fields", "metadata", HISTORY_COLUMN)
)
_TAXONOMY_KIND = OutputKind(
    "jsonl", ("id", "name", "parents", "synonyms", "description"), optional=("retired", "wordings")
)
_OTHER_KINDS = {
    "taxonomy": _TAXONOMY_KIND,
    "rules": OutputKind("jsonl", RULE_COLUMNS),
    "options": OutputKind("jsonl", (), optional=None),
}


def write_export(
    parts: Mapping[str, Iterable[tuple[Document, str]]],
    categories: Iterable[Category],
    options: dict[str, Any],
    folder: str | Path,
    rules: Iterable[Rule] = (),
) -> list[Path]:
    """Write documents.jsonl, taxonomy.jsonl, and each of the other files unless it is empty.

    Each document comes with its history, as JSON. Return the files' paths. If one file fails, none
    is replaced.
    """
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CosimError(f"the folder {folder} cannot be made: {error.strerror}.") from None
    contents: dict[str, Iterator[dict]] = {
        "documents": iter(()),
        "taxonomy": map(_category_record, categories),
    }
    always_written = set(contents)
    for name, documents in parts.items():
        contents[name] = starmap(_document_record, documents)
    contents["rules"] = (dict(zip(RULE_COLUMNS, rule, strict=True)) for rule in rules)
    contents["options"] = iter([options] if options else [])
    _check_folder(folder, contents)
    written = []
    with ExitStack() as stack:
        for name, records in contents.items():
            path = folder / f"{name}.jsonl"
            first = list(islice(records, 1))
            # An empty file is still written over an earlier export's, whose rows must not linger.
            if name not in always_written and not first and not path.exists():
                continue
            kind = _OTHER_KINDS.get(name, _DOCUMENTS_KIND)
            file = stack.enter_context(open_output(path, kind))
            write_json_lines(chain(first, records), file)
            file.flush()  # so that a full disk shows before any file is replaced
            written.append(path)
    return written


def _check_folder(folder: Path, names: Iterable[str]) -> None:
    """Raise if the folder has only some of an export's files, since those may be the user's own."""
    if (folder / "documents.jsonl").exists() and (folder / "taxonomy.jsonl").exists():
        return
    for name in names:
        path = folder / f"{name}.jsonl"
        if path.is_file() and path.stat().st_size > 0:
            raise CosimError(f"{path} is not from an earlier export. Give another folder.")


def _document_record(document: Document, history: str) -> dict:
    return as_record(document) | {HISTORY_COLUMN: orjson.Fragment(history)}


def _category_record(category: Category) -> dict:
    record = category._asdict()
    if not category.retired:
        del record["retired"]
    if wordings := record.pop("wordings"):
        record["wordings"] = [wording._asdict() for wording in wordings]
    return record
