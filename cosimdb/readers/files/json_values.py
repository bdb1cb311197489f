"""The values in JSON Lines, or in an array, bare or inside an object, each with its line."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.files.streams import HEAD, Stream

# Decimals keep a label such as 1.10 as it was typed.
DECODER = json.JSONDecoder(parse_float=Decimal, strict=False)
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
WRAPPED_ROWS = re.compile(
    r'\s*\{(?:\s*"(?!(?:id|text|name)")\w+"\s*:\s*(?:"[^"]*+"|[\w.+-]++|\{[^{}]*+\})\s*,)*+'
    r'\s*"(?:data|documents|docs|items|records|results|rows|products|train)"\s*:\s*(?=\[\s*\{)'
)
"""The start of an object that only wraps the list of records, as web services send it."""


def json_lines(stream: Stream) -> Iterator[tuple[int, Any]]:
    """A line that is not valid JSON gives a RowError as its value."""
    for first, lines in stream.blocks():
        values = []
        with suppress(ValueError, ArithmeticError, RecursionError):
            values = DECODER.decode(f"[{','.join(lines)}]")  # far faster than line by line
        if len(values) == len(lines):
            yield from enumerate(values, first)
            continue
        for number, line in enumerate(lines, first):
            try:
                with _json_errors(stream.name, number, line):
                    if line.strip():
                        yield number, DECODER.decode(line.rstrip())
            except RowError as error:
                yield number, error


def json_records(stream: Stream) -> Iterator[tuple[int, Any]]:
    """Each record with the line where it starts. Only one is in memory at a time."""
    cursor = _Cursor(stream)
    if cursor.peek() == "{" and (wrapper := WRAPPED_ROWS.match(cursor.text, cursor.at)):
        cursor.move(wrapper.end())
        yield from _array(cursor)
        _rest_of_wrapper(cursor)
    while opening := cursor.peek():
        if opening == "[":
            yield from _array(cursor)
        else:
            yield cursor.line, cursor.value()


class _Cursor:
    """A place in a stream of JSON, with the text after it read as far as is needed."""

    def __init__(self, stream: Stream) -> None:
        self.name, self._file = stream.name, stream.text()
        self.text, self.at, self.line = "", 0, 1

    def _read_more(self) -> bool:
        unread = self.text[self.at :]
        if len(unread) > limits.MAX_RECORD:
            raise InputError(limits.TOO_LONG, self.name, self.line)
        more = self._file.read(max(HEAD, len(unread)))
        self.text, self.at = unread + more, 0
        return bool(more)

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            if space := _SPACE.match(self.text, self.at):
                self.move(space.end())
            if self.at < len(self.text) or not self._read_more():
                return self.text[self.at : self.at + 1]

    def take(self, expected: str) -> str:
        found = self.peek()
        if not found or found not in expected:
            wanted = " or ".join(map(repr, expected))
            cause = f"this is not valid JSON: {wanted} is missing. Is the file cut short?"
            raise InputError(cause, self.name, self.line)
        self.at += 1
        return found

    def value(self) -> Any:
        self.peek()
        with _json_errors(self.name, self.line):
            while True:
                try:
                    value, end = DECODER.raw_decode(self.text, self.at)
                except json.JSONDecodeError as error:
                    cut = error.pos > len(self.text) - 20 or error.msg.startswith("Unterminated")
                    own = json.JSONDecodeError(error.msg, self.text[self.at :], error.pos - self.at)
                    if not cut or not self._read_more():
                        raise own from None
                else:
                    self.move(end)
                    return value


def _array(cursor: _Cursor) -> Iterator[tuple[int, Any]]:
    cursor.take("[")
    while cursor.peek() != "]":
        yield cursor.line, cursor.value()
        if cursor.take(",]") == "]":
            return
    cursor.take("]")


def _rest_of_wrapper(cursor: _Cursor) -> None:
    while cursor.take(",}") == ",":
        name = cursor.value()
        cursor.take(":")
        value = cursor.value()
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            cause = f"{name!r} is a second list of records. Save each in a file of its own."
            raise InputError(cause, cursor.name, cursor.line)


@contextmanager
def _json_errors(file: str, line: int, row: str | None = None) -> Iterator[None]:
    """For decoding a text that starts on this line of the file."""
    try:
        yield
    except json.JSONDecodeError as error:
        near = error.doc[max(0, error.pos - 20) : error.pos + 20]
        cause = f"this is not valid JSON: {error.msg.removesuffix(' at')}, near {near!r}."
        raise RowError(cause, file, line + error.lineno - 1, row) from None
    except RecursionError:
        raise RowError(limits.TOO_DEEP, file, line, row) from None
    except (ValueError, ArithmeticError):
        raise RowError("a number is too long. Put quotes round it.", file, line, row) from None
