"""The nightly job of the manual, run as it is printed, on good nights and bad."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import cosimdb
from tests import shop

DOCS = Path(__file__).parents[2] / "docs"
SCRIPT = re.findall(
    r"```sh\n(#!/bin/sh.*?)```", (DOCS / "updates.md").read_text("utf-8"), re.DOTALL
)[0]
EXPORT = (DOCS / "example/products.csv").read_text("utf-8")
SLIPS = {
    "cut short": "".join(EXPORT.splitlines(keepends=True)[:30]),
    "cut within a label": EXPORT.rstrip()[:-2],
    "empty": "",
    "only a header": EXPORT.splitlines()[0],
    "ids as decimals": re.sub(r"^(\d+),", r"\1.0,", EXPORT, flags=re.MULTILINE),
    "blank texts": re.sub(r"^(\d+),.*,", r"\1,,", EXPORT, flags=re.MULTILINE),
    "a spreadsheet error": EXPORT.replace(",kayaks", ",#REF!", 1),
}


@pytest.fixture
def night(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DOCS / "example/taxonomy.csv", tmp_path)

    def run(export):
        Path("export.csv").write_text(export, "utf-8")
        commands = re.findall(r"^cosimdb (.*)", SCRIPT, re.MULTILINE)
        return next(filter(None, (cli(*shlex.split(it)).code for it in commands)), 0)

    assert "set -e" in SCRIPT and run(EXPORT) == 0
    return run


def test_no_bad_night_changes_the_store(night):
    store = cosimdb.open("store")
    before = shop.generation(store)
    assert {slip: night(export) for slip, export in SLIPS.items()} == dict.fromkeys(SLIPS, 1)
    assert night(EXPORT) == 0 and shop.generation(store) == before


def test_a_revision_outlasts_the_old_files(night):
    store = cosimdb.open("store")
    store.revise([("kayaks", "paddles")])
    assert night(EXPORT) == 1
    assert night(EXPORT.replace(",kayaks", ",paddles")) == 0
    assert "kayaks" not in shop.candidates(store, "sea kayaks")
