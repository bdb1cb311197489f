"""One value of a row as text, as a code, as labels, or as something that JSON can hold."""

import json
import math
import re
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from cosimdb.readers import limits
from cosimdb.readers.bad_rows import RowError
from cosimdb.records import Label

PATH_SEPARATOR = " > "
LIST_SEPARATOR = "|"

_FORMULA = re.compile(r"'*+\s*?[=+\-@\t\r]")
_PATH_STEP = re.compile(r"\s>\s")
_URI = r"<([^<>\s:]++:[^<>\s]++)>"
URIS = re.compile(rf"(?:\s*+{_URI})++\s*+")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\d++)"""
_LIST = re.compile(rf"\[\s*+(?:{_QUOTED}\s*+,?\s*+)*+\]")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?")
_LABEL_KEYS = ("uri", "id", "code", "category", "label", "name")


def guard(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula.

    >>> guard("=1+1"), unguard(guard("'=1+1")), guard("'tis")
    ("'=1+1", "'=1+1", "'tis")
    """
    return "'" + cell if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def checked(text: str) -> str:
    """The text, if it can be stored: within the limit, valid Unicode, and with no NUL."""
    if len(text) > limits.MAX_RECORD:
        raise RowError(limits.TOO_LONG)
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            near = text[max(0, error.start - 20) : error.end + 20]
            raise RowError(
                f"{near!r} is not valid text. Correct it, or give --encoding, such as cp1252."
            ) from None
    return text.replace("\0", " ")


def as_text(value: Any) -> str:
    """A single value as it would be typed: a spreadsheet's 111.0 is 111, and no value is ""."""
    if isinstance(value, str):
        return checked(value)
    if isinstance(value, Decimal):
        return re.sub(r"\.0$", "", str(value)) if value.is_finite() else ""
    value = plain(value)
    if isinstance(value, list | dict):
        raise RowError(f"{shown(value)} stands where one value is needed.")
    if isinstance(value, float) and value.is_integer():
        if abs(value) > 2**53:
            raise RowError(f"the number {value} has lost digits. Store its column as text.")
        value = int(value)
    return "" if value is None else str(value)


def as_lines(value: Any) -> str:
    """A text that may be given as a list of paragraphs."""
    return checked("\n".join(map(as_text, value))) if isinstance(value, list) else as_text(value)


def as_field(value: Any) -> str | float | None:
    """A field's value, the same from CSV as from JSON. A code with a leading zero stays text.

    >>> [as_field(value) for value in ("12.50", 7, "0110", " ", True, ["a", "b"])]
    [12.5, 7, '0110', None, 'true', 'a|b']
    """
    if isinstance(value := plain(value), bool):
        return str(value).lower()
    if isinstance(value, list):
        return LIST_SEPARATOR.join(filter(None, map(as_code, value))) or None
    text = as_code(value) if isinstance(value, str | dict) else value
    if isinstance(text, str) and _NUMBER.fullmatch(text):
        return float(text) if "." in text else int(text)
    return None if text == "" else text


def label_separator(given: str | None, default: str | None) -> str | None:
    if given is None:
        return default
    return None if given == "none" else given.replace("\\t", "\t").replace("\\n", "\n")


def as_code(value: Any) -> str:
    """An id or a name, without stray spaces."""
    if isinstance(value, date):
        raise RowError(
            f"the date {value} stands where an id or a label is needed. "
            "If a spreadsheet made it from a code, type it again in a column formatted as text."
        )
    return as_text(value).strip()


def as_labels(value: Any, separator: str | None) -> list[Label]:
    """The labels in a cell or a JSON value. A list inside a list is a path.

    >>> as_labels("a | b", "|"), as_labels("['a', 'b|c']", "|"), as_labels([["a", "b"], 7], None)
    (['a', 'b'], ['a', 'b|c'], [('a', 'b'), '7'])
    """
    if isinstance(value, str):
        value = _split(value.strip(), separator)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    items = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return [label for item in items if (label := _as_label(item))]


def _as_label(item: Any) -> Label:
    if isinstance(item, list | tuple):
        return as_path(item)
    if isinstance(item, dict):
        item = next((item[key] for key in _LABEL_KEYS if item.get(key) is not None), item)
    return as_code(item)


def as_path(values: Any) -> tuple[str, ...]:
    """The steps of a path, given as one value a level."""
    steps = [as_code(value) for value in values]
    while steps and not steps[-1]:
        steps.pop()
    if not all(steps):
        raise RowError(f"level {steps.index('') + 1} is empty above {steps[-1]!r}. Fill it in.")
    return tuple(steps)


def split_path(text: str, separator: str | None = None) -> tuple[str, ...]:
    steps = text.split(separator) if separator else _PATH_STEP.split(text)
    return tuple(filter(None, map(str.strip, steps)))


def _split(cell: str, separator: str | None) -> list[Any]:
    if cell[:1] == "[" and _LIST.fullmatch(cell):
        return [_unquoted(item) for item in re.findall(_QUOTED, cell)]
    if cell[:1] == "<" and URIS.fullmatch(cell):
        return re.findall(_URI, cell)
    return cell.split(separator) if separator else [cell]


def _unquoted(item: str) -> str:
    """An item of a list as JSON or as pandas writes it."""
    if item[0] == "'":
        return item[1:-1].replace("\\'", "'").replace("\\\\", "\\")
    try:
        return json.loads(item, strict=False) if item[0] == '"' else item
    except ValueError:
        return item[1:-1]


def plain(value: Any, depth: int = 0) -> Any:
    """The value in JSON's own types."""
    if isinstance(value, str):
        return checked(str(value))
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**64 else str(value)
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if depth > limits.MAX_METADATA_NESTING:
        raise RowError(f"a value is nested over {limits.MAX_METADATA_NESTING} deep. Flatten it.")
    if isinstance(value, Mapping):
        return {checked(str(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, depth + 1) for item in value]
    return _plain_object(value, depth)


def _plain_object(value: Any, depth: int) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas, without importing it
        return None
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return checked(value.decode(errors="backslashreplace"))
    return plain(value.tolist(), depth + 1) if hasattr(value, "tolist") else checked(str(value))


def shown(value: Any, most: int = 80) -> str:
    """A value short enough for a message, with its control characters escaped."""
    text = repr(value)
    return text if len(text) <= most else text[: most - 3] + "..."


def listed(values: Any, most: int = 30) -> str:
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(shown, values[:most])) + more
