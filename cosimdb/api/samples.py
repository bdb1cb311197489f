"""The forms that scikit-learn's `X` comes in, and the documents that they stand for."""

from typing import Any

from cosimdb.readers import Layout, read_documents
from cosimdb.records import Document


def documents_of(X: Any, text_column: str) -> list[Document]:
    """`X` is raw texts, or a frame whose columns other than the text are fields."""
    if hasattr(X, "columns"):
        return _of_frame(X, text_column)
    flat = not isinstance(X, str | bytes) and len(getattr(X, "shape", [0])) == 1
    texts = list(X) if flat else []
    if not flat or not all(isinstance(text, str) for text in texts):
        raise ValueError(
            "X must be a frame, or a list or one column of raw texts with none missing."
        )
    return [Document(None, text) for text in texts]


def _of_frame(frame: Any, text_column: str) -> list[Document]:
    names = list(map(str, getattr(frame, "column_names", frame.columns)))
    if text_column not in names:
        raise ValueError(
            f"X has no column {text_column!r}. Name its raw texts with text_column; the others "
            f"are then fields. The columns are {names}."
        )
    names.remove(text_column)
    layout = Layout(id_column="none", text_columns=(text_column,), field_columns=tuple(names))
    rows = read_documents(frame, layout, labelled=False)
    return [Document(None, row.text, fields=row.fields) for row in rows]
