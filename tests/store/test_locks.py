"""A reader of files that never change needs no file locks."""

import json
import os
import shutil
import subprocess
import sys

import h5py
import pytest

import cosimdb
from tests import shop

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's locks")

MOUNT_WITHOUT_LOCKS = """
#define _GNU_SOURCE
#include <errno.h>
#include <sys/syscall.h>
#include <linux/fcntl.h>
#include <unistd.h>

static int refuse(void) { errno = ENOLCK; return -1; }
int flock(int file, int operation) { return refuse(); }
int fcntl(int file, int command, long argument) {
    if (command == F_GETLK || command == F_SETLK || command == F_SETLKW) return refuse();
    return syscall(SYS_fcntl, file, command, argument);
}
int fcntl64(int file, int command, long argument) { return fcntl(file, command, argument); }
"""
READER = """
import json, sys, cosimdb
store = cosimdb.open(sys.argv[1], threads=2)
print(json.dumps([store.classify_text("kayak", explain=True), store.status()["categories"]]))
"""


def test_the_model_is_read_without_asking_for_a_lock(store):
    import fcntl

    (segment,) = shop.segments(store)
    with segment.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert shop.first(store, "kayak") == "kayak"


def test_plain_h5py_opens_the_model_before_and_after_cosimdb_does(store):
    (segment,) = shop.segments(store)
    with h5py.File(segment, "r"):
        assert shop.first(store, "kayak") == "kayak"
    with h5py.File(store.path / "current/clusters.h5", "r") as file:
        assert len(file["clusters/0/words"][:])


@pytest.mark.skipif(not shutil.which("cc"), reason="it needs a C compiler")
@pytest.mark.parametrize("model_only", [False, True])
def test_a_store_answers_on_a_mount_that_has_no_locks(store, tmp_path, model_only):
    library = tmp_path / "no_locks.so"
    compiling = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(compiling, input=MOUNT_WITHOUT_LOCKS, text=True, check=True)
    if model_only:
        place = tmp_path / "why? [it's] 100% *é#"
        store.export(place, model_only=True)
        store = cosimdb.open(place)
    environment = os.environ | {"LD_PRELOAD": str(library)}
    printed = subprocess.check_output([sys.executable, "-c", READER, store.path], env=environment)
    assert json.loads(printed) == [store.classify_text("kayak", explain=True), 12]
