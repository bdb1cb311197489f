"""Words for the peers, and the rule that picks the kinds of term on which they do best."""

import re
import statistics
import unicodedata
from typing import NamedTuple

PIECE = 4  # characters
SHORT = 40  # words
SAMPLE = 1000  # documents
UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")  # kana and Chinese characters


class Terms(NamedTuple):
    """The kinds of term to use beside single words."""

    pairs: bool = False
    pieces: bool = False
    given: bool = False  # the texts are `feature:count` pairs


class _Spacing(dict[int, str]):
    """A `str.translate` table that fills as it is used; faster than a regular expression."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.category(character)[0] not in "LMN":
            self[code] = " "
        else:
            self[code] = f" {character} " if UNSPACED.match(character) else character.lower()
        return self[code]


_SPACING = _Spacing()


def spaced_words(text: str, given: bool = False) -> str:
    """Lower-case words between spaces, which is what every peer's own tokeniser expects."""
    if given:
        pairs = (pair.partition(":") for pair in text.split())
        return "".join([f"{feature} " * int(count) for feature, _, count in pairs])
    return text.translate(_SPACING)


def choose_terms(texts: list[str]) -> Terms:
    """Pairs where characters are words; pairs and pieces where texts are short; else words."""
    sample = texts[:: max(1, len(texts) // SAMPLE)]
    lengths = [len(spaced_words(text).split()) for text in sample]
    if 2 * len(UNSPACED.findall("".join(sample))) > sum(lengths):
        return Terms(pairs=True)
    short = statistics.median(lengths) < SHORT
    return Terms(pairs=short, pieces=short)
