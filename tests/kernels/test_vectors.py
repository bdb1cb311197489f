"""The kernels of the co-similarity vectors, each against its formula."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cosimdb.cosim.chisim import factored_columns
from cosimdb.cosim.vectors import TermVectors
from cosimdb.kernels import refinement
from cosimdb.kernels.allowed import ANYTHING
from cosimdb.kernels.dense import unit_rows
from cosimdb.kernels.ragged import Lists
from cosimdb.kernels.refinement import Lessons, Member, Rates, Schedule, refine
from cosimdb.kernels.vectors import MEMBER_WIDTH, MEMBERS, WIDTH, as_vectors, cosines, nearest
from tests.kernels.matrices import generators, random_matrix, to_rows


def normal(random, *shape):
    return random.standard_normal(shape, np.float32)


def mean_cosines(left, right):
    members = zip(np.hsplit(left, MEMBERS), np.hsplit(right, MEMBERS), strict=True)
    return np.mean([unit_rows(a) @ unit_rows(b).T for a, b in members], axis=0)


@given(generators)
def test_a_cosine_is_the_mean_of_the_members(random):
    documents = random_matrix(random, width=12)
    places = np.array([0, -1, 1, 2, -1, 3, 4, 5], np.int32)  # the later terms are newer
    terms = normal(random, 6, WIDTH) * random.random((6, 1), np.float32)
    categories = normal(random, 5, WIDTH) * np.repeat(np.float32([1, 9]), MEMBER_WIDTH)
    shortlist = random.integers(-1, 6, (len(documents), 4), np.int32)
    vectors = TermVectors.of(places, terms).of_documents(to_rows(documents))

    expected = mean_cosines(documents[:, np.flatnonzero(places >= 0)] @ terms, categories)
    expected = np.take_along_axis(np.pad(expected, [(0, 0), (0, 1)]), shortlist, axis=1)
    assert_allclose(cosines(vectors, as_vectors(categories), shortlist), expected, atol=0.01)


@given(generators, st.integers(1, 12))
def test_the_nearest_are_those_with_the_highest_positive_cosines(random, most):
    documents = as_vectors(normal(random, 3, WIDTH) * np.float32([[1], [0], [1]]))
    targets = as_vectors(normal(random, 15, WIDTH))
    every = cosines(documents, targets, np.tile(np.arange(15, dtype=np.int32), (3, 1)))
    order = np.argsort(-every, axis=1, kind="stable")[:, :most]
    best = np.take_along_axis(every, order, axis=1)
    places, found = nearest(documents, targets, most, ANYTHING)
    assert_array_equal(places, np.where(best > 0, order, -1))
    assert_allclose(found, best.clip(0), atol=1e-6)


@settings(max_examples=15)
@given(generators, st.integers(1, 4))
def test_the_factors_give_the_recurrence_with_whole_matrices(random, iterations):
    def scaled(similar):
        return similar / np.sqrt(np.outer(similar.diagonal(), similar.diagonal()))

    matrix = (random.random((7, 9)) ** 6).astype(np.float32)
    centre = np.eye(7) - 1 / 7
    sc = scaled(matrix.T @ matrix)
    for _ in range(iterations - 1):
        sc = scaled(matrix.T @ scaled(centre @ matrix @ sc @ matrix.T @ centre) @ matrix)
    factors = factored_columns(to_rows(matrix), 9, 40_000, iterations, random)
    assert np.abs(factors @ factors.T - sc).mean() < 0.03


def chances(seed):
    while True:
        seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
        yield (seed >> 32) / 2**32


def slopes(loss, vectors):
    """Return the gradient of a loss by some of its vectors, by central differences."""
    gradient = np.zeros_like(vectors)
    for place in np.ndindex(vectors.shape):
        for sign in (1, -1):
            vectors[place] += sign * 1e-5
            gradient[place] += sign * loss() / 2e-5
            vectors[place] -= sign * 1e-5
    return gradient


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.integers(1, 3))
def test_a_visit_takes_adagrads_step_down_the_loss(seed, label_count):
    random = np.random.default_rng(seed)
    count = 30
    x = random.random((1, 5), np.float32) + np.float32(0.1)
    labels = list(range(label_count))
    rivals = [0, 4, 5]
    is_fitted = np.arange(count) != 4
    pool = np.arange(count, dtype=np.int32)
    before = [normal(random, rows, MEMBER_WIDTH) / 8 for rows in (5, count)]
    squares = [np.full(rows, 50, np.float32) for rows in (5, count)]
    member = Member(*(array.copy() for array in before + squares))
    lessons = Lessons(to_rows(x), Lists.of([labels]), Lists.of([rivals]), pool, is_fitted)
    schedule = Schedule(np.zeros(1, np.int32), np.float32([0.5]), Rates(0.2, 0.4), seed)
    refine(member, lessons, schedule)

    draws = chances(seed)
    kept = x[0] * [next(draws) >= refinement.DROPOUT for _ in range(5)]
    weights = np.zeros(count)
    drawn = [int(next(draws) * count) for _ in range(refinement.RANDOM_CATEGORIES)]
    weights[drawn] = (count / refinement.RANDOM_CATEGORIES) ** refinement.UNDRAWN_POWER
    weights[rivals] = 1
    weights[labels] = 0
    terms, categories = (vectors.astype(float) for vectors in before)

    def loss():
        z = unit_rows(kept[None] @ terms)[0]
        odds = np.exp(refinement.SHARPNESS * (unit_rows(categories) @ z))
        return -np.log(odds[labels] / (odds[labels] + weights @ odds)).mean()

    def stepped(vectors, rate):
        gradient = slopes(loss, vectors)
        return vectors - rate * gradient / np.sqrt(50 + (gradient**2).sum(axis=1, keepdims=True))

    # The kernel leaves out the categories whose error is tiny.
    assert_allclose(member.terms, stepped(terms, 0.1), atol=1e-3)
    assert_allclose(member.categories[is_fitted], stepped(categories, 0.2)[is_fitted], atol=1e-3)
    assert_array_equal(member.categories[4], before[1][4])
