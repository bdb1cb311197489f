import json
import sys

import huggingface_hub
import numpy as np
import pytest

import cosimdb
from cosimdb import CosimError
from cosimdb.signals.encoder.loader import fetch
from tests.signals.encoder.market import GRAPH, MODEL


@pytest.fixture
def copy(folder, tmp_path):
    """A folder with the graph and the tokenizer alone."""
    for name in (GRAPH, "tokenizer.json"):
        (tmp_path / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "model" / name).symlink_to((folder / name).resolve())
    return tmp_path / "model"


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "model_info", refuse)


def test_pooling_prefix_and_length_come_from_the_files(copy):
    plain = fetch(str(copy))
    prompts = {"prompts": {"query": "query: ", "document": "passage: "}}
    (copy / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    (copy / "sentence_bert_config.json").write_text('{"max_seq_length": 6}')
    short = fetch(str(copy)).vector("blue jeans for tall men")
    assert np.array_equal(short, plain.vector("query: blue jeans"))
    (copy / "1_Pooling").mkdir()
    flags = {"pooling_mode_mean_tokens": False, "pooling_mode_cls_token": True}
    (copy / "1_Pooling/config.json").write_text(json.dumps(flags))
    first_token = fetch(str(copy))
    assert first_token.pooling == ("cls",)
    assert not np.allclose(first_token.vector("blue jeans"), short, atol=0.05)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (GRAPH, None, "has no onnx/model.onnx"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        (GRAPH, "version https://git-lfs", "cannot be used as a sentence encoder"),
        ("tokenizer.json", "{", "cannot be used as a sentence encoder"),
        ("1_Pooling/config.json", '{"pooling_mode": "median"}', "its pooling, median,"),
        ("1_Pooling/config.json", '{"pooling_mode_median": true}', "its pooling, .*median,"),
        ("1_Pooling/config.json", "{", "its 1_Pooling/config.json is not JSON"),
    ],
)
def test_a_bad_folder_is_refused(copy, name, content, message):
    (copy / name).unlink(missing_ok=True)
    if content:
        (copy / name).parent.mkdir(exist_ok=True)
        (copy / name).write_text(content)
    with pytest.raises(CosimError, match=message):
        fetch(str(copy)).configured()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("none", "For no encoder, give --set encoder= "),
        ("./models/missing", "neither a folder nor a name"),
        ("models/missing", "no folder models/missing, and .* hub failed: no route"),
    ],
)
def test_a_wrong_name_leaves_the_store_as_it_was(store, offline, source, message):
    before = store.status()["generation"]
    with pytest.raises(CosimError, match=message):
        store.retrain(settings={"encoder": source})
    assert store.status()["generation"] == before


def test_an_earlier_download_serves_without_a_connection(folder, offline):
    assert fetch(MODEL).configured().width == 384


@pytest.mark.parametrize("package", ["huggingface_hub", "onnx", "onnxruntime", "tokenizers"])
def test_a_missing_package_names_the_extra(folder, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(CosimError, match=rf"{package}.*\[encoder\]"):
        fetch(MODEL)


def test_classifying_names_the_extra_too(trained, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(CosimError, match=r"\[encoder\]"):
        cosimdb.open(trained.path).classify_text("jeans")
