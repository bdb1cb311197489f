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
from cosimdb.readers.files.streams import HEAD_SIZE, Stream

WRAPPER_START = re.compile(
    r'\s*\{(?:\s*"(?!(?:id|text|name)")\w+"\s*:\s*(?:"[^"]*+"|[\w.+-]++|\{[^{}]*+\})\s*,)*+'
    r'\s*"(?:data|documents|docs|items|records|results|rows|products|train)"\s*:\s*(?=\[\s*\{)'
)
"""The start of an object that only wraps the list of records, as web services send it."""

# Decimals keep a label such as 1.10 as it was typed.
_DECODER = json.JSONDecoder(parse_float=Decimal, strict=False)
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_LONGEST_TOKEN = 20
"""An error this near the end of the text that has been read may only be a token cut in two."""


def json_lines(stream: Stream) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and value. The value of a line that is not JSON is a RowError."""
    for first_number, lines in stream.blocks():
        values = []
        with suppress(ValueError, ArithmeticError, RecursionError):
            values = _DECODER.decode(f"[{','.join(lines)}]")  # far faster than line by line
        if len(values) == len(lines):
            yield from enumerate(values, first_number)
            continue
        for number, line in enumerate(lines, first_number):
            if not line.strip():
                continue
            try:
                with _json_errors(stream.name, number, line):
                    value = _DECODER.decode(line.rstrip())
            except RowError as error:
                value = error
            yield number, value


def json_records(stream: Stream) -> Iterator[tuple[int, Any]]:
    """Yield each record with the line where it starts. Only one is in memory at a time."""
    cursor = _Cursor(stream)
    if cursor.peek() == "{" and cursor.skip(WRAPPER_START):
        yield from _array_items(cursor)
        _skip_rest_of_wrapper(cursor)
    while opening := cursor.peek():
        if opening == "[":
            yield from _array_items(cursor)
        else:
            yield cursor.line, cursor.take_value()


class _Cursor:
    """A place in a stream of JSON, with the text after it read as far as is needed."""

    def __init__(self, stream: Stream) -> None:
        self.name = stream.name
        self.line = 1
        self._file = stream.text()
        self._text = ""
        self._position = 0

    def skip(self, pattern: re.Pattern[str]) -> bool:
        """Move past the pattern if it stands here, and return whether it does."""
        match = pattern.match(self._text, self._position)
        if match:
            self._move_to(match.end())
        return match is not None

    def peek(self) -> str:
        """Return the next character that is not a space, or "" at the end."""
        while True:
            self.skip(_SPACE)
            if self._position < len(self._text):
                return self._text[self._position]
            if not self._read_more():
                return ""

    def take_one_of(self, characters: str) -> str:
        """Return the next character and move past it. Raise if it is none of these."""
        found = self.peek()
        if not found or found not in characters:
            wanted = " or ".join(map(repr, characters))
            cause = f"this is not valid JSON: {wanted} is missing. Is the file cut short?"
            raise InputError(cause, self.name, self.line)
        self._position += 1
        return found

    def take_value(self) -> Any:
        """Return the next value and move past it."""
        self.peek()
        with _json_errors(self.name, self.line):
            while True:
                try:
                    value, end = _DECODER.raw_decode(self._text, self._position)
                except json.JSONDecodeError as error:
                    near_end = error.pos > len(self._text) - _LONGEST_TOKEN
                    may_be_cut = near_end or error.msg.startswith("Unterminated")
                    # Its lines must count from the start of this value.
                    relative_error = json.JSONDecodeError(
                        error.msg, self._text[self._position :], error.pos - self._position
                    )
                    if not may_be_cut or not self._read_more():
                        raise relative_error from None
                else:
                    self._move_to(end)
                    return value

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """At least double the unread text. Return False at the end of the file."""
        unread = self._text[self._position :]
        if len(unread) > limits.MAX_RECORD:
            raise InputError(limits.TOO_LONG, self.name, self.line)
        more = self._file.read(max(HEAD_SIZE, len(unread)))
        self._text = unread + more
        self._position = 0
        return bool(more)


def _array_items(cursor: _Cursor) -> Iterator[tuple[int, Any]]:
    cursor.take_one_of("[")
    while cursor.peek() != "]":
        yield cursor.line, cursor.take_value()
        if cursor.take_one_of(",]") == "]":
            return
    cursor.take_one_of("]")


def _skip_rest_of_wrapper(cursor: _Cursor) -> None:
    """Move past the keys after the list of records. Raise if they hold further records."""
    while cursor.take_one_of(",}") == ",":
        name = cursor.take_value()
        cursor.take_one_of(":")
        value = cursor.take_value()
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            cause = f"{name!r} is a second list of records. Save each in a file of its own."
            raise InputError(cause, cursor.name, cursor.line)


@contextmanager
def _json_errors(file: str, line: int, row: str | None = None) -> Iterator[None]:
    """Turn a failure to decode a text that starts on this line into a RowError."""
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
