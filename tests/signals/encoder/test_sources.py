"""Downloads, from a hub on this machine. Its client reads its settings once, at its import."""

import json
import os
import subprocess
import sys
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

from tests.signals.encoder import tiny

COMMIT = "0123456789" * 4
PROGRAM = """
from cosimdb import CosimError
from cosimdb.signals.encoder.loader import fetch
try:
    print("width", fetch("market/tiny").configured().width)
except CosimError as error:
    print(error)
"""


class Hub(ThreadingHTTPServer):
    def __init__(self, model, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.model = model
        self.home = home
        self.refused = ""
        self.stalled = False
        self.closing = Event()

    def fetch(self):
        """Return what another process prints when it fetches the model."""
        environment = {name: value for name, value in os.environ.items() if name[:3] != "HF_"}
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{self.server_port}"
        environment["HF_HOME"] = str(self.home)
        environment["HF_HUB_DISABLE_TELEMETRY"] = "1"
        environment["HF_HUB_ETAG_TIMEOUT"] = "1" if self.stalled else "60"
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.check_output(command, env=environment, text=True, timeout=120)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        name = self.path.partition("/resolve/")[2].partition("/")[2]
        if hub.stalled:
            hub.closing.wait()
        elif name and name == hub.refused:
            self.send_error(403)
        elif name:
            self.send((hub.model / name).read_bytes())
        else:
            files = [file.relative_to(hub.model) for file in hub.model.rglob("*.*")]
            siblings = [{"rfilename": file.as_posix()} for file in files]
            self.send(json.dumps({"id": "market/tiny", "siblings": siblings}).encode())

    def do_HEAD(self):
        self.do_GET()

    def send(self, body):
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)


@pytest.fixture
def hub(tmp_path):
    model = tiny.write(tmp_path / "model", external=True)
    tiny.write_modules(model, "Dense")
    tiny.write_dense(model / "2_Dense", tiny.WIDTH, 16)
    tiny.write_json(model / "sentence_bert_config.json", {"do_lower_case": True})
    with Hub(model, tmp_path / "home") as server:
        Thread(target=server.serve_forever).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_a_stalled_hub_times_out(hub):
    hub.stalled = True
    assert "download from the Hugging Face hub failed: timed out" in hub.fetch()


def test_a_whole_download_serves_when_the_hub_stalls(hub):
    assert hub.fetch() == "width 16\n"
    hub.stalled = True
    assert hub.fetch() == "width 16\n"


@pytest.mark.parametrize(
    "name",
    [
        "sentence_bert_config.json",
        "onnx/model.onnx",
        "onnx/model.onnx_data",
        "2_Dense/model.safetensors",
    ],
)
def test_a_failed_download_is_reported_as_that_until_it_succeeds(hub, name):
    hub.refused = name
    for _ in range(2):
        assert f"the download of {name} for the encoder market/tiny failed" in hub.fetch()
    hub.stalled = True
    assert "download from the Hugging Face hub failed" in hub.fetch()
    hub.stalled = False
    hub.refused = ""
    assert hub.fetch() == "width 16\n"


def test_an_earlier_download_that_left_out_the_list_of_modules_is_not_used(hub):
    hub.fetch()
    next(hub.home.glob("hub/*/snapshots/*/modules.json")).unlink()
    hub.stalled = True
    assert "download from the Hugging Face hub failed" in hub.fetch()


def test_a_file_that_the_hub_does_not_list_is_the_fault_of_the_model(hub):
    (hub.model / "onnx/model.onnx").unlink()
    assert "it has no onnx/model.onnx" in hub.fetch()
