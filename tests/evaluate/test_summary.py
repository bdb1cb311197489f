"""Cases small enough to work on paper."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from cosimdb.errors import CosimError
from cosimdb.evaluate import summarise
from cosimdb.evaluate.confidence import precision_curve
from cosimdb.model import reasons
from tests.evaluate.outcomes import outcome, taxonomy

SHOP = taxonomy(
    kayak="boat", canoe="boat", boat="sport", ball="sport", hat="wear", wetsuit="wear boat", gift=""
)


def summary(*outcomes, sizes=None, precision=None):
    return summarise(outcomes, SHOP, sizes or {}, precision)


@pytest.mark.parametrize(
    ("truth", "ranked", "edges"),
    [
        ("kayak", "kayak", 0),
        ("kayak", "boat", 1),
        ("kayak", "canoe kayak", 2),
        ("kayak", "ball", 3),
        ("kayak", "hat", 5),  # by way of the root, not down through wetsuit
        ("wetsuit", "kayak", 2),
        ("wetsuit", "hat", 2),
        ("wetsuit", "gift", 3),
        ("hat canoe", "kayak", 2),
        ("kayak", "", 3),
        ("unheard-of", "hat", 3),
    ],
)
def test_tree_error_counts_edges(truth, ranked, edges):
    assert summary(outcome(truth, ranked))["tree_error"] == edges


def test_without_a_hierarchy_the_hierarchical_measures_are_flat():
    flat = summarise([outcome("a", "a"), outcome("a", "b")], taxonomy(a="", b=""), {})
    assert (flat["tree_error"], flat["hierarchical_f1"]) == (1, 0.5)
    assert flat["by_level"] == [{"level": 1, "documents": 2, "accuracy": 0.5}]


def test_macro_f1_comes_from_macro_precision_and_recall():
    # hat: precision 1, recall 1/3. ball: 1/2 and 1. gift is nobody's label, so is not averaged.
    figures = summary(
        *(outcome("hat", c) for c in ("hat", "ball", "gift")), outcome("ball", "ball")
    )
    assert (figures["macro_precision"], figures["macro_recall"]) == approx((3 / 4, 2 / 3))
    assert figures["macro_f1"] == approx(12 / 17)


def test_unknown_labels_known_texts_and_lost_answers_are_counted():
    figures = summary(outcome("hat", "hat", known=True), outcome("sled", "hat", reached=False))
    assert [figures[key] for key in ("documents", "known", "unknown_labels")] == [2, 1, 1]
    assert [figures[key] for key in ("accuracy", "macro_recall", "lost")] == [0.5] * 3


def test_a_document_of_no_category_is_right_only_if_it_gets_no_label_at_any_precision():
    def held_back(truth, reason):
        return outcome(truth, "hat", 0.1, labels=[], decision="abstained", reason=reason)

    assert held_back("", reasons.REJECTED_TEXT).right
    assert held_back("", reasons.NO_KNOWN_WORDS).right
    assert not held_back("", "no category is safe at a precision of 0.9").right
    assert not held_back("hat", reasons.LIKE_REJECTED_TEXTS).right
    figures = summary(outcome("hat", "hat"), outcome("", "hat", reached=False))
    assert [figures[key] for key in ("no_category", "accuracy")] == [1, 0.5]
    assert [figures[key] for key in ("recall_at_5", "lost")] == [1, 0]
    assert summary(held_back("", reasons.REJECTED_TEXT))["calibration_error"] == approx(0.1)


def test_accuracy_by_level_counts_documents_that_go_so_deep():
    figures = summary(outcome("kayak", "canoe"), outcome("ball", "kayak"), outcome("gift", ""))
    rows = [tuple(row.values()) for row in figures["by_level"]]
    assert rows == [(1, 3, 2 / 3), (2, 2, 1 / 2), (3, 1, 0)]


def test_accuracy_by_size_gives_a_document_a_try_for_each_label():
    figures = summary(
        outcome("hat ball", "hat ball"),
        outcome("ball", "hat ball"),
        outcome("gift", "hat"),
        sizes={"hat": 1000, "ball": 4},
    )
    rows = [tuple(row.values()) for row in figures["by_size"]]
    assert rows == [("0", 1, 0), ("2-4", 2, 0.5), ("1000+", 1, 1)]


def test_calibration_error_weighs_bins_by_their_documents():
    sure = [outcome("hat", ranked, 1.0) for ranked in ("hat", "hat", "ball")]
    figures = summary(*sure, outcome("hat", "hat", 0.2), outcome("hat", ""))
    assert figures["calibration_error"] == approx((3 * 1 / 3 + 0.8) / 4)


def test_the_precision_curve_never_cuts_between_equal_probabilities():
    bets = [("hat", 0.9), ("hat", 0.6), ("ball", 0.6), ("", 0)]
    curve = precision_curve([outcome("hat", ranked, p) for ranked, p in bets])
    assert curve == [(0.9, 1, 1 / 4), (0.6, 2 / 3, 3 / 4)]


def test_precision_and_coverage_with_and_without_backing_off():
    outcomes = [
        outcome("kayak", "kayak"),
        outcome("kayak", "canoe"),
        outcome("wetsuit", "canoe", decision="backed_off", labels=["boat"]),
        outcome("kayak", "kayak", decision="backed_off", labels=["sport"]),
        outcome("sled", "canoe", decision="backed_off", labels=["boat"]),
        outcome("hat", "hat", decision="abstained", labels=[]),
    ]
    figures = summary(*outcomes, precision=0.9)
    assert (figures["precision"], figures["coverage"]) == (1 / 2, 2 / 6)
    assert (figures["precision_with_backoff"], figures["coverage_with_backoff"]) == (3 / 5, 5 / 6)
    assert figures["accuracy"] == figures["micro_f1"] == 3 / 6
    assert "coverage" not in summary(*outcomes)


def test_no_answers_have_no_precision():
    figures = summary(outcome("hat", ""), precision=0.9)
    assert (figures["precision"], figures["coverage"]) == (None, 0)


def test_no_documents_is_a_mistake():
    with pytest.raises(CosimError, match="nothing to evaluate"):
        summary()


def ids(*extra):
    return st.lists(st.sampled_from([*SHOP.top_down, *extra]), unique=True).map(" ".join)


@given(st.lists(st.builds(outcome, ids("sled"), ids(), st.floats(0, 1)), min_size=1, max_size=8))
def test_any_summary_is_strict_json_with_shares_in_range_in_any_order(outcomes):
    figures = summary(*outcomes, precision=0.9)
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures
    assert summary(*reversed(outcomes), precision=0.9) == figures
    del figures["tree_error"]
    assert all(0 <= value <= 1 for value in figures.values() if isinstance(value, float))
