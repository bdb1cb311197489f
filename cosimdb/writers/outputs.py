"""Where output goes, and in which format. A file appears whole or not at all."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cosimdb.errors import CosimError
from cosimdb.writers.kinds import OutputKind, check_replaceable

FORMATS = ("table", "jsonl", "csv", "parquet")
_FORMAT_OF_SUFFIX = {".csv": "csv", ".parquet": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_UNSUPPORTED_SUFFIXES = (".xlsx", ".xls", ".ods", ".tsv")
"""These are refused, or the file would get JSON Lines under a name that promises otherwise."""
_BUFFER_BYTES = 1 << 18
_GZIP_LEVEL = 6
"""A higher level makes smaller files, more slowly."""

Output = str | os.PathLike[str] | None
"""A file's path. None and "-" are stdout."""


def is_stdout(output: Output) -> bool:
    return output is None or str(output) in ("-", "/dev/stdout")


def choose_format(format: str | None, output: Output) -> str:
    """Return the given format, or else the suffix's, or else "table" on a terminal, or "jsonl"."""
    on_terminal = is_stdout(output) and sys.stdout.isatty()
    suffix = Path(str(output).lower().removesuffix(".gz")).suffix
    if format is None and suffix in _UNSUPPORTED_SUFFIXES:
        raise CosimError(f"{suffix} files cannot be written. Name it .csv; spreadsheets open that.")
    if not format:
        default = "table" if on_terminal else "jsonl"
        format = _FORMAT_OF_SUFFIX.get(suffix, default)
    if format not in FORMATS:
        raise CosimError(f"{format!r} is not an output format. Choose from: {', '.join(FORMATS)}.")
    if format == "parquet" and on_terminal:
        raise CosimError("Parquet is not for a terminal. Give -o FILE.parquet.")
    return format


def check_output(output: Output, store: Path, inputs: Iterable[Any] = ()) -> None:
    """Raise if the file cannot be written, or if the command reads it. Call it before any work."""
    if is_stdout(output):
        return
    path = check_outside_store(str(output), store)
    if path.is_file() and any(_is_or_contains(source, path) for source in inputs):
        cause = "it is an input of this command. Choose another name"
    elif path.is_dir():
        cause = "it is a folder. Give a file's name"
    elif _is_stream(Path(str(output))):
        return
    elif not path.parent.is_dir():
        cause = "its folder does not exist"
    elif _is_read_only(path) or _is_read_only(path.parent):
        cause = "permission is denied"
    else:
        return
    raise CosimError(f"{output} cannot be written: {cause}.")


def check_outside_store(output: str | os.PathLike[str], store: Path) -> Path:
    """Raise if the output is inside the store. Return its path, with links followed."""
    path = Path(os.path.realpath(output))
    if path.is_relative_to(os.path.realpath(store)):
        raise CosimError(
            f"{output} cannot be written: it is inside the store. Choose another place."
        )
    return path


def check_kind(output: Output, kind: OutputKind) -> None:
    """Raise if the output would replace a file of another kind."""
    if not is_stdout(output):
        check_replaceable(Path(str(output)), kind)


@contextmanager
def open_output(output: Output, kind: OutputKind | None = None) -> Iterator[Any]:
    """Open a binary stream, which replaces only a file of its `kind`.

    A name that ends in .gz is compressed. With no kind, the caller must have made sure that the
    name is free.
    """
    if kind:
        check_kind(output, kind)
    if is_stdout(output):
        with _open_stdout() as stream:
            yield stream
        return
    with staged(Path(str(output))) as path, path.open("wb", _BUFFER_BYTES) as file:
        if path.suffix.lower() == ".gz":
            # With no name or time in the header, the same rows give the same bytes.
            with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as compressed:
                yield compressed
        else:
            yield file


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` only if the block succeeds."""
    try:
        if is_stdout(path) or _is_stream(path):
            yield path
            return
        real = Path(os.path.realpath(path))
        # The end of the name keeps its suffix, and the whole stays short enough for a file name.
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
        # A caller may have staged the path already. The user knows it by its final name.
        name = re.sub(r"\.\w{8}\.partial\.", "", str(path))
        raise CosimError(f"{name} cannot be written: {error.strerror or error}.") from None


def _is_stream(path: Path) -> bool:
    """Return whether the path is a pipe, a device or the like, which must not be renamed over."""
    return path.exists() and not path.is_file()


def _is_read_only(path: Path) -> bool:
    return path.exists() and not os.access(path, os.W_OK)


def _is_or_contains(source: Any, file: Path) -> bool:
    """Return whether an input is this file under any name, or a folder with the file in it."""
    if not isinstance(source, str | os.PathLike):
        return False
    try:
        source_stat = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
        return any(os.path.samestat(source_stat, path.stat()) for path in (file, *file.parents))
    except (OSError, ValueError):  # there is no such file, or stdin is not a file
        return False


@contextmanager
def _open_stdout() -> Iterator[Any]:
    sys.stdout.flush()
    stream = getattr(sys.stdout, "buffer", None) or _TextStdout()
    if isinstance(stream, io.FileIO):  # under PYTHONUNBUFFERED, each row would be a system call
        with open(stream.fileno(), "wb", _BUFFER_BYTES, closefd=False) as buffered:
            yield buffered
    else:
        yield stream
        stream.flush()


class _TextStdout(io.RawIOBase):
    """A binary stream over a stdout that takes only text, as in a notebook."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        sys.stdout.write(bytes(data).decode())
        return len(data)
