"""Split texts in any script into words."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import kernel
from cosimdb.kernels.ragged import starts_of
from cosimdb.records import FEATURES
from cosimdb.text.normalising import normalise

LONGEST_WORD = 64
UNCLASSIFIED, SPACE, PUNCTUATION, SUFFIX, LETTER, SINGLE = range(6)
SEED, PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
LOW_HALF = np.uint64(0xFFFFFFFF)

# Scripts that put no spaces between words.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "THAI", "LAO ", "KHMER", "MYANMAR")
_FEATURE_LIST = re.compile(r"(?:\s+[0-9]{1,20}:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)*+\s*")
_classes = np.zeros(0x110000, np.uint8)  # filled in as characters turn up


class Words(NamedTuple):
    """The words of a batch of texts, in order."""

    starts: np.ndarray  # where each text's words start
    begins: np.ndarray  # where each word begins in `codes`
    ends: np.ndarray
    hashes: np.ndarray
    amounts: np.ndarray  # 1, or a ready-made feature's value
    single: np.ndarray  # the word is one character of a script without spaces
    codes: np.ndarray  # the normalised texts, as code points
    prose: np.ndarray  # for each text: it is not a list of features
    fingerprints: (
        np.ndarray
    )  # for each text: ignores case and spacing; its high half, word order too

    def spell(self, words: np.ndarray) -> list[str]:
        text = self.codes.tobytes().decode("utf-32-le", "surrogatepass")
        places = zip(self.begins[words].tolist(), self.ends[words].tolist(), strict=True)
        return [text[begin:end] for begin, end in places]


def split(texts: Sequence[str]) -> Words:
    """
    >>> words = split(["4K TV, C++ & Cafe\u0301: 红色"])
    >>> words.spell(np.arange(6))
    ['4k', 'tv', 'c++', 'café', '红', '色']
    """
    plain = (joined := "".join(texts)).isascii() and FEATURES not in (joined := joined.lower())
    normal = list(texts if plain else map(normalise, texts))
    prose, values = np.ones(len(texts), np.bool_), {}
    for number, text in enumerate(() if plain else normal):
        if text.startswith(FEATURES) and _FEATURE_LIST.fullmatch(text, len(FEATURES)):
            parts = text[len(FEATURES) :].replace(":", " ").split()
            normal[number], prose[number] = " ".join(parts[::2]), False
            values[number] = np.array(parts[1::2], np.float64).clip(0, 1e9)
    joined = joined if plain else "".join(normal)
    codes = np.frombuffer(bytearray(joined, "utf-32-le", "surrogatepass"), np.uint32)
    if not joined.isascii():
        foreign = codes[codes > 127]
        _classify(np.unique(foreign[_classes[foreign] == UNCLASSIFIED]).tolist())
    words = _scan(codes, starts_of(list(map(len, normal))), _classes, prose)
    for number, amounts in values.items():
        words.amounts[words.starts[number] : words.starts[number + 1]] = amounts
        words.fingerprints[number] ^= np.uint64(zlib.crc32(amounts.data))
    return words


def _classify(codes: Sequence[int]) -> None:
    for code in codes:
        character = chr(code)
        group = unicodedata.category(character)
        if group[0] in "LMN":
            unspaced = unicodedata.name(character, "").startswith(_UNSPACED)
            _classes[code] = SINGLE if unspaced else LETTER
        elif group == "So" and character != "\ufffd":
            _classes[code] = SINGLE
        elif character in "+#":
            _classes[code] = SUFFIX
        else:
            _classes[code] = SPACE if character.isspace() else PUNCTUATION


_classify(range(128))


@kernel
def _scan(codes: np.ndarray, limits: np.ndarray, classes: np.ndarray, prose: np.ndarray) -> Words:
    room, texts = len(codes), len(prose)
    starts, fingerprints = np.zeros(texts + 1, np.int64), np.empty(texts, np.uint64)
    begins, ends = np.empty(room, np.uint32), np.empty(room, np.uint32)
    hashes, single, count = np.empty(room, np.uint64), np.empty(room, np.bool_), 0
    for text in range(texts):
        place, stop, sequence, bag = limits[text], limits[text + 1], SEED, SEED
        while place < stop:
            begin, group = place, classes[codes[np.uint64(place)]]
            word = (SEED ^ codes[np.uint64(place)]) * PRIME
            place += 1
            if group == LETTER:
                while place < stop and classes[codes[np.uint64(place)]] == LETTER:
                    if place - begin < LONGEST_WORD:
                        word = (word ^ codes[np.uint64(place)]) * PRIME
                    place += 1
                # "c++" and "f#" are words, but "salt+pepper" is two.
                tail = place
                while tail < min(stop, place + 2) and classes[codes[tail]] == SUFFIX:
                    tail += 1
                if tail > place and (tail == stop or classes[codes[tail]] != LETTER):
                    while place < min(tail, begin + LONGEST_WORD):
                        word = (word ^ codes[place]) * PRIME
                        place += 1
            if group != SPACE:
                sequence = (sequence ^ (sequence >> np.uint64(29)) ^ word) * PRIME
            if group >= LETTER:
                begins[count], ends[count] = begin, min(place, begin + LONGEST_WORD)
                hashes[count], single[count] = word, group == SINGLE
                bag += (word ^ (word >> np.uint64(29))) * SEED
                count += 1
        starts[text + 1], fingerprints[text] = count, (bag & ~LOW_HALF) | (sequence & LOW_HALF)
    amounts = np.ones(count, np.float32)
    found = begins[:count], ends[:count], hashes[:count], amounts, single[:count]
    return Words(starts, *found, codes, prose, fingerprints)
