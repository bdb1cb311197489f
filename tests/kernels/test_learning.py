"""The fitted parts, each against its formula."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, softmax

from cosimdb.kernels import network, probabilities
from cosimdb.kernels.logistic import PER_UNIT, Examples, Solver, fit_weights
from cosimdb.model.ranker import train_ranker
from tests.kernels.matrices import generators, to_dense, to_rows

WIDTH = 4
UNITS = 6


@given(generators)
def test_weights_minimise_the_regularised_loss(random):
    x = random.random((30, 12), np.float32) ** 4
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    offsets = random.normal(0, 3, 30).astype(np.float32)
    positive = random.random(30) < 0.3
    held_out = random.random(30) < random.choice([0, 0.2])
    examples = Examples(
        np.array([0, 30]), np.arange(30, dtype=np.int32), offsets, positive, held_out
    )
    found = fit_weights(to_rows(x), examples, 12, Solver(3.0, 50, 0.0))
    trial, final = to_dense(found, 12) / PER_UNIT

    def loss(w, counted):
        return w @ w / 2 + 3 * np.logaddexp(0, (1 - 2 * positive) * (offsets + x @ w)) @ counted

    assert_allclose(trial, minimize(loss, np.zeros(12), ~held_out).x, atol=0.02 + 0.5 / PER_UNIT)
    assert held_out.any() or abs(final - trial).max() < 0.1


def normal(random, *shape):
    return random.normal(0, 0.3, shape).astype(np.float32)


def random_network(random, width):
    limits = np.full(width, 0.8, np.float32)
    return network.Network(
        low=-limits,
        high=limits,
        inner=normal(random, UNITS, width),
        context=normal(random, UNITS, width),
        bias=normal(random, UNITS),
        outer=normal(random, UNITS),
        prior=normal(random, width),
    )


def random_shortlist(random):
    """Return 20 rows of 1 to 5 candidates."""
    present = np.arange(5) < random.integers(1, 6, (20, 1))
    return np.where(present, np.arange(5), -1).astype(np.int32)


@given(generators)
def test_ranking(random):
    ranker = random_network(random, WIDTH)
    shortlist = random_shortlist(random)
    evidence = random.random((20, 5, WIDTH), np.float32)
    clipped = evidence.clip(ranker.low, ranker.high)
    present = shortlist >= 0
    best = (clipped * present[:, :, None]).max(axis=1, keepdims=True)
    units = clipped @ ranker.inner.T + best @ ranker.context.T + ranker.bias
    units[:, :, 1:] = units[:, :, 1:].clip(0)
    scores = np.where(present, units @ ranker.outer + evidence @ ranker.prior, -np.inf)
    found = network.log_odds(ranker, evidence, shortlist)
    assert_allclose(expit(found), network.SHORTLIST_RECALL * softmax(scores, axis=1), 1e-4)
    order = np.argsort(-found, axis=1, kind="stable")
    for ordered, unordered in zip(
        network.best_first(shortlist, found), (shortlist, found), strict=True
    ):
        assert_array_equal(ordered, np.take_along_axis(unordered, order, 1))


@pytest.mark.parametrize("documents", [1, 2, 5, 16, 40])
def test_log_odds_are_the_same_to_the_bit_wherever_their_arrays_lie(documents):
    """With 12 features and 20 candidates, the sums are long enough for SIMD."""
    random = np.random.default_rng(0)
    ranker = random_network(random, width=12)
    shortlist = np.tile(np.arange(20, dtype=np.int32), (documents, 1))
    ballast = []
    for _ in range(50):
        evidence = random.random((documents, 20, 12), np.float32)
        together = network.log_odds(ranker, evidence, shortlist)
        for document in range(documents):
            ballast.append(bytearray(int(random.integers(500, 3000))))  # moves later allocations
            alone = network.log_odds(ranker, evidence[[document]], shortlist[:1])
            assert_array_equal(alone[0], together[document])


@pytest.mark.parametrize(("used", "accuracy"), [(True, 0.9), (False, 0.25)])
def test_the_ranker_learns_a_rule_that_no_linear_score_can_give(used, accuracy):
    evidence = np.random.default_rng(0).random((6000, 4, 2), np.float32)
    shortlist = np.tile(np.arange(4, dtype=np.int32), (6000, 1))
    truth = np.abs(evidence[:, :, 1] - 0.5).argmin(axis=1)
    right = shortlist == truth[:, None]
    priors = {"noise": 0, "telling": 0}
    in_use = np.array([True, used])
    ranker = train_ranker(priors, in_use, evidence[:5000], shortlist[:5000], right[:5000])
    answers = network.log_odds(ranker, evidence[5000:], shortlist[5000:]).argmax(axis=1)
    assert (answers == truth[5000:]).mean() == pytest.approx(accuracy, abs=0.1)


@given(generators)
def test_probabilities(random):
    categories = random_shortlist(random)
    present = categories >= 0
    closeness = random.random((20, 1), np.float32)
    dots = normal(random, 20, 5)
    scores = np.where(present, -np.sort(5 * dots), network.ABSENT).astype(np.float32)
    shares = softmax(scores.astype(float), axis=1)
    logs = np.log(shares + 1e-300)
    by_name = {
        "logit": logs - np.log(1.002 - shares),
        "log_share": logs,
        "score": scores / 4,
        "best_score": scores[:, :1] / 4,
        "entropy": -(shares * logs).sum(axis=1, keepdims=True),
        "one": 1,
    }
    in_order = [by_name[name] for name in probabilities.CALIBRATION_FEATURES] + [closeness]
    wanted = np.stack([feature * present for feature in in_order], axis=2)
    features = probabilities.calibration_features(categories, scores, closeness)
    assert_allclose(features, wanted, atol=1e-4)

    weights = random.normal(0, 1, (2, wanted.shape[2])).astype(np.float32)
    falling = np.minimum.accumulate(
        expit((wanted * weights[[0, 1, 1, 1, 1]]).sum(axis=2)) * present, axis=1
    )
    assert_allclose(
        probabilities.to_probabilities(features, weights, False, 0.7), 0.7 * falling, atol=1e-4
    )
    single = probabilities.to_probabilities(features, weights, True, 1.0)
    assert_allclose(single[:, 0], falling[:, 0], atol=1e-4)
    assert_allclose(single.sum(axis=1), falling.sum(axis=1).clip(0, 1), atol=1e-4)
