"""A copy that was taken during a write opens at its newest whole generation. Damage does not."""

import shutil

import duckdb
import pytest

import cosimdb
from cosimdb import CosimError
from cosimdb.store import generations
from cosimdb.store.generations import Folder
from cosimdb.store.manifest import Manifest
from tests import shop
from tests.shop import row
from tests.store.test_damage import spoil
from tests.store.test_portability import refuse

WARNING = "copied during a write"
FILES = ["cosimdb.duckdb", "clusters.h5", "segment-*", "manifest.json"]


def night(store, word):
    store.ingest([row(word, word, "canoe")])
    store.retrain()


def copied(store, tmp_path, keep_link=True):
    return shutil.copytree(store.path, tmp_path / "copy", symlinks=keep_link)


def newest(path):
    return max(path.glob("generations/*"))


def new_ids(store):
    return set(shop.labels_of(store)) - {document["id"] for document in shop.documents()}


def point(path, name):
    (path / "current").unlink()
    (path / "current").symlink_to(f"generations/{name}")


def documents_in_current(path):
    with duckdb.connect((path / "current/cosimdb.duckdb").resolve(), read_only=True) as client:
        return client.sql("SELECT count(*) FROM documents").fetchall()[0][0]


def goes_on_from_the_first_night(path, caplog):
    copy = cosimdb.open(path, threads=1)
    assert shop.first(copy, "paddle") == "canoe"
    assert new_ids(copy) == {"paddle"}
    assert caplog.text.count(WARNING) == 1
    copy.ingest([row("rudder", "rudder", "canoe")])
    assert new_ids(copy) == {"paddle", "rudder"}
    assert documents_in_current(path) == 74
    caplog.clear()
    copy = cosimdb.open(path, threads=1)
    copy.rollback()
    copy.rollback()
    assert new_ids(copy) == set()
    assert WARNING not in caplog.text


@pytest.mark.parametrize("how", ["lost", "cut"])
@pytest.mark.parametrize(
    ("files", "link"), [("*.duckdb", "kept"), ("*.duckdb", "dropped"), ("manifest.*", "kept")]
)
def test_an_incomplete_generation_is_passed_over(store, tmp_path, caplog, files, how, link):
    night(store, "paddle")
    store.ingest([row("oar", "oar", "canoe")])
    path = copied(store, tmp_path)
    for file in newest(path).glob(files):
        spoil(file, how)
    if link == "dropped":
        (path / "current").unlink()
    goes_on_from_the_first_night(path, caplog)


@pytest.mark.parametrize("link", ["kept", "dropped"])
@pytest.mark.parametrize("how", ["lost", "cut"])
@pytest.mark.parametrize("file", ["clusters.h5", "segment-*", "manifest.json"])
def test_a_writer_keeps_the_documents_of_an_incomplete_generation(store, tmp_path, file, how, link):
    night(store, "paddle")
    store.ingest([row("oar", "oar", "canoe")])
    path = copied(store, tmp_path)
    spoil(next(newest(path).glob(file)), how)
    if link == "dropped":
        (path / "current").unlink()
    copy = cosimdb.open(path, threads=1)
    assert shop.first(copy, "paddle") == "canoe"
    with pytest.raises(CosimError, match="retrain --full"):
        copy.retrain()
    assert shop.first(copy, "paddle") == "canoe"
    copy.retrain(full=True)
    assert new_ids(copy) == {"paddle", "oar"}


@pytest.mark.parametrize("named", ["000003-pruned", "000005-not-yet-copied"])
def test_a_link_to_nothing_is_passed_over(store, tmp_path, caplog, named):
    night(store, "paddle")
    path = copied(store, tmp_path)
    point(path, named)
    goes_on_from_the_first_night(path, caplog)


def test_a_link_that_was_copied_before_the_write_is_passed_over(store, tmp_path, caplog):
    night(store, "paddle")
    path = copied(store, tmp_path)
    point(path, min(path.glob("generations/*")).name)
    goes_on_from_the_first_night(path, caplog)


def test_a_followed_link_stands_in_for_the_generation_that_was_pruned(store, tmp_path, caplog):
    night(store, "paddle")
    path = copied(store, tmp_path, keep_link=False)
    shutil.rmtree(newest(path))
    goes_on_from_the_first_night(path, caplog)


def test_what_was_passed_over_is_kept_as_long_as_a_deleted_text(store, tmp_path):
    store.ingest([row("oar", "oar", "canoe")])
    path = copied(store, tmp_path)
    spoil(newest(path) / "cosimdb.duckdb", "cut")
    copy = cosimdb.open(path, threads=1)
    copy.delete("kayak-0-0")
    assert len(list(path.glob("generations/*/incomplete-*/cosimdb.duckdb"))) == 1
    for _ in range(3):
        copy.retrain()
    assert list(path.rglob("incomplete-*")) == []


def test_a_rollback_past_a_missing_generation_needs_force(store, tmp_path):
    night(store, "paddle")
    night(store, "oar")
    path = copied(store, tmp_path)
    next(path.glob("generations/000004-*/clusters.h5")).unlink()
    copy = cosimdb.open(path, threads=1)
    with pytest.raises(CosimError, match=r"these 4 changes .* --force"):
        copy.rollback()
    assert len(copy.rollback(force=True)["undone"]) == 4
    assert new_ids(copy) == set()


def test_a_copy_with_no_earlier_generation_says_that_there_is_no_way_back(store, tmp_path):
    night(store, "paddle")
    path = copied(store, tmp_path)
    shutil.rmtree(min(path.glob("generations/*")))
    with pytest.raises(CosimError, match="no way back"):
        cosimdb.open(path).rollback(force=True)


@pytest.mark.parametrize("file", FILES)
def test_the_same_lack_where_the_generation_was_written_is_damage(store, file):
    night(store, "paddle")
    before = sorted(store.path.glob("generations/*"))
    next(newest(store.path).glob(file)).unlink()
    with pytest.raises(CosimError, match="damaged or missing"):
        cosimdb.open(store.path).classify_text("kayak", explain=True)
    with pytest.raises(CosimError, match="damaged or missing"):
        cosimdb.open(store.path).delete("kayak-0-0")
    assert sorted(store.path.glob("generations/*")) == before


@pytest.mark.parametrize("named", ["000003-pruned", "000005-lost"])
def test_a_lost_generation_is_an_error_that_names_the_way_out(store, named):
    night(store, "paddle")
    point(store.path, named)
    for command in (store.status, store.rollback, lambda: store.retrain(full=True)):
        with pytest.raises(CosimError, match=r"is missing.* delete .*origin"):
            command()
    (store.path / "origin").unlink()
    assert new_ids(cosimdb.open(store.path)) == {"paddle"}


def test_without_a_link_lost_manifests_do_not_bring_back_older_data(store, monkeypatch):
    monkeypatch.setattr("os.symlink", refuse)
    night(store, "paddle")
    for file in newest(store.path).glob("manifest.*"):
        file.unlink()
    store = cosimdb.open(store.path, threads=1)
    store.delete("kayak-0-0")
    assert new_ids(store) == {"paddle"}


def test_a_flipped_bit_in_a_copy_is_damage(store, tmp_path):
    night(store, "paddle")
    path = copied(store, tmp_path)
    spoil(newest(path) / "clusters.h5", "flipped")
    with pytest.raises(CosimError, match="damaged"):
        cosimdb.open(path).classify_text("kayak")


def test_a_reader_moves_on_when_the_copy_is_finished(store, tmp_path, monkeypatch):
    monkeypatch.setattr(generations, "RECHECK_SECONDS", 0)
    night(store, "paddle")
    path = copied(store, tmp_path)
    shutil.rmtree(newest(path))
    reader = cosimdb.open(path)
    assert shop.first(reader, "paddle") is None
    shutil.copytree(newest(store.path), path / "generations" / newest(store.path).name)
    assert shop.first(reader, "paddle") == "canoe"


@pytest.mark.parametrize("whole", [True, False])
def test_asking_again_for_the_current_generation_reads_no_manifest(store, monkeypatch, whole):
    monkeypatch.setattr(generations, "RECHECK_SECONDS", 1e9)
    if not whole:
        point(store.path, "000003-lost")
    folder = Folder(store.path)
    name = folder.current_name()
    monkeypatch.delattr(Manifest, "read")
    assert folder.current_name() == name
