"""One lazy stream of documents behind every format."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cosimdb.readers.bad_rows import Reject, refuse
from cosimdb.readers.formats import detect_format
from cosimdb.readers.json_lines import jsonl_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.rows import RecordReader
from cosimdb.readers.streams import open_stream
from cosimdb.readers.tagged_lines import line_documents
from cosimdb.records import Document


def read_documents(
    source: Any, layout: Layout, *, labelled: bool, reject: Reject | None = None
) -> Iterator[Document]:
    reject = reject or refuse
    if not isinstance(source, str | os.PathLike):
        yield from RecordReader("", layout, labelled).documents(enumerate(source, 1), reject)
        return
    with open_stream(Path(source), layout.encoding) as stream:
        kind = detect_format(stream, layout.input_format)
        if kind == "jsonl":
            yield from jsonl_documents(stream, layout, labelled, reject)
        else:
            yield from line_documents(stream, kind, labelled, reject)


def describe(source: Any, layout: Layout) -> dict[str, Any]:
    return {"first_rows": [next(read_documents(source, layout, labelled=False)).text]}
