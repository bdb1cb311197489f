"""Terms: words, pairs of adjacent words and pieces of words, each known by a 64-bit hash.

The two lowest bits of a term's hash are its kind. Its *strength* in a text is its weight before
idf. With `position` as the number of words before its first occurrence,

    strength = KIND_WEIGHTS[kind] × (1 + ln(count)) × (1 + LEAD_BONUS × fading)
    fading = LEAD_HALVING / (LEAD_HALVING + position)
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.text.words import FNV_OFFSET, Words, fnv_step

# The kinds of terms.
WORD = 0
PAIR = 1
PIECE = 2
FORGOTTEN = 3  # stands in a vocabulary for a term that was taken out
KIND_BITS = np.uint64(2)
KIND_MASK = np.uint64(3)

KIND_WEIGHTS = (1.0, 0.85, 0.75)
"""For words, pairs and pieces. The more the last two weigh, the more they drown the whole words."""
LEAD_BONUS = 1.0
"""The first word's extra weight. Raising it favours a title over the body of a text."""
LEAD_HALVING = 12.0
"""The bonus is halved at so many words into the text. Raising it suits longer titles."""
_NO_POSITION = 1 << 30
"""The order of ready-made features means nothing, so each counts as too far in for a bonus."""

PIECE_LENGTH = 4
"""Longer pieces say more, and shorter ones match more forms of a word."""
_SHORTEST_STEM = 3

_SPACE = np.uint32(ord(" "))
_E = ord("e")
_I = ord("i")
_S = ord("s")
_Y = ord("y")

_SLOTS_PER_TERM = 4
"""More slots in the table of a text's terms give fewer collisions, and need more cache."""
_SLOT_SHIFT = np.uint64(32)


class Analyser(NamedTuple):
    """Which terms a text gives, and how strongly. Unspaced scripts always give pairs."""

    pairs: int = 0  # among so many of the first words
    pieces: bool = False
    raw: bool = False  # a term's strength is its plain count
    stems: bool = False  # a whole word's term is that of its stem, which its plural shares


class Terms(NamedTuple):
    """The distinct terms of each text, in order of first occurrence."""

    starts: np.ndarray
    hashes: np.ndarray  # uint64
    strengths: np.ndarray  # float32
    origins: np.ndarray  # int32: the first word of the batch that gave the term to this text


@kernel
def find_terms(words: Words, analyser: Analyser) -> Terms:
    """Return the distinct terms of each text, with their strengths."""
    texts = len(words.prose)
    most_in_all = 0
    most_in_one = 0
    for text in range(texts):
        bound = _most_occurrences(words, text, analyser)
        most_in_all += bound
        most_in_one = max(most_in_one, bound)

    starts = np.zeros(texts + 1, np.int64)
    hashes = np.empty(most_in_all, np.uint64)
    strengths = np.empty(most_in_all, np.float32)
    origins = np.empty(most_in_all, np.int32)
    found = Terms(starts, hashes, strengths, origins)
    occurrences = np.empty(most_in_one, np.uint64)
    sources = np.empty(most_in_one, np.int32)
    table = np.full(_table_size(most_in_one), -1, np.int32)
    for text in range(texts):
        count = _list_occurrences(words, text, analyser, occurrences, sources)
        _count_distinct(occurrences, sources, count, words.amounts, table, found, text)
        if not analyser.raw:
            _counts_to_strengths(words, text, found)
    size = starts[texts]
    return Terms(starts, hashes[:size], strengths[:size], origins[:size])


@kernel
def word_terms(hashes: np.ndarray) -> np.ndarray:
    """Return the hash of the term that stands for each whole word, given the word's own hash."""
    terms = np.empty_like(hashes)
    for word in range(len(hashes)):
        terms[word] = _term_hash(hashes[word], WORD)
    return terms


@inline
def _term_hash(state: np.uint64, kind: int) -> np.uint64:
    """Return an FNV hash with its bits mixed by shifts and a product, and the kind put in."""
    state = (state ^ (state >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> np.uint64(29)
    return (state & ~KIND_MASK) | np.uint64(kind)


@inline
def _most_occurrences(words: Words, text: int, analyser: Analyser) -> int:
    """Return a bound: each word gives itself, at most one pair, and fewer pieces than letters."""
    first = words.starts[text]
    stop = words.starts[text + 1]
    count = 2 * (stop - first) + 1
    if analyser.pieces:
        for word in range(first, stop):
            count += np.int64(words.ends[word]) - np.int64(words.begins[word])
    return count


@inline
def _list_occurrences(
    words: Words, text: int, analyser: Analyser, occurrences: np.ndarray, sources: np.ndarray
) -> int:
    """List each occurrence of a term in a text, and the word that gave it. Return their number."""
    first = words.starts[text]
    is_prose = words.prose[text]
    previous_stem = FNV_OFFSET
    count = 0
    for word in range(first, words.starts[text + 1]):
        count_before = count
        begin = np.int64(words.begins[word])
        end = _stem_end(words.codes, begin, np.int64(words.ends[word]))
        word_hash = _hash_codes(words.codes, begin, end) if analyser.stems else words.hashes[word]
        occurrences[count] = _term_hash(word_hash, WORD)
        count += 1

        is_early = word - first < analyser.pairs
        if is_prose and (is_early or words.single[word]):
            stem = _hash_codes(words.codes, begin, end)
            if word > first and (is_early or words.single[word - 1]):
                occurrences[count] = _term_hash(previous_stem + stem, PAIR)
                count += 1
            # Only the first stem of a pair is mixed, so that their order counts in the sum.
            previous_stem = _term_hash(stem, WORD)
        if is_prose and analyser.pieces and end - begin >= _SHORTEST_STEM:
            count = _append_pieces(words.codes, begin, end, occurrences, count)

        for place in range(count_before, count):
            sources[place] = word
    return count


@inline
def _stem_end(codes: np.ndarray, begin: int, end: int) -> int:
    """Return where a word ends without a final "s", then "e", then "i" or "y".

    So "dresses" has the stem of "dress", which keeps its "ss", and "berries" that of "berry".
    """
    if end - begin > _SHORTEST_STEM and codes[end - 1] == _S and codes[end - 2] != _S:
        end -= 1
    if end - begin > _SHORTEST_STEM and codes[end - 1] == _E:
        end -= 1
    if end - begin > _SHORTEST_STEM and (codes[end - 1] == _I or codes[end - 1] == _Y):
        end -= 1
    return end


@inline
def _hash_codes(codes: np.ndarray, begin: int, end: int) -> np.uint64:
    state = FNV_OFFSET
    for place in range(begin, end):
        state = fnv_step(state, codes[np.uint64(place)])
    return state


@inline
def _append_pieces(
    codes: np.ndarray, begin: int, end: int, occurrences: np.ndarray, count: int
) -> int:
    """List the pieces of a stem, as if it had a space on each side. Return the new count."""
    for left in range(begin - 1, end + 2 - PIECE_LENGTH):
        state = FNV_OFFSET
        for place in range(left, left + PIECE_LENGTH):
            code = codes[np.uint64(place)] if begin <= place < end else _SPACE
            state = fnv_step(state, code)
        occurrences[count] = _term_hash(state, PIECE)
        count += 1
    return count


@inline
def _count_distinct(
    occurrences: np.ndarray,
    sources: np.ndarray,
    count: int,
    amounts: np.ndarray,
    table: np.ndarray,
    found: Terms,
    text: int,
) -> None:
    """Write a text's row of `found`, with each term's total amount in place of its strength.

    `table` is a hash table of entries of `found`, with linear probing. It is never cleared: what
    earlier texts left in it lies before this text's first entry, and counts as empty.
    """
    first = found.starts[text]
    size = first
    mask = np.uint64(_table_size(count) - 1)
    for place in range(count):
        term = occurrences[place]
        slot = (term >> _SLOT_SHIFT) & mask
        while table[slot] >= first and found.hashes[table[slot]] != term:
            slot = (slot + np.uint64(1)) & mask
        amount = amounts[sources[place]]
        if table[slot] >= first:
            found.strengths[table[slot]] += amount
        elif amount > 0:
            table[slot] = size
            found.hashes[size] = term
            found.strengths[size] = amount
            found.origins[size] = sources[place]
            size += 1
    found.starts[text + 1] = size


@inline
def _table_size(terms: int) -> int:
    """Return a power of two that has room for so many terms."""
    size = 16
    while size < _SLOTS_PER_TERM * terms:
        size *= 2
    return size


@inline
def _counts_to_strengths(words: Words, text: int, found: Terms) -> None:
    """Apply the formula for strengths to a text's row. An amount of under 1 is not damped."""
    for entry in range(found.starts[text], found.starts[text + 1]):
        count = found.strengths[entry]
        kind = np.int64(found.hashes[entry] & KIND_MASK)
        position = found.origins[entry] - words.starts[text] if words.prose[text] else _NO_POSITION
        damped = 1 + np.log(count) if count > 1 else count
        bonus = LEAD_BONUS * LEAD_HALVING / (LEAD_HALVING + position)
        found.strengths[entry] = KIND_WEIGHTS[kind] * damped * (1 + bonus)
