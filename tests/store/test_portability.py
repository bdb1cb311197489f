"""A store needs no more of a file system than Windows or a network share gives."""

import os
import stat
import tempfile
from pathlib import Path

import duckdb
import h5py
import pytest

import cosimdb
from tests import shop
from tests.shop import row


def refuse(*_, **__):
    raise PermissionError(1, "Operation not permitted")


@pytest.fixture
def plain_disk(monkeypatch):
    def sync_files_only(descriptor, sync=os.fsync):
        (refuse if stat.S_ISDIR(os.fstat(descriptor).st_mode) else sync)(descriptor)

    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.delattr(os, "copy_file_range", raising=False)
    monkeypatch.setattr(os, "fsync", sync_files_only)


def documents_for_plain_clients(store):
    with h5py.File(store.path / "current/clusters.h5", "r") as file:
        assert len(file["clusters/0/words"][:])
    with duckdb.connect(store.path / "current/cosimdb.duckdb", read_only=True) as client:
        return client.sql("SELECT count(*) FROM documents").fetchall()[0][0]


def live_through_a_night(store):
    reader = cosimdb.open(store.path)
    assert shop.first(reader, "paddle") is None
    store.ingest([row("new", "paddle", "canoe"), row("newer", "oar", "canoe")])
    store.delete("kayak-0-0")
    store.retrain()
    assert (shop.first(reader, "paddle"), documents_for_plain_clients(store)) == ("canoe", 73)
    store.rollback()
    assert (shop.first(reader, "paddle"), documents_for_plain_clients(store)) == (None, 72)
    names = sorted(path.name for path in store.path.iterdir())
    assert names == ["current", "generations", "lock", "origin"]


def test_a_store_is_made_without_links_or_folder_syncs(tmp_path, plain_disk):
    store = shop.trained(tmp_path, shop.documents())
    live_through_a_night(store)
    assert not (store.path / "current").is_symlink()


def test_a_store_that_has_a_link_goes_on_where_none_can_be_made(store, plain_disk):
    live_through_a_night(store)


def test_a_client_that_holds_the_mirror_open_holds_up_no_writer(store, plain_disk, caplog):
    store.delete("kayak-0-0")
    with pytest.MonkeyPatch.context() as windows:
        windows.setattr(Path, "rename", refuse)
        store.delete("kayak-0-1")
    assert "out of date" in caplog.text
    assert (store.status()["documents"], documents_for_plain_clients(store)) == (70, 71)
    store.ingest([shop.documents()[2]])  # it changes nothing
    assert documents_for_plain_clients(store) == 70


def test_any_character_may_be_in_the_path(tmp_path):
    live_through_a_night(shop.trained(tmp_path / "why? [it's] 100% *é#", shop.documents()))


def test_a_reader_needs_no_temporary_folder(store, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", list)
    assert store.status()["documents"] == 72
