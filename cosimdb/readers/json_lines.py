"""JSON Lines, the format that large inputs come in."""

import json
from collections.abc import Iterator
from decimal import Decimal
from types import MappingProxyType
from typing import Any

from cosimdb.readers import limits
from cosimdb.readers.bad_rows import Reject, RowError
from cosimdb.readers.layout import Layout
from cosimdb.readers.rows import RecordReader
from cosimdb.readers.streams import Stream
from cosimdb.records import Document

_NO_METADATA: Any = MappingProxyType({})
# Decimals keep a label such as 1.10 as it was typed.
_DECODER = json.JSONDecoder(parse_float=Decimal, strict=False)


def jsonl_documents(
    stream: Stream, layout: Layout, labelled: bool, reject: Reject
) -> Iterator[Document]:
    from orjson import loads

    reader, file = RecordReader(stream.name, layout, labelled), stream.name
    named = layout.id_column or layout.text_columns or layout.label_columns or layout.level_columns
    usual = not (named or layout.path_separator)
    new, strip = tuple.__new__, str.strip
    for number, line in stream.lines():
        # The usual row skips the general reader, which gives the same document more slowly.
        if usual and "\\u0000" not in line:
            try:
                row = loads(line)
                name, text, given = strip(row["id"]), row["text"], row.get("labels", ())
                labels = tuple(map(strip, given))
            except (ValueError, LookupError, TypeError):
                pass
            else:
                if type(given) is list:
                    sound = len(row) == 3 and labels and "" not in labels
                else:
                    sound = len(row) == 2 and not labelled
                if sound and name and type(text) is str:
                    yield new(Document, (name, text, labels, _NO_METADATA, file, number))
                    continue
        if line.strip():
            try:
                yield reader.document(parse_json(line, file, number), number)
            except RowError as error:
                reject(error)


def parse_json(text: str, file: str, line: int) -> Any:
    """The value in a text that starts on this line of the file."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line += min(error.lineno, len(text.rstrip().split("\n"))) - 1
        raise RowError(not_json(error), file, line, text) from None
    except RecursionError:
        raise RowError(limits.TOO_DEEP, file, line, text) from None
    except (ValueError, ArithmeticError):
        raise RowError("a number is too long. Put quotes round it.", file, line, text) from None


def not_json(error: json.JSONDecodeError) -> str:
    near = error.doc[max(0, error.pos - 20) : error.pos + 20]
    return f"this is not valid JSON: {error.msg.removesuffix(' at')}, near {near!r}."
