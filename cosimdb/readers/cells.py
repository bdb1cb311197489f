"""One value of a row as text, as a code, as labels, or as something that JSON can hold."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from cosimdb.readers import limits
from cosimdb.readers.bad_rows import RowError
from cosimdb.records import Label

PATH_SEPARATOR = " > "
LIST_SEPARATOR = "|"

_FORMULA = re.compile(r"'*+\s*?[=+\-@\t\r]")
_PATH_STEP = re.compile(r"\s>\s")
_URI = r"(?:<([^<>\s:]++:[^<>\s]++)>|((?:https?://|urn:)[^<>\s|;,]++)(?!\S))"
URIS = re.compile(rf"(?:\s*+{_URI})++\s*+")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[\d.]++)"""
_LIST = re.compile(rf"\[\s*+(?:{_QUOTED}\s*+,?\s*+)*+\]")
# 1,234 is left as text: it may be a thousand, or a little over one.
_NUMBER = (
    r"[$€£¥]? ?(?!-?[1-9]\d{0,2},\d{3}\b(?![.,]))"
    r"(-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:[%s]\d{3}){1,4}))(?:%s(\d+))?([eE][-+]\d\d)? ?[$€£¥]?"
)
_NUMBERS = [re.compile(_NUMBER % marks, re.ASCII) for marks in ((", '", r"\."), (". ", ","))]
_SIMPLE_ITEM = re.compile(r"(?!https?://\S+\s)[^\[{<|;,\\\n\r\t][^|;,\\\n\r\t]*")
_MISSING = re.compile(r"(?i)|nan|null|#?n/a|-?inf|#[a-z/0]+[!?]")
_FRACTIONS, _LISTS = (float, Decimal), (list, tuple, set, frozenset)
_LABEL_KEYS = ("uri", "id", "code", "category", "label", "name")
_CHOICE_KEYS = ("result", "value", "choices", "taxonomy")  # Label Studio's, from the outside in
FLAGS = dict.fromkeys(("1", "1.0", "true", "yes", "x"), True)
FLAGS |= dict.fromkeys(("0", "0.0", "false", "no", ""), False)


@dataclass(frozen=True)
class Unusable:
    """A spreadsheet's error, such as #N/A. It spoils its row only if its column is used."""

    error: str

    def __str__(self) -> str:
        return self.error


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
        return checked(str(value))
    if isinstance(value, Decimal):
        return re.sub(r"\.0$", "", str(value)) if value.is_finite() else ""
    if isinstance(value, Unusable):
        raise RowError(
            f"a cell holds the error {value}, or a formula with no saved value. "
            "Correct it in a spreadsheet program, and save the workbook there."
        )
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
    >>> [as_field(value) for value in ("$1,234.5", "1.234,5 €", "12,5", "1.234", "1,234", "n/a")]
    [1234.5, 1234.5, 12.5, 1.234, '1,234', None]
    """
    if not isinstance(value, Unusable):
        value = plain(value)
    if value is None or type(value) in (int, float):
        return value
    if isinstance(value, list):
        return LIST_SEPARATOR.join(filter(None, map(as_code, value))) or None
    text = str(value).lower() if isinstance(value, bool) else as_code(value)
    for number in filter(None, (form.fullmatch(" ".join(text.split())) for form in _NUMBERS)):
        whole = re.sub(r"[,. ']", "", number[1])
        _, part, exponent = number.groups("")
        return float(f"{whole}.{part}{exponent}") if part or exponent else int(whole)
    return None if _MISSING.fullmatch(text) else text


def label_separator(given: str | None, default: str | None) -> str | None:
    if given is None:
        return default
    return None if given == "none" else given.replace("\\t", "\t").replace("\\n", "\n")


def as_code(value: Any) -> str:
    """An id or a name, without stray spaces."""
    if type(value) is int:
        return str(value)
    if isinstance(value, date | time | timedelta) and plain(value) is not None:
        raise RowError(
            f"the date or time {value} stands where an id or a label is needed. "
            "If a spreadsheet made it from a code, type it again in a column formatted as text."
        )
    return as_text(value).strip()


def as_flag(value: Any) -> bool:
    if (flag := FLAGS.get(as_code(value).lower())) is None:
        raise RowError(f"{shown(plain(value))} stands where 0 or 1 says if a label applies.")
    return flag


def as_labels(value: Any, separator: str | None) -> list[Label]:
    """The labels in a cell or a JSON value. A list inside a list is a path.

    >>> as_labels("a | b", "|"), as_labels("['a', 'b|c']", "|"), as_labels([["a", "b"], 7], None)
    (['a', 'b'], ['a', 'b|c'], [('a', 'b'), '7'])
    >>> as_labels({"a": 1, "b": 0}, None), as_labels('{"choices": ["a", "b"]}', None)
    (['a'], ['a', 'b'])
    """
    if isinstance(value, str):
        value = unpacked(value.strip()) or split_labels(value, separator)
    elif hasattr(value, "tolist") and getattr(value, "ndim", None) != 0:
        value = list(value)
    items = value if isinstance(value, _LISTS) else [value]
    if len(items) > 1 and all(isinstance(item, Mapping) and "result" in item for item in items):
        return _agreed(list(items))
    return [label for item in items for label in _as_labels(item) if label]


def _as_labels(item: Any) -> list[Label]:
    is_list = isinstance(item, list | tuple)
    if (is_list and list(map(type, item)) == [int, int, str]) or (
        isinstance(item, Mapping) and item.keys() & {"start", "start_offset"}
    ):
        raise RowError(f"{shown(item)} marks a span of the text. Give labels of whole documents.")
    if not isinstance(item, Mapping):
        return [as_path(item) if is_list else as_code(item)]
    for name in _CHOICE_KEYS:
        if isinstance(item.get(name), list | Mapping):
            return [] if item.get("was_cancelled") else as_labels(plain(item[name]), None)
    named = [item[name] for name in _LABEL_KEYS if item.get(name) is not None]
    flags = len(item) > 1 and all(str(value).lower() in FLAGS for value in item.values())
    if named and not (flags and len(named) < len(item)):
        return [as_code(named[0])]
    return [as_code(name) for name, value in item.items() if as_flag(value)]


def _agreed(annotations: list[Any]) -> list[Label]:
    """What several people chose for one task in Label Studio."""
    trusted = [one for one in annotations if one.get("ground_truth")] or annotations
    choices = [labels for one in trusted if (labels := _as_labels(one))]
    if len(set(map(frozenset, choices))) > 1:
        raise RowError(f"its annotations disagree: {listed(choices)}. Mark one as ground truth.")
    return choices[0] if choices else []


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


def unpacked(cell: str) -> list[Any] | None:
    """The items of a cell that spells out its own structure: a list, JSON, or a row of URIs."""
    if cell[:1] == "[" and _LIST.fullmatch(cell):
        return [_unquoted(item) for item in re.findall(_QUOTED, cell)] or [""]
    if cell[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            value = plain(json.loads(cell, parse_float=str))
            return value if isinstance(value, list) else [value]
    if URIS.fullmatch(cell):
        return ["".join(parts) for parts in re.findall(_URI, cell)]
    return None


def split_labels(cell: str, separator: str | None) -> list[str]:
    """A backslash keeps a separator inside a label, as in WooCommerce's files.

    >>> split_labels(r"Hats\\, caps, Sale", ",")
    ['Hats, caps', 'Sale']
    """
    if not separator:
        return [cell.strip()]
    parts = re.split(rf"(?<!\\){re.escape(separator)}", cell)
    return [part.replace(f"\\{separator}", separator).strip() for part in parts]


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
    if isinstance(value, _FRACTIONS):
        return number if math.isfinite(number := float(value)) else None
    if value is None or isinstance(value, int):
        return value if value is None or -(2**63) <= value < 2**64 else str(value)
    if depth > limits.MAX_METADATA_NESTING:
        raise RowError(f"a value is nested over {limits.MAX_METADATA_NESTING} deep. Flatten it.")
    if isinstance(value, _LISTS):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {checked(str(key)): plain(item, depth + 1) for key, item in value.items()}
    return _plain_object(value, depth)


def _plain_object(value: Any, depth: int) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas, without importing it
        return None
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return checked(value.decode(errors="backslashreplace"))
    if type(value).__name__ in ("float32", "float16"):  # NumPy's; widening would add digits
        return plain(float(str(value)))
    return plain(value.tolist(), depth + 1) if hasattr(value, "tolist") else checked(str(value))


def cell_text(value: Any) -> str:
    """A value in one cell, in a form that the readers take back.

    >>> cell_text(["a", "b"]), cell_text(["Food, Beverages"]), cell_text(None)
    ('a | b', '["Food, Beverages"]', '')
    """
    if isinstance(value, str | Decimal):
        return str(value)
    value = plain(value)
    if isinstance(value, list) and all(
        isinstance(item, str) and _SIMPLE_ITEM.fullmatch(item) for item in value
    ):
        return f" {LIST_SEPARATOR} ".join(value)
    if isinstance(value, list | Mapping | bool):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def shown(value: Any, most: int = 80) -> str:
    """A value short enough for a message, with its control characters escaped."""
    text = repr(value)
    return text if len(text) <= most else text[: most - 3] + "..."


def listed(values: Any, most: int = 30) -> str:
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(shown, values[:most])) + more
