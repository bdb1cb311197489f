"""Write rows of values as a table, JSON Lines, CSV or Parquet."""

import codecs
import csv
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import IO, Any, Self

import orjson

from cosimdb.readers.cells import as_json_value, cell_text, guard
from cosimdb.readers.columns import distinct_names
from cosimdb.writers.kinds import OutputKind
from cosimdb.writers.outputs import Output, choose_format, is_stdout, open_output
from cosimdb.writers.terminal import print_table

Rows = Iterable[Sequence[Any]]

_NUMBER_TYPES = (int, float, Decimal)


class Records(list[dict[str, Any]]):
    """Rows as dicts, with an Arrow `schema` that gives their columns even when there are none."""

    def __init__(self, rows: Iterable[dict[str, Any]], schema: Any) -> None:
        super().__init__(rows)
        self.schema = schema

    @classmethod
    def of(cls, rows: Iterable[dict[str, Any]], types: Mapping[str, type]) -> Self:
        """Return records whose columns have these names, and hold str, int or float."""
        import pyarrow as pa

        arrow_types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
        return cls(rows, pa.schema({name: arrow_types[kind] for name, kind in types.items()}))


def rows_kind(columns: Sequence[str], format: str) -> OutputKind:
    """Return the kind of the files that have just these columns."""
    if format in ("jsonl", "parquet"):  # these cannot have two columns of one name
        columns = distinct_names(columns)
    return OutputKind(format, columns)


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
            encoding = "utf-8" if is_stdout(output) else "utf-8-sig"
            _write_csv(columns, rows, file, encoding)
        else:
            print_table(columns, map(_terminal_cells, rows), file)


def write_parquet_batches(schema: Any, batches: Iterable[Any], output: Output) -> None:
    """Write Arrow record batches of this schema as Parquet."""
    import pyarrow as pa

    from cosimdb.writers.parquet import write_parquet

    names = distinct_names(schema.names)
    tables = (pa.table(batch.columns, names=names) for batch in batches)
    renamed_schema = pa.schema(zip(names, schema.types, strict=True))
    with open_output(output, rows_kind(names, "parquet")) as file:
        write_parquet(renamed_schema, tables, file)


def write_records(records: Records, format: str | None, output: Output) -> None:
    """Write the records in any format."""
    if choose_format(format, output) == "parquet":
        import pyarrow as pa

        batch = pa.RecordBatch.from_pylist(records, records.schema)
        write_parquet_batches(records.schema, [batch], output)
    else:
        rows = (list(record.values()) for record in records)
        write_rows(records.schema.names, rows, format, output)


def write_json_lines(values: Iterable[Any], file: IO[bytes]) -> None:
    """Write each value as one line of compact JSON."""
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    for value in values:
        try:
            line = orjson.dumps(value, as_json_value, options)
        except orjson.JSONEncodeError:  # SQL has integers and map keys that JSON has not
            line = orjson.dumps(as_json_value(value), None, options)
        file.write(line)


def _terminal_cells(row: Sequence[Any]) -> list[Any]:
    """Return a row's values as texts and numbers, with floats rounded for reading."""
    cells: list[Any] = []
    for value in row:
        if isinstance(value, float):
            digits = f"{value:.6g}" if abs(value) < 1e6 else f"{value:.0f}"
            cells.append(Decimal(digits))
        elif type(value) in _NUMBER_TYPES:  # not isinstance, since a bool is an int
            cells.append(value)
        else:
            cells.append(cell_text(value))
    return cells


def _write_csv(columns: Sequence[str], rows: Rows, file: IO[bytes], encoding: str) -> None:
    """Write CSV in which no text can run as a formula. A negative number stays a number."""
    writer = csv.writer(codecs.getwriter(encoding)(file))
    writer.writerow(map(guard, columns))
    for row in rows:
        writer.writerow(
            [value if type(value) in _NUMBER_TYPES else guard(cell_text(value)) for value in row]
        )
