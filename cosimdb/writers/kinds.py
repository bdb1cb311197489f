"""Tell an earlier output from any other file, so that an output replaces only its own kind."""

import codecs
import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO, NamedTuple

from cosimdb.errors import CosimError
from cosimdb.readers.cells import unguard
from cosimdb.readers.limits import MAX_RECORD

_HEAD_BYTES = 1 << 20
"""How much of a file is read to recognise it. A header must fit."""
_GZIP_MAGIC = b"\x1f\x8b"
_PARQUET_MAGIC = b"PAR1"
# cosimdb writes no space after a key's colon, so a file that has one is not its own.
_COMPACT_JSON = re.compile(rb'\{"(?:[^"\\]|\\.)*+":\S')
_REPORT_START = re.compile(rb"\s*<!doctype html>.{,400}default-src 'none'; style-src", re.DOTALL)
_TABLE_RULE = re.compile(r"^─+$", re.MULTILINE)


class OutputKind(NamedTuple):
    """What every file of one output has in common."""

    format: str
    columns: Collection[str] = ()
    optional: Collection[str] | None = ()  # further columns that it may have; None for any
    prefix: str = ""  # may stand before the columns' names, even several times


REPORT = OutputKind("html")


def check_replaceable(path: Path, kind: OutputKind) -> None:
    """Raise a CosimError unless the file is absent, empty, or an earlier output of this kind."""
    if not path.is_file():
        return
    try:
        with _open_decompressed(path) as file:
            head = file.read(_HEAD_BYTES)
            file.seek(0)
            if not head or _is_of_kind(head, file, kind):
                return
    except (OSError, EOFError, ValueError, RecursionError, csv.Error, zlib.error):
        pass  # a file that cannot be read back is not known to be an output
    raise CosimError(
        f"{path} cannot be written: it exists, and is not an earlier output of this kind. "
        "Choose another name, or delete the file first."
    )


def _open_decompressed(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        is_gzip = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    return gzip.open(path) if is_gzip else path.open("rb")  # type: ignore[return-value]


def _is_of_kind(head: bytes, file: IO[bytes], kind: OutputKind) -> bool:
    if kind.format == "html":
        return bool(_REPORT_START.match(head))
    if kind.format == "table":
        return _is_table(head.decode(errors="replace"), kind)
    names = _read_columns(head, file, kind.format)
    if not names:
        return False
    if kind.prefix:
        names = [re.sub(f"^({kind.prefix})+", "", name) for name in names]
    if not set(names).issuperset(kind.columns):
        return False
    extra = set(names).difference(kind.columns)
    return kind.optional is None or extra.issubset(kind.optional)


def _read_columns(head: bytes, file: IO[bytes], format: str) -> list[str]:
    """Return the file's columns, or none if it is not in the format as cosimdb writes it."""
    if format == "csv" and head.startswith(codecs.BOM_UTF8):
        lines = io.StringIO(head.decode("utf-8-sig", "replace"), newline="")
        return [unguard(name) for name in next(csv.reader(lines), [])]
    if format == "jsonl" and _COMPACT_JSON.match(head):
        return list(json.loads(file.readline(4 * MAX_RECORD)))
    if format == "parquet" and head.startswith(_PARQUET_MAGIC):
        from pyarrow.parquet import read_schema

        return read_schema(file).names
    return []


def _is_table(text: str, kind: OutputKind) -> bool:
    """Return whether the text is a printed table with the kind's columns.

    Only the header's letters are compared, since a narrow column folds its name over lines.
    """
    header, *body = _TABLE_RULE.split(text, maxsplit=1)
    return bool(body) and _sorted_letters(header) == _sorted_letters("".join(kind.columns))


def _sorted_letters(text: str) -> list[str]:
    return sorted("".join(text.split()))
