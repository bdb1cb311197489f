import ast
import logging
import os
import shutil
import subprocess
import sys

from cosimdb.kernels.jit import cache, compiling, signatures

PROGRAM = """
import numpy as np
from cosimdb.kernels.sparse import count_columns as kernel
totals = np.zeros(1, np.int8)  # no job has this type, so no other kernel is compiled
kernel(np.zeros(3, np.int32), 1, totals)
print(int(totals[0]), "warm" if kernel.stats.cache_hits else "compiled")
"""


def run(folder, prepare=""):
    home = {"XDG_CACHE_HOME": str(folder / "home"), "PYTHONPATH": str(folder)}
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | home
    command = [sys.executable, "-B", "-c", prepare + PROGRAM]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def test_machine_code_is_reused_without_writing_and_never_after_an_upgrade(tmp_path):
    package = tmp_path / "cosimdb"
    shutil.copytree(cache.PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    assert run(tmp_path) == "3 compiled"
    read_only = (
        "import sys\n"
        "def guard(event, details):\n"
        "    if event == 'os.mkdir' or event == 'open' and details[2] & 3:\n"
        "        raise PermissionError(13, 'read-only')\n"
        "sys.addaudithook(guard)\n"
    )
    assert run(tmp_path, read_only) == "3 warm"
    with (package / "kernels/ragged.py").open("a") as another_file:
        another_file.write("UPGRADED = True\n")
    assert run(tmp_path) == "3 compiled"
    assert len(list(package.glob("__pycache__/kernels-*"))) == 1


def test_every_kernel_is_in_a_folder_that_the_digest_covers():
    for file in cache.PACKAGE.rglob("*.py"):
        functions = ast.walk(ast.parse(file.read_text("utf-8")))
        marks = {
            ast.unparse(it) for node in functions for it in getattr(node, "decorator_list", ())
        }
        assert file.parent.name in cache.SOURCES or not marks & {"kernel", "inline"}, file


def test_a_signature_reads_back_as_it_was_written():
    for job in signatures.jobs():
        assert [signatures.spell(*signatures.parse(it)) for it in job] == job


def test_the_message_says_whether_the_result_is_kept(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "cosimdb")
    (tmp_path / "file").touch()
    for home in ("folder", "file"):
        monkeypatch.setattr(cache, "folders", lambda home=home: [tmp_path / home / "kernels"])
        work = compiling._Work()
        work.begin("one()")
        work.begin("another()")
    kept, lost = caplog.messages
    assert "is kept" in kept and "at every start" in lost and str(tmp_path / "file") in lost


def test_a_second_process_compiles_into_the_same_cache(tmp_path, monkeypatch):
    signature = next(it for it in signatures.jobs()[0] if "count_columns" in it)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "folders", cache.folders.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    assert not cache.find(signature)
    assert compiling._start_helper([signature]).wait() == 0
    assert cache.find(signature)
