import pytest

from tests import shop, topics


def harder(count, seed):
    """Real input, of which a quarter is filed otherwise than the stored documents would be."""
    rows = topics.documents(count, seed=seed)
    return [row | {"labels": ["139"]} if n % 4 == 0 else row for n, row in enumerate(rows)]


def test_gold_sets_the_claim_and_the_thresholds_and_is_never_learnt(library):
    real = harder(3000, seed=3)
    words = shop.word_scores(library)
    assert library.evaluate(real, precision=0.7)["precision"] < 0.68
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


def with_strays(count, seed):
    """Return real input, of which a third has many foreign words and fits no category."""
    rows = topics.documents(count, seed=seed)
    others = topics.documents(count, seed=seed, dialect=1)
    return [
        row | {"text": f"{row['text']} {other['text']}", "labels": []} if number % 3 == 0 else row
        for number, (row, other) in enumerate(zip(rows, others, strict=True))
    ]


def test_the_claim_and_the_promise_cover_input_that_fits_no_category(library):
    gibberish = [shop.row(f"odd {number}", f"qq{number}zz") for number in range(30)]
    library.ingest(with_strays(600, seed=2) + gibberish, gold=True)
    report = library.retrain()
    own = library.evaluate()
    assert (report["measured"], own["documents"], own["no_category"]) == (630, 630, 230)
    assert report["held_out_accuracy"] == pytest.approx(own["accuracy"], abs=1e-4)
    real = with_strays(3000, seed=3)
    pairs = list(zip(real, library.classify(real), strict=True))
    accuracy = sum(row["labels"] == answer["labels"] for row, answer in pairs) / len(real)
    assert report["held_out_accuracy"] == pytest.approx(accuracy, abs=0.06)
    pairs = zip(real, library.classify(real, precision=0.8), strict=True)
    right = [row["labels"] == it["labels"] for row, it in pairs if it["decision"] == "answered"]
    assert len(right) > 600
    assert sum(right) >= 0.79 * len(right)


def test_a_gold_document_that_lost_its_label_does_not_measure(library, tmp_path):
    gold = topics.documents(200, seed=2)
    library.ingest(gold, gold=True)
    library.revise(shop.write_pairs(tmp_path / "split.tsv", [("100", "a"), ("100", "b")]))
    kept = sum(row["labels"] != ["100"] for row in gold)
    assert library.retrain()["measured"] == kept < 200
    assert library.evaluate()["no_category"] == 0
