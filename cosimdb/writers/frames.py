"""Return results as pandas, Polars or Arrow tables."""

from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa

from cosimdb.errors import CosimError
from cosimdb.writers.answers import AnswerColumns, Pair

LIBRARIES = ("pandas", "polars", "arrow")


def with_answers(
    frame: Any, classify: Callable[[Any], Iterable[Pair]], columns: AnswerColumns, with_ids: bool
) -> Any:
    """Return a copy of the frame with the answers' columns. A series of texts becomes a frame.

    `with_ids`, a frame that has no ids gets the answers' as a last column.
    """
    library = _library_of(frame)
    source = frame
    is_series = hasattr(frame, "to_frame")
    if is_series:
        source = frame.to_list()
        frame = frame.to_frame(frame.name or "text")
    input_names = frame.schema.names if library == "arrow" else frame.columns
    pairs = list(classify(source)) if with_ids else classify(source)
    table = columns.table((answer for _, answer in pairs), input_names)
    if with_ids and "id" not in input_names and not any(document.id for document, _ in pairs):
        ids = pa.array([answer["id"] for _, answer in pairs], pa.string())
        table = table.append_column("id", ids)
    if library == "arrow":
        for name, column in zip(table.column_names, table.columns, strict=True):
            frame = frame.append_column(name, column.combine_chunks())
        return frame
    answers = as_frame(table, library)
    if library == "polars":
        return frame.hstack(answers)
    answers.index = frame.index
    labels_column = table.column_names[0]
    # pandas would hold each row's labels as a NumPy array.
    answers[labels_column] = answers[labels_column].map(list)
    return frame.assign(**dict(answers.items()))


def as_frame(table: pa.Table, library: str) -> Any:
    """Return an Arrow table as a frame of one of the LIBRARIES."""
    if library not in LIBRARIES:
        raise CosimError(f"{library!r} is no kind of frame. Choose from: {', '.join(LIBRARIES)}.")
    try:
        if library == "polars":
            import polars

            return polars.from_arrow(table)
        return table.to_pandas() if library == "pandas" else table
    except ModuleNotFoundError:
        raise CosimError(f"this needs {library}. Run: pip install {library}") from None


def _library_of(frame: Any) -> str:
    """Return the frame's library. It goes by name, so that pandas and Polars are not imported."""
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return "arrow"
    for base in type(frame).__mro__:
        library = base.__module__.partition(".")[0]
        if library in LIBRARIES and base.__name__ in ("DataFrame", "Series"):
            return library
    raise CosimError(
        f"a {type(frame).__name__} is not a pandas or Polars frame or series, or an Arrow table. "
        "Make it one, or use `classify`."
    )
