import shutil

import pytest

import cosimdb
from cosimdb.signals.encoder.network import Network
from cosimdb.signals.encoder.sources import open_source
from tests.signals.encoder import market, tiny


@pytest.fixture(scope="session")
def folder():
    """The real model's files. Only a failed download is a reason to skip."""
    try:
        files = open_source(market.MODEL)
        files.get(market.GRAPH)
        return files.get("tokenizer.json").parent
    except cosimdb.CosimError as error:
        pytest.skip(f"the model could not be downloaded: {error}")


@pytest.fixture(scope="session")
def trained(folder, tmp_path_factory):
    store = cosimdb.open(tmp_path_factory.mktemp("market") / "store", threads=2)
    store.ingest(market.documents())
    store.retrain(settings={"encoder": market.MODEL, "drift": 0})
    return store


@pytest.fixture
def store(trained, tmp_path):
    shutil.copytree(trained.path, tmp_path / "store", symlinks=True)
    return cosimdb.open(tmp_path / "store", threads=1)


@pytest.fixture
def model(tmp_path):
    """The folder of a made-up encoder."""
    return tiny.write(tmp_path / "model")


@pytest.fixture
def encoded(monkeypatch):
    """The texts that go through the network from now on."""
    texts = []
    usual_vector = Network.vector

    def note_and_encode(network, text):
        texts.append(text)
        return usual_vector(network, text)

    monkeypatch.setattr(Network, "vector", note_and_encode)
    return texts
