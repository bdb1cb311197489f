"""A whole store as JSON Lines files that `ingest` reads back."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

from cosimdb.errors import CosimError
from cosimdb.readers.fields import as_record
from cosimdb.records import Category, Document
from cosimdb.writers.kinds import OutputKind
from cosimdb.writers.outputs import open_output
from cosimdb.writers.rows import write_json_lines

_DOCUMENTS = OutputKind("jsonl", ("id", "text", "labels"), ("fields", "metadata"))
_TAXONOMY = OutputKind("jsonl", ("id", "name", "parents", "synonyms", "description"), ("retired",))


def write_export(
    documents: Iterable[Document],
    categories: Iterable[Category],
    folder: str | Path,
    others: Mapping[str, Iterable[Document]] = {},
) -> list[Path]:
    """Write documents.jsonl, taxonomy.jsonl, and a file for each of `others` that has documents.

    If one file fails, none is replaced.
    """
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CosimError(f"the folder {folder} cannot be made: {error.strerror}.") from None
    parts: dict[str, Iterable[dict]] = {
        "documents": map(as_record, documents),
        "taxonomy": map(_category_record, categories),
        **{name: map(as_record, rows) for name, rows in others.items()},
    }
    _check_whole(folder, parts)
    written = []
    with ExitStack() as stack:
        for name, records in parts.items():
            path, rest = folder / f"{name}.jsonl", iter(records)
            first = list(islice(rest, 1))
            if first or name not in others or path.exists():  # an earlier export's must not linger
                kind = _TAXONOMY if name == "taxonomy" else _DOCUMENTS
                file = stack.enter_context(open_output(path, kind))
                write_json_lines(chain(first, rest), file)
                file.flush()
                written.append(path)
    return written


def _check_whole(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder with only some of an export's files, since those may be the user's own."""
    paths = (folder / f"{name}.jsonl" for name in names)
    taken = [path for path in paths if path.is_file() and path.stat().st_size]
    whole = (folder / "documents.jsonl").exists() and (folder / "taxonomy.jsonl").exists()
    if taken and not whole:
        raise CosimError(f"{taken[0]} is not from an earlier export. Give another folder.")


def _category_record(category: Category) -> dict:
    return {key: it for key, it in category._asdict().items() if it or key != "retired"}
