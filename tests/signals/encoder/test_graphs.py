"""Weights that an ONNX file keeps in other files."""

import shutil
from dataclasses import replace

import onnx
import pytest
from numpy.testing import assert_allclose

from cosimdb import CosimError
from cosimdb.signals.encoder.loader import fetch
from tests.signals.encoder import tiny

WEIGHTS = "onnx/model.onnx_data"
APPLE = tiny.token_vectors("[CLS] apple [SEP]").mean(axis=0)


@pytest.fixture
def model(tmp_path):
    return tiny.write(tmp_path / "model", external=True)


def test_external_weights_are_read_with_the_graph(model):
    network = fetch(str(model))
    shutil.rmtree(model)
    assert list(network.external) == ["model.onnx_data"]
    assert_allclose(network.configured().vector("apple"), APPLE, atol=1e-6)


def test_the_working_directory_is_never_searched(model, monkeypatch):
    network = replace(fetch(str(model)), external={})
    monkeypatch.chdir(model / "onnx")
    with pytest.raises(CosimError, match="cannot be used"):
        network.vector("apple")


@pytest.mark.parametrize("location", ["../../elsewhere", "..\\..\\elsewhere", "{}/elsewhere"])
def test_a_location_outside_the_folder_is_refused(model, tmp_path, location):
    (model / WEIGHTS).rename(tmp_path / "elsewhere")
    graph = onnx.load(model / "onnx/model.onnx", load_external_data=False)
    for tensor in (*graph.graph.initializer, graph.graph.node[0].attribute[0].t):
        tensor.external_data[0].value = location.format(tmp_path)
    (model / "onnx/model.onnx").write_bytes(graph.SerializeToString())
    with pytest.raises(CosimError, match="elsewhere, which is outside its own folder"):
        fetch(str(model))


def test_a_link_out_of_the_folder_is_followed_only_to_where_the_graph_lies(model, tmp_path):
    (tmp_path / "blobs").mkdir()
    (model / WEIGHTS).symlink_to((model / WEIGHTS).rename(tmp_path / "blobs/1"))
    with pytest.raises(CosimError, match="link to a file outside"):
        fetch(str(model))
    graph = model / "onnx/model.onnx"
    graph.symlink_to(graph.rename(tmp_path / "blobs/2"))
    assert_allclose(fetch(str(model)).vector("apple"), APPLE, atol=1e-6)


def test_weights_that_are_cut_short_or_missing_are_named(model):
    (model / WEIGHTS).write_bytes((model / WEIGHTS).read_bytes()[:-1])
    with pytest.raises(CosimError, match="onnx_data, is cut short"):
        fetch(str(model))
    (model / WEIGHTS).unlink()
    with pytest.raises(CosimError, match=f"has no {WEIGHTS}"):
        fetch(str(model))
