"""Terms: words, pairs of adjacent words and pieces of words, each known by a 64-bit hash."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.text.words import PRIME, SEED, Words

WORD, PAIR, PIECE, FORGOTTEN = range(4)
"""The kinds of terms."""
LEAD, FADE = 1.0, 12.0
"""The first word counts double. The gain is halved at so many words into the text."""
PIECE_LENGTH = 4
KIND_WEIGHTS = (1.0, 0.85, 0.75)
_S, _E, _I, _Y = map(ord, "seiy")


class Analyser(NamedTuple):
    """Which terms a text gives, and how strongly. Unspaced scripts always give pairs."""

    pairs: int = 0  # among so many of the first words
    pieces: bool = False
    raw: bool = False  # a term's strength is its plain count


class Terms(NamedTuple):
    """The distinct terms of each text."""

    starts: np.ndarray
    hashes: np.ndarray  # uint64; the two lowest bits are the kind
    strengths: np.ndarray  # float32
    origins: np.ndarray  # the first word that gave the term


@kernel
def find_terms(words: Words, analyser: Analyser) -> Terms:
    texts, most, room = len(words.prose), 0, 0
    for text in range(texts):
        count = _most_terms(words, text, analyser)
        most, room = max(most, count), room + count
    starts, hashes = np.zeros(texts + 1, np.int64), np.empty(room, np.uint64)
    strengths, origins = np.empty(room, np.float32), np.empty(room, np.int32)
    raw, sources = np.empty(most, np.uint64), np.empty(most, np.int32)
    table, size = np.full(_table_size(most), -1, np.int32), 0
    for text in range(texts):
        count = _list_terms(words, text, analyser, raw, sources)
        first, mask = size, np.uint64(_table_size(count) - 1)
        for place in range(count):
            term = raw[place]
            slot = (term >> np.uint64(32)) & mask
            # What earlier texts left in the table lies below `first`, and counts as empty.
            while table[slot] >= first and hashes[table[slot]] != term:
                slot = (slot + np.uint64(1)) & mask
            amount = words.amounts[sources[place]]
            if table[slot] >= first:
                strengths[table[slot]] += amount
            elif amount > 0:
                table[slot], hashes[size] = size, term
                strengths[size], origins[size] = amount, sources[place]
                size += 1
        starts[text + 1] = size
        if not analyser.raw:
            for entry in range(first, size):
                position = origins[entry] - words.starts[text] if words.prose[text] else 1 << 30
                strengths[entry] = _strength(strengths[entry], position, hashes[entry])
    return Terms(starts, hashes[:size], strengths[:size], origins[:size])


@kernel
def word_terms(hashes: np.ndarray) -> np.ndarray:
    """The term that stands for each whole word."""
    terms = np.empty_like(hashes)
    for word in range(len(hashes)):
        terms[word] = _finish(hashes[word], WORD)
    return terms


@inline
def _strength(count: float, position: int, term: np.uint64) -> float:
    weight = KIND_WEIGHTS[np.int64(term & np.uint64(3))]
    damped = 1 + np.log(count) if count > 1 else count
    return weight * damped * (1 + LEAD * FADE / (FADE + position))


@inline
def _list_terms(
    words: Words, text: int, analyser: Analyser, terms: np.ndarray, sources: np.ndarray
) -> int:
    """Every occurrence of a term in one text, and the word that it comes from."""
    first, stop, prose = words.starts[text], words.starts[text + 1], words.prose[text]
    count, previous = 0, SEED
    for word in range(first, stop):
        begin, end, opening = np.int64(words.begins[word]), np.int64(words.ends[word]), count
        terms[count] = _finish(words.hashes[word], WORD)
        count += 1
        end, stem = _stem_end(words.codes, begin, end), SEED
        joined = words.single[word] and words.single[word - 1]
        for place in range(
            begin, end if words.single[word] or word - first < analyser.pairs else 0
        ):
            stem = (stem ^ words.codes[np.uint64(place)]) * PRIME
        if prose and word > first and (joined or word - first < analyser.pairs):
            terms[count] = _finish(previous + stem, PAIR)
            count += 1
        previous = _finish(stem, WORD)
        if prose and analyser.pieces and end - begin >= PIECE_LENGTH - 1:
            for left in range(begin - 1, end + 2 - PIECE_LENGTH):
                piece = SEED
                for place in range(left, left + PIECE_LENGTH):
                    code = words.codes[np.uint64(place)] if begin <= place < end else np.uint32(32)
                    piece = (piece ^ code) * PRIME
                terms[count] = _finish(piece, PIECE)
                count += 1
        for place in range(opening, count):
            sources[place] = word
    return count


@inline
def _stem_end(codes: np.ndarray, begin: int, end: int) -> int:
    """Pairs and pieces leave off what tells "dresses" from "dress", and "berries" from "berry"."""
    end -= end - begin > 3 and codes[end - 1] == _S and codes[end - 2] != _S
    end -= end - begin > 3 and codes[end - 1] == _E
    return end - (end - begin > 3 and (codes[end - 1] == _I or codes[end - 1] == _Y))


@inline
def _finish(state: np.uint64, kind: int) -> np.uint64:
    state = (state ^ (state >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return ((state ^ (state >> np.uint64(29))) & ~np.uint64(3)) | np.uint64(kind)


@inline
def _most_terms(words: Words, text: int, analyser: Analyser) -> int:
    first, stop = words.starts[text], words.starts[text + 1]
    count = 2 * (stop - first) + 1
    for word in range(first, stop if analyser.pieces else first):
        count += np.int64(words.ends[word]) - np.int64(words.begins[word])
    return count


@inline
def _table_size(terms: int) -> int:
    size = 16
    while size < 4 * terms:
        size *= 2
    return size
