"""A folder with one document a file. Subfolders, or Annif's files beside them, give labels."""

import os
from collections.abc import Iterator
from pathlib import Path

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.bad_rows import Reject, RowError
from cosimdb.readers.cells import as_labels, as_path, checked
from cosimdb.readers.layout import Layout
from cosimdb.readers.streams import open_stream
from cosimdb.records import Document, Label

_TEXT = ("", ".txt", ".text", ".md", ".rst", ".eml")
_SUBJECTS = (".tsv", ".key")
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")


def folder_documents(
    folder: Path, layout: Layout, labelled: bool, reject: Reject
) -> Iterator[Document]:
    for path in _files(folder):
        if path.suffix in _SUBJECTS and path.with_suffix(".txt").exists():
            continue
        try:
            document = _document(path, folder, layout)
            if labelled and not document.labels:
                raise RowError("it has no label. Move it into a subfolder named for its category.")
        except InputError as error:
            reject(RowError(error.cause, error.file or str(path), row=str(path)))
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


def _document(path: Path, folder: Path, layout: Layout) -> Document:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not path.is_file() or (suffix not in _TEXT and not suffix[1:].isdigit()):
        raise RowError(
            "in a folder, each file is the plain text of one document. "
            "Give a table or a JSON file by its own name."
        )
    place = path.relative_to(folder)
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
