"""Detect the shape of a taxonomy that has no columns."""

import re
from typing import Literal

from cosimdb.readers.cells import PATH_SEPARATOR

Shape = Literal[
    "paths",  # Men > Shoes
    "chains",  # ids from the top down, parted by spaces
    "outline",  # indents show the levels
    "names",  # an id and its name
]

_ONLY_CODES = re.compile(r"(?:(?=\S*\d)\S++\s*+)++")
_ID_MARK_AND_REST = re.compile(r"(\S+?)(?:\s++[-–:=]|:)\s++(.+)")  # 12 - Shoes
_CODE_AND_NAME = re.compile(r"((?=\S*\d)\S+?|[A-Z]{1,3}\b)[.):]?\s++(?:[-–:] )?(.+)")  # 1.2 Shoes
_NUMBERED = re.compile(r"[\d.]+ .+")
_CAPITALISED = re.compile(r"[A-Z][a-z]+\b.+")
_WORD = re.compile(r"[^\W\d_]+")
_MOST = 0.8
"""The share of lines that decides. Raising it finds fewer false ids, and allows fewer odd lines."""


def detect_shape(
    lines: list[str], separator: str, hierarchy: bool
) -> tuple[Shape, re.Pattern[str] | None]:
    """Return the shape, and the pattern that parts a line's id from the rest, if lines have ids."""
    texts = [line.strip() for line in lines]
    has_marked_ids = _most_match(_ID_MARK_AND_REST, texts) and _start_with_ids(texts)
    has_codes = _most_match(_CODE_AND_NAME, texts)

    if any(separator in text for text in texts):
        if has_marked_ids:
            return "paths", _ID_MARK_AND_REST
        if has_codes and _most_match(_NUMBERED, texts) and _start_with_ids(texts):
            return "paths", _CODE_AND_NAME
        return "paths", None

    id_pattern = None
    if has_marked_ids and not _most_match(_CAPITALISED, texts):  # "Arts - Crafts" is a name
        id_pattern = _ID_MARK_AND_REST
    elif hierarchy and _are_chains(texts):
        return "chains", None
    elif has_codes:
        id_pattern = _CODE_AND_NAME
    if is_outline(lines):
        return "outline", id_pattern
    return "names" if id_pattern else "paths", id_pattern


def is_outline(lines: list[str]) -> bool:
    """Return whether indents alone, and no columns or paths, show the levels."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    if any("\t" in line.strip() or PATH_SEPARATOR in line for line in lines):
        return False
    indented = sum(line[0] in " \t" for line in lines)
    if indented == len(lines):
        return False
    has_wide_indent = any(line.startswith(("  ", "\t")) for line in lines)
    return has_wide_indent or indented >= len(lines) / 3


def are_unquoted_paths(lines: list[str]) -> bool:
    """Return whether the commas belong to names, as in `Food, Beverages > Tea`."""
    text = "".join(lines)
    if PATH_SEPARATOR not in text or '"' in text or "," not in text:
        return False
    return text.count(",") == text.count(", ")


def _are_chains(texts: list[str]) -> bool:
    """Return whether lines hold ids parted by spaces: `parent child`, or codes from the top down.

    Words are taken for ids only if a child is a parent too; "rope maker" is a name.
    """
    if _most_match(_ONLY_CODES, texts):
        return True
    pairs = [text.split() for text in texts]
    if any(len(pair) != 2 for pair in pairs):
        return False
    parents = {parent for parent, _ in pairs}
    children = {child for _, child in pairs}
    if parents & children:
        return True
    if all(map(_WORD.fullmatch, children)):
        return False
    return len(parents) < len(pairs) or not _most_match(_CODE_AND_NAME, texts)


def _most_match(pattern: re.Pattern[str], texts: list[str]) -> bool:
    matches = sum(bool(pattern.fullmatch(text)) for text in texts)
    return matches > _MOST * len(texts)


def _start_with_ids(texts: list[str]) -> bool:
    """Return whether the first words are numbers or differ, unlike in "Books - Used > Crime"."""
    starts = {text.split()[0] for text in texts}
    return len(starts) > _MOST * len(texts) or all(map(str.isdigit, starts))
