import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from itertools import permutations

import pytest
from fastapi.testclient import TestClient

import cosimdb
from cosimdb.server import create_app

MARKUP = "<img src=x onerror=alert(1)> '; DROP TABLE documents"
WORDS = {
    "0110": "kayak paddle river rapids spraydeck",
    "110": "sail mast harbour keel rigging",
    "A/B & 50%?": "tent pegs canvas flysheet groundsheet",
}
CATEGORIES = [
    {"id": "boats", "name": "Boats", "parent": ""},
    {"id": "0110", "name": "Kayaks", "parent": "boats"},
    {"id": "110", "name": "Sailing Yachts", "parent": "boats"},
    {"id": "A/B & 50%?", "name": f"Tents {MARKUP}", "parent": ""},
    {"id": "5221", "name": "Commercial Banking", "parent": ""},
    {"id": "52211", "name": "Commercial Banking", "parent": "5221"},
    {"id": "52212", "name": "Children’s Savings Boxes", "parent": "5221"},
    {"id": "52213", "name": "Battery Loans", "parent": "5221"},
    {"id": "spares", "name": "Spares", "parent": ""},
    *({"id": f"p{n}", "name": f"Pièce {n:03}", "parent": "spares"} for n in range(230)),
]
MISFILED = [
    {"id": "long", "text": "=kayak paddle river\n" * 200, "labels": ["110"], "shelf": "7"},
    {"id": "twin 1", "text": f"tent pegs {MARKUP}", "labels": ["110"]},
    {"id": "twin 2", "text": f"tent pegs {MARKUP}", "labels": ["A/B & 50%?"]},
]


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Shared, so never changed."""
    store = cosimdb.open(tmp_path_factory.mktemp("server") / "shop", threads=1)
    documents = [
        {"text": " ".join(three), "labels": [label]}
        for label, words in WORDS.items()
        for three in permutations(words.split(), 3)
    ]
    store.ingest(documents + MISFILED, hierarchy=CATEGORIES)
    store.retrain()
    return store


@pytest.fixture
def own_shop(shop, tmp_path):
    return cosimdb.open(shutil.copytree(shop.path, tmp_path / "shop", symlinks=True), threads=1)


@pytest.fixture(scope="session")
def connect():
    def connect(store, peer="127.0.0.1", **options):
        return TestClient(create_app(store, **options), "http://localhost", client=(peer, 1))

    return connect


@pytest.fixture(scope="session")
def client(shop, connect):
    with connect(shop) as client:
        yield client


@pytest.fixture
def serve():
    """Starts `cosimdb serve` in a process of its own, and gives that and its address."""

    @contextmanager
    def serving(store, *options):
        command = [sys.executable, "-m", "cosimdb", "serve", store.path, *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                announcement = next(line for line in server.stderr if line.startswith("Serving"))
                yield server, re.search(r" at (http\S+)", announcement)[1]
            finally:
                server.terminate()

    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(serving(*arguments))
