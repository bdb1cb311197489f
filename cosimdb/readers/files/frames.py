"""Parquet files, and pandas, Polars and Arrow tables. Their "lines" are rows, counted from 1.

A function that is given an `original` also leaves the rows there, as Arrow batches.
pyarrow is imported only where it is used, because it is slow to import.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from cosimdb.errors import InputError
from cosimdb.readers.cells import as_json_value, cell_text
from cosimdb.readers.columns import OriginalColumns
from cosimdb.readers.files.streams import Stream, open_stream
from cosimdb.readers.files.tables import Row, Table

_BATCH_ROWS = 1024
"""The rows that become Python values at a time. More saves calls, and takes more memory."""

Partition = Mapping[str, str | None]
"""The values that a file's folders give to all its rows, as `label=boats` does."""


def frame_table(frame: Any, original: OriginalColumns | None) -> Table | None:
    """Return the rows of a data frame, or None if this is not one."""
    name = type(frame).__name__
    if hasattr(frame, "itertuples"):
        return _pandas_table(name, frame, original)
    if not hasattr(frame, "__arrow_c_stream__") or name in ("Series", "ChunkedArray"):
        return None
    import pyarrow

    if original and hasattr(frame, "to_arrow"):  # Polars streams types that Parquet lacks
        frame = frame.to_arrow()
    reader = pyarrow.RecordBatchReader.from_stream(frame)
    return _arrow_table(name, reader.schema, reader, original)


def _pandas_table(name: str, frame: Any, original: OriginalColumns | None) -> Table:
    """Read the frame without Arrow, which refuses a column of mixed types."""
    if any(frame.index.names) and set(frame.index.names).isdisjoint(frame.columns):
        frame = frame.reset_index()
    header = list(map(str, frame.columns))
    columns = [column for _, column in frame.items()]
    if original:
        import pyarrow

        table = pyarrow.table(list(map(arrow_array, columns)), names=header)
        original.schema = table.schema
        original.batches.extend(table.to_batches())
    rows = zip(*map(_keep_float32, columns), strict=True)
    return Table(name, header, enumerate(rows, 1))


def _keep_float32(column: Any) -> Any:
    """Return a float32 column as NumPy's values. Widened to Python's, they would gain digits."""
    if column.dtype.name in ("float32", "Float32", "float[pyarrow]"):
        return column.to_numpy("float32", na_value=float("nan"))
    return column


def parquet_table(stream: Stream, original: OriginalColumns | None, partition: Partition) -> Table:
    """Return the file's rows, with a further column for each name in `partition` that it lacks."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with _arrow_errors(stream.name):
        file = ParquetFile(stream.seekable_bytes(), buffer_size=1 << 20, pre_buffer=False)
        schema = file.schema_arrow
        added = {name: value for name, value in partition.items() if name not in schema.names}
        for name in added:
            schema = schema.append(pyarrow.field(name, pyarrow.string()))

        def with_added_columns(batch: Any) -> Any:
            for name, value in added.items():
                cell = pyarrow.scalar(value, pyarrow.string())
                batch = batch.append_column(name, pyarrow.repeat(cell, len(batch)))
            return batch

        batches = map(with_added_columns, file.iter_batches(_BATCH_ROWS, use_threads=False))
        return _arrow_table(stream.name, schema, batches, original)


def parquet_folder_table(folder: Path, original: OriginalColumns | None) -> Table | None:
    """Return the rows of a folder of Parquet files, as Spark writes it, or None for another folder.

    A subfolder such as `label=boats` gives its files' rows that column.
    """
    paths = []
    for parent, folders, files in os.walk(folder):
        if "_delta_log" in folders:
            cause = "a Delta table keeps deleted rows in its files. Export it as plain Parquet."
            raise InputError(cause, parent)
        folders[:] = sorted(name for name in folders if name[0] not in "._")
        paths += [Path(parent, name) for name in sorted(files) if name[0] not in "._"]
        if paths and paths[0].suffix != ".parquet":
            return None
    if not paths:
        return None
    rows = _folder_rows(folder, paths, original)
    _, header = next(rows)
    return Table(str(folder), list(header), rows)


def _folder_rows(
    folder: Path, paths: list[Path], original: OriginalColumns | None
) -> Iterator[Row]:
    """Yield the header, then the rows of each file."""
    header = None
    count = 0
    for path in paths:
        with open_stream(path, None) as stream:
            table = parquet_table(stream, original, _partition(path.relative_to(folder)))
            if header is None:
                header = table.header
                yield 0, header
            if header != table.header:
                raise InputError(f"its columns differ from those of {paths[0].name}.", str(path))
            for _, cells in table.rows:
                count += 1
                yield count, cells


def _partition(relative_path: Path) -> Partition:
    partition = {}
    for step in relative_path.parent.parts:
        if "=" in step:
            name, value = step.split("=", 1)
            is_null = value == "__HIVE_DEFAULT_PARTITION__"
            partition[unquote(name)] = None if is_null else unquote(value)
    return partition


def _arrow_table(
    name: str, schema: Any, batches: Iterable[Any], original: OriginalColumns | None
) -> Table:
    if original and original.schema is None:
        original.schema = schema

    def row_groups() -> Iterator[Iterator[tuple[Any, ...]]]:
        with _arrow_errors(name):
            for batch in batches:
                if original:
                    original.batches.append(batch)
                for start in range(0, len(batch), _BATCH_ROWS):
                    columns = batch.slice(start, _BATCH_ROWS).columns
                    yield zip(*map(_python_values, columns), strict=True)

    return Table(name, schema.names, enumerate(chain.from_iterable(row_groups()), 1))


def _python_values(column: Any) -> list[Any]:
    """Return an Arrow column's values, with numbers as they would be typed."""
    import pyarrow
    from pyarrow.types import is_float32, is_temporal

    declared_type = column.type
    # A float32 goes by way of text, so that it gains no digits.
    text_type = _replace_type(declared_type, is_float32, pyarrow.string())
    if text_type != declared_type:
        wide_type = _replace_type(declared_type, is_float32, pyarrow.float64())
        column = column.cast(text_type).cast(wide_type)
    try:
        values = column.to_pylist(maps_as_pydicts="lossy")
    except (ValueError, OverflowError):  # a time that Python cannot hold
        values = column.cast(_replace_type(column.type, is_temporal, pyarrow.string())).to_pylist()
    return _trim_zeros(values) if "decimal" in str(declared_type) else values


def _replace_type(outer: Any, is_old: Callable[[Any], bool], new: Any) -> Any:
    """Return an Arrow type with each old type in it replaced, however deep that lies."""
    import pyarrow
    from pyarrow import types

    if types.is_struct(outer):
        fields = [field.with_type(_replace_type(field.type, is_old, new)) for field in outer]
        return pyarrow.struct(fields)
    if types.is_map(outer):
        return pyarrow.map_(outer.key_field, _replace_type(outer.item_type, is_old, new))
    if hasattr(outer, "value_type"):  # a list or a dictionary
        inner = _replace_type(outer.value_type, is_old, new)
        if inner == outer.value_type:
            return outer
        return inner if types.is_dictionary(outer) else pyarrow.large_list(inner)
    return new if is_old(outer) else outer


def _trim_zeros(value: Any) -> Any:
    """Remove the zeros with which a decimal column pads every value to its own scale."""
    if isinstance(value, list):
        return list(map(_trim_zeros, value))
    if isinstance(value, Decimal):
        text = f"{value:f}"
        if "." in text:
            return Decimal(text.rstrip("0"))
    return value


@contextmanager
def _arrow_errors(file: str) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, ValueError, OverflowError) as error:
        raise InputError(f"it is damaged or cut short ({error}).", file) from None


def arrow_array(values: Any) -> Any:
    """Return the values as an Arrow array, of texts if they have no type in common."""
    import pyarrow

    try:
        return pyarrow.array(values)
    except (pyarrow.ArrowException, OverflowError):
        return text_array(values)


def text_array(values: Iterable[Any]) -> Any:
    """Return the values as an Arrow array of texts, as they would stand in a CSV file."""
    import pyarrow

    texts = [None if as_json_value(value) is None else cell_text(value) for value in values]
    return pyarrow.array(texts, pyarrow.string())
