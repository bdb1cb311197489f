"""What each category's documents and name say about each term. Counts add and subtract exactly."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import kernel
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import entries

WORD, PAIR, PIECE, FORGOTTEN = range(4)
"""The kinds of terms."""

UNIT = 1 << 14
"""A term's weight in a document is a whole multiple of 1 / UNIT, so sums have no rounding."""


class Counts(NamedTuple):
    """A row for each category, sorted by term."""

    starts: np.ndarray
    terms: np.ndarray  # int32
    documents: np.ndarray  # int32: how many of the category's documents have the term
    weights: np.ndarray  # int64: the sum of its weights in them, in units
    names: np.ndarray  # int16: its weight in the category's name, in units


class Tally(NamedTuple):
    """The counts, and the totals that turn them into evidence. A name counts as one document."""

    counts: Counts
    support: np.ndarray  # float32, for each term: the documents and names that have it
    sizes: np.ndarray  # float32, for each category: its documents and its name
    squares: np.ndarray  # float64, for each category: the squared length of its centroid
    parents: np.ndarray  # int32, for each category: its first parent, or -1


def negative(counts: Counts) -> Counts:
    return counts._replace(documents=-counts.documents, weights=-counts.weights)


@kernel
def add(left: Counts, right: Counts) -> Counts:
    """The sum, without the terms of which nothing is left."""
    room = len(left.terms) + len(right.terms) + 1
    starts, terms = np.zeros(len(left.starts), np.int64), np.empty(room, np.int32)
    documents, weights = np.empty(room, np.int32), np.empty(room, np.int64)
    names, size = np.empty(room, np.int16), 0
    for row in range(len(starts) - 1):
        a, b = left.starts[row], right.starts[row]
        while a < left.starts[row + 1] or b < right.starts[row + 1]:
            next_left = left.terms[a] if a < left.starts[row + 1] else 1 << 31
            next_right = right.terms[b] if b < right.starts[row + 1] else 1 << 31
            count, weight, name = 0, 0, 0
            if next_left <= next_right:
                count, weight, name = left.documents[a], left.weights[a], left.names[a]
                a += 1
            if next_right <= next_left:
                count += right.documents[b]
                weight += right.weights[b]
                name += right.names[b]
                b += 1
            terms[size], documents[size] = min(next_left, next_right), count
            weights[size], names[size] = weight, name
            size += count != 0 or weight != 0 or name != 0
        starts[row + 1] = size
    return Counts(starts, terms[:size], documents[:size], weights[:size], names[:size])


@kernel
def squared_lengths(counts: Counts) -> np.ndarray:
    """The squared length of each centroid."""
    squares = np.zeros(len(counts.starts) - 1)
    for row in range(len(squares)):
        for entry in entries(counts.starts, row):
            squares[row] += ((counts.weights[entry] + counts.names[entry]) / UNIT) ** 2
    return squares


@kernel
def shift(counts: Counts, part: Counts, sign: int) -> None:
    """Add or subtract, in place, a part of the counts. Its terms keep their entries."""
    for row in range(len(part.starts) - 1):
        place = counts.starts[row]
        for entry in entries(part.starts, row):
            while counts.terms[place] != part.terms[entry]:
                place += 1
            counts.documents[place] += sign * part.documents[entry]
            counts.weights[place] += sign * part.weights[entry]


@kernel
def word_counts(counts: Counts, kinds: np.ndarray, fewest: np.ndarray) -> Rows:
    """How many of each category's documents have each whole word, if they are at least `fewest`."""
    starts, size = np.zeros(len(counts.starts), np.int64), 0
    words, documents = (
        np.empty(len(counts.terms) + 1, np.int32),
        np.empty(len(counts.terms) + 1, np.int32),
    )
    for row in range(len(starts) - 1):
        for entry in entries(counts.starts, row):
            words[size], documents[size] = counts.terms[entry], counts.documents[entry]
            size += (documents[size] >= fewest[row]) & (kinds[np.uint32(words[size])] == WORD)
        starts[row + 1] = size
    return Rows(starts, words[:size], documents[:size])
