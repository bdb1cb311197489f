import pytest

import cosimdb
from tests import shop
from tests.shop import row
from tests.store.test_damage import spoil
from tests.store.test_formats import on_disk, unpacked


@pytest.mark.parametrize("name", ["manifest.json", "clusters.h5"])
@pytest.mark.parametrize("how", ["flipped", "emptied", "lost"])
def test_a_full_retrain_repairs_a_model_or_a_manifest(store, cli, name, how):
    store.ingest([row("pending", "paddle", "canoe")])
    before = shop.contents(store), store.status()["settings"]
    spoil(store.path / "current" / name, how)
    for command in (["classify", "--text", "kayak", "--explain"], ["retrain"]):
        code, _, err = cli(command[0], store.path, *command[1:])
        assert code == 1 and "cosimdb retrain --full" in err.partition("error: ")[2]
    store.retrain(full=True)
    assert (shop.contents(store), store.status()["settings"]) == before
    assert shop.first(cosimdb.open(store.path), "paddle") == "canoe"


def test_a_damaged_manifest_of_format_1_is_an_error_that_gives_up_no_generation(tmp_path):
    store = unpacked(tmp_path, "paper")
    spoil(store.path / "current/manifest.json", "cut")
    before = on_disk(store)
    with pytest.raises(cosimdb.CosimError, match="Restore the store from a backup"):
        store.retrain(full=True)
    assert on_disk(store) == before
