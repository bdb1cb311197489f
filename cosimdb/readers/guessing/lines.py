"""Which shape a taxonomy with no columns has."""

import re
from typing import Literal

from cosimdb.readers.cells import PATH_SEPARATOR

Shape = Literal["paths", "chains", "outline", "names"]

_CODES = re.compile(r"(?:(?=\S*\d)\S++\s*+)++")
_ID_AND_REST = re.compile(r"(\S+?)(?:\s++[-–:=]|:)\s++(.+)")
_NUMBERED = re.compile(r"[\d.]+ .+")
_CAPITALISED = re.compile(r"[A-Z][a-z]+\b.+")
_CODE_AND_NAME = re.compile(r"((?=\S*\d)\S+?|[A-Z]{1,3}\b)[.):]?\s++(?:[-–:] )?(.+)")


def find_shape(
    lines: list[str], separator: str, hierarchy: bool
) -> tuple[Shape, re.Pattern[str] | None]:
    """The shape, and the pattern that parts a line's id from the rest, if the lines have ids."""
    texts = [line.strip() for line in lines]
    marked = _ID_AND_REST if _most_match(_ID_AND_REST, texts) and _are_ids(texts) else None
    coded = _CODE_AND_NAME if _most_match(_CODE_AND_NAME, texts) else None
    if any(separator in text for text in texts):
        return "paths", marked or (
            coded if _most_match(_NUMBERED, texts) and _are_ids(texts) else None
        )
    if marked and _most_match(_CAPITALISED, texts):  # "Arts - Crafts" is a name
        marked = None
    if hierarchy and not marked and _are_chains(texts):
        return "chains", None
    if is_outline(lines):
        return "outline", marked or coded
    return ("names", marked or coded) if marked or coded else ("paths", None)


def is_outline(lines: list[str]) -> bool:
    """Whether indents alone, and no columns, show the levels."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    indented = sum(line[0] in " \t" for line in lines)
    plain = not any("\t" in line.strip() or PATH_SEPARATOR in line for line in lines)
    deep = any(line.startswith(("  ", "\t")) for line in lines)
    return plain and indented < len(lines) and (deep or indented >= len(lines) / 3)


def are_unquoted_paths(lines: list[str]) -> bool:
    """Whether the commas belong to names, as in `Food, Beverages > Tea`."""
    text = "".join(lines)
    return PATH_SEPARATOR in text and '"' not in text and text.count(",") == text.count(", ") > 0


def _are_chains(texts: list[str]) -> bool:
    """Ids parted by spaces: `parent child`, or codes from the top down to a leaf.

    Words are taken for ids only if a child is a parent too; "rope maker" is a name.
    """
    if _most_match(_CODES, texts):
        return True
    pairs = [text.split() for text in texts]
    if any(len(pair) != 2 for pair in pairs):
        return False
    parents, children = ({pair[side] for pair in pairs} for side in (0, 1))
    if parents & children:
        return True
    worded = all(re.fullmatch(r"[^\W\d_]+", child) for child in children)
    return not worded and (len(parents) < len(pairs) or not _most_match(_CODE_AND_NAME, texts))


def _most_match(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return sum(bool(pattern.fullmatch(text)) for text in texts) > 0.8 * len(texts) > 0


def _are_ids(texts: list[str]) -> bool:
    """Ids differ from line to line, unlike the start of "Books - Used > Crime"."""
    starts = {text.split()[0] for text in texts}
    return len(starts) > 0.8 * len(texts) or all(map(str.isdigit, starts))
