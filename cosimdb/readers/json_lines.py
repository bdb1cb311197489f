"""JSON Lines, the format that large inputs come in."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from cosimdb.readers import limits
from cosimdb.readers.bad_rows import Reject, RowError
from cosimdb.readers.fields import Metadata
from cosimdb.readers.rows import RecordReader
from cosimdb.readers.streams import Stream
from cosimdb.records import Document

_NO_METADATA: dict[str, Any] = {}
_USUAL = {"id": "id", "text": "text", "labels": "label"}
# Decimals keep a label such as 1.10 as it was typed.
DECODER = json.JSONDecoder(parse_float=Decimal, strict=False)


def jsonl_documents(stream: Stream, reader: RecordReader, reject: Reject) -> Iterator[Document]:
    from orjson import loads

    file, layout, labelled = stream.name, reader.layout, reader.labelled
    named = layout.id_column or layout.text_columns or layout.label_columns or layout.level_columns
    usual = not (named or layout.path_separator or layout.label_marker or layout.field_columns)
    new, strip = tuple.__new__, str.strip
    usual_keys: set[str] = set()
    for number, line in stream.lines():
        # The usual row skips the general reader, which gives the same document more slowly.
        # The first goes through it all the same, so that it can tell the columns' roles.
        if usual and number > 1 and "\\u0000" not in line:
            try:
                row = loads(line)
                name, text, given = strip(row["id"]), row["text"], row.get("labels", ())
                labels = tuple(map(strip, given))
            except (ValueError, LookupError, TypeError):
                pass
            else:
                metadata: dict[str, Any] | None = None
                if type(given) is not list:
                    metadata = _NO_METADATA if len(row) == 2 and not labelled else None
                elif labels and "" not in labels:
                    if len(row) == 3:
                        metadata = _NO_METADATA
                    elif row.keys() == usual_keys:
                        metadata = _metadata(row, labelled)
                if metadata is not None and name and type(text) is str:
                    yield new(Document, (name, text, labels, metadata, file, number, {}))
                    continue
        if line.strip():
            try:
                with json_errors(file, number, line):
                    record = DECODER.decode(line.rstrip())
                yield reader.document(record, number)
            except RowError as error:
                reject(error)
            if number == 1:
                roles = reader.column_roles()
                if {key: role for key, role in roles.items() if role != "metadata"} == _USUAL:
                    usual_keys = set(roles)


def _metadata(row: dict[str, Any], labelled: bool) -> dict[str, Any] | None:
    """The other fields, if they are all texts, which need no checking."""
    others = {key: value for key, value in row.items() if key not in _USUAL}
    if any(type(value) is not str for value in others.values()):
        return None
    if labelled:
        return others
    metadata = Metadata(others)
    metadata.row = row
    return metadata


@contextmanager
def json_errors(file: str, line: int, row: str | None = None) -> Iterator[None]:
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
