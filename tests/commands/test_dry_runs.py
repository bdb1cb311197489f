"""A dry run says what would happen, and leaves every file and folder as it was."""

import tempfile

import pytest

import cosimdb
from cosimdb import CosimError, StoreBusyError
from cosimdb.store.generations import Folder
from tests import shop
from tests.shop import row
from tests.store.test_formats import unpacked


def on_disk(folder):
    """A folder's time shows even a file that came and went."""
    paths = [folder, *folder.rglob("*")]
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in paths}


def commands(old, new, folder):
    rows = [row("new", "paddle", old), row("bad", "no label")]
    rejects = folder / "bad.jsonl"
    return {
        "ingest": lambda store, **dry: store.ingest(rows, rejects=rejects, **dry),
        "retrain": lambda store, **dry: store.retrain(**dry),
        "full": lambda store, **dry: store.retrain(full=True, **dry),
        "revise": lambda store, **dry: store.revise([(old, new)], output=folder / "a.csv", **dry),
        "rollback": lambda store, **dry: store.rollback(**dry),
    }


NAMES = ["ingest", "retrain", "full", "revise"]
CASES = [("format 1", name) for name in NAMES]  # which has nothing to roll back
CASES += [(state, name) for state in ("untidy", "torn copy") for name in [*NAMES, "rollback"]]


@pytest.mark.parametrize(("state", "name"), CASES)
def test_a_dry_run_changes_nothing_and_foretells_the_real_one(
    store, tmp_path, tmp_path_factory, monkeypatch, state, name
):
    command = commands("kayak", "canoe", tmp_path)[name]
    if state == "format 1":
        store = unpacked(tmp_path)
        command = commands("kayaks", "tents", tmp_path)[name]
    else:
        store.delete("kayak-0-0")
        store.review.decide("kayak-0-1", ["canoe"])
        (store.path / "generations/000004-killed").mkdir()
    if state == "torn copy":
        for file in ("origin", "current", "lock"):
            (store.path / file).unlink()
        (store.path / "current").symlink_to("generations/000004-killed")
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = on_disk(tmp_path)
    foretold = command(store, dry_run=True)["summary"]
    assert on_disk(tmp_path) == before
    assert list(scratch.iterdir()) == []
    assert command(store)["summary"] == foretold.replace("Would undo", "Undid")
    assert on_disk(tmp_path) != before


def test_a_dry_run_of_the_first_ingest_makes_no_folder(tmp_path):
    before = on_disk(tmp_path)
    store = cosimdb.open(tmp_path / "new/store")
    assert store.ingest(shop.documents(), dry_run=True)["added"] == 72
    assert on_disk(tmp_path) == before


def test_a_dry_run_refuses_the_folders_that_a_real_one_does(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(CosimError, match="holds other files"):
        cosimdb.open(tmp_path).ingest(shop.documents(), dry_run=True)
    with pytest.raises(CosimError, match="there is no store"):
        cosimdb.open(tmp_path).retrain(dry_run=True)


def test_a_dry_run_does_not_wait_for_a_writer(store):
    with Folder(store.path).locked(wait=0):
        assert store.ingest([row("new", "paddle", "canoe")], dry_run=True)["added"] == 1


def test_a_dry_run_that_loses_its_generation_does_not_report_damage(store, monkeypatch):
    from cosimdb.store import decisions

    def overtaken(*_):
        monkeypatch.undo()
        cosimdb.open(store.path, threads=1).retrain()
        return decisions.TakenIn()

    store.delete("kayak-0-0")
    monkeypatch.setattr(decisions, "take_in", overtaken)
    with pytest.raises(StoreBusyError, match="during the dry run"):
        store.retrain(dry_run=True)
