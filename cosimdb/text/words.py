"""Split texts in any script into words, and hash them.

A word's hash is the 64-bit FNV-1a, taken over code points and not over bytes:

    hash = FNV_OFFSET
    for each code point:  hash = (hash XOR code point) × FNV_PRIME, modulo 2⁶⁴

Stores keep these hashes, so they must never change.

A text is either *prose* or a list of ready-made features, such as "libsvm: 12:0.5 7:2". The words
of such a list are its feature numbers.
"""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import starts_of
from cosimdb.records import LIBSVM_PREFIX
from cosimdb.text.normalisation import normalise

FNV_OFFSET = np.uint64(0xCBF29CE484222325)
FNV_PRIME = np.uint64(0x100000001B3)
_FOLD_SHIFT = np.uint64(29)
_LOW_HALF = np.uint64(0xFFFFFFFF)

LONGEST_WORD = 64
"""A longer word is cut here. Raising it tells more long strings apart, and gives more pieces."""
_LONGEST_SUFFIX = 2
_LARGEST_AMOUNT = 1e9

# The classes of characters.
UNCLASSIFIED = 0
SPACE = 1
PUNCTUATION = 2
SUFFIX = 3  # may end a word, as in "c++" and "f#"
LETTER = 4  # also digits and combining marks
SINGLE = 5  # a word by itself: a symbol, or a character of a script without spaces

_classes = np.zeros(0x110000, np.uint8)  # for each code point; filled in as characters turn up
_ASCII_CODES = 128
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "THAI", "LAO ", "KHMER", "MYANMAR")
"""How the Unicode names of characters start, in scripts that put no spaces between words."""
_FEATURE_LIST = re.compile(r"(?:\s+[0-9]{1,20}:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)*+\s*")


class Words(NamedTuple):
    """The words of a batch of texts, in order.

    A text's fingerprint ignores case and spacing. Its high half also ignores punctuation and the
    order of the words.
    """

    starts: np.ndarray  # for each text: its first word
    begins: np.ndarray  # for each word: where it begins in `codes`
    ends: np.ndarray
    hashes: np.ndarray
    amounts: np.ndarray  # 1, or a ready-made feature's value
    single: np.ndarray  # whether the word is one character of the class SINGLE
    codes: np.ndarray  # the normalised texts, as code points
    prose: np.ndarray  # for each text: whether it is prose
    fingerprints: np.ndarray  # uint64, for each text

    def spell(self, words: np.ndarray) -> list[str]:
        """Return the words at the given places in the batch."""
        text = decode(self.codes)
        spans = zip(self.begins[words].tolist(), self.ends[words].tolist(), strict=True)
        return [text[begin:end] for begin, end in spans]


def decode(codes: np.ndarray) -> str:
    """Return the string that has these 32-bit code points."""
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


def split(texts: Sequence[str]) -> Words:
    """Normalise texts and return their words.

    >>> words = split(["4K TV, C++ & Cafe\u0301: 红色"])
    >>> words.spell(np.arange(6))
    ['4k', 'tv', 'c++', 'café', '红', '色']
    """
    prose = np.ones(len(texts), np.bool_)
    joined = "".join(texts)
    if joined.isascii():
        # Normalising ASCII changes no text's length, so it can be done for all at once.
        joined = normalise(joined)
        if LIBSVM_PREFIX not in joined:
            return _split_joined(joined, texts, prose)

    normalised = [normalise(text) for text in texts]
    feature_values = {}
    for number, text in enumerate(normalised):
        if text.startswith(LIBSVM_PREFIX) and _FEATURE_LIST.fullmatch(text, len(LIBSVM_PREFIX)):
            normalised[number], feature_values[number] = _parse_features(text)
            prose[number] = False
    words = _split_joined("".join(normalised), normalised, prose)
    for number, values in feature_values.items():
        words.amounts[words.starts[number] : words.starts[number + 1]] = values
        words.fingerprints[number] ^= np.uint64(zlib.crc32(values.data))
    return words


def _parse_features(text: str) -> tuple[str, np.ndarray]:
    """Return the numbers of a list's features, as a text, and their values."""
    parts = text.removeprefix(LIBSVM_PREFIX).replace(":", " ").split()
    numbers = " ".join(parts[::2])
    values = np.array(parts[1::2], np.float64).clip(0, _LARGEST_AMOUNT)
    return numbers, values


def _split_joined(joined: str, texts: Sequence[str], prose: np.ndarray) -> Words:
    """Return the words of normalised texts that were joined. `texts` gives only their lengths."""
    codes = np.frombuffer(bytearray(joined, "utf-32-le", "surrogatepass"), np.uint32)
    if not joined.isascii():
        beyond_ascii = codes[codes >= _ASCII_CODES]
        unclassified = beyond_ascii[_classes[beyond_ascii] == UNCLASSIFIED]
        _classify(np.unique(unclassified).tolist())
    return _scan(codes, starts_of(list(map(len, texts))), _classes, prose)


def _classify(codes: Sequence[int]) -> None:
    """Enter the class of each code point in `_classes`."""
    for code in codes:
        character = chr(code)
        category = unicodedata.category(character)
        if category[0] in "LMN":  # letters, marks and numbers
            is_unspaced = unicodedata.name(character, "").startswith(_UNSPACED)
            _classes[code] = SINGLE if is_unspaced else LETTER
        elif category == "So" and character != "\N{REPLACEMENT CHARACTER}":  # such as emoji
            _classes[code] = SINGLE
        elif character in "+#":
            _classes[code] = SUFFIX
        elif character.isspace():
            _classes[code] = SPACE
        else:
            _classes[code] = PUNCTUATION


_classify(range(_ASCII_CODES))


@inline
def fnv_step(state: np.uint64, code: np.uint32 | np.uint64) -> np.uint64:
    """Return an FNV-1a hash with one more code point in it."""
    return (state ^ code) * FNV_PRIME


@inline
def _fold(state: np.uint64) -> np.uint64:
    """Mix a hash's high bits into its low ones, which multiplying never does."""
    return state ^ (state >> _FOLD_SHIFT)


@kernel
def _scan(codes: np.ndarray, limits: np.ndarray, classes: np.ndarray, prose: np.ndarray) -> Words:
    """Return the words of some texts. Each text's codes run from its limit to the next one."""
    texts = len(prose)
    starts = np.zeros(texts + 1, np.int64)
    fingerprints = np.empty(texts, np.uint64)
    begins = np.empty(len(codes), np.uint32)
    ends = np.empty(len(codes), np.uint32)
    hashes = np.empty(len(codes), np.uint64)
    single = np.empty(len(codes), np.bool_)
    count = 0
    for text in range(texts):
        place = limits[text]
        stop = limits[text + 1]
        sequence_hash = FNV_OFFSET  # of the words and the punctuation, in order
        bag_hash = FNV_OFFSET  # a sum over the words, to which their order makes no difference
        while place < stop:
            begin = place
            code = codes[np.uint64(place)]
            kind = classes[code]
            token_hash = fnv_step(FNV_OFFSET, code)
            place += 1
            if kind == LETTER:
                place, token_hash = _finish_word(codes, classes, begin, stop, token_hash)
            if kind != SPACE:
                sequence_hash = fnv_step(_fold(sequence_hash), token_hash)
            if kind >= LETTER:  # or SINGLE
                begins[count] = begin
                ends[count] = min(place, begin + LONGEST_WORD)
                hashes[count] = token_hash
                single[count] = kind == SINGLE
                bag_hash += _fold(token_hash) * FNV_OFFSET
                count += 1
        starts[text + 1] = count
        fingerprints[text] = (bag_hash & ~_LOW_HALF) | (sequence_hash & _LOW_HALF)
    return Words(
        starts=starts,
        begins=begins[:count],
        ends=ends[:count],
        hashes=hashes[:count],
        amounts=np.ones(count, np.float32),
        single=single[:count],
        codes=codes,
        prose=prose,
        fingerprints=fingerprints,
    )


@inline
def _finish_word(
    codes: np.ndarray, classes: np.ndarray, begin: int, stop: int, state: np.uint64
) -> tuple[int, np.uint64]:
    """Return the end and the hash of the word at `begin`, given the hash of its first letter."""
    place = begin + 1
    while place < stop and classes[codes[np.uint64(place)]] == LETTER:
        if place - begin < LONGEST_WORD:
            state = fnv_step(state, codes[np.uint64(place)])
        place += 1

    suffix_end = place
    while suffix_end < min(stop, place + _LONGEST_SUFFIX) and classes[codes[suffix_end]] == SUFFIX:
        suffix_end += 1
    # "c++" and "f#" are words, but "salt+pepper" is two.
    if suffix_end > place and (suffix_end == stop or classes[codes[suffix_end]] != LETTER):
        while place < min(suffix_end, begin + LONGEST_WORD):
            state = fnv_step(state, codes[place])
            place += 1
    return place, state
