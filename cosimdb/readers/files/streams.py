"""A file or stdin as a stream of bytes or lines, unpacked, whose start can be looked at first."""

import codecs
import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from cosimdb.errors import InputError
from cosimdb.readers import limits

HEAD_SIZE = 256 * 1024
"""The bytes from which a format is detected. More is better evidence, but a pipe waits longer."""
_BLOCK_SIZE = 64 * 1024
"""The characters in a block of lines. More saves calls, but one odd line slows its whole block."""
_GZIP_SIGNATURE = b"\x1f\x8b"
BYTE_ORDER_MARK = "\ufeff"

Block = tuple[int, list[str]]
"""The number of a line, and some lines from there on, with their endings."""


class _PeekedBytes(io.RawIOBase):
    """Reads a stream's head at once and gives it again later, because a pipe cannot seek."""

    def __init__(self, stream: Any, check_size: Callable[[int], None] | None = None) -> None:
        self.head: bytes = stream.read(HEAD_SIZE)
        self.bytes_read = 0
        self._unread_head = io.BytesIO(self.head)
        self._stream = stream
        self._check_size = check_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._unread_head.readinto(buffer) or self._stream.readinto(buffer)
        self.bytes_read += count
        if self._check_size:
            self._check_size(self.bytes_read)
        return count


class Stream:
    """An open input. Its bytes or its lines can be read once."""

    def __init__(self, file: IO[bytes], name: str, encoding: str | None) -> None:
        self.name = name
        self.suffix = format_suffix(name)
        self._given_encoding = encoding
        self._file = file
        self._packed = _PeekedBytes(file)
        self._unpacked = self._packed
        if self._packed.head.startswith(_GZIP_SIGNATURE):
            gzip_file = igzip.GzipFile(fileobj=io.BufferedReader(self._packed))
            self._unpacked = _PeekedBytes(gzip_file, self._check_expansion)
        self.head = self._unpacked.head

    def _check_expansion(self, size: int) -> None:
        allowed = limits.MAX_EXPANSION * self._packed.bytes_read
        if size > max(limits.EXPANSION_CHECKED_FROM, allowed):
            cause = f"it unpacks to over {limits.MAX_EXPANSION} times its size. Unpack it first."
            raise InputError(cause, self.name)

    @cached_property
    def head_text(self) -> str:
        """The start of the file, decoded well enough to tell formats apart."""
        return self.head.decode(json.detect_encoding(self.head), "replace")

    @cached_property
    def encoding(self) -> str:
        if self._given_encoding:
            return _checked_encoding(self._given_encoding, self.name)
        # Unicode is tried first: charset_normalizer takes some UTF-8, such as "€5", for cp1252.
        unicode = json.detect_encoding(self.head)
        is_whole_file = len(self.head) < HEAD_SIZE
        try:
            codecs.getincrementaldecoder(unicode)().decode(self.head, is_whole_file)
        except UnicodeError:
            from charset_normalizer import from_bytes  # slow to import, and seldom needed

            if found := from_bytes(self.head, cp_isolation=["utf_8", "utf_16", "cp1252"]).best():
                return found.encoding
            cause = (
                "it is not all UTF-8. Give --encoding, such as cp1252 or cp1251; or utf-8, "
                "to find the rows with bad bytes."
            )
            raise InputError(cause, self.name) from None
        return unicode

    @cached_property
    def sample(self) -> list[str]:
        """The first lines. They are not used up."""
        text = self.head.decode(self.encoding, "replace").removeprefix(BYTE_ORDER_MARK)
        lines = list(io.StringIO(text, newline=""))
        last_may_be_cut = len(self.head) == HEAD_SIZE and len(lines) > 1
        return lines[:-1] if last_may_be_cut else lines

    def seekable_bytes(self) -> IO[bytes]:
        """Return a file that can seek, for the formats that keep their index at the end."""
        if self._unpacked is self._packed and self._file.seekable():
            self._file.seek(0)
            return self._file
        source = self._binary()
        copy = io.BytesIO()
        while chunk := source.read(HEAD_SIZE):
            copy.write(chunk)
            if copy.tell() > limits.MAX_WHOLE_FILE:
                raise InputError(limits.TOO_LARGE, self.name)
        copy.seek(0)
        return copy

    def _binary(self) -> IO[bytes]:
        return io.BufferedReader(self._unpacked, HEAD_SIZE)

    def text(self, declared: str | None = None) -> IO[str]:
        """Return the decoded file. `declared` is the encoding that the file itself names."""
        if declared and not self._given_encoding:
            encoding = _checked_encoding(declared, self.name)
        else:
            encoding = self.encoding
        # Bytes that do not decode stay as surrogates, and so spoil only their own row.
        return io.TextIOWrapper(self._binary(), encoding, "surrogateescape", newline="")

    def blocks(self) -> Iterator[Block]:
        file = self.text()
        first_number = 1
        while text := file.read(_BLOCK_SIZE):
            text += file.readline(limits.MAX_RECORD + 1)
            lines = io.StringIO(text, newline="").readlines()
            if len(lines[-1]) > limits.MAX_RECORD:
                raise InputError(limits.TOO_LONG, self.name, first_number + len(lines) - 1)
            if BYTE_ORDER_MARK in text:  # files that were joined with `cat` have several
                lines = [line.removeprefix(BYTE_ORDER_MARK) for line in lines]
            yield first_number, lines
            first_number += len(lines)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number, and the line with its ending."""
        return chain.from_iterable(enumerate(lines, first) for first, lines in self.blocks())


@contextmanager
def open_stream(path: str | PathLike[str], encoding: str | None) -> Iterator[Stream]:
    """Open a path, or stdin for "-". Failures while reading it become an InputError."""
    is_stdin = str(path) == "-"
    name = "stdin" if is_stdin else str(path)
    try:
        if is_stdin:
            yield Stream(sys.stdin.buffer, name, encoding)
        else:
            with Path(path).open("rb") as file:
                yield Stream(file, name, encoding)
    except (igzip.BadGzipFile, isal_zlib.error, EOFError) as error:  # type: ignore[misc]
        raise InputError(f"it is damaged or cut short ({error}). Copy it again.", name) from None
    except UnicodeError as error:
        raise InputError(f"it cannot be decoded ({error}). Give --encoding.", name) from None
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror or error}.", name) from None


def format_suffix(name: str) -> str:
    """Return the suffix that tells a file's format.

    >>> format_suffix("Shop.CSV.gz")
    '.csv'
    """
    return Path(name.lower().removesuffix(".gz")).suffix


def _checked_encoding(encoding: str, file: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError:
        cause = f"the encoding {encoding!r} is unknown. Give --encoding, such as utf-8 or cp1250."
        raise InputError(cause, file) from None
    return encoding
