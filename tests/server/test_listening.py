import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import cosimdb


def test_no_request_fails_while_generations_change(address, live_shop):
    def learn():
        live_shop.ingest([{"id": "new", "text": "propeller shaft", "labels": ["p3"]}])
        live_shop.retrain()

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
