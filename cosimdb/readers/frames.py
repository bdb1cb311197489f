"""Parquet files, and pandas, Polars and Arrow tables. Their "lines" are rows, counted from 1."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.streams import Stream
from cosimdb.readers.tables import Row, Table

_BATCH = 1024


def frame_table(frame: Any) -> Table | None:
    """The rows of a data frame, or None if this is not one."""
    name = type(frame).__name__
    if hasattr(frame, "itertuples"):  # pandas, whose columns may mix types that Arrow refuses
        if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
            frame = frame.reset_index()
        rows = frame.itertuples(index=False, name=None)
        return Table(name, list(map(str, frame.columns)), enumerate(rows, 1))
    if hasattr(frame, "__arrow_c_stream__") and name not in ("Series", "ChunkedArray"):
        import pyarrow

        reader = pyarrow.RecordBatchReader.from_stream(frame)
        return Table(name, reader.schema.names, _rows(reader, name))
    return None


def parquet_table(stream: Stream) -> Table:
    from pyarrow.parquet import ParquetFile

    with _arrow_errors(stream.name):
        file = ParquetFile(stream.seekable(), buffer_size=1 << 20, pre_buffer=False)
        batches = file.iter_batches(_BATCH, use_threads=False)
        return Table(stream.name, file.schema_arrow.names, _rows(batches, stream.name))


def _rows(batches: Iterable[Any], name: str) -> Iterator[Row]:
    count = 0
    with _arrow_errors(name):
        for batch in batches:
            for start in range(0, len(batch), _BATCH):
                part = batch.slice(start, _BATCH)
                rows = zip(*(column.to_pylist() for column in part.columns), strict=True)
                yield from enumerate(rows, count + 1)
                count += len(part)


@contextmanager
def _arrow_errors(name: str) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, ValueError, OverflowError) as error:
        raise InputError(f"it is damaged or cut short ({error}).", name) from None
