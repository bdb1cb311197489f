"""The estimator of totals, on simulated answers whose truth is known."""

import random
from collections import Counter
from math import ceil, floor
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosimdb.evaluate.totals import GoldRow, Tally, estimate_totals, mismatched_lines

CATEGORIES = [f"c{number}" for number in range(40)]
SIZES = [1 / rank for rank in range(1, 41)]


def population(size, seed, *, biased=False, uneven=False):
    """A fifth of the answers are drawn afresh, which leaves the counts unbiased."""
    draw = random.Random(seed)
    rows = []
    for _ in range(size):
        truth, other = draw.choices(CATEGORIES, SIZES, k=2)
        answer = other if draw.random() < 0.2 else truth
        if biased and truth in CATEGORIES[:10] and draw.random() < 0.5:
            answer = CATEGORIES[-1 - CATEGORIES.index(truth)]
        rows.append(GoldRow([answer], [truth], draw.lognormvariate(0, 1.2) if uneven else 1))
    return rows


def tally(rows, side="answered"):
    sums = Tally()
    for row in rows:
        sums.add(getattr(row, side), row.weight)
    return sums


def rows_of(answered, truth, count, weight=1):
    return [GoldRow(answered.split(), truth.split(), weight)] * count


def estimate(file, gold):
    return estimate_totals(CATEGORIES, tally(file), Tally(), gold)


def trials(rows, gold_size, count):
    """Yield the true totals, the plain counts and the estimates, for gold drawn from the rows."""
    truth = tally(rows, "truth")
    plain = tally(rows)
    for seed in range(count):
        shuffled = random.Random(seed).sample(rows, len(rows))
        gold = shuffled[:gold_size]
        unchecked = tally(shuffled[gold_size:])
        yield truth, plain, estimate_totals(CATEGORIES, unchecked, tally(gold, "truth"), gold)


def error_ratio(rows, gold_size):
    """Return the estimates' error over the plain counts'."""
    errors = Counter()
    for truth, plain, totals in trials(rows, gold_size, 30):
        for category in CATEGORIES:
            errors["count"] += abs(plain[category].weight - truth[category].weight)
            errors["estimate"] += abs(totals[category].estimate - truth[category].weight)
    return errors["estimate"] / errors["count"]


def test_a_bias_is_corrected():
    assert error_ratio(population(4000, 1, biased=True), 400) < 0.35
    assert error_ratio(population(4000, 1, biased=True, uneven=True), 400) < 0.65


@pytest.mark.parametrize("gold_size", [30, 400])
@pytest.mark.parametrize("uneven", [False, True])
def test_counts_with_no_bias_are_hardly_made_worse(gold_size, uneven):
    assert error_ratio(population(4000, 2, uneven=uneven), gold_size) < 1.25


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("uneven", [False, True])
def test_the_intervals_hold_in_every_category(biased, uneven):
    held = Counter()
    rows = population(1200, 3, biased=biased, uneven=uneven)
    for truth, _, totals in trials(rows, 200, 200):
        for line, total in totals.items():
            held[line] += total.low - 1e-9 <= truth[line].weight <= total.high + 1e-9
    assert fmean(held.values()) >= 0.95 * 200
    assert min(held.values()) >= 0.92 * 200


def test_the_intervals_hold_for_a_file_that_is_smaller_than_the_sample():
    held = []
    for seed in range(100):
        file = population(100, seed, biased=True)
        truth = tally(file, "truth")
        totals = estimate(file, population(1000, 1000 + seed, biased=True))
        for category in CATEGORIES[:5]:
            _, low, high = totals[category]
            held.append(floor(low) <= truth[category].weight <= ceil(high))
    assert fmean(held) >= 0.95


def test_with_many_errors_the_interval_is_close_to_the_normal_one():
    gold = rows_of("b", "b", 9200) + rows_of("a", "b", 600) + rows_of("b", "a", 200)
    gold += rows_of("a", "a", 5000)
    total = estimate(gold * 10, gold)["b"]
    margin = 1.96 * 10 * (800 * 1.1) ** 0.5
    assert total == pytest.approx((98000, 98000 - margin, 98000 + margin), abs=25)


def test_with_no_errors_the_count_stands_and_the_interval_is_poissons():
    file = rows_of("a", "a", 9000) + rows_of("b", "b", 995) + rows_of("c", "c", 5)
    totals = estimate(file, rows_of("a", "a", 90) + rows_of("b", "b", 10))
    assert totals["b"] == pytest.approx((995, 995 - 369, 995 + 369), abs=3)
    assert totals["c"] == pytest.approx((5, 0, 5 + 369), abs=3)
    assert totals["c0"] == totals[None] == pytest.approx((0, 0, 369), abs=3)


def test_one_miss_in_the_sample_does_not_prove_another_in_the_file():
    file = rows_of("a", "a", 600, weight=2.5)
    assert estimate(file, file[:99] + rows_of("a", "b", 1, weight=2.5))["b"].low == 0
    assert estimate(file, file[:95] + rows_of("a", "b", 5, weight=2.5))["b"].low > 0
    gold = file[:99] + rows_of("a", "b", 1, weight=2.5) + rows_of("b", "b", 1, weight=2.5)
    assert estimate(file + rows_of("b", "b", 1, weight=2.5), gold)["b"].low == 0


def test_a_heavy_row_that_the_sample_lacks_widens_the_intervals():
    gold = rows_of("a", "a", 100)
    totals = estimate(gold * 10 + rows_of("b", "c0", 1, weight=500), gold)
    assert totals["b"].low == 0
    assert totals["c0"].high >= 500


def test_one_clear_bias_is_corrected_among_errors_that_cancel():
    gold = rows_of("a", "b", 20)
    for category in CATEGORIES:
        gold += rows_of(category, "hub", 10) + rows_of("hub", category, 10)
    assert estimate(gold * 10, gold)["b"].estimate == pytest.approx(160)


def test_a_small_bias_is_believed_if_other_categories_have_one():
    gold = [row for id in CATEGORIES for row in rows_of(f"not-{id}", id, 3)]
    assert estimate(gold * 10, gold)["c0"].estimate > 18
    alone = gold[:3] + rows_of("a", "a", 117)
    assert estimate(alone * 10, alone)["c0"].estimate < 15


def test_no_more_is_taken_from_a_category_than_it_has():
    gold = rows_of("a x", "b x", 50) + rows_of("b x", "a x", 20) + rows_of("x", "x", 30)
    total = estimate(rows_of("x", "x", 1000), gold)["a"]
    assert total.estimate > 150
    assert total.high > 250


def test_the_scale_of_the_gold_weights_does_not_matter():
    file = population(1000, 4, biased=True, uneven=True)
    gold = population(200, 5, biased=True, uneven=True)
    scaled = estimate(file, [row._replace(weight=12 * row.weight) for row in gold])
    for line, total in estimate(file, gold).items():
        assert scaled[line] == pytest.approx(total)


def test_several_labels_may_add_up_to_more_than_was_counted():
    gold = rows_of("a", "a b", 50) + rows_of("a", "a", 50)
    totals = estimate(gold * 10, gold)
    assert totals["a"].estimate == 1000
    assert totals["b"].estimate == pytest.approx(500, rel=0.05)


one_label = st.lists(st.sampled_from("abcd"), max_size=1)
weights = st.sampled_from([0, 1e-3, 1, 2.5, 1e6])
any_rows = st.lists(st.builds(GoldRow, one_label, one_label, weights), max_size=30)


@given(any_rows, any_rows, any_rows)
def test_estimates_lie_in_their_intervals_and_add_up(file, checked, gold):
    gold = [*gold, *checked, GoldRow(["a"], ["b"], 1)]
    totals = estimate_totals([], tally(file), tally(checked, "truth"), gold).values()
    whole = sum(row.weight for row in file + checked)
    assert sum(total.estimate for total in totals) == pytest.approx(whole)
    for total in totals:
        assert 0 <= total.low <= total.estimate <= total.high <= whole * (1 + 1e-9)


def test_a_sample_of_other_input_is_noticed_and_a_fair_one_is_not():
    file = tally(population(3000, 6))
    alarms = [mismatched_lines(file, tally(population(300, seed))) for seed in range(10, 210)]
    assert sum(map(bool, alarms)) <= 2
    other = population(300, 7) + rows_of("c30", "c30", 40) + rows_of("c31", "c31", 25)
    assert mismatched_lines(file, tally(other)) == ["c30", "c31"]
