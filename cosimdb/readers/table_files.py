"""Any file that holds a table, opened as one."""

from cosimdb.readers.bad_rows import Reject
from cosimdb.readers.delimited import Dialect, delimited_rows, sniff
from cosimdb.readers.fields import key
from cosimdb.readers.frames import parquet_table
from cosimdb.readers.streams import Stream
from cosimdb.readers.tables import IsColumn, Table, as_table
from cosimdb.readers.workbooks import sheet_table


def file_table(
    stream: Stream, kind: str, sheet: str | None, option: str, is_column: IsColumn, reject: Reject
) -> Table | None:
    """None if the file has no columns. `option` is the one that chooses a sheet."""
    if kind == "xlsx":
        return sheet_table(stream, sheet, option, is_column)
    if kind == "parquet":
        return parquet_table(stream)
    if kind not in ("csv", "tsv", "lines"):
        return None
    dialect = sniff(stream, kind, is_column)
    if kind == "lines" and not _has_columns(stream.sample, dialect):
        return None
    table = as_table(stream.name, delimited_rows(stream, dialect, reject), is_column)
    return table._replace(delimiter=dialect.delimiter if dialect.width > 1 else "")


def _has_columns(sample: list[str], dialect: Dialect) -> bool:
    """Whether lines are a table, and not prose that happens to hold commas."""
    if dialect.width == 1:
        return bool(sample) and key(sample[0].strip('"\r\n')) == "text"
    if dialect.known > 1 or dialect.delimiter == "\t":
        return dialect.known > 1 or dialect.regularity > 0.5
    prose = f"{dialect.delimiter} " in sample[0]
    return dialect.regularity > 0.9 and len(sample) > 1 and not prose
