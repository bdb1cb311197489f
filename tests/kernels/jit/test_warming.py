"""Follow docs/deploy.md, with the kernels that the other tests have compiled already."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import cosimdb
from cosimdb.kernels.jit import folders, signatures

READ_ONLY = """
import sys
def guard(event, details):
    if event == "os.mkdir" or event == "open" and details[2] & 3 and details[0] not in (1, 2):
        raise PermissionError(13, "read-only")
sys.addaudithook(guard)
"""
COMMANDS = """
import cosimdb, uvicorn
from cosimdb.cli import main
uvicorn.Server.run = lambda server, sockets: print('{"served": true}')
for store in sys.argv[1:]:
    for command, *rest in (
        ["classify", "--text", "kayak", "--explain", "--level", "1"],
        ["sql", "SELECT count(*) AS n FROM categories"],
        ["serve", "--port", "0"],
    ):
        sys.argv[1:] = command, store, *rest
        try:
            main()
        except SystemExit as end:
            assert not end.code
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The environment of a container that has been warmed."""
    kept = cosimdb.warm()
    folder = tmp_path_factory.mktemp("kernels")
    shutil.copytree(kept, folder / kept.name)
    bare = {k: v for k, v in os.environ.items() if k not in ("HOME", "TMPDIR", "XDG_CACHE_HOME")}
    return bare | {"NUMBA_CACHE_DIR": str(folder), "PYTHONPATH": str(folders.PACKAGE.parent)}


def run(image, program, *arguments):
    command = [sys.executable, "-B", "-c", program, *arguments]
    ran = subprocess.run(command, env=image, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran


def test_a_warmed_image_answers_without_writing_or_compiling(image, shops, tmp_path):
    store = shops["cosim"]
    store.export(tmp_path / "model", model_only=True)
    ran = run(image, READ_ONLY + COMMANDS, store.path, tmp_path / "model")
    assert "Compiling" not in ran.stderr
    printed = list(map(json.loads, ran.stdout.splitlines()))
    assert [answer["labels"] for answer in printed[::3]] == [["boats"]] * 2
    assert printed[1::3] + printed[2::3] == [{"n": 12}] * 2 + [{"served": True}] * 2


def test_warming_covers_every_kind_of_job(image):
    program = "import json, tools.signatures as tool; print(json.dumps(sum(tool.record(), [])))"
    used = json.loads(run(image, program).stdout)
    assert set(used) == set().union(*signatures.jobs()), "run python -m tools.signatures"


def test_every_public_kernel_is_listed():
    listed = signatures.LIST.read_text("utf-8")
    files = [file for name in folders.SOURCES for file in (folders.PACKAGE / name).glob("*.py")]
    for file in files:
        for name in re.findall(r"@kernel\ndef ([a-z]\w*)", file.read_text("utf-8")):
            assert f".{file.stem}.{name}(" in listed, "give it a job in tools/signatures.py"


def test_warming_fails_where_nothing_can_be_kept(cli, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(folders, "candidates", lambda: [tmp_path / "file/kernels"])
    code, _, message = cli("warm")
    assert code == 1 and "NUMBA_CACHE_DIR" in message
