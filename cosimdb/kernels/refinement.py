"""Refine the co-similarity vectors on the labels, by stochastic gradient descent.

A document's vector is z = unit(Σ x × its term's vector), over the terms that survive dropout. It is
compared with its labels, its rivals and some random categories:

    odds(category) = exp(SHARPNESS × cosine(z, the category's vector))
    loss = the mean, over the labels, of −ln(odds(label) / (odds(label) + Σ odds(others)))

With one label that is the cross-entropy of a softmax. With several, the labels do not compete.
Each vector takes Adagrad's steps: its gradient, divided by √(the sum of its squared gradients).
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import entries, longest_row
from cosimdb.kernels.vectors import MEMBER_WIDTH

SHARPNESS = np.float32(20)
"""A lower value goes on learning from documents that are already right, and lost 0.15 points."""
DROPOUT = 0.3
"""The share of its terms that a document loses at each visit, so that it leans on none of them."""
RANDOM_CATEGORIES = 24
"""For each visit. More keep unrelated categories further apart, and take as much longer."""
UNDRAWN_POWER = 0.4
"""A random category's odds are multiplied by (the pool's size / RANDOM_CATEGORIES) to this power,
because it stands for those that were not drawn. At 0 the vectors propose poor candidates."""
SMALLEST_ERROR = np.float32(2e-3)
"""A category whose error is smaller takes no step, which saves time."""

# A plain number would turn float32 arithmetic into float64.
_ZERO = np.float32(0)
_ONE = np.float32(1)
_TINY = np.float32(1e-12)
_ADAGRAD_EPSILON = np.float32(1e-2)
"""Adagrad would blow a first gradient that is nothing but rounding up to a full step."""


class Lessons(NamedTuple):
    """The training data of the vectors. The first three have a row for each document."""

    documents: Csr  # the columns are rows of `Member.terms`
    labels: Lists  # a document with none teaches nothing
    rivals: Lists
    pool: np.ndarray  # int32: the categories that have a vector, and may be drawn at random
    is_fitted: np.ndarray  # for each category: its vector may change


class Member(NamedTuple):
    """One half of every vector, in float32, with Adagrad's sum for each. They are changed."""

    terms: np.ndarray
    categories: np.ndarray
    term_squares: np.ndarray
    category_squares: np.ndarray


class Rates(NamedTuple):
    terms: float  # at 0 the terms' vectors stay as they are
    categories: float


class Schedule(NamedTuple):
    rows: np.ndarray  # int32: the document of each visit
    factors: np.ndarray  # float32: for each visit, what both rates are multiplied by
    rates: Rates
    seed: int


class _Visit(NamedTuple):
    """Scratch space for one document."""

    kept: np.ndarray  # its entries that survived dropout
    z: np.ndarray
    gradient: np.ndarray  # of the loss, by z
    candidates: np.ndarray  # its labels, then its rivals, then the random categories
    cosines: np.ndarray  # this and the next two have an entry for each candidate
    inverse_norms: np.ndarray
    errors: np.ndarray  # first the odds, and then ∂loss / ∂ln(odds)
    listed_at: np.ndarray  # for each category: the last visit at which it was a candidate


@kernel
def refine(member: Member, lessons: Lessons, schedule: Schedule) -> None:
    """Visit the documents in turn, and move the vectors a step after each."""
    most = longest_row(lessons.labels) + longest_row(lessons.rivals) + RANDOM_CATEGORIES
    visit = _Visit(
        np.empty(longest_row(lessons.documents), np.int64),
        np.empty(MEMBER_WIDTH, np.float32),
        np.empty(MEMBER_WIDTH, np.float32),
        np.empty(most, np.int32),
        np.empty(most, np.float32),
        np.empty(most, np.float32),
        np.empty(most, np.float32),
        np.full(len(member.categories), -1, np.int64),
    )
    _refine(member, lessons, schedule, visit)


@inline
def _refine(member: Member, lessons: Lessons, schedule: Schedule, visit: _Visit) -> None:
    undrawn = np.float32(max(len(lessons.pool) / RANDOM_CATEGORIES, 1) ** UNDRAWN_POWER)
    state = np.uint64(schedule.seed)
    for number in range(len(schedule.rows)):
        row = schedule.rows[number]
        kept, state = _drop_terms(lessons.documents, row, state, visit.kept)
        inverse_length = _sum_terms(member.terms, lessons.documents, visit.kept[:kept], visit.z)
        if inverse_length == 0:
            continue
        labels = _list_row(lessons.labels, row, number, visit, 0)
        chosen = _list_row(lessons.rivals, row, number, visit, labels)
        count, state = _list_random(lessons.pool, state, number, visit, chosen)

        _compare(member.categories, visit, count)
        for place in range(chosen, count):
            visit.errors[place] *= undrawn
        _odds_to_errors(visit.errors[:count], labels)

        factor = schedule.factors[number]
        category_rate = np.float32(factor * schedule.rates.categories)
        _step_categories(member, lessons.is_fitted, visit, count, category_rate)
        if schedule.rates.terms > 0:
            term_rate = np.float32(factor * schedule.rates.terms)
            _step_terms(member, lessons.documents, visit, kept, inverse_length, term_rate)


@inline
def _next_random(state: np.uint64) -> tuple[float, np.uint64]:
    """Return a number from 0 to 1, and the next state of Knuth's 64-bit congruential generator."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.uint32(state >> np.uint64(32)) / 2.0**32, state


@inline
def _drop_terms(
    documents: Csr, row: int, state: np.uint64, kept: np.ndarray
) -> tuple[int, np.uint64]:
    """List the row's entries that survive dropout. Return how many, and the random state."""
    count = 0
    for entry in entries(documents.starts, row):
        chance, state = _next_random(state)
        # Each is written, and stays only if `count` moves on. A branch would be slower.
        kept[count] = entry
        count += chance >= DROPOUT
    return count, state


@inline
def _sum_terms(terms: np.ndarray, documents: Csr, kept: np.ndarray, z: np.ndarray) -> np.float32:
    """Set z from some entries. Return 1 / its length before it was scaled to 1, or 0 if none."""
    z[:] = 0
    for entry in kept:
        _add_scaled(z, documents.values[entry], terms[np.uint32(documents.columns[entry])])
    squared_length = _dot(z, z)
    if squared_length < _TINY:
        return _ZERO
    inverse_length = _ONE / np.sqrt(squared_length)
    for place in range(MEMBER_WIDTH):
        z[place] *= inverse_length
    return inverse_length


@inline
def _list_row(categories: Lists, row: int, number: int, visit: _Visit, count: int) -> int:
    """Add a row's categories to the first `count` candidates. Return the new count."""
    for entry in entries(categories.starts, row):
        count = _list_once(categories.items[entry], number, visit, count)
    return count


@inline
def _list_random(
    pool: np.ndarray, state: np.uint64, number: int, visit: _Visit, count: int
) -> tuple[int, np.uint64]:
    """Add random categories to the first `count` candidates. Return the new count and state."""
    for _ in range(RANDOM_CATEGORIES):
        chance, state = _next_random(state)
        count = _list_once(pool[int(chance * len(pool))], number, visit, count)
    return count, state


@inline
def _list_once(category: int, number: int, visit: _Visit, count: int) -> int:
    if visit.listed_at[category] == number:
        return count
    visit.listed_at[category] = number
    visit.candidates[count] = category
    return count + 1


@inline
def _compare(categories: np.ndarray, visit: _Visit, count: int) -> None:
    """Work out each candidate's cosine and odds. The odds are scaled so that none is over 1."""
    for place in range(count):
        vector = categories[np.uint32(visit.candidates[place])]
        visit.inverse_norms[place] = _ONE / np.sqrt(_dot(vector, vector) + _TINY)
        visit.cosines[place] = _dot(vector, visit.z) * visit.inverse_norms[place]
        visit.errors[place] = np.exp(SHARPNESS * (visit.cosines[place] - _ONE))


@inline
def _odds_to_errors(odds: np.ndarray, labels: int) -> None:
    """Replace each candidate's odds by ∂loss / ∂ln(odds). So many of the first are labels.

    With W as the sum of the wrong candidates' odds, and before dividing by the number of labels:

        a label's error = −W / (its odds + W)
        another's error = its odds × Σ 1 / (a label's odds + W)
    """
    wrong = _ZERO
    for place in range(labels, len(odds)):
        wrong += odds[place]
    share = _ONE / np.float32(labels)
    factor = _ZERO
    for place in range(labels):
        factor += share / (odds[place] + wrong)
    for place in range(labels):
        odds[place] = -share * wrong / (odds[place] + wrong)
    for place in range(labels, len(odds)):
        odds[place] *= factor


@inline
def _step_categories(
    member: Member, is_fitted: np.ndarray, visit: _Visit, count: int, rate: np.float32
) -> None:
    """Move the candidates' vectors, and add up the gradient by z.

    For a vector v, ∂cosine / ∂v = (z − cosine × v / ‖v‖) / ‖v‖, and the part in brackets has the
    squared length 1 − cosine².
    """
    visit.gradient[:] = 0
    for place in range(count):
        if abs(visit.errors[place]) < SMALLEST_ERROR:
            continue
        category = np.uint32(visit.candidates[place])
        vector = member.categories[category]
        cosine = visit.cosines[place]
        slope = SHARPNESS * visit.errors[place] * visit.inverse_norms[place]
        _add_scaled(visit.gradient, slope, vector)
        if is_fitted[category]:
            member.category_squares[category] += slope * slope * max(_ONE - cosine * cosine, _ZERO)
            step = rate * slope / np.sqrt(member.category_squares[category] + _ADAGRAD_EPSILON)
            stretch = _ONE + step * cosine * visit.inverse_norms[place]
            for column in range(MEMBER_WIDTH):
                vector[column] = stretch * vector[column] - step * visit.z[column]


@inline
def _step_terms(
    member: Member,
    documents: Csr,
    visit: _Visit,
    kept: int,
    inverse_length: np.float32,
    rate: np.float32,
) -> None:
    """Move the vectors of the terms that were kept. Each one's gradient is x × that by their sum.

    Scaling the sum to length 1 takes away the part of the gradient that lies along z.
    """
    gradient = visit.gradient
    _add_scaled(gradient, -_dot(gradient, visit.z), visit.z)
    squared_length = _dot(gradient, gradient) * inverse_length * inverse_length
    if squared_length == 0:
        return
    for entry in visit.kept[:kept]:
        term = np.uint32(documents.columns[entry])
        x = documents.values[entry]
        member.term_squares[term] += x * x * squared_length
        step = rate * x * inverse_length / np.sqrt(member.term_squares[term] + _ADAGRAD_EPSILON)
        _add_scaled(member.terms[term], -step, gradient)


@inline
def _add_scaled(total: np.ndarray, factor: np.float32, vector: np.ndarray) -> None:
    for place in range(MEMBER_WIDTH):
        total[place] += factor * vector[place]


@inline
def _dot(left: np.ndarray, right: np.ndarray) -> np.float32:
    total = _ZERO
    for place in range(MEMBER_WIDTH):
        total += left[place] * right[place]
    return total
