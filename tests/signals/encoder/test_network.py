"""The network in a store: what is kept of it, what is said of it, and where it runs."""

import json
import logging
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cosimdb
from cosimdb.saving import load_model
from cosimdb.signals.encoder.loader import fetch
from cosimdb.store.generations import Folder
from tests.signals.encoder import tiny
from tests.signals.encoder.market import firsts

RELEASED = Path(__file__).with_name("stores-0.2.tar.gz")
"""Written by 0.2 with the made-up encoder, and never made again: a store, its model-only export,
their answers, and a store whose encoder's external weights were left in the working directory."""


def trained_on(model, store, **settings):
    store.ingest(tiny.documents())
    store.retrain(settings={"encoder": model, "drift": 0, **settings})
    return store


def network_of(store):
    return load_model(Folder(store.path).current()).collection.signals.others[-1].network


def probabilities(store, text):
    candidates = store.classify_text(text)["candidates"]
    return {candidate["category"]: candidate["probability"] for candidate in candidates}


@pytest.fixture
def elaborate(tmp_path):
    """A model that needs everything that a store keeps."""
    model = tiny.write(tmp_path / "model", external=True)
    tiny.write_modules(model, "Dense", "Normalize")
    tiny.write_dense(model / "2_Dense", 2 * tiny.WIDTH, 64)
    pooling = {"pooling_mode": ["mean", "max"], "include_prompt": False}
    tiny.write_json(model / "1_Pooling/config.json", pooling)
    tiny.write_json(model / "sentence_bert_config.json", {"do_lower_case": True})
    return model


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(RELEASED, tmp_path / "released")
    return tmp_path / "released"


def test_a_store_and_its_export_keep_all_of_the_model(elaborate, empty, tmp_path):
    expected = fetch(str(elaborate)).configured(prefix="query:").vector("Red apple").tolist()
    store = trained_on(elaborate, empty, encoder_prefix="query:")
    shutil.rmtree(elaborate)
    for full in (False, True):
        store.ingest([{"text": f"apple {full}", "labels": ["Fruit"]}])
        store.retrain(full=full)
        assert network_of(store).vector("Red apple").tolist() == expected
    store.export(tmp_path / "shipped", model_only=True)
    shipped = cosimdb.open(tmp_path / "shipped")
    assert network_of(shipped).vector("Red apple").tolist() == expected
    assert firsts(shipped, ["pear", "raft"]) == {"pear": "Fruit", "raft": "Boats"}


def test_a_dask_worker_in_another_process_gets_all_of_the_model(elaborate, empty):
    from distributed import Client

    store = trained_on(elaborate, empty)
    shutil.rmtree(elaborate)
    with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        remote = cosimdb.open(store.path, client=client)
        remote.ingest([{"text": "query", "labels": ["Questions"]}])
        remote.retrain(force=True)
        (answer,) = remote.classify([{"text": "query"}])
    assert answer["labels"] == ["Questions"]


@pytest.mark.parametrize("setting", [{"encoder_pooling": "max"}, {"encoder_prefix": "query:"}])
def test_another_pooling_or_prefix_encodes_every_text_again(model, empty, encoded, setting):
    store = trained_on(model, empty)
    before = probabilities(store, "green red ship")
    vector = network_of(store).vector("ship").tolist()
    shutil.rmtree(model)
    encoded.clear()
    store.retrain(settings=setting)
    assert set(encoded) >= {document["text"] for document in tiny.documents()}
    assert network_of(store).vector("ship").tolist() != vector
    encoded.clear()
    store.retrain(full=True)
    assert encoded == []
    store.retrain(settings=dict.fromkeys(setting, "auto"))
    assert probabilities(store, "green red ship") == pytest.approx(before)


@pytest.mark.parametrize(
    ("files", "settings", "level", "message"),
    [
        (False, {}, "WARNING", "uses mean pooling and no prefix. The pooling is a guess"),
        (True, {}, "INFO", "uses cls and max pooling and the prefix 'query: '."),
        (False, {"encoder_pooling": "cls"}, "INFO", "uses cls pooling and no prefix."),
        (True, {"encoder_prefix": "red"}, "INFO", "and the prefix 'red '."),
    ],
)
def test_a_build_says_the_pooling_and_prefix(model, empty, caplog, files, settings, level, message):
    if files:
        tiny.write_json(model / "1_Pooling/config.json", {"pooling_mode": ["cls", "max"]})
        prompts = {"prompts": {"query": "query: "}}
        tiny.write_json(model / "config_sentence_transformers.json", prompts)
    with caplog.at_level(logging.INFO, "cosimdb"):
        trained_on(model, empty, **settings)
    (record,) = [record for record in caplog.records if "pooling and" in record.getMessage()]
    assert record.levelname == level
    assert message in record.getMessage()


def test_a_graph_that_pools_is_no_guess(tmp_path, empty, caplog):
    with caplog.at_level(logging.INFO, "cosimdb"):
        trained_on(tiny.write(tmp_path / "model", pools=True), empty)
    assert "The encoder uses its ONNX file's own pooling and no prefix." in caplog.messages


def test_telemetry_is_off_before_onnxruntime_is_imported(model, empty, tmp_path):
    """The process gets only a pickled network, as a Dask worker does."""
    (tmp_path / "onnxruntime.py").write_text(
        "import os\nprint(os.environ['ORT_DISABLE_TELEMETRY'])\nraise SystemExit"
    )
    said = subprocess.check_output(
        [sys.executable, "-c", "import pickle, sys; pickle.load(sys.stdin.buffer).vector('red')"],
        input=pickle.dumps(network_of(trained_on(model, empty))),
        cwd=tmp_path,
        env=os.environ | {"ORT_DISABLE_TELEMETRY": "0"},
    )
    assert said.strip() == b"1"


@pytest.mark.parametrize("name", ["store", "export"])
def test_a_released_store_gives_the_same_answers(released, name):
    store = cosimdb.open(released / name)
    for text, expected in json.loads((released / "answers.json").read_text()).items():
        assert probabilities(store, text) == pytest.approx(expected, abs=1e-3)


def test_a_released_store_keeps_its_vectors_until_a_setting_changes(released, encoded):
    store = cosimdb.open(released / "store", threads=1)
    store.ingest([{"text": "plum pear", "labels": ["Fruit"]}])
    store.retrain()
    store.retrain(full=True)
    assert encoded == ["plum pear"]
    store.retrain(settings={"encoder_prefix": ""})
    assert "red apple" in encoded


def test_a_released_store_that_lacks_its_weights_can_fetch_them(released, tmp_path):
    store = cosimdb.open(released / "incomplete", threads=1)
    with pytest.raises(cosimdb.CosimError, match="cannot be used"):
        store.classify_text("pear")
    store.retrain(settings={"encoder": ""})
    store.retrain(settings={"encoder": tiny.write(tmp_path / "model", external=True)})
    assert firsts(store, ["pear"]) == {"pear": "Fruit"}
