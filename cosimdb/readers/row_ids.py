"""The id that a bad row's document would have had.

A sync deletes the stored documents that its input lacks, and must spare those whose rows are only
bad. So whoever finds a bad row passes what could be read of it to `bad_row` or `bad_document`.
A wrong id would let a document be deleted, whereas no id only stops the sync. So pass nothing
that is in doubt.
"""

from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import as_code
from cosimdb.readers.columns import as_record
from cosimdb.records import Document, Fields, text_id


def bad_row(
    error: InputError,
    file: str,
    line: int,
    row: Any,
    *,
    id_cell: Any = None,
    text: str | None = None,
    fields: Fields | None = None,
) -> RowError:
    """Return the error with its row's place, content and id.

    The id comes from `id_cell`. For a row that has no such cell, give its `text` and `fields`.

    >>> error = RowError("the row has no label.")
    >>> [bad_row(error, "a.csv", 2, {}, id_cell=cell).id for cell in (7.0, "", ["a", "list"])]
    ['7', None, None]
    >>> bad_row(error, "a.csv", 2, {}, text="kayak").id == text_id("kayak")
    True
    """
    id = readable_id(id_cell) if text is None else text_id(text, fields)
    error_type = type(error) if isinstance(error, RowError) else RowError
    return error_type(error.cause, file, line, row, id)


def bad_document(error: RowError, document: Document) -> RowError:
    """Return the error with the place, content and id of a document that was read whole."""
    id = document.id or text_id(document.text, document.fields)
    return type(error)(error.cause, document.file, document.line, as_record(document), id)


def readable_id(cell: Any) -> str | None:
    """Return the id in a cell, or None if the cell is empty or bad."""
    try:
        return as_code(cell) or None
    except RowError:
        return None
