"""A folder with one document a file. Subfolders, or Annif's files beside them, give labels."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import as_labels, as_path, checked
from cosimdb.readers.documents.batches import Batches
from cosimdb.readers.documents.rows import readable_id
from cosimdb.readers.files.json_values import json_records
from cosimdb.readers.files.streams import open_stream
from cosimdb.readers.layout import Layout
from cosimdb.records import Document, Label

_TEXT = ("", ".txt", ".text", ".md", ".rst", ".eml")
_SUBJECTS = (".tsv", ".key")
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")


def folder_documents(folder: Path, batches: Batches) -> Iterator[Document | RowError]:
    for path in _files(folder):
        if path.suffix in _SUBJECTS and path.with_suffix(".txt").exists():
            continue
        try:
            place = path.relative_to(folder)
            if path.suffix == ".json":
                document = _record(path, place, batches)
            else:
                document = _document(path, place, batches.layout)
            if batches.check and not document.labels:
                raise RowError("it has no label. Move it into a subfolder named for its category.")
        except InputError as error:
            # A JSON file may give an id of its own.
            id = None if path.suffix == ".json" else readable_id(place.as_posix())
            yield RowError(error.cause, error.file or str(path), row=str(path), id=id)
        else:
            yield document


def _files(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise InputError(f"it cannot be read: {error.strerror}.", error.filename)

    def shown(names: list[str]) -> list[str]:
        return sorted(n for n in names if not n.startswith(".") and n.lower() not in _LITTER)

    for parent, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        # A link to a folder above it would go round for ever.
        above = {place.resolve() for place in (Path(parent), *Path(parent).parents)}
        folders[:] = [name for name in shown(folders) if Path(parent, name).resolve() not in above]
        yield from (Path(parent, name) for name in shown(files))


def _record(path: Path, place: Path, batches: Batches) -> Document:
    """Annif keeps one JSON object in each file."""
    with open_stream(path, batches.layout.encoding) as stream:
        records = list(islice(json_records(stream), 2))
    if len(records) != 1:
        raise RowError("in a folder, a JSON file holds one document. Give it by its own name.")
    (found,) = batches.records(records, str(path))
    if isinstance(found, RowError):
        raise found
    return found._replace(id=found.id or checked(place.as_posix()), line=0)


def _document(path: Path, place: Path, layout: Layout) -> Document:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not path.is_file() or (suffix not in _TEXT and not suffix[1:].isdigit()):
        raise RowError(
            "in a folder, each file is one document, as plain text or JSON. "
            "Give a table by its own name."
        )
    steps = as_path(place.parent.parts)
    labels = _subjects(path, layout) or ([steps] if len(steps) > 1 else list(steps))
    return Document(checked(place.as_posix()), _text(path, layout), tuple(labels), file=str(path))


def _subjects(path: Path, layout: Layout) -> list[Label]:
    """Annif's subject file has a line for each: `<uri>`, a tab and a name, or only the name."""
    for beside in filter(Path.exists, map(path.with_suffix, _SUBJECTS)):
        lines = _text(beside, layout).splitlines()
        return [label for line in lines for label in as_labels(line.split("\t")[0], None)]
    return []


def _text(path: Path, layout: Layout) -> str:
    with open_stream(path, layout.encoding) as stream:
        return checked(stream.text().read(limits.MAX_RECORD + 1).removeprefix("\ufeff"))
