"""Convert one value of a row: to text, a code, a field, labels, or a value that JSON can hold.

A value that cannot be converted raises a RowError, to which the caller adds the row's place.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from cosimdb.readers import limits
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.numbers import parse_number
from cosimdb.records import Label

PATH_SEPARATOR = " > "
LIST_SEPARATOR = "|"

FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "x"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", ""), False),
}
"""What may stand in a column that says whether a label applies."""

_URI = r"(?:<([^<>\s:]++:[^<>\s]++)>|((?:https?://|urn:)[^<>\s|;,]++)(?!\S))"
URIS = re.compile(rf"(?:\s*+{_URI})++\s*+")
"""One or more URIs, bare or in angle brackets, with spaces between them."""

_FORMULA = re.compile(r"'*+\s*?[=+\-@\t\r]")
_PATH_SEPARATOR = re.compile(r"\s>\s")
_LIST_ITEM = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[\d.]++)"""
_FLAT_LIST = re.compile(rf"\[\s*+(?:{_LIST_ITEM}\s*+,?\s*+)*+\]")
_SAFE_IN_LIST = re.compile(r"(?!https?://\S+\s)[^\[{<|;,\\\n\r\t][^|;,\\\n\r\t]*")
"""A text that is read back unchanged from between two of LIST_SEPARATOR."""
_MISSING_VALUE = re.compile(r"(?i)|nan|null|#?n/a|-?inf|#[a-z/0]+[!?]")

_FRACTION_TYPES = (float, Decimal)
_LIST_TYPES = (list, tuple, set, frozenset)
_LABEL_KEYS = ("uri", "id", "code", "category", "label", "name")
"""The keys under which a JSON object may name its label, the best first."""
_LABEL_STUDIO_KEYS = ("result", "value", "choices", "taxonomy")
"""The keys under which Label Studio nests a choice, from the outside in."""


@dataclass(frozen=True)
class ErrorCell:
    """A spreadsheet's error, such as #N/A. It spoils its row only if its column is used."""

    error: str

    def __str__(self) -> str:
        return self.error


# Texts, codes and fields


def checked_text(text: str) -> str:
    """Return the text with a space for each NUL. Raise if it is too long or not valid Unicode."""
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
    """Return a single value as it would be typed: 111.0 gives "111", and no value gives ""."""
    if isinstance(value, str):
        return checked_text(str(value))
    if isinstance(value, Decimal):
        return str(value).removesuffix(".0") if value.is_finite() else ""
    if isinstance(value, ErrorCell):
        raise RowError(
            f"a cell holds the error {value}, or a formula with no saved value. "
            "Correct it in a spreadsheet program, and save the workbook there."
        )
    value = as_json_value(value)
    if isinstance(value, list | dict):
        raise RowError(f"{shown(value)} stands where one value is needed.")
    if isinstance(value, float) and value.is_integer():
        if abs(value) > 2**53:
            raise RowError(f"the number {value} has lost digits. Store its column as text.")
        value = int(value)
    return "" if value is None else str(value)


def as_lines(value: Any) -> str:
    """Return a text, which may be given as a list of paragraphs."""
    if isinstance(value, list):
        return checked_text("\n".join(map(as_text, value)))
    return as_text(value)


def as_code(value: Any) -> str:
    """Return an id or a name, without spaces round it."""
    if type(value) is int:
        return str(value)
    if isinstance(value, date | time | timedelta) and as_json_value(value) is not None:
        raise RowError(
            f"the date or time {value} stands where an id or a label is needed. "
            "If a spreadsheet made it from a code, type it again in a column formatted as text."
        )
    return as_text(value).strip()


def as_flag(value: Any) -> bool:
    flag = FLAGS.get(as_code(value).lower())
    if flag is None:
        raise RowError(
            f"{shown(as_json_value(value))} stands where 0 or 1 says if a label applies."
        )
    return flag


def as_field(value: Any) -> str | float | None:
    """Return a field's value, the same from CSV as from JSON. A leading zero keeps a code as text.

    >>> [as_field(value) for value in ("12.50", 7, "0110", " ", True, ["a", "b"])]
    [12.5, 7, '0110', None, 'true', 'a|b']
    >>> [as_field(value) for value in ("$1,234.5", "1.234,5 €", "12,5", "1.234", "1,234", "n/a")]
    [1234.5, 1234.5, 12.5, 1.234, '1,234', None]
    """
    if not isinstance(value, ErrorCell):
        value = as_json_value(value)
    if value is None or type(value) in (int, float):
        return value
    if isinstance(value, list):
        items = filter(None, map(as_code, value))
        return LIST_SEPARATOR.join(items) or None
    text = str(value).lower() if isinstance(value, bool) else as_code(value)
    number = parse_number(text)
    if number is not None:
        return number
    return None if _MISSING_VALUE.fullmatch(text) else text


# Labels and paths


def as_labels(value: Any, separator: str | None) -> list[Label]:
    """Return the labels in a cell or a JSON value. A list inside a list is a path.

    >>> as_labels("a | b", "|"), as_labels("['a', 'b|c']", "|"), as_labels([["a", "b"], 7], None)
    (['a', 'b'], ['a', 'b|c'], [('a', 'b'), '7'])
    >>> as_labels({"a": 1, "b": 0}, None), as_labels('{"choices": ["a", "b"]}', None)
    (['a'], ['a', 'b'])
    """
    if isinstance(value, str):
        value = parse_list(value.strip()) or split_labels(value, separator)
    elif hasattr(value, "tolist") and getattr(value, "ndim", None) != 0:  # an array
        value = list(value)
    items = value if isinstance(value, _LIST_TYPES) else [value]
    if len(items) > 1 and all(isinstance(item, Mapping) and "result" in item for item in items):
        return _agreed_labels(list(items))
    return [label for item in items for label in _item_labels(item) if label]


def _item_labels(item: Any) -> list[Label]:
    if isinstance(item, Mapping):
        return _object_labels(item)
    if not isinstance(item, list | tuple):
        return [as_code(item)]
    if list(map(type, item)) == [int, int, str]:
        raise _span_error(item)
    return [as_path(item)]


def _object_labels(item: Mapping[Any, Any]) -> list[Label]:
    """Return the labels of a Label Studio annotation, of {"id": label}, or of {label: flag}."""
    if item.keys() & {"start", "start_offset"}:
        raise _span_error(item)
    for name in _LABEL_STUDIO_KEYS:
        if isinstance(item.get(name), list | Mapping):
            return [] if item.get("was_cancelled") else as_labels(as_json_value(item[name]), None)
    names = [item[name] for name in _LABEL_KEYS if item.get(name) is not None]
    # In {"code": 1, "news": 0}, "code" is itself a label.
    all_flags = len(item) > 1 and all(str(value).lower() in FLAGS for value in item.values())
    has_other_keys = len(names) < len(item)
    if names and not (all_flags and has_other_keys):
        return [as_code(names[0])]
    return [as_code(name) for name, value in item.items() if as_flag(value)]


def _span_error(item: Any) -> RowError:
    return RowError(f"{shown(item)} marks a span of the text. Give labels of whole documents.")


def _agreed_labels(annotations: list[Any]) -> list[Label]:
    """Return what several people chose for one task in Label Studio. Raise if they disagree."""
    ground_truth = [annotation for annotation in annotations if annotation.get("ground_truth")]
    choices = list(filter(None, map(_item_labels, ground_truth or annotations)))
    if len(set(map(frozenset, choices))) > 1:
        raise RowError(f"its annotations disagree: {listed(choices)}. Mark one as ground truth.")
    return choices[0] if choices else []


def as_path(values: Iterable[Any]) -> tuple[str, ...]:
    """Return the steps of a path that is given as one value a level. The last may be empty."""
    steps = [as_code(value) for value in values]
    while steps and not steps[-1]:
        steps.pop()
    if not all(steps):
        raise RowError(f"level {steps.index('') + 1} is empty above {steps[-1]!r}. Fill it in.")
    return tuple(steps)


def split_path(text: str, separator: str | None = None) -> tuple[str, ...]:
    steps = text.split(separator) if separator else _PATH_SEPARATOR.split(text)
    return tuple(filter(None, map(str.strip, steps)))


def join_path(label: Label) -> str:
    return label if isinstance(label, str) else PATH_SEPARATOR.join(label)


def label_separator(option: str | None, default: str | None) -> str | None:
    """Return the separator that --label-separator stands for, or None if labels are not split."""
    if option is None:
        return default
    if option == "none":
        return None
    return option.replace("\\t", "\t").replace("\\n", "\n")


def split_labels(cell: str, separator: str | None) -> list[str]:
    """Split a cell at each separator that has no backslash before it, as WooCommerce does.

    >>> split_labels(r"Hats\\, caps, Sale", ",")
    ['Hats, caps', 'Sale']
    """
    if not separator:
        return [cell.strip()]
    parts = re.split(rf"(?<!\\){re.escape(separator)}", cell)
    return [part.replace(f"\\{separator}", separator).strip() for part in parts]


def parse_list(cell: str) -> list[Any] | None:
    """Return the items of a cell that holds a list, JSON or a row of URIs, else None."""
    if cell[:1] == "[" and _FLAT_LIST.fullmatch(cell):
        # One empty item stands for "[]", so that callers need not tell [] from None.
        return [_unquote(item) for item in re.findall(_LIST_ITEM, cell)] or [""]
    if cell[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            value = as_json_value(json.loads(cell, parse_float=str))
            return value if isinstance(value, list) else [value]
    if URIS.fullmatch(cell):
        return [bracketed or bare for bracketed, bare in re.findall(_URI, cell)]
    return None


def _unquote(item: str) -> str:
    """Return an item of a list without the quotes that JSON or pandas put round it."""
    if item[0] == "'":
        return item[1:-1].replace("\\'", "'").replace("\\\\", "\\")
    if item[0] != '"':
        return item
    try:
        return json.loads(item, strict=False)
    except ValueError:
        return item[1:-1]


# Values to store and to write


def as_json_value(value: Any, depth: int = 0) -> Any:
    """Return the value in JSON's own types."""
    if isinstance(value, str):
        return checked_text(str(value))
    if value is None:
        return None
    if isinstance(value, _FRACTION_TYPES):
        number = float(value)
        return number if math.isfinite(number) else None
    if isinstance(value, int):
        fits_64_bits = -(2**63) <= value < 2**64
        return value if fits_64_bits else str(value)
    if depth > limits.MAX_METADATA_NESTING:
        raise RowError(f"a value is nested over {limits.MAX_METADATA_NESTING} deep. Flatten it.")
    if isinstance(value, _LIST_TYPES):
        return [as_json_value(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {
            checked_text(str(key)): as_json_value(item, depth + 1) for key, item in value.items()
        }
    return _plain_object(value, depth)


def _plain_object(value: Any, depth: int) -> Any:
    type_name = type(value).__name__  # so that pandas and NumPy need not be imported
    if type_name in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return checked_text(value.decode(errors="backslashreplace"))
    if type_name in ("float32", "float16"):  # widening them directly would add digits
        return as_json_value(float(str(value)))
    if hasattr(value, "tolist"):
        return as_json_value(value.tolist(), depth + 1)
    return checked_text(str(value))


def cell_text(value: Any) -> str:
    """Return a value as the text of one cell, in a form that the readers take back.

    >>> cell_text(["a", "b"]), cell_text(["Food, Beverages"]), cell_text(None)
    ('a | b', '["Food, Beverages"]', '')
    """
    if isinstance(value, str | Decimal):
        return str(value)
    value = as_json_value(value)
    if isinstance(value, list) and all(map(_is_safe_in_list, value)):
        return f" {LIST_SEPARATOR} ".join(value)
    if isinstance(value, list | Mapping | bool):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def _is_safe_in_list(item: Any) -> bool:
    return isinstance(item, str) and _SAFE_IN_LIST.fullmatch(item) is not None


def guard(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula.

    >>> guard("=1+1"), unguard(guard("'=1+1")), guard("'tis")
    ("'=1+1", "'=1+1", "'tis")
    """
    return "'" + cell if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    """Remove the apostrophe that `guard` adds."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


# Values in messages


def shown(value: Any, most: int = 80) -> str:
    """Return a value in at most so many characters, with its control characters escaped."""
    text = repr(value)
    return text if len(text) <= most else text[: most - 3] + "..."


def listed(values: Iterable[Any], most: int = 30) -> str:
    """Return at most so many values with commas between them, and a count of the rest."""
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(shown, values[:most])) + more
