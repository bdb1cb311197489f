"""Results as pandas, Polars or Arrow tables."""

from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa

from cosimdb.errors import CosimError
from cosimdb.records import Answer
from cosimdb.writers.answers import AnswerColumns

LIBRARIES = ("pandas", "polars", "arrow")


def with_answers(
    frame: Any, classify: Callable[[Any], Iterable[Answer]], columns: AnswerColumns
) -> Any:
    """A copy of the frame with the answers' columns. A series of texts becomes a frame."""
    library, source = _library(frame), frame
    if hasattr(frame, "to_frame"):
        source, frame = frame.to_list(), frame.to_frame(frame.name or "text")
    names = frame.schema.names if library == "arrow" else frame.columns
    table = columns.table(classify(source), names)
    if library == "arrow":
        for name, column in zip(table.column_names, table.columns, strict=True):
            frame = frame.append_column(name, column.combine_chunks())
        return frame
    added = as_frame(table, library)
    if library == "polars":
        return frame.hstack(added)
    added.index = frame.index
    labels = table.column_names[0]
    added[labels] = added[labels].map(list)  # pandas would hold them as NumPy arrays
    return frame.assign(**dict(added.items()))


def as_frame(table: pa.Table, library: str) -> Any:
    if library not in LIBRARIES:
        raise CosimError(f"{library!r} is no kind of frame. Choose from: {', '.join(LIBRARIES)}.")
    try:
        if library == "polars":
            import polars

            return polars.from_arrow(table)
        return table.to_pandas() if library == "pandas" else table
    except ModuleNotFoundError:
        raise CosimError(f"this needs {library}. Run: pip install {library}") from None


def _library(frame: Any) -> str:
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return "arrow"
    for kind in type(frame).__mro__:
        library = kind.__module__.partition(".")[0]
        if library in LIBRARIES and kind.__name__ in ("DataFrame", "Series"):
            return library
    raise CosimError(
        f"a {type(frame).__name__} is not a pandas or Polars frame or series, or an Arrow table. "
        "Make it one, or use `classify`."
    )
