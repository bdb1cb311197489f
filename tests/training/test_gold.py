import pytest

from tests import shop, topics


def harder(count, seed):
    """Real input, of which a quarter is filed otherwise than the stored documents would be."""
    rows = topics.documents(count, seed=seed)
    return [row | {"labels": ["139"]} if n % 4 == 0 else row for n, row in enumerate(rows)]


def test_gold_sets_the_claim_and_the_thresholds_and_is_never_learnt(library):
    real = harder(3000, seed=3)
    words = shop.word_scores(library)
    assert library.evaluate(real, precision=0.7)["precision"] < 0.67
    library.ingest([*harder(599, seed=2), shop.row("odd", "quetzal", "100")], gold=True)
    report = library.retrain()
    assert (report["measured_on"], report["measured"], report["retrained"]) == ("gold", 600, [])
    assert shop.word_scores(library) == words and shop.candidates(library, "quetzal") == []
    found = library.evaluate(real, precision=0.7)
    assert report["held_out_accuracy"] == pytest.approx(found["accuracy"], abs=0.05)
    assert found["calibration_error"] < 0.08
    assert found["precision"] >= 0.7 and found["coverage"] > 0.3
    assert library.evaluate()["documents"] == 600


def test_a_small_gold_sample_takes_over_only_if_it_contradicts_the_held_out_documents(library):
    real = topics.documents(300, seed=3)
    library.ingest(topics.documents(10, seed=2), gold=True)
    assert library.retrain()["measured_on"] == "held_out"
    assert library.evaluate(real, precision=0.9)["coverage"] > 0.5
    library.ingest(topics.shifted(topics.documents(40, seed=4)), gold=True)
    assert library.retrain()["measured_on"] == "gold"
    assert library.evaluate(real, precision=0.9)["coverage"] == 0
