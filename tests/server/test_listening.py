import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from unittest.mock import Mock

import httpx
import pytest

import cosimdb
from cosimdb.server import application


def test_no_request_fails_while_generations_change(serve, own_shop):
    _, address = serve(own_shop, "--port", "0")

    def learn():
        own_shop.ingest([{"id": "new", "text": "propeller shaft", "labels": ["p3"]}])
        own_shop.retrain()

    with httpx.Client(base_url=address, trust_env=False) as client, ThreadPoolExecutor(1) as pool:

        def ask(**options):
            response = client.post("/classify", json={"text": "bent propeller", **options})
            return response.raise_for_status().json()["labels"]

        assert ask() == []
        learning = pool.submit(learn)
        while not learning.done():
            assert {*ask(), *ask(explain=True)} <= {"p3"}
        learning.result()
        assert ask() == ["p3"]


def test_off_loopback_a_token_is_made_for_writing(shop, monkeypatch, caplog):
    server = Mock()
    listener = Mock(getsockname=lambda: ("192.0.2.1", 8000))  # no such port is really opened
    monkeypatch.setattr(application, "_listen", lambda *_: nullcontext(listener))
    monkeypatch.setattr(application.uvicorn, "Server", server)
    monkeypatch.delenv("COSIMDB_TOKEN", raising=False)
    with caplog.at_level("INFO", "cosimdb"):
        shop.serve(host="192.0.2.1", edit=True)
    monkeypatch.setenv("COSIMDB_TOKEN", "one" * 5)
    shop.serve(host="192.0.2.1", edit=True)
    configs = [call.args[0] for call in server.call_args_list]
    made, given = (config.app.state.permission.token for config in configs)
    assert len(made) > 20 and made in caplog.text
    assert given == "one" * 5


def test_a_taken_port_is_one_message(shop):
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(cosimdb.CosimError, match="another --port"):
        shop.serve(port=taken.getsockname()[1])


def test_a_missing_store_is_refused_before_listening(tmp_path):
    with pytest.raises(cosimdb.CosimError, match="no store"):
        cosimdb.open(tmp_path / "none").serve(port=0)


def test_a_missing_extra_names_the_install_command():
    code = "import sys; sys.modules['fastapi'] = None; import cosimdb.server"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install '.[serve]'" in done.stderr
