"""Learn the co-similarity vectors: start them by χ-Sim, and refine them on the labels.

These are pure functions of arrays. The *members*, which are the halves of each vector, are learnt
side by side, each on one thread. So the number of threads has no effect on the result.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from cosimdb.cosim.chisim import factored_columns
from cosimdb.kernels import ragged
from cosimdb.kernels.dense import unit_rows
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.refinement import Lessons, Member, Rates, Schedule, refine
from cosimdb.kernels.vectors import MEMBER_WIDTH, MEMBERS
from cosimdb.workers import Workers

ITERATIONS = 4
"""How often χ-Sim updates the terms. The rows are updated in between, so the paper's t is 7. After
fewer, a term's vector only repeats its counts, and the gain is a fifth lower."""
CENTROID_LENGTH = 2
"""Of a centroid as a row of χ-Sim's matrix, where an unlabelled text has 1. With more, sharing a
category counts for more than sharing a text."""
FEWEST_ROWS = 5000
"""Labelled documents fill the matrix up to so many rows. With a few centroids alone, all the words
that lean to one category would have the same vector."""
START_LENGTH = 0.42
"""Of a term's first vector. A longer one is moved less by the labels."""

TERM_RATE = 0.25
CATEGORY_RATE = 0.3
"""Adagrad's rates. Half of either loses about 0.05 points."""
RATE_SHARE_WITH_UNLABELLED = 0.25
"""At the full rates, a few labels would undo what the unlabelled texts taught. A night keeps the
terms' vectors, and so takes the full rate, which lets corrections count."""

# The documents are visited about so many times in all, within these limits on the passes. A large
# store gains under 0.1 points from more.
VISITS = 120_000
FEWEST_PASSES = 3
MOST_PASSES = 6

BATCH_DOCUMENTS = 20_000
"""The centroids are nearly as large as the documents, so they are made from so many at a time."""


def train(
    lessons: Lessons, unlabelled: Csr, term_count: int, iterations: int, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Return the terms' and the categories' vectors. With no iteration they start at random.

    χ-Sim's matrix has a row for each category's centroid, for each `unlabelled` text, and for some
    of the labelled ones.
    """
    fitted = np.flatnonzero(lessons.is_fitted)
    rows = _visited_rows(lessons)
    lacking = min(max(FEWEST_ROWS - len(fitted) - unlabelled.height, 0), len(rows))
    evenly = np.linspace(0, len(rows), lacking, endpoint=False).astype(int)
    texts = [unlabelled.normalised(), lessons.documents.take(rows[evenly]).normalised()]
    matrix = ragged.stack(chain(_centroids(lessons, term_count, workers), texts))
    share = RATE_SHARE_WITH_UNLABELLED if unlabelled.height else 1
    rates = Rates(share * TERM_RATE, share * CATEGORY_RATE)

    def train_member(number: int) -> Member:
        random = np.random.default_rng(number)
        terms = START_LENGTH * factored_columns(
            matrix, term_count, MEMBER_WIDTH, iterations, random
        )
        start = np.zeros((len(lessons.is_fitted), MEMBER_WIDTH), np.float32)
        start[fitted] = (matrix.to_scipy(term_count) @ terms)[: len(fitted)]
        return _refined(terms, unit_rows(start), lessons, rates, random)

    members = list(workers.map(train_member, range(MEMBERS), "Learning vectors"))
    terms = np.hstack([member.terms for member in members])
    return terms, np.hstack([member.categories for member in members])


def train_categories(
    lessons: Lessons,
    terms: np.ndarray,
    categories: np.ndarray,
    workers: Workers,
) -> np.ndarray:
    """Return the categories' vectors, with those that the lessons mark as fitted learnt afresh."""
    centroids = ragged.stack(_centroids(lessons, len(terms), workers)).to_scipy(len(terms))
    rates = Rates(0.0, CATEGORY_RATE)

    def train_member(number: int) -> np.ndarray:
        columns = slice(number * MEMBER_WIDTH, (number + 1) * MEMBER_WIDTH)
        own_terms = np.ascontiguousarray(terms[:, columns])
        start = categories[:, columns].astype(np.float32)
        start[lessons.is_fitted] = centroids @ own_terms
        random = np.random.default_rng(number)
        return _refined(own_terms, unit_rows(start), lessons, rates, random).categories

    return np.hstack(list(workers.map(train_member, range(MEMBERS), "Learning vectors")))


def _centroids(lessons: Lessons, term_count: int, workers: Workers) -> Iterator[Csr]:
    """Yield the centroids of the categories that are fitted, in batches."""
    documents = lessons.documents.to_scipy(term_count)
    own_rows = lessons.labels.invert(len(lessons.is_fitted)).take(np.flatnonzero(lessons.is_fitted))

    def add_up(span: tuple[int, int]) -> Csr:
        is_own = own_rows.take(np.arange(*span)).ones().to_scipy(lessons.documents.height)
        centroids = Csr.from_scipy(is_own @ documents).normalised()
        return centroids._replace(values=CENTROID_LENGTH * centroids.values)

    return workers.map(add_up, own_rows.spans(BATCH_DOCUMENTS))


def _visited_rows(lessons: Lessons) -> np.ndarray:
    return np.flatnonzero(lessons.labels.lengths).astype(np.int32)


def _refined(
    terms: np.ndarray,
    categories: np.ndarray,
    lessons: Lessons,
    rates: Rates,
    random: np.random.Generator,
) -> Member:
    """Refine one member's vectors in place. The rates fall to 0 over the second half."""
    squares = [np.zeros(len(vectors), np.float32) for vectors in (terms, categories)]
    member = Member(terms, categories, *squares)
    rows = _visited_rows(lessons)
    count = len(rows)
    passes = min(max(VISITS // max(count, 1), FEWEST_PASSES), MOST_PASSES)
    remaining = np.linspace(1, 0, passes * count, endpoint=False, dtype=np.float32)
    for factors in np.split(np.minimum(2 * remaining, 1), passes):
        order = random.permutation(rows)
        seed = int(random.integers(2**62))
        refine(member, lessons, Schedule(order, factors, rates, seed))
    return member
