"""The columns of a row and their names, as readers and writers both see them."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cosimdb.records import Document

_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-zD])")  # the D is for "productID"
_LONGEST_NAME = 200
"""Only so many characters of a name are compared, since a cell that is tried may be a long text."""


@dataclass(eq=False)
class OriginalColumns:
    """A table's columns as its source has them, for output beside the answers.

    The reader fills it in. If it is `typed`, a source that declares types leaves its Arrow batches
    here as they are read, and the writer takes them out in the same order.
    """

    typed: bool = False
    names: list[str] = field(default_factory=list)  # none if the source is not a table
    has_id: bool = False
    schema: Any = None  # Arrow's
    batches: deque[Any] = field(default_factory=deque)

    def take(self, count: int) -> list[Any]:
        """Remove and return the batches of the next so many rows."""
        taken = []
        while count:
            batch = self.batches.popleft()
            if len(batch) > count:
                self.batches.appendleft(batch.slice(count))
                batch = batch.slice(0, count)
            taken.append(batch)
            count -= len(batch)
        return taken


class Metadata(dict[str, Any]):
    """A document's metadata that also keeps its whole row, for output beside the answer."""

    row: dict[str, Any]
    original: OriginalColumns | None = None


def column_key(name: object) -> str:
    """Return a column's name as lower-case words, so that its spellings compare equal.

    >>> column_key(" Product_Name"), column_key("subCategories"), column_key("ID")
    ('product name', 'sub categories', 'id')
    """
    text = str(name)[:_LONGEST_NAME].lstrip("# ")
    text = _CAMEL_CASE_BOUNDARY.sub(" ", text)
    text = re.sub(r"[_\-.]", " ", text)
    return " ".join(text.casefold().split())


def distinct_names(names: Sequence[str]) -> list[str]:
    """Return the names, with the column's number added to each that is empty or repeated.

    >>> distinct_names(["a", "", "a"])
    ['a', 'column 2', 'a 3']
    """
    seen: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        while not name or name in seen:
            name = f"{name or 'column'} {position}"
        seen[name] = None
    return list(seen)


def as_record(document: Document) -> dict[str, Any]:
    """Return the JSON object that is read back as this document."""
    record: dict[str, Any] = {"id": document.id, "text": document.text, "labels": document.labels}
    if document.fields:
        record["fields"] = dict(document.fields)
    if document.metadata:
        record["metadata"] = dict(document.metadata)
    return record
