"""Only a person's label on a document that nobody picked measures the model."""

import pytest

from tests import shop, topics


def measured_ids(store):
    keys = shop.model_of(store).validation.held_out.keys.tolist()
    return set(shop.column(store, "SELECT id FROM documents WHERE key IN ?", keys))


@pytest.mark.parametrize("full", [False, True])
def test_a_machines_labels_are_learnt_and_never_measure(library, full):
    rows = topics.documents(800, seed=5, dialect=1)
    library.ingest(rows, machine=True)
    report = library.retrain(full=full)
    assert "batch_accuracy" not in report
    assert len(measured_ids(library)) > 1000
    assert not measured_ids(library) & {row["id"] for row in rows}
    assert library.evaluate(topics.documents(300, seed=6, dialect=1))["accuracy"] > 0.5


def test_a_machines_labels_do_not_meet_the_check_for_slips(library):
    library.ingest(topics.shifted(topics.documents(60, seed=5)), machine=True)
    assert library.retrain()["summary"].startswith("Documents: 60 learnt")


def test_a_store_of_a_machines_labels_alone_claims_nothing(tmp_path):
    store = topics.stocked(tmp_path)
    store.ingest(topics.documents(600), machine=True)
    assert store.retrain()["held_out_accuracy"] is None
    assert store.classify_text(topics.documents(1, seed=2)[0]["text"])["calibrated"] is False
    assert store.evaluate(topics.documents(300, seed=2))["accuracy"] > 0.5


def test_a_persons_document_still_measures_if_a_machine_labelled_its_copies(library):
    before = measured_ids(library)
    rows = [row | {"id": f"copy {row['id']}"} for row in topics.documents(1200)]
    library.ingest(rows, machine=True)
    library.retrain(full=True)
    assert measured_ids(library) == before


def test_a_held_out_document_stops_measuring_when_a_machine_labels_its_new_text(library):
    documents = shop.model_of(library).collection.documents
    key = int(documents.keys[documents.is_held_out][0])
    (stored,) = library.sql("SELECT id, text, labels FROM documents WHERE key = ?", [key])
    assert stored["id"] in measured_ids(library)
    library.ingest([stored | {"text": f"{stored['text']} xl"}], machine=True)
    library.retrain()
    assert stored["id"] not in measured_ids(library)


def test_picked_documents_and_copies_of_decisions_do_not_measure(library):
    rows = topics.documents(60, seed=5)
    inbox = [{"id": f"{row['id']} {copy}", "text": row["text"]} for row in rows for copy in "ab"]
    library.ingest(inbox, unlabelled=True)
    library.retrain()
    for row in rows:
        library.review.decide(f"{row['id']} a", row["labels"])
    report = library.retrain()
    query = "SELECT document FROM standings WHERE author = 'reviewer' AND NOT (picked OR copied)"
    fair = set(shop.column(library, query))
    assert 0 < report["scored"] == len(fair) < 30
    measured = measured_ids(library) & {row["id"] for row in inbox}
    assert measured and measured <= fair


def own_answers(store, rows):
    answers = store.classify([row["text"] for row in rows])
    pairs = zip(rows, answers, strict=True)
    return [row | {"labels": answer["labels"]} for row, answer in pairs if answer["labels"]]


def test_the_models_own_answers_spoil_neither_the_claim_nor_the_promise(tmp_path):
    store = topics.stocked(tmp_path)
    store.ingest(topics.documents(300))
    store.retrain()
    for night in (1, 2):
        novel = shop.row(f"novel {night}", f"quetzal{night} " * 3, "139")
        echo = own_answers(store, topics.documents(1000, seed=night))
        store.ingest([*echo, novel], machine=True)
        assert "only repeat the model's own answers" in store.retrain()["summary"]
    claim = store.retrain(full=True)["held_out_accuracy"]
    figures = store.evaluate(topics.documents(2000, seed=9), precision=0.8)
    assert claim < figures["accuracy"] + 0.055  # two standard errors
    assert figures["precision"] > 0.78
    assert store.classify_text("quetzal2")["labels"] == ["139"]
    assert store.sql("FROM guesses") == []


def test_even_a_few_answers_in_a_file_of_classify_are_an_echo(library, tmp_path):
    rows = [{"id": row["id"], "text": row["text"]} for row in topics.documents(3, seed=5)]
    library.classify(rows, output=tmp_path / "answers.csv")
    library.ingest(tmp_path / "answers.csv")
    assert "and do not count: 3." in library.retrain()["summary"]


def test_a_machines_true_labels_are_no_echo(tmp_path):
    store = topics.stocked(tmp_path)
    store.ingest(topics.documents(300))
    before = store.retrain()["held_out_accuracy"]
    store.ingest(topics.documents(1000, seed=1), machine=True)
    report = store.retrain()
    assert "only repeat" not in report["summary"]
    assert report["held_out_accuracy"] > before + 0.05
