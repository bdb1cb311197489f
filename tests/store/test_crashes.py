import subprocess
import sys

import duckdb

from tests import shop
from tools.kills import run_trial

DIES_HALFWAY = """
import os, sys, cosimdb
def progress(stage, done, total):
    if stage == "Fitting clusters":
        os.kill(os.getpid(), 9)
cosimdb.open(sys.argv[1], progress=progress).retrain()
"""


@shop.every_method
def test_a_retrain_killed_halfway_leaves_the_old_model_and_the_next_succeeds(store):
    store.ingest([shop.row("x", "paddle", "canoe")])
    with duckdb.connect(store.path / "current/cosimdb.duckdb", read_only=True) as shell:
        assert subprocess.run([sys.executable, "-c", DIES_HALFWAY, store.path]).returncode == -9
        assert (shop.first(store, "kayak"), shop.first(store, "paddle")) == ("kayak", None)
        store.retrain()
        assert shell.sql("SELECT count(*) FROM documents").fetchall() == [(73,)]
    assert shop.first(store, "paddle") == "canoe"
    assert len(list(store.path.glob("generations/000004-*"))) == 1


def test_kills_and_a_lack_of_space_lose_nothing_that_was_acknowledged(tmp_path):
    outcomes = run_trial(tmp_path, kills=3)
    assert sum(count for outcome, count in outcomes.items() if "killed" in outcome) == 3
    assert outcomes["ingest out of space"] and outcomes["retrain out of space"]
    assert outcomes["answers meanwhile"]
