"""JSON that is not one object a line: an array, one inside an object, or objects in a row."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.formats import WRAPPED_ROWS
from cosimdb.readers.json_lines import DECODER, json_errors
from cosimdb.readers.streams import HEAD, Stream

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")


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
        with json_errors(self.name, self.line):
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
