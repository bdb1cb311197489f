"""Write a whole store as JSON Lines files that `ingest` reads back."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

from cosimdb.errors import CosimError
from cosimdb.readers.columns import as_record
from cosimdb.records import Category, Document
from cosimdb.writers.kinds import OutputKind
from cosimdb.writers.outputs import open_output
from cosimdb.writers.rows import write_json_lines

_DOCUMENTS_KIND = OutputKind("jsonl", ("id", "text", "labels"), optional=("fields", "metadata"))
_TAXONOMY_KIND = OutputKind(
    "jsonl", ("id", "name", "parents", "synonyms", "description"), optional=("retired",)
)


def write_export(
    documents: Iterable[Document],
    categories: Iterable[Category],
    folder: str | Path,
    others: Mapping[str, Iterable[Document]] = {},
) -> list[Path]:
    """Write documents.jsonl, taxonomy.jsonl, and a file for each of `others` that has documents.

    Return the files' paths. If one file fails, none is replaced.
    """
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CosimError(f"the folder {folder} cannot be made: {error.strerror}.") from None
    contents = {
        "documents": map(as_record, documents),
        "taxonomy": map(_category_record, categories),
    }
    for name, other_documents in others.items():
        contents[name] = map(as_record, other_documents)
    _check_folder(folder, contents)
    written = []
    with ExitStack() as stack:
        for name, records in contents.items():
            path = folder / f"{name}.jsonl"
            first = list(islice(records, 1))
            # An empty file is still written over an earlier export's, whose rows must not linger.
            if name in others and not first and not path.exists():
                continue
            kind = _TAXONOMY_KIND if name == "taxonomy" else _DOCUMENTS_KIND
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


def _category_record(category: Category) -> dict:
    record = category._asdict()
    if not category.retired:
        del record["retired"]
    return record
