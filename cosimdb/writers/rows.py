"""Rows of values as a table, JSON Lines, CSV or Parquet."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import IO, Any

from cosimdb.readers.cells import cell_text, guard, plain
from cosimdb.readers.fields import distinct_names
from cosimdb.writers.kinds import OutputKind
from cosimdb.writers.outputs import Output, choose_format, is_stdout, open_output
from cosimdb.writers.terminal import print_table

Rows = Iterable[Sequence[Any]]


class Records(list[dict[str, Any]]):
    """Rows as dicts, with an Arrow `schema` that gives their columns even when there are none."""

    def __init__(self, rows: Iterable[dict[str, Any]], schema: Any) -> None:
        super().__init__(rows)
        self.schema = schema


def rows_kind(columns: Sequence[str], format: str) -> OutputKind:
    """Return the kind of the files that have just these columns."""
    return OutputKind(
        format, distinct_names(columns) if format in ("jsonl", "parquet") else columns
    )


def write_rows(
    columns: Sequence[str],
    rows: Rows,
    format: str | None = None,
    output: Output = None,
    kind: OutputKind | None = None,
) -> None:
    """Write rows as text, to a file or to stdout. Parquet needs types: see `write_batches`.

    With no format, the file's suffix or the terminal decides. With no kind, only a file with the
    same columns is replaced.
    """
    format = choose_format(format, output)
    assert format != "parquet"
    with open_output(output, kind or rows_kind(columns, format)) as file:
        if format == "jsonl":
            names = distinct_names(columns)
            write_json_lines((dict(zip(names, row, strict=True)) for row in rows), file)
        elif format == "csv":
            # Excel needs the byte order mark to see UTF-8; the next program in a pipe does not.
            _write_csv(columns, rows, file, "utf-8" if is_stdout(output) else "utf-8-sig")
        else:
            print_table(columns, ([_for_eyes(value) for value in row] for row in rows), file)


def write_batches(schema: Any, batches: Iterable[Any], output: Output) -> None:
    """Write Arrow record batches of this schema as Parquet."""
    import pyarrow

    from cosimdb.writers.parquet import write_parquet

    names = distinct_names(schema.names)
    tables = (pyarrow.table(batch.columns, names=names) for batch in batches)
    with open_output(output, rows_kind(names, "parquet")) as file:
        write_parquet(pyarrow.schema(zip(names, schema.types, strict=True)), tables, file)


def write_records(records: Records, format: str | None, output: Output) -> None:
    """Write the records in any format."""
    if choose_format(format, output) == "parquet":
        import pyarrow

        batch = pyarrow.RecordBatch.from_pylist(records, records.schema)
        write_batches(records.schema, [batch], output)
    else:
        rows = (list(record.values()) for record in records)
        write_rows(records.schema.names, rows, format, output)


def write_json_lines(values: Iterable[Any], file: IO[bytes]) -> None:
    import orjson

    dumps, write = orjson.dumps, file.write
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    for value in values:
        try:
            write(dumps(value, plain, options))
        except orjson.JSONEncodeError:  # SQL has integers and map keys that JSON has not
            write(dumps(plain(value), None, options))


def _for_eyes(value: Any) -> Any:
    if isinstance(value, float):
        return Decimal(f"{value:.6g}" if abs(value) < 1e6 else f"{value:.0f}")
    return value if type(value) in (int, Decimal) else cell_text(value)


def _write_csv(columns: Sequence[str], rows: Rows, file: IO[bytes], encoding: str) -> None:
    writer = csv.writer(codecs.getwriter(encoding)(file))
    writer.writerow(map(guard, columns))
    numbers = (int, float, Decimal)
    for row in rows:
        writer.writerow([v if type(v) in numbers else guard(cell_text(v)) for v in row])
