"""Our cache, and the fallback to numba's, each in new processes on a copy of the package."""

import ast
import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest

from cosimdb.kernels.jit import folders, signatures
from cosimdb.kernels.ragged import Csr, Lists

UNTESTED = """
import numba
numba.__version__ = "0.99.0"
"""
READ_ONLY = """
import os, sys
def guard(event, details):
    if event == "os.mkdir" or event == "open" and details[2] & 3:
        raise PermissionError(13, "read-only")
sys.addaudithook(guard)
os.access = lambda path, mode, usual=os.access: mode != os.W_OK and usual(path, mode)
"""
COUNT = """
import logging
import numpy as np
logging.basicConfig(level=logging.INFO)
from cosimdb.kernels.sparse import count_columns as kernel
totals = np.zeros(1, np.int8)  # no job has this type, so no other kernel is compiled
kernel(np.zeros(3, np.int32), 1, totals)
print(int(totals[0]), "warm" if kernel.stats.cache_hits else "compiled")
"""
WARM = """
import cosimdb
from cosimdb.kernels.jit import signatures
signatures.jobs = lambda: [["kernels.sparse.count_columns(int32[::1], int64, int8[::1])"]]
try:
    print(cosimdb.warm())
except cosimdb.CosimError as error:
    print(error)
"""
on_any_numba = pytest.mark.parametrize("version", ["", UNTESTED], ids=["tested", "untested"])


@pytest.fixture
def package(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(folders.PACKAGE, tmp_path / "cosimdb", ignore=ignore)


def run(package, program, **variables):
    """Return what a program prints, and what it logs."""
    root = package.parent
    environment = os.environ | {"XDG_CACHE_HOME": str(root / "home"), "PYTHONPATH": str(root)}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", "-c", program]
    ran = subprocess.run(
        command, cwd=root, env=environment | variables, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.strip(), ran.stderr


@on_any_numba
def test_machine_code_is_reused_but_never_after_an_upgrade(package, version):
    printed, logged = run(package, version + COUNT)
    assert printed == "3 compiled" and logged.count("The result is kept") == 1
    assert run(package, version + COUNT) == ("3 warm", "")
    with (package / "kernels/ragged.py").open("a") as another_file:
        another_file.write("UPGRADED = True\n")
    assert run(package, version + COUNT)[0] == "3 compiled"
    assert len(list(package.glob("__pycache__/kernels-*"))) == 1


@on_any_numba
def test_kernels_run_with_one_warning_where_nothing_can_be_kept(package, version):
    printed, logged = run(package, version + READ_ONLY + COUNT)
    assert printed == "3 compiled"
    assert logged.count("at every start") == 1 and str(package / "__pycache__") in logged
    assert "NUMBA_CACHE_DIR" in run(package, version + READ_ONLY + WARM)[0]


def test_a_warmed_folder_is_used_without_writing(package):
    run(package, WARM)
    assert run(package, READ_ONLY + COUNT) == ("3 warm", "")


def test_on_an_untested_numba_a_warmed_folder_is_used_only_if_writable(package, tmp_path):
    chosen = {"NUMBA_CACHE_DIR": str(tmp_path / "chosen")}
    kept, _ = run(package, UNTESTED + WARM, **chosen)
    assert kept.startswith(str(tmp_path / "chosen/kernels-"))
    assert run(package, UNTESTED + COUNT, **chosen) == ("3 warm", "")
    printed, logged = run(package, UNTESTED + READ_ONLY + COUNT, **chosen)
    assert printed == "3 compiled" and "numba 0.99.0" in logged


def test_the_fallback_leaves_our_internals_and_other_libraries_alone(package, tmp_path):
    (tmp_path / "library.py").write_text("import numba\n@numba.njit(cache=True)\ndef f(): pass\n")
    program = """
import sys, cosimdb.kernels.sparse, library
assert "cosimdb.kernels.jit.internals" not in sys.modules
print(library.f.stats.cache_path)
"""
    assert run(package, UNTESTED + program)[0] == str(tmp_path / "__pycache__")


def test_the_fallback_does_not_cache_in_a_folder_that_numba_picks(package):
    program = COUNT + "print(kernel.stats.cache_path)"
    printed, _ = run(package, UNTESTED + program, NUMBA_CACHE_LOCATOR_CLASSES="InTreeCacheLocator")
    assert printed == "3 compiled\nNone"


def test_the_fallback_gives_the_same_answers(package):
    """Finding terms takes named tuples, and calls `inline` functions."""
    program = """
from cosimdb.text.terms import Analyser, find_terms
from cosimdb.text.words import split
terms = find_terms(split(["Red kayaks, red paddles", "漢字"]), Analyser())
print([array.tolist() for array in terms])
"""
    assert run(package, UNTESTED + program)[0] == run(package, program)[0]


def test_a_second_process_compiles_the_rest_of_a_job_into_the_same_cache(package):
    program = """
import os
from cosimdb.kernels.jit import internals, second_process, signatures
os.sched_getaffinity = lambda _: {0, 1}
job = [f"kernels.sparse.count_columns(int32[::1], int64, int{bits}[::1])" for bits in (8, 16)]
signatures.jobs = lambda: [job]
second_process.MIN_SIGNATURES = 1
second_process.start = lambda missing, usual=second_process.start: usual(missing).wait()
internals.warm(job[:1])
print(bool(internals.find(job[1])))
"""
    assert run(package, program)[0] == "True"


def test_every_kernel_is_in_a_folder_that_the_digest_covers():
    for file in folders.PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            decorators = set(map(ast.unparse, getattr(node, "decorator_list", ())))
            if decorators & {"kernel", "inline"}:
                assert file.parent.name in folders.SOURCES, file


def test_a_listed_signature_reads_back_as_it_was_written():
    for job in signatures.jobs():
        assert [signatures.spell(*signatures.parse(signature)) for signature in job] == job


def test_every_kind_of_argument_reads_back_as_the_type_that_numba_gives_it():
    row = np.zeros(3, np.int64)
    table = np.zeros((3, 3), np.float32)
    values = [
        True,
        None,
        1.5,
        row[::2],
        table,
        table.T,
        table[::2, ::2],
        np.frombuffer(b"12345678"),
    ]
    values += [(1, 2), (1, row), Lists(row, row), Csr(row, row, table)]
    kinds = (*map(numba.typeof, values), numba.types.Omitted(None))
    assert signatures.parse(signatures.spell(Csr, kinds)) == (Csr, kinds)
