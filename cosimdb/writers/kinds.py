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

_HEAD = 1 << 20
_COMPACT_JSON = re.compile(rb'\{"(?:[^"\\]|\\.)*+":\S')
_REPORT = re.compile(rb"\s*<!doctype html>.{,400}default-src 'none'; style-src", re.DOTALL)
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
        with _unpacked(path) as file:
            head = file.read(_HEAD)
            file.seek(0)
            if not head or _is_of_kind(head, file, kind):
                return
    except (OSError, EOFError, ValueError, RecursionError, csv.Error, zlib.error):
        pass  # a file that cannot be read back is not known to be an output
    raise CosimError(
        f"{path} cannot be written: it exists, and is not an earlier output of this kind. "
        "Choose another name, or delete the file first."
    )


def _unpacked(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if packed else path.open("rb")  # type: ignore[return-value]


def _is_of_kind(head: bytes, file: IO[bytes], kind: OutputKind) -> bool:
    if kind.format == "html":
        return bool(_REPORT.match(head))
    if kind.format == "table":
        return _is_table(head.decode(errors="replace"), kind)
    found = _columns(head, file, kind.format)
    if not found:
        return False
    if kind.prefix:
        found = [re.sub(f"^({kind.prefix})+", "", name) for name in found]
    others = set(found).difference(kind.columns)
    allowed = kind.optional is None or others.issubset(kind.optional)
    return allowed and set(found).issuperset(kind.columns)


def _columns(head: bytes, file: IO[bytes], format: str) -> list[str]:
    """Return the file's columns, or none if it is not in the format as cosimdb writes that."""
    if format == "csv" and head.startswith(codecs.BOM_UTF8):
        lines = io.StringIO(head.decode("utf-8-sig", "replace"), newline="")
        return [unguard(name) for name in next(csv.reader(lines), [])]
    if format == "jsonl" and _COMPACT_JSON.match(head):
        return list(json.loads(file.readline(4 * MAX_RECORD)))
    if format == "parquet" and head.startswith(b"PAR1"):
        from pyarrow.parquet import read_schema

        return read_schema(file).names
    return []


def _is_table(text: str, kind: OutputKind) -> bool:
    """Compare the header by its letters, since a narrow column folds its name over lines."""
    header, *body = _TABLE_RULE.split(text, maxsplit=1)
    letters = sorted("".join(header.split()))
    expected = sorted("".join(" ".join(kind.columns).split()))
    return bool(body) and letters == expected
