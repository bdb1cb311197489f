"""The forms that scikit-learn's `y` comes in, and the labels that they stand for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cosimdb.readers.cells import as_labels
from cosimdb.records import Label

LABEL_FORMS = ("auto", "ids", "lists", "levels")
_LISTS = (list, tuple, set, frozenset, np.ndarray)


def label_form(y: Any, given: str) -> str:
    if given not in LABEL_FORMS:
        raise ValueError(f"labels cannot be {given!r}. Choose from: {', '.join(LABEL_FORMS)}.")
    if given != "auto":
        return given
    if len(getattr(y, "shape", ())) != 2:
        return "lists" if any(isinstance(row, _LISTS) for row in y) else "ids"
    if hasattr(y, "nnz") or set(np.asarray(y).ravel().tolist()) <= {0, 1}:
        raise ValueError(
            "y looks like an indicator matrix. Give each text's list of labels, "
            "or labels='levels' if its columns are levels."
        )
    return "levels"


def classes_by_row(y: Any, form: str) -> list[list[Any]]:
    """In the form `levels`, a class is a tuple with a step for each level."""
    rows = list(np.asarray(y) if hasattr(y, "columns") else y)
    if any(isinstance(row, _LISTS) == (form == "ids") for row in rows):
        wanted = "one label" if form == "ids" else f"a list, since its labels are {form}"
        raise ValueError(f"each row of y must be {wanted}.")
    return [list(map(plain, row)) if form == "lists" else [plain(row)] for row in rows]


def may_be_renumbered(classes: set[Any], leaves: Callable[[], set[str]]) -> bool:
    """Whether the classes could be positions 0, 1, 2... that stand for other ids of a taxonomy.

    A fold may lack some of the positions, the first among them.

    >>> ids = lambda: {"1", "2", "3"}
    >>> [may_be_renumbered(classes, ids) for classes in ({0, 1, 2}, {1, 2}, {1, 2, 3}, {"1", "2"})]
    [True, True, False, False]
    """
    if not classes or not all(type(it) is int and 0 <= it < 2 * len(classes) for it in classes):
        return False
    ids, last = leaves(), max(classes)
    if ids == set(map(str, range(last + 1))):  # each id is its own position
        return False
    return 0 in classes or last < len(ids)


def plain(value: Any) -> Any:
    """Hashable, and in Python's own types."""
    if isinstance(value, _LISTS):
        return tuple(map(plain, value))
    return value.item() if isinstance(value, np.generic) else value


def as_label(value: Any) -> Label:
    if not (labels := as_labels([value], None)):
        raise ValueError(f"y holds the empty label {value!r}. Leave that text out.")
    return labels[0]


def sort_key(value: Any) -> list[tuple[bool, Any]]:
    """Numbers sort as numbers, and before any text."""
    steps = value if isinstance(value, tuple) else (value,)
    return [(False, it) if isinstance(it, int | float) else (True, str(it)) for it in steps]


def class_array(values: list[Any], form: str) -> np.ndarray:
    if form == "levels":
        depth = max(map(len, values))
        values = [(*path, *[""] * (depth - len(path))) for path in values]
        mixed = np.array(values, object)
    else:
        mixed = np.fromiter(values, object)
    # NumPy would turn numbers that stand beside texts into texts.
    kinds = set(map(type, mixed.flat))
    return np.array(values) if len(kinds) == 1 and kinds != {tuple} else mixed
