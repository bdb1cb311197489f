import numpy as np
import pytest
from scipy.special import softmax

from cosimdb.model.mix import ScoreParts, fit_mix

PRIOR = np.float32([1, 1, 2])


def sample(count, weights):
    """Return shortlists whose labels are drawn from a softmax of the weighted parts."""
    random = np.random.default_rng(0)
    parts = random.normal(0, [2, 1, 0.2], (count, 8, 3)).astype(np.float32)
    bounds = softmax(parts @ weights, axis=1).cumsum(axis=1)
    labels = (bounds < random.random((count, 1))).sum(axis=1)
    candidates = np.tile(np.arange(8, dtype=np.int32), (count, 1))
    return ScoreParts(candidates, parts, np.zeros((count, 1)), candidates == labels[:, None])


@pytest.mark.parametrize("mix", [(0.4, 0.3, 6), (0.5, 1, 0), (0.9, 0.6, 2)])
def test_the_mix_behind_the_labels_is_found(mix):
    found = fit_mix(sample(8000, mix), PRIOR).mix
    assert found == pytest.approx(mix, rel=0.1, abs=0.15)


def test_misleading_vectors_count_for_nothing_and_weights_for_half():
    found = fit_mix(sample(3000, [0.8, -1, -5]), PRIOR).mix
    assert found == pytest.approx([0.8, 0.4, 0], abs=0.05)


def test_the_loss_is_that_of_the_mix_within_its_limits():
    scored = sample(3000, [0.8, -1, -5])
    fitted = fit_mix(scored, PRIOR)
    shares = softmax(scored.parts @ fitted.mix, axis=1)
    assert fitted.loss == pytest.approx(-np.log(shares[scored.right]).sum(), rel=1e-4)


def test_cutting_the_scale_does_not_count_in_the_loss():
    scored = sample(3000, [3, 3, 6])
    tripled = scored._replace(parts=3 * scored.parts)
    assert fit_mix(scored, PRIOR).loss == pytest.approx(fit_mix(tripled, PRIOR).loss, rel=0.01)


def test_a_high_scale_is_cut_to_one():
    found = fit_mix(sample(8000, [2, 2, 8]), PRIOR).mix
    assert found == pytest.approx([1, 1, 4], rel=0.1)


def test_the_prior_holds_with_no_sample():
    assert fit_mix(sample(0, [1, 1, 1]), PRIOR).mix == pytest.approx(PRIOR)


@pytest.mark.parametrize("ranker", [0, -0.2])
def test_the_vectors_take_over_where_the_ranker_adds_nothing(ranker):
    found = fit_mix(sample(3000, [ranker, 0, 6]), PRIOR).mix
    assert found == pytest.approx([0.03, 0.02, 6], rel=0.1, abs=0.04)


def test_shortlists_with_their_weights_fixed_say_nothing_of_those():
    found = fit_mix(sample(3000, [1, 0, 8]).with_weights_fixed(), PRIOR).mix
    assert found[1] == pytest.approx(found[0], abs=0.01)
    assert found[2] > 6
