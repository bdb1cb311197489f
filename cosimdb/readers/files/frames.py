"""Parquet files, and pandas, Polars and Arrow tables. Their "lines" are rows, counted from 1."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.cells import cell_text, plain
from cosimdb.readers.fields import OriginalColumns
from cosimdb.readers.files.streams import Stream, open_stream
from cosimdb.readers.files.tables import Row, Table

_BATCH = 1024


def frame_table(frame: Any, original: OriginalColumns | None = None) -> Table | None:
    """The rows of a data frame, or None if this is not one. `original` gets them as Arrow."""
    name = type(frame).__name__
    if hasattr(frame, "itertuples"):  # pandas, whose columns may mix types that Arrow refuses
        if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
            frame = frame.reset_index()
        if original:
            _keep_pandas(frame, original)
        columns = (_as_typed(column) for _, column in frame.items())
        return Table(name, list(map(str, frame.columns)), enumerate(zip(*columns, strict=True), 1))
    if hasattr(frame, "__arrow_c_stream__") and name not in ("Series", "ChunkedArray"):
        import pyarrow

        if original and hasattr(frame, "to_arrow"):  # Polars streams types that Parquet lacks
            frame = frame.to_arrow()
        reader = pyarrow.RecordBatchReader.from_stream(frame)
        return _arrow_table(name, reader.schema, reader, original)
    return None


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

    texts = [None if plain(value) is None else cell_text(value) for value in values]
    return pyarrow.array(texts, pyarrow.string())


def _keep_pandas(frame: Any, original: OriginalColumns) -> None:
    import pyarrow

    arrays = [arrow_array(column) for _, column in frame.items()]
    table = pyarrow.table(arrays, names=list(map(str, frame.columns)))
    original.schema = table.schema
    original.batches.extend(table.to_batches())


def _arrow_table(
    name: str, schema: Any, batches: Iterable[Any], original: OriginalColumns | None
) -> Table:
    if original and original.schema is None:
        original.schema = schema
    return Table(name, schema.names, enumerate(_rows(batches, name, original), 1))


def _as_typed(column: Any) -> Any:
    """NumPy's own float32 prints as it was typed; widened to Python's float, it does not."""
    narrow = column.dtype.name in ("float32", "Float32", "float[pyarrow]")
    return column.to_numpy("float32", na_value=float("nan")) if narrow else column


def parquet_table(
    stream: Stream,
    original: OriginalColumns | None = None,
    partition: Mapping[str, str | None] = {},
) -> Table:
    """Return the file's rows, with a further column for each name in `partition` that it lacks."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with _arrow_errors(stream.name):
        file = ParquetFile(stream.seekable(), buffer_size=1 << 20, pre_buffer=False)
        schema = file.schema_arrow
        added = {name: value for name, value in partition.items() if name not in schema.names}
        for name in added:
            schema = schema.append(pyarrow.field(name, pyarrow.string()))

        def widened(batch: Any) -> Any:
            for name, value in added.items():
                cell = pyarrow.scalar(value, pyarrow.string())
                batch = batch.append_column(name, pyarrow.repeat(cell, len(batch)))
            return batch

        batches = map(widened, file.iter_batches(_BATCH, use_threads=False))
        return _arrow_table(stream.name, schema, batches, original)


def parts_table(folder: Path, original: OriginalColumns | None = None) -> Table | None:
    """A folder of Parquet files, as Spark and others write it, or None if it is not one.

    A subfolder such as `label=boats` gives its files' rows that column.
    """
    parts = []
    for parent, folders, files in os.walk(folder):
        if "_delta_log" in folders:
            cause = "a Delta table keeps deleted rows in its files. Export it as plain Parquet."
            raise InputError(cause, parent)
        folders[:] = sorted(name for name in folders if name[0] not in "._")
        parts += [Path(parent, name) for name in sorted(files) if name[0] not in "._"]
        if parts and parts[0].suffix != ".parquet":
            return None
    if not parts:
        return None
    rows = _part_rows(folder, parts, original)
    return Table(str(folder), list(next(rows)[1]), rows)


def _part_rows(folder: Path, parts: list[Path], original: OriginalColumns | None) -> Iterator[Row]:
    """The header, then the rows."""
    from urllib.parse import unquote

    header, count = None, 0
    for path in parts:
        steps = (step.partition("=") for step in path.parent.relative_to(folder).parts)
        with open_stream(path, None) as stream:
            partition = {
                unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                for name, sign, value in steps
                if sign
            }
            table = parquet_table(stream, original, partition)
            if header is None:
                yield 0, (header := table.header)
            if header != table.header:
                raise InputError(f"its columns differ from those of {parts[0].name}.", str(path))
            for _, cells in table.rows:
                yield (count := count + 1), cells


def _rows(
    batches: Iterable[Any], name: str, original: OriginalColumns | None
) -> Iterator[tuple[Any, ...]]:
    def pieces() -> Iterator[Iterator[tuple[Any, ...]]]:
        with _arrow_errors(name):
            for batch in batches:
                if original:
                    original.batches.append(batch)
                for start in range(0, len(batch), _BATCH):
                    yield zip(*map(_values, batch.slice(start, _BATCH).columns), strict=True)

    return chain.from_iterable(pieces())


def _values(column: Any) -> list[Any]:
    """Numbers as they would be typed, and as text any time that Python cannot hold."""
    import pyarrow
    from pyarrow.types import is_float32, is_temporal

    text, kind = pyarrow.string(), column.type
    if (printed := _retyped(kind, is_float32, text)) != kind:
        column = column.cast(printed).cast(_retyped(kind, is_float32, pyarrow.float64()))
    try:
        values = column.to_pylist(maps_as_pydicts="lossy")
    except (ValueError, OverflowError):
        values = column.cast(_retyped(column.type, is_temporal, text)).to_pylist()
    return _trimmed(values) if "decimal" in str(kind) else values


def _retyped(kind: Any, is_old: Any, new: Any) -> Any:
    """The type with one of its parts replaced, however deep that lies."""
    import pyarrow
    from pyarrow import types

    if types.is_struct(kind):
        return pyarrow.struct([f.with_type(_retyped(f.type, is_old, new)) for f in kind])
    if types.is_map(kind):
        return pyarrow.map_(kind.key_field, _retyped(kind.item_type, is_old, new))
    if hasattr(kind, "value_type"):
        inner = _retyped(kind.value_type, is_old, new)
        listed = inner if types.is_dictionary(kind) else pyarrow.large_list(inner)
        return kind if inner == kind.value_type else listed
    return new if is_old(kind) else kind


def _trimmed(value: Any) -> Any:
    """A decimal column pads every value with zeros to its own scale."""
    if isinstance(value, Decimal) and "." in (text := f"{value:f}"):
        return Decimal(text.rstrip("0"))
    return list(map(_trimmed, value)) if isinstance(value, list) else value


@contextmanager
def _arrow_errors(name: str) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, ValueError, OverflowError) as error:
        raise InputError(f"it is damaged or cut short ({error}).", name) from None
