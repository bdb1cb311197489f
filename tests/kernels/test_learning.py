"""The fitted parts, each against its formula."""

import numpy as np
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, softmax

from cosimdb.kernels import network, probabilities
from cosimdb.kernels.evidence import COSINE, KNOWN, LENGTH, WIDTH
from cosimdb.kernels.logistic import Examples, fit_weights
from cosimdb.cosim.ranker import train_ranker
from tests.kernels.matrices import generators, random_matrix, to_dense, to_rows


@given(generators)
def test_weights_minimise_the_regularised_loss(random):
    x = random.random((30, 12), np.float32) ** 4
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    offsets, positive = random.normal(0, 3, 30).astype(np.float32), random.random(30) < 0.3
    examples = Examples(np.array([0, 30]), np.arange(30, dtype=np.int32), offsets, positive)
    bridge, signs = random_matrix(random, 1, 12), 2 * positive - 1
    found = fit_weights(to_rows(x), examples, to_rows(bridge), 12, 3.0, 50, 0.0)
    best = minimize(
        lambda w: w @ w / 2 + 3 * np.logaddexp(0, -signs * (offsets + x @ w)).sum(), np.zeros(12)
    )
    assert_allclose(to_dense(found, 12)[0], best.x + bridge[0], atol=0.02)


def random_case(random):
    def normal(*shape):
        return random.normal(0, 0.3, shape).astype(np.float32)

    limits, units = np.full(WIDTH, 0.8, np.float32), network.UNITS
    layers = normal(units, WIDTH), normal(units), normal(units), normal(WIDTH)
    ranker = network.Ranker(-limits, limits, *layers, np.array([0.2, 0.1], np.float32))
    present = np.arange(5) < random.integers(1, 6, (8, 1))
    shortlist = np.where(present, np.arange(5), -1).astype(np.int32)
    return ranker, random.random((8, 5, WIDTH), np.float32), shortlist, normal(8, 5)


@given(generators)
def test_ranking(random):
    ranker, evidence, shortlist, dots = random_case(random)
    units = evidence.clip(ranker.low, ranker.high) @ ranker.inner.T + ranker.bias
    units[:, :, 1:] = units[:, :, 1:].clip(0)
    prior, present = evidence @ ranker.prior, shortlist >= 0
    chances = network.REACHED * softmax(np.where(present, units @ ranker.outer + prior, -np.inf), 1)
    assert_allclose(network.chances(ranker, evidence, shortlist), chances, 1e-4)

    distrust = network.DISTRUST * (((evidence[:, :1, LENGTH] - 0.2) / 0.1 - 1.5) / 2).clip(0, 1)
    learnt = np.log(chances / (1 - chances) + 1e-9) + dots
    scores = np.where(present, (1 - distrust) * learnt + distrust * prior, network.ABSENT)
    order = np.argsort(-scores, axis=1, kind="stable")
    categories, found, closeness = network.final_ranking(ranker, evidence, shortlist, dots)
    assert_array_equal(categories, np.take_along_axis(shortlist, order, 1))
    assert_allclose(found, np.take_along_axis(scores, order, 1), atol=1e-4)
    best = (evidence[:, :, COSINE] * present).max(axis=1)
    assert_allclose(closeness, best * evidence[:, 0, KNOWN] ** 0.25, 1e-5)


def test_the_ranker_learns_a_rule_that_no_linear_score_can_give():
    evidence = np.random.default_rng(0).random((6000, 4, WIDTH), np.float32)
    evidence[:, :, :10] = 0.5
    shortlist = np.tile(np.arange(4, dtype=np.int32), (6000, 1))
    truth = np.abs(evidence[:, :, KNOWN] - 0.5).argmin(axis=1)
    ranker = train_ranker(evidence[:5000], shortlist[:5000], shortlist[:5000] == truth[:5000, None])
    answers = network.chances(ranker, evidence[5000:], shortlist[5000:]).argmax(axis=1)
    assert (answers == truth[5000:]).mean() > 0.8


@given(generators)
def test_probabilities(random):
    _, evidence, categories, dots = random_case(random)
    present, closeness = categories >= 0, evidence[:, 0, 0].copy()
    scores = np.where(present, -np.sort(5 * dots), network.ABSENT).astype(np.float32)
    shares = softmax(scores.astype(float), axis=1)
    logs = np.log(shares + 1e-300)
    signs = {
        "logit": logs - np.log(1.002 - shares),
        "log_share": logs,
        "closeness": closeness[:, None],
        "best_score": scores[:, :1] / 4,
        "entropy": -(shares * logs).sum(axis=1, keepdims=True),
        "one": 1,
    }
    wanted = np.stack([signs[name] * present for name in probabilities.SIGNS], axis=2)
    features = probabilities.odds_features(categories, scores, closeness)
    assert_allclose(features, wanted, atol=1e-4)

    weights = random.normal(0, 1, (2, len(signs))).astype(np.float32)
    falling = np.minimum.accumulate(
        expit((wanted * weights[[0, 1, 1, 1, 1]]).sum(axis=2)) * present, axis=1
    )
    assert_allclose(probabilities.to_probabilities(features, weights, False), falling, atol=1e-4)
    single = probabilities.to_probabilities(features, weights, True)
    assert_allclose(single[:, 0], falling[:, 0], atol=1e-4)
    assert_allclose(single.sum(axis=1), falling.sum(axis=1).clip(0, 1), atol=1e-4)
