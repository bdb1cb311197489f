"""Where output goes, and in which format. A file appears whole or not at all."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cosimdb.errors import CosimError
from cosimdb.writers.kinds import OutputKind, check_replaceable

FORMATS = ("table", "jsonl", "csv", "parquet")
_SUFFIXES = {".csv": "csv", ".parquet": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_MISLEADING = (".xlsx", ".xls", ".ods", ".tsv")
_BUFFER = 1 << 18

Output = str | os.PathLike[str] | None
"""A file's path. None and "-" are stdout."""


def is_stdout(output: Output) -> bool:
    return output is None or str(output) in ("-", "/dev/stdout")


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


def check_output(output: Output, store: Path, inputs: Iterable[Any] = ()) -> None:
    """Refuse, before any work, a file that cannot be written or that the command reads."""
    if is_stdout(output):
        return
    path = check_outside(str(output), store)
    if path.is_file() and any(_holds(source, path) for source in inputs):
        cause = "it is an input of this command. Choose another name"
    elif path.is_dir():
        cause = "it is a folder. Give a file's name"
    elif _is_stream(Path(str(output))):
        return
    elif not path.parent.is_dir():
        cause = "its folder does not exist"
    elif not all(os.access(it, os.W_OK) for it in (path, path.parent) if it.exists()):
        cause = "permission is denied"
    else:
        return
    raise CosimError(f"{output} cannot be written: {cause}.")


def check_outside(output: str | os.PathLike[str], store: Path) -> Path:
    """Returns the path with its links followed."""
    path = Path(os.path.realpath(output))
    if path.is_relative_to(os.path.realpath(store)):
        raise CosimError(
            f"{output} cannot be written: it is inside the store. Choose another place."
        )
    return path


def check_kind(output: Output, kind: OutputKind) -> None:
    """Refuse to replace a file of another kind."""
    if not is_stdout(output):
        check_replaceable(Path(str(output)), kind)


@contextmanager
def open_output(output: Output, kind: OutputKind | None = None) -> Iterator[Any]:
    """Open a binary stream, which replaces only a file of its `kind`. A name in .gz is packed.

    With no kind, the caller has made sure that the place is free.
    """
    if kind:
        check_kind(output, kind)
    if is_stdout(output):
        with _stdout() as stream:
            yield stream
        return
    with staged(Path(str(output))) as path, path.open("wb", _BUFFER) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield packed
        else:
            yield file


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A place to write to, which takes the path's place only if the block ends well."""
    try:
        if is_stdout(path) or _is_stream(path):
            yield path
            return
        real = Path(os.path.realpath(path))
        partial = real.with_name(f".{os.urandom(4).hex()}.partial.{path.name[-50:]}")
        try:
            partial.touch(exist_ok=False)
            if real.exists():
                partial.chmod(real.stat().st_mode)
            yield partial
            partial.replace(real)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        name = re.sub(r"\.\w{8}\.partial\.", "", str(path))  # it may be staged by a caller
        raise CosimError(f"{name} cannot be written: {error.strerror or error}.") from None


def _is_stream(path: Path) -> bool:
    """A pipe or a device must not be renamed over."""
    return path.exists() and not path.is_file()


def _holds(source: Any, file: Path) -> bool:
    """Whether the source is this file under any name, or a folder with the file in it."""
    if isinstance(source, str | os.PathLike):
        with suppress(OSError, ValueError):  # no such file, or a stdin that is none
            found = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
            return any(os.path.samestat(found, it.stat()) for it in (file, *file.parents))
    return False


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


class _TextStdout(io.RawIOBase):
    """For a stdout that takes only text, as in a notebook."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        sys.stdout.write(bytes(data).decode())
        return len(data)
