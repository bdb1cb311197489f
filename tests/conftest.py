import gc
import io
import logging
import shutil
import signal
import sys
from typing import NamedTuple

import pandas  # noqa: F401 - the command line would keep it from loading later
import pytest
from hypothesis import HealthCheck, settings

import cosimdb
from cosimdb import cli as command_line
from cosimdb.settings import METHODS
from tests import shop, topics

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shops(tmp_path_factory):
    """The catalogue, trained by each method. Tests that change it take a copy."""
    return {
        method: shop.trained(tmp_path_factory.mktemp(method), shop.documents(), method)
        for method in METHODS
    }


@pytest.fixture
def method():
    """The default. `every_method` overrides it."""
    return "cosim"


@pytest.fixture
def store(shops, method, tmp_path):
    shutil.copytree(shops[method].path, tmp_path / "store", symlinks=True)
    return cosimdb.open(tmp_path / "store", threads=1)


@pytest.fixture
def empty(tmp_path):
    return cosimdb.open(tmp_path / "empty", threads=1)


@pytest.fixture(scope="session")
def vague(tmp_path_factory):
    """A store that is large enough to calibrate. It must not be changed."""
    return shop.trained(tmp_path_factory.mktemp("vague"), shop.vague_documents(4000))


@pytest.fixture(scope="session")
def first_library(tmp_path_factory):
    store = topics.stocked(tmp_path_factory.mktemp("library"))
    store.ingest(topics.documents(1200))
    store.retrain(settings={"drift": 0, "cluster_documents": 150})
    return store


@pytest.fixture
def library(first_library, tmp_path):
    """A calibrated store of many categories, which a test may change."""
    shutil.copytree(first_library.path, tmp_path / "library", symlinks=True)
    return cosimdb.open(tmp_path / "library", threads=1)


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process, and undoes what it sets for a process of its own."""
    log = logging.getLogger("cosimdb")
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(gc, "freeze", lambda: None)
    monkeypatch.setattr(gc, "set_threshold", lambda *_: None)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["cosimdb", *map(str, arguments)])
        pipe = io.BufferedReader(io.BytesIO(stdin.encode()))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            command_line.main()
        return Ran(ended.value.code, *capsys.readouterr())

    yield run
    log.setLevel(logging.NOTSET)
