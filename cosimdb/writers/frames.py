"""Results as pandas, Polars or Arrow tables."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa

from cosimdb.errors import CosimError
from cosimdb.records import Answer
from cosimdb.writers.answers import answer_columns

LIBRARIES = ("pandas", "polars", "arrow")
_TYPES = {"labels": pa.list_(pa.string()), "probability": pa.float64(), "model": pa.int64()}


def with_answers(frame: Any, classify: Callable[[Any], Iterable[Answer]]) -> Any:
    """A copy of the frame with the answers' columns. A series of texts becomes a frame."""
    library, source = _library(frame), frame
    if hasattr(frame, "to_frame"):
        source, frame = frame.to_list(), frame.to_frame(frame.name or "text")
    names = frame.schema.names if library == "arrow" else frame.columns
    columns = answer_columns(classify(source), names)
    arrays = {name: pa.array(values, _type(name)) for name, values in columns.items()}
    if library == "arrow":
        for name, array in arrays.items():
            frame = frame.append_column(name, array)
        return frame
    added = as_frame(pa.table(arrays), library)
    if library == "polars":
        return frame.hstack(added)
    added.index, labels = frame.index, next(iter(columns))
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


def _type(column: str) -> pa.DataType:
    """Fixed, so that a column of nulls has the same type as any other time."""
    return _TYPES.get(re.sub(r"^(predicted_)+|_\d+$", "", column), pa.string())
