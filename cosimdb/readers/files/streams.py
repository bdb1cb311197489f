"""A file or stdin as a stream of bytes or lines, unpacked, whose start can be looked at first."""

import codecs
import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from cosimdb.errors import InputError
from cosimdb.readers import limits

HEAD = 256 * 1024
_BLOCK = 64 * 1024

Block = tuple[int, list[str]]
"""The number of a line, and some lines from there on, with their endings."""


class _Replay(io.RawIOBase):
    """Reads a stream's head at once and gives it again later, because a pipe cannot seek."""

    def __init__(self, stream: Any, check: Callable[[int], None] | None = None) -> None:
        self.head: bytes = stream.read(HEAD)
        self.size = 0
        self._unread, self._stream, self._check = io.BytesIO(self.head), stream, check

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._unread.readinto(buffer) or self._stream.readinto(buffer)
        self.size += count
        if self._check:
            self._check(self.size)
        return count


class Stream:
    """An open input. Its bytes or its lines can be read once."""

    def __init__(self, file: IO[bytes], name: str, encoding: str | None) -> None:
        self.name, self._given_encoding = name, encoding
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix
        self._file = file
        self._packed = self._raw = _Replay(file)
        if self._packed.head.startswith(b"\x1f\x8b"):
            unpacked = igzip.GzipFile(fileobj=io.BufferedReader(self._packed))
            self._raw = _Replay(unpacked, self._check_expansion)
        self.head = self._raw.head

    def _check_expansion(self, size: int) -> None:
        if size > max(limits.EXPANSION_CHECKED_FROM, limits.MAX_EXPANSION * self._packed.size):
            cause = f"it unpacks to over {limits.MAX_EXPANSION} times its size. Unpack it first."
            raise InputError(cause, self.name)

    @cached_property
    def glimpse(self) -> str:
        """The start of the file, decoded well enough to tell formats apart."""
        return self.head.decode(json.detect_encoding(self.head), "replace")

    @cached_property
    def encoding(self) -> str:
        if self._given_encoding:
            return _checked_encoding(self._given_encoding, self.name)
        try:
            # charset_normalizer takes some valid UTF-8, such as "€5", for Windows-1252.
            unicode = json.detect_encoding(self.head)
            codecs.getincrementaldecoder(unicode)().decode(self.head, len(self.head) < HEAD)
        except UnicodeError:
            from charset_normalizer import from_bytes

            if found := from_bytes(self.head, cp_isolation=["utf_8", "utf_16", "cp1252"]).best():
                return found.encoding
            cause = "it is not all UTF-8. Give --encoding, such as cp1252 or cp1251; or utf-8, "
            raise InputError(f"{cause}to find the rows with bad bytes.", self.name) from None
        return unicode

    @cached_property
    def sample(self) -> list[str]:
        """The first lines, without using them up."""
        text = self.head.decode(self.encoding, "replace").removeprefix("\ufeff")
        lines = list(io.StringIO(text, newline=""))
        return lines[:-1] if len(self.head) == HEAD and len(lines) > 1 else lines

    def seekable(self) -> IO[bytes]:
        """The bytes, for formats that keep their index at the end."""
        if self._raw is self._packed and self._file.seekable():
            self._file.seek(0)
            return self._file
        whole, source = io.BytesIO(), self._binary()
        while whole.write(source.read(HEAD)):
            if whole.tell() > limits.MAX_WHOLE_FILE:
                raise InputError(limits.TOO_LARGE, self.name)
        whole.seek(0)
        return whole

    def _binary(self) -> IO[bytes]:
        return io.BufferedReader(self._raw, HEAD)

    def text(self, declared: str | None = None) -> IO[str]:
        """`declared` is the encoding that the file itself names."""
        own = declared and not self._given_encoding and _checked_encoding(declared, self.name)
        # Bytes that do not decode stay as surrogates, and so spoil only their own row.
        return io.TextIOWrapper(self._binary(), own or self.encoding, "surrogateescape", newline="")

    def blocks(self) -> Iterator[Block]:
        file, first = self.text(), 1
        while text := file.read(_BLOCK):
            text += file.readline(limits.MAX_RECORD + 1)
            lines = io.StringIO(text, newline="").readlines()
            if len(lines[-1]) > limits.MAX_RECORD:
                raise InputError(limits.TOO_LONG, self.name, first + len(lines) - 1)
            if "\ufeff" in text:  # files that were joined with `cat` have one in the middle too
                lines = [line.removeprefix("\ufeff") for line in lines]
            yield first, lines
            first += len(lines)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number, and the line with its ending."""
        return chain.from_iterable(enumerate(lines, first) for first, lines in self.blocks())


@contextmanager
def open_stream(path: str | PathLike[str], encoding: str | None) -> Iterator[Stream]:
    """Open a path, or stdin for "-". Failures while reading it become an InputError."""
    name = "stdin" if str(path) == "-" else str(path)
    try:
        with ExitStack() as stack:
            file = (
                sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
            )
            yield Stream(file, name, encoding)
    except (igzip.BadGzipFile, isal_zlib.error, EOFError) as error:  # type: ignore[misc]
        raise InputError(f"it is damaged or cut short ({error}). Copy it again.", name) from None
    except UnicodeError as error:
        raise InputError(f"it cannot be decoded ({error}). Give --encoding.", name) from None
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror or error}.", name) from None


def _checked_encoding(encoding: str, name: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError:
        cause = f"the encoding {encoding!r} is unknown. Give --encoding, such as utf-8 or cp1250."
        raise InputError(cause, name) from None
    return encoding
