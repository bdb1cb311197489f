import pytest
from pytest import approx
from scipy.stats import binomtest

from cosimdb.evaluate.significance import p_test, s_test, wilson_interval
from tests.evaluate.outcomes import outcome


def system(right, documents):
    """One document a category, so that a category's F1 is 1 or 0."""
    return [outcome(str(n), str(n) if n in right else "other") for n in range(documents)]


@pytest.mark.parametrize(("right", "trials"), [(0, 1), (1, 1), (3, 10), (950, 1000)])
def test_intervals_are_wilsons(right, trials):
    expected = binomtest(right, trials).proportion_ci(method="wilson")
    assert wilson_interval(right / trials, trials) == approx(list(expected), abs=1e-4)


def test_p_test_worked_cases():
    # p = 0.5, so Z = 0.2 / sqrt(2 * 0.25 / 100).
    clear = p_test(system(range(60), 100), system(range(40), 100))
    assert clear == approx((2.8284, 0.004678), rel=1e-3)
    assert clear.significant
    # p = 0.75, so Z = -0.1 / sqrt(2 * 0.1875 / 100).
    close = p_test(system(range(70), 100), system(range(80), 100))
    assert close == approx((-1.6330, 0.10247), rel=1e-3)
    assert not close.significant


def test_s_test_worked_case_leaves_out_ties():
    # 13 wins, 3 losses and 14 ties, so Z = (13 - 8) / (0.5 * 4).
    first, second = system(range(20), 30), system(range(13, 23), 30)
    assert s_test(first, second) == approx((2.5, 0.012419), rel=1e-3)
    assert s_test(second, first) == approx((-2.5, 0.012419), rel=1e-3)


@pytest.mark.parametrize(("wins", "trials"), [(5, 5), (2, 12), (3, 6)])
def test_s_test_is_exact_for_few_categories(wins, trials):
    difference = s_test(system(range(wins), trials), system(range(wins, trials), trials))
    assert difference.p_value == approx(binomtest(wins, trials).pvalue)


@pytest.mark.parametrize("test", [p_test, s_test])
@pytest.mark.parametrize("right", [0, 10, 20])
def test_a_system_does_not_differ_from_itself(test, right):
    assert test(system(range(right), 20), system(range(right), 20)) == (0, 1)


@pytest.mark.parametrize("test", [p_test, s_test])
def test_different_documents_are_refused(test):
    with pytest.raises(ValueError, match="same documents"):
        test(system([], 3), system([], 4))
