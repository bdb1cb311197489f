"""Cutting text to size."""

import textwrap
from unicodedata import east_asian_width

SAMPLE = 200


def shorten(text: str, length: int) -> str:
    """Cut by character, since a text need not have spaces."""
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def wrap(text: str, ems: float, lines: int) -> list[str]:
    """At most so many lines of about that width. A word is cut short, never broken in two."""
    text = " ".join(text[:SAMPLE].split())
    if not text or lines < 1:
        return []
    length = max(2, int(ems * len(text) / sum(map(_ems, text))))
    wrapped = textwrap.wrap(text, length, break_long_words=False)
    if len(wrapped) > lines:
        wrapped[lines - 1 :] = [" ".join(wrapped[lines - 1 :])]
    return [shorten(line, length) for line in wrapped]


def _ems(character: str) -> float:
    """A guess at the width, as SVG cannot wrap text and the reader's font is unknown."""
    if east_asian_width(character) in ("W", "F"):
        return 1.0
    return 0.68 if character.isupper() else 0.55
