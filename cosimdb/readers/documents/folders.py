"""A folder with one document a file. Subfolders, or Annif's files beside them, give labels."""

import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import as_labels, as_path, checked_text
from cosimdb.readers.documents.batches import BatchReader
from cosimdb.readers.documents.rows import id_cells
from cosimdb.readers.files.json_values import json_records
from cosimdb.readers.files.streams import BYTE_ORDER_MARK, format_suffix, open_stream
from cosimdb.readers.layout import Layout
from cosimdb.readers.row_ids import bad_row
from cosimdb.records import Document, Label

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".rst", ".eml")
_SUBJECT_SUFFIXES = (".tsv", ".key")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def folder_documents(folder: Path, reader: BatchReader) -> Iterator[Document | RowError]:
    """Yield each file's document, or its error. Its id is its path, unless it gives its own."""
    for path in _visible_files(folder):
        if path.suffix in _SUBJECT_SUFFIXES and path.with_suffix(".txt").exists():
            continue
        relative_path = path.relative_to(folder)
        record = None
        try:
            if path.suffix == ".json":
                record = _only_record(path, reader.layout)
                document = _json_document(record, path, relative_path, reader)
            else:
                document = _text_document(path, relative_path, reader.layout)
            if reader.label_check and not document.labels:
                raise RowError("it has no label. Move it into a subfolder named for its category.")
        except InputError as error:
            id_cell = _id_cell(relative_path, record, reader.layout)
            yield bad_row(error, error.file or str(path), 0, str(path), id_cell=id_cell)
        else:
            yield document


def _id_cell(relative_path: Path, record: Any, layout: Layout) -> Any:
    """Return what gives a bad file its id: its path, unless it is JSON and may have its own."""
    if relative_path.suffix != ".json":
        return relative_path.as_posix()
    if not isinstance(record, Mapping):
        return None
    row = list(record.values())
    return id_cells(record.keys(), [row], layout, default=relative_path.as_posix())[0]


def _visible_files(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise InputError(f"it cannot be read: {error.strerror}.", error.filename)

    for parent, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(parent)
        # A link to a folder above it would go round for ever.
        above = {place.resolve() for place in (here, *here.parents)}
        folders[:] = [name for name in _visible(folders) if (here / name).resolve() not in above]
        for name in _visible(files):
            yield here / name


def _visible(names: list[str]) -> list[str]:
    return sorted(
        name for name in names if not name.startswith(".") and name.lower() not in _SYSTEM_FILES
    )


def _only_record(path: Path, layout: Layout) -> Any:
    """Return the one value in a JSON file, as Annif keeps its documents."""
    with open_stream(path, layout.encoding) as stream:
        records = [record for _, record in islice(json_records(stream), 2)]
    if len(records) != 1:
        raise RowError("in a folder, a JSON file holds one document. Give it by its own name.")
    return records[0]


def _json_document(record: Any, path: Path, relative_path: Path, reader: BatchReader) -> Document:
    (document,) = reader.convert_records([(0, record)], str(path))
    if isinstance(document, RowError):
        raise document
    return document._replace(id=document.id or checked_text(relative_path.as_posix()))


def _text_document(path: Path, relative_path: Path, layout: Layout) -> Document:
    suffix = format_suffix(path.name)
    is_text = suffix in _TEXT_SUFFIXES or suffix[1:].isdigit()
    if not path.is_file() or not is_text:
        raise RowError(
            "in a folder, each file is one document, as plain text or JSON. "
            "Give a table by its own name."
        )
    subfolders = as_path(relative_path.parent.parts)
    labels = _subject_labels(path, layout)
    if not labels:
        labels = [subfolders] if len(subfolders) > 1 else list(subfolders)
    id = checked_text(relative_path.as_posix())
    return Document(id, _read_text(path, layout), tuple(labels), file=str(path))


def _subject_labels(path: Path, layout: Layout) -> list[Label]:
    """Return the labels in Annif's subject file beside a text, if there is one.

    It has a line for each: `<uri>`, a tab and a name, or only the name.
    """
    for suffix in _SUBJECT_SUFFIXES:
        subject_file = path.with_suffix(suffix)
        if subject_file.exists():
            lines = _read_text(subject_file, layout).splitlines()
            return [label for line in lines for label in as_labels(line.split("\t")[0], None)]
    return []


def _read_text(path: Path, layout: Layout) -> str:
    with open_stream(path, layout.encoding) as stream:
        text = stream.text().read(limits.MAX_RECORD + 1)
    return checked_text(text.removeprefix(BYTE_ORDER_MARK))
