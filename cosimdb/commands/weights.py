"""Read survey weights from a column of the documents."""

import re
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.cells import as_field, listed, shown
from cosimdb.readers.columns import column_key
from cosimdb.readers.named_cells import cells_by_column
from cosimdb.records import Document

LARGEST_WEIGHT = 1e15
"""Above this, a sum of floats no longer counts single units."""
_PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
_AMBIGUOUS_NUMBER = re.compile(r"\s*\d{1,3},\d{3}\s*")


class WeightColumn:
    """The column that holds the weights. With no name, every document weighs 1."""

    def __init__(self, name: str | None) -> None:
        self.name = name
        self._key = column_key(name)

    def required(self, document: Document) -> float:
        """Return a document's weight. Raise if it has none, or a bad one."""
        weight = self.optional(document)
        if weight is not None:
            return weight
        cause = f"the row has no weight in {shown(self.name)}. Give it one, or 0 to leave it out."
        if self._key not in map(column_key, document.metadata):
            cause = f"the row has no column {shown(self.name)} for --weight-column."
            if document.metadata:
                cause += f" Beside its id, text and labels, it has {listed(document.metadata)}."
        raise InputError(cause, document.file, document.line)

    def optional(self, document: Document) -> float | None:
        """Return a document's weight, or None if it has none. Raise if it is bad."""
        if self.name is None:
            return 1.0
        (cell,) = cells_by_column([document], [self.name]).get(self.name, [None])
        weight = _parse(cell)
        if weight is None:
            return None
        if not isinstance(weight, str) and 0 <= weight <= LARGEST_WEIGHT:
            return float(weight)
        cause = f"the weight {shown(cell)} in {shown(self.name)} {_fault(weight)}"
        raise InputError(cause, document.file, document.line)


def _parse(cell: Any) -> float | str | None:
    """Return a cell's number, None if it is blank, or else its text.

    >>> [_parse(cell) for cell in (2, ".5", "1e3", "1,5", "1.234,5", "1,234", " ", "heavy")]
    [2, 0.5, 1000.0, 1.5, 1234.5, '1,234', None, 'heavy']
    """
    if type(cell) in (int, float):
        return cell
    if isinstance(cell, list | dict):
        return str(cell)
    if isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell):
        return float(cell)
    return as_field(cell)


def _fault(weight: float | str) -> str:
    """Return what is wrong with a weight, and the way out."""
    if not isinstance(weight, str):
        return "is negative. Give 0 or more." if weight < 0 else "is too large. Correct it."
    if _AMBIGUOUS_NUMBER.fullmatch(weight):
        whole = weight.strip().replace(",", "")
        fraction = weight.strip().replace(",", ".")
        return f"may mean {whole} or {fraction}. Write it in one of those ways."
    return "is not a number. Correct it."
