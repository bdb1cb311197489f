"""No command destroys a user's file, and exit code 1 means that the store has not changed."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cosimdb.cli import commands
from cosimdb.commands import evaluate
from cosimdb.writers import rows
from tests import shop

CSV = "id,text,label\nx,dry bag,kayak\n"


@pytest.fixture(autouse=True)
def _beside_the_store(store, monkeypatch):
    monkeypatch.chdir(store.path.parent)
    Path("in.csv").write_text(CSV)
    Path("moves.csv").write_text("old,new\nkayak,canoe\n")


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("classify store in.csv -o in.csv", "an input"),
        ("classify store in.csv -o link.csv", "an input"),
        ("classify store . -o in.csv", "an input"),
        ("evaluate store in.csv --report in.csv", "an input"),
        ("compare store in.csv -o in.csv", "an input"),
        ("revise store moves.csv -o moves.csv", "an input"),
        ("revise store moves.csv --names in.csv -o in.csv", "an input"),
        ("sql store FROM'i*.csv' -o in.csv", "an input"),
        ("audit store -o store/lock", "inside the store"),
        ("export store store/out", "inside the store"),
        ("revise store moves.csv -o nowhere/out.csv", "does not exist"),
        ("revise store moves.csv -o .", "a folder"),
        ("ingest store in.csv --rejects nowhere/bad.jsonl", "does not exist"),
    ],
)
def test_an_output_is_checked_before_any_work(store, cli, command, cause):
    os.link("in.csv", "link.csv")
    before = files(), shop.generation(store)
    code, _, err = cli(*command.split())
    assert code == 1 and cause in err
    assert (files(), shop.generation(store)) == before


def test_a_dry_run_writes_nothing(cli):
    Path("in.csv").write_text(CSV + "y,oar,nonsense\n")
    before = files()
    assert cli("ingest", "store", "in.csv", "--rejects", "bad.jsonl", "--dry-run").code == 0
    assert cli("revise", "store", "moves.csv", "-o", "out.csv", "--dry-run").code == 0
    assert files() == before


def test_no_night_replaces_the_rejects_of_another(store, cli):
    for label in ("monday", "kayak", "tuesday", "tuesday"):
        Path("in.csv").write_text(CSV + f"y,oar,{label}\n")
        said = cli("ingest", "store", "in.csv", "--rejects", "bad.jsonl").err
    assert "set aside in bad.jsonl.2" in said
    kept = [json.loads(path.read_text())["labels"] for path in sorted(Path().glob("bad*"))]
    assert kept == [["monday"], ["tuesday"]]

    corrected = Path("bad.jsonl.2").read_text().replace('["tuesday"]', '["yacht"]')
    Path("bad.jsonl.2").write_text(corrected)
    assert store.ingest("bad.jsonl.2", rejects="bad.jsonl.2")["relabelled"] == 1
    assert Path("bad.jsonl.2").read_text() == corrected


def test_a_list_that_cannot_be_written_stops_the_revision(store, cli, monkeypatch):
    store.audit("unfiled", output="out.csv")
    monkeypatch.setattr(rows, "_write_csv", no_space)
    before = files(), shop.generation(store)
    code, _, err = cli("revise", "store", "moves.csv", "-o", "out.csv")
    assert code == 1 and "/out.csv cannot be written: No space" in err
    assert (files(), shop.generation(store)) == before


def test_a_report_that_fails_halfway_leaves_the_earlier_one(cli, monkeypatch):
    assert cli("evaluate", "store", "in.csv", "--report", "page.html").code == 0
    before = files()
    monkeypatch.setattr(evaluate, "evaluate", lambda *given: no_space(given[-1].write(b"<")))
    assert cli("evaluate", "store", "in.csv", "--report", "page.html").code == 1
    assert files() == before


def test_a_failure_after_the_change_does_not_exit_with_1(store, cli, monkeypatch):
    monkeypatch.setattr(commands, "print_json", no_space)
    code, _, err = cli("ingest", "store", "in.csv", "--json")
    assert code == 3 and "the work is done" in err
    assert "x" in shop.labels_of(store)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_query_with_no_traceback_and_no_leftovers(number):
    before = files()
    query = "FROM range(1000000000000)"
    command = [sys.executable, "-m", "cosimdb", "sql", "store", query, "-o", "out.csv"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while not any(Path().glob(".*partial*")) and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(number)
        assert (process.communicate()[1], process.returncode) == ("Interrupted.\n", 128 + number)
    assert files() == before


def test_an_export_replaces_an_earlier_one_but_no_file_of_the_users(store, cli):
    Path("gold.jsonl").write_text('{"text": "mine", "labels": ["kayak"]}')
    before = files()
    code, _, err = cli("export", "store", ".")
    assert code == 1 and "not from an earlier export" in err and files() == before
    store.ingest("gold.jsonl", gold=True)
    store.export("out")
    store.rollback()
    store.export("out")
    assert Path("out/gold.jsonl").read_text() == ""
