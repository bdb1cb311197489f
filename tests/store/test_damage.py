import random

import pytest

from cosimdb import CosimError
from cosimdb.store.generations import Folder
from cosimdb.store.manifest import DamagedError, Manifest
from tests import shop


def spoil(file, how):
    content = bytearray(file.read_bytes())
    file.unlink()
    content[len(content) // 2] ^= 4
    if how != "lost":
        file.write_bytes({"flipped": content, "cut": content[:100], "emptied": b""}[how])


def test_no_flipped_bit_changes_a_manifest_unnoticed(store, tmp_path):
    store.delete("kayak-0-0")
    file = store.path / "current/manifest.json"
    draw = random.Random(0)
    whole = Manifest.read(file)
    copy = tmp_path / "copy.json"
    for _ in range(300):
        content = bytearray(file.read_bytes())
        content[draw.randrange(len(content))] ^= 1 << draw.randrange(8)
        copy.write_bytes(content)
        try:
            assert Manifest.read(copy) == whole
        except DamagedError as error:
            assert "retrain --full" in str(error)


def test_each_file_of_the_model_is_checked_also_when_it_is_shared(store):
    store.delete("kayak-0-0")
    generation = Folder(store.path).current()
    assert "clusters.h5" in generation.manifest.model_files
    for name in generation.manifest.model_files:
        spoil(generation.file(name), "flipped")
        with pytest.raises(DamagedError, match=name):
            generation.file(name)


@pytest.mark.parametrize("how", ["cut", "emptied", "lost"])
def test_a_damaged_database_gives_one_message_and_a_rollback_goes_on(store, cli, how):
    store.delete("kayak-0-0")
    spoil(store.path / "current/cosimdb.duckdb", how)
    for command in (["status"], ["retrain", "--full"], ["delete", "kayak-0-1"]):
        code, _, err = cli(command[0], store.path, *command[1:])
        assert (code, err.count("\n")) == (1, 1) and "cosimdb rollback" in err
    store.rollback()
    assert store.status()["documents"] == 72


def test_damage_within_a_database_is_not_copied_on(store):
    file = store.path / "current/cosimdb.duckdb"
    query = "SELECT max(block_id) FROM pragma_storage_info('words')"
    content = bytearray(file.read_bytes())
    content[3 * 4096 + shop.column(store, query)[0] * 2**18 + 100] ^= 1
    file.write_bytes(content)
    with pytest.raises(CosimError, match="database is damaged"):
        store.delete("kayak-0-0")


def test_a_damaged_manifest_stops_writers_and_costs_no_generation(store):
    store.delete("kayak-0-0")
    for name in ("manifest.json", "manifest.spare"):
        spoil(store.path / "current" / name, "flipped")
        with pytest.raises(DamagedError):
            store.delete("kayak-0-1")
        assert len(list(store.path.glob("generations/*"))) == 2
