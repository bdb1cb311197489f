"""The named fields of a row, as readers and writers both see them."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cosimdb.records import Document


@dataclass(eq=False)
class OriginalColumns:
    """A table's columns as its source has them, for output beside the answers.

    The reader fills it in. A source that declares types leaves its Arrow batches here as they are
    read, if it is `typed`, and the writer takes them out in the same order.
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
            taken.append(batch.slice(0, count))
            count -= len(taken[-1])
        return taken


class Metadata(dict[str, Any]):
    """A row's other fields. It remembers the whole row, for output beside the answer."""

    row: dict[str, Any]
    original: OriginalColumns | None = None


def key(name: object) -> str:
    """A column's name without its spelling.

    >>> key(" Product_Name"), key("subCategories"), key("ID")
    ('product name', 'sub categories', 'id')
    """
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-zD])", " ", str(name)[:200].lstrip("# "))
    return " ".join(re.sub(r"[_\-.]", " ", spaced).casefold().split())


def distinct_names(names: Sequence[str]) -> list[str]:
    """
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
    """The JSON object that is read back as this document."""
    record: dict[str, Any] = {"id": document.id, "text": document.text, "labels": document.labels}
    if document.fields:
        record["fields"] = dict(document.fields)
    return record | {"metadata": dict(document.metadata)} if document.metadata else record
