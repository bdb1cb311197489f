import ast
import os
import shutil
import subprocess
import sys

from cosimdb.kernels import cache

PROGRAM = """
import numpy as np
from cosimdb.kernels.sparse import count_columns as kernel
totals = np.zeros(1, np.float32)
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
        assert file.parent.name in cache.SOURCES or not marks & {"kernel", "tight"}, file
