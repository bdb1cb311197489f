import sys

import pytest

from cosimdb import CosimError
from cosimdb.commands import compare
from cosimdb.compare import runner
from tests.paper import shop

TEST = shop.documents(3, seed=1)


@pytest.fixture
def store(tmp_path):
    return shop.stocked(tmp_path, shop.documents())


@pytest.fixture
def in_process(monkeypatch):
    """Starting a process for each method takes seconds."""
    monkeypatch.setattr(compare, "run_in_subprocess", runner.run)


def contents(store):
    return {path: path.read_bytes() for path in store.path.rglob("*") if path.is_file()}


def test_a_method_is_measured_and_the_store_is_unchanged(store):
    before = contents(store)
    (row,) = store.compare(TEST, methods=["paper:max_clusters=3"])
    assert row["method"] == "paper:max_clusters=3" and row["accuracy"] > 0.8
    assert row["train_seconds"] > 0 and row["peak_mb"] > 0
    assert contents(store) == before


def test_our_methods_need_no_scikit_learn(store, in_process, monkeypatch):
    for module in ("sklearn", "cosimdb.compare.systems"):
        monkeypatch.setitem(sys.modules, module, None)
    rows = store.compare(TEST, methods=["cosim", "paper"])
    assert [row["accuracy"] > 0.8 for row in rows] == [True, True]


def test_no_method_looks_up_a_stored_text(store, in_process):
    wrong = [{"text": "piano piano1 piano2 music0", "labels": ["apple"]}]
    store.ingest(wrong)
    (row,) = store.compare(wrong, methods=["paper:neighbours=5,max_clusters=1"])
    assert row["accuracy"] == 0


def test_a_system_learns_from_documents_and_names(store, in_process, tmp_path):
    store.ingest(hierarchy=shop.write_pairs(tmp_path / "new.tsv", [("music", "harp")]))
    test = [*TEST, {"text": "a harp", "labels": ["harp"]}, {"text": "zzz", "labels": ["unknown"]}]
    (row,) = store.compare(test, methods=["parent-centroid"])
    assert row["accuracy"] == round(28 / 29, 4)


def test_there_must_be_test_documents(store):
    with pytest.raises(CosimError, match="nothing to compare on"):
        store.compare()


def test_only_a_without_that_is_given_is_checked(store, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("cosimdb.training.changes.check_left_out", lambda *_: None)
        store.retrain(settings={"without": "feilds"})
    (row,) = store.compare(TEST, methods=["cosim"])
    assert row["accuracy"] > 0.8
    with pytest.raises(CosimError, match="'feilds' is nothing that can be left out"):
        store.compare(TEST, methods=["cosim:without=feilds"])
