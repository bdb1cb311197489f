import pytest

from tests import topics
from tests.shop import every_method
from tools import unfriendly
from tools.generate import generate

TESTS = topics.documents(2000, seed=1)


@every_method
@pytest.mark.parametrize("variant", ["equal-3", "equal-10", "few", "repeated", "near-copies"])
def test_the_claim_and_the_precision_are_true(tmp_path, method, variant):
    store = topics.stocked(tmp_path)
    found = unfriendly.measure(store, variant, topics.documents(900), TESTS, method)
    # A category of three loses a third of itself to each test, so its claim is modest.
    assert -0.15 < found.claim - found.accuracy < (0.05 if found.documents > 300 else 0.09)
    if answered := found.coverage * len(TESTS):
        assert found.precision > 0.9 - 2 * (0.9 * 0.1 / answered) ** 0.5
    if method == "cosim":
        assert found.accuracy > found.centroid - 0.02
        assert found.documents < 300 or found.coverage > 0.2


def test_corrections_alone_spoil_no_claim_before_a_full_build_or_after(tmp_path):
    store = topics.stocked(tmp_path)
    found = unfriendly.measure(store, "corrections", topics.documents(2000), TESTS, "cosim")
    assert found.documents > 1100 and found.precision > 0.88
    assert found.claim == pytest.approx(found.accuracy, abs=0.05)
    claim = store.retrain(full=True)["held_out_accuracy"]
    assert claim == pytest.approx(store.evaluate(TESTS)["accuracy"], abs=0.05)


def test_a_corpus_gives_a_table(tmp_path, capsys):
    generate(tmp_path / "shop", documents=60, categories=6)
    unfriendly.main([str(tmp_path), "--variant", "equal-0", "equal-1"])
    names_alone, one_each = capsys.readouterr().out.strip().splitlines()[-2:]
    assert names_alone.startswith("| shop | equal-0 | 0 |")
    assert one_each.startswith("| shop | equal-1 | 6 |")
