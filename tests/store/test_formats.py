"""A store of each format version opens whole. The archives are never made again."""

import tarfile
from pathlib import Path

import pytest

import cosimdb


@pytest.mark.parametrize("name", ["cosim", "paper"])
def test_format_1(tmp_path, name):
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    store = cosimdb.open(tmp_path / name)
    status = store.status()
    assert (status["documents"], status["categories"], status["method"]) == (51, 12, name)
    assert status["pending"]["to_learn"] == 3
    assert store.classify_text("a sea kayak")["labels"] == ["kayaks"]
    assert store.classify_text("Insulated snow boots")["known"]
    query = "select documents from word_scores where category = 'water' and word = 'kayak'"
    assert store.sql(query) == [{"documents": 4}]
    assert not store.retrain()["full"]
    assert store.classify_text("mittens of wool")["labels"] == ["gloves"]
    store.rollback()
    assert store.status()["documents"] == 48
