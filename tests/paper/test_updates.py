import numpy as np
import pytest

from tests.paper import shop


@pytest.fixture
def store(tmp_path):
    return shop.trained(tmp_path, shop.documents(), word_share=1)


def answers(store):
    return list(store.classify([row["text"] + " new" for row in shop.documents(2, seed=1)]))


def test_a_build_depends_on_neither_row_order_nor_threads(tmp_path_factory):
    rows = shop.documents(25)
    settings = {"sample_size": 20, "sampling": "medoids"}
    one = shop.trained(tmp_path_factory.mktemp("one"), rows, **settings)
    other = shop.trained(tmp_path_factory.mktemp("other"), rows[::-1], threads=2, **settings)
    assert answers(one) == answers(other)
    assert one.evaluate()["accuracy"] > 0.8


def test_a_new_leaf_refits_its_own_cluster_alone(store, tmp_path):
    before = shop.model_of(store).method
    edge = shop.write_pairs(tmp_path / "new.tsv", [("music", "harp")])
    store.ingest([{"text": "pedal strings", "labels": ["harp"]}], hierarchy=edge)
    report = store.retrain()
    after = shop.model_of(store).method
    assert not report["full"] and len(report["retrained"]) == 1
    assert shop.candidates(store, "strings")[0] == shop.candidates(store, "a harp")[0] == "harp"
    for kept in {0, 1, 2} - set(report["retrained"]):
        np.testing.assert_equal(before.similarities[kept], after.similarities[kept])
        np.testing.assert_equal(before.voters_of(kept), after.voters_of(kept))


def test_a_relabelled_document_votes_anew_and_a_deleted_one_no_more(store):
    for label in ("piano", "lemon"):
        store.ingest([{"id": "x", "text": "zest peel", "labels": [label]}])
        store.retrain()
        assert shop.candidates(store, "zest")[0] == label
    store.delete("x")
    store.retrain()
    assert shop.candidates(store, "zest") == []


def test_a_waiting_cluster_is_routed_to_by_its_new_words(store):
    store.ingest([{"text": "paddle", "labels": ["canoe"]}])
    assert store.retrain(tolerance=0.5)["retrained"] == []
    assert sorted(shop.candidates(store, "a paddle")) == sorted(shop.DEPARTMENTS["boats"])


def test_answer_time_settings_refit_nothing(store):
    report = store.retrain(settings={"routes": 3, "neighbours": 7})
    assert report["retrained"] == []
    assert len(shop.candidates(store, "kayak piano apple")) == 9
