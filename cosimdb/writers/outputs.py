"""Where output goes, and in which format."""

import gzip
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cosimdb.errors import CosimError

FORMATS = ("table", "jsonl", "csv", "parquet")
_SUFFIXES = {".csv": "csv", ".parquet": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_MISLEADING = (".xlsx", ".xls", ".ods", ".tsv")
_BUFFER = 1 << 18

Output = str | Path | None
"""A file's path. None and "-" are stdout."""


def is_stdout(output: Output) -> bool:
    return output is None or str(output) == "-"


def choose_format(format: str | None, output: Output) -> str:
    on_terminal = is_stdout(output) and sys.stdout.isatty()
    suffix = Path(str(output).lower().removesuffix(".gz")).suffix
    if format is None and suffix in _MISLEADING:
        raise CosimError(f"{suffix} files cannot be written. Name it .csv; spreadsheets open that.")
    format = format or _SUFFIXES.get(suffix) or ("table" if on_terminal else "jsonl")
    if format not in FORMATS:
        raise CosimError(f"{format!r} is not an output format. Choose from: {', '.join(FORMATS)}.")
    if format == "parquet" and on_terminal:
        raise CosimError("Parquet is not for a terminal. Give -o FILE.parquet.")
    return format


@contextmanager
def open_output(output: Output) -> Iterator[Any]:
    """A binary stream. A file appears only once it is complete; a name in .gz is packed."""
    if is_stdout(output):
        with _stdout() as stream:
            yield stream
        return
    path = Path(str(output))
    try:
        with _replacing(path) as file:
            if path.suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                    yield packed
            else:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CosimError(f"{path} cannot be written: {error.strerror or error}.") from None


@contextmanager
def _stdout() -> Iterator[Any]:
    sys.stdout.flush()
    stream = getattr(sys.stdout, "buffer", None) or _TextStdout()
    if isinstance(stream, io.FileIO):  # under PYTHONUNBUFFERED, each row would be a system call
        with open(stream.fileno(), "wb", _BUFFER, closefd=False) as buffered:
            yield buffered
    else:
        yield stream
        stream.flush()


@contextmanager
def _replacing(path: Path) -> Iterator[Any]:
    if path.exists() and not path.is_file():  # a pipe or a device must not be renamed over
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("xb", _BUFFER) as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class _TextStdout(io.RawIOBase):
    """For a stdout that takes only text, as in a notebook."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        sys.stdout.write(bytes(data).decode())
        return len(data)
