import pytest

import cosimdb
from cosimdb import CosimError
from cosimdb.commands.export import MODEL_ONLY_TABLES
from tests import shop, topics
from tests.shop import row


def shipped(store, folder):
    store.export(folder, model_only=True)
    return cosimdb.open(folder)


@shop.every_method
def test_a_model_only_store_answers_the_same_and_holds_no_document(store, tmp_path):
    store.ingest([row("secret-id", "paddle, and nobody may read this! " * 2000, "canoe")])
    store.retrain()
    copy = shipped(store, tmp_path / "model")
    texts = ["paddle", "piano1 any3", "unheard of", shop.documents()[0]["text"]]
    assert list(copy.classify(texts)) == list(store.classify(texts))
    assert copy.classify_text("paddle", explain=True)["labels"] == ["canoe"]
    assert shop.contents(copy) == [[], *shop.contents(store)[1:]]
    filled = shop.column(copy, "SELECT table_name FROM duckdb_tables() WHERE estimated_size > 0")
    assert set(filled) <= MODEL_ONLY_TABLES
    content = b"".join(file.read_bytes() for file in copy.path.glob("generations/*/*"))
    assert b"nobody may read this" not in content and b"secret-id" not in content


def test_a_model_only_store_cannot_be_changed(store, tmp_path):
    copy = shipped(store, tmp_path / "model")
    for change in (copy.retrain, copy.rollback, lambda: copy.ingest(shop.documents())):
        with pytest.raises(CosimError, match="model-only"):
            change()


def test_a_later_export_reaches_a_reader_of_the_earlier_one(store, tmp_path):
    copy = shipped(store, tmp_path / "model")
    assert shop.first(copy, "paddle") is None
    store.ingest([row("new", "paddle", "canoe")])
    store.retrain()
    shipped(store, copy.path)
    assert shop.first(copy, "paddle") == "canoe"
    assert len(list(copy.path.glob("generations/*"))) == 1


def test_an_export_replaces_nothing_else(store, shops, tmp_path):
    for folder, cause in [(store.path, "with documents"), (tmp_path, "other files")]:
        with pytest.raises(CosimError, match=cause):
            shipped(shops["cosim"], folder)
    with pytest.raises(CosimError, match="within the store"):
        shipped(store, store.path / "model")
    assert store.status()["documents"] == 72


@pytest.mark.parametrize("options", [{"level": 1}, {"precision": 0.9}, {"explain": True}], ids=str)
def test_a_model_of_several_segments_ships_with_the_same_answers(library, tmp_path, options):
    library.ingest(topics.documents(30, seed=2))
    library.retrain()
    texts = [it["text"] for seed in (2, 3) for it in topics.documents(15, seed=seed)]
    copy, wanted = shipped(library, tmp_path / "model"), list(library.classify(texts, **options))
    for candidate in (it for answer in wanted for it in answer["candidates"]):
        candidate.get("explanation", {}).update(neighbours=[])
    assert list(copy.classify(texts, **options)) == wanted
