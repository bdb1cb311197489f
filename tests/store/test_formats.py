"""A store of each format version opens whole. The archives are never made again."""

import json
import tarfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path

import duckdb
import pytest

import cosimdb
from cosimdb.store.generations import Folder
from cosimdb.store.manifest import FORMAT, Manifest
from cosimdb.store.undo import Step

USERS_ROWS = [
    "SELECT id, text, labels, metadata, key, run FROM documents ORDER BY id",
    "SELECT id, name, synonyms, description FROM categories ORDER BY id",
    "FROM edges ORDER BY ALL",
    "SELECT id, finished, command, summary FROM runs WHERE command != 'upgrade' ORDER BY id",
]


def unpacked(folder, name="cosim", archive="format-1.tar.gz"):
    with tarfile.open(Path(__file__).with_name(archive)) as archive:
        archive.extractall(folder, filter="data")
    return cosimdb.open(folder / name, threads=1)


def users_rows(store):
    with duckdb.connect((store.path / "current/cosimdb.duckdb").resolve(), True) as client:
        return [client.sql(query).fetchall() for query in USERS_ROWS]


def on_disk(store):
    files = (path for path in store.path.rglob("*") if path.is_file() and path.name != "lock")
    return {path: path.stat().st_mtime_ns for path in files}


@pytest.mark.parametrize("name", ["cosim", "paper"])
def test_format_1(tmp_path, name, caplog):
    store = unpacked(tmp_path, name)
    rows = users_rows(store)
    settings = json.loads((store.path / "current/manifest.json").read_text())["settings"]
    (store.path / "current/clusters.h5").write_bytes(b"never read")
    status = store.status()
    assert "Upgrading" in caplog.text
    assert (status["format"], users_rows(store)) == (FORMAT, rows)
    del settings["bridge_steps"]
    assert settings.items() <= status["settings"].items()
    assert (status["documents"], status["categories"], status["method"]) == (51, 12, name)
    assert status["pending"]["to_learn"] == 3
    assert store.sql("SELECT level FROM categories WHERE id = 'kayaks'") == [{"level": 2}]
    assert store.classify_text("a sea kayak")["labels"] == ["kayaks"]
    assert store.classify_text("Insulated snow boots")["known"]
    query = "select documents from word_scores where category = 'water' and word = 'kayak'"
    assert store.sql(query) == [{"documents": 4}]
    with pytest.raises(cosimdb.CosimError, match="nothing to go back to"):
        store.rollback()
    assert len(list(store.path.glob("generations/*"))) == 1
    assert not store.retrain()["full"]
    assert store.classify_text("mittens of wool")["labels"] == ["gloves"]
    assert [run["command"] for run in store.rollback()["undone"]] == ["retrain"]
    assert store.status()["pending"]["to_learn"] == 3
    assert store.sql(query) == [{"documents": 4}]
    assert caplog.text.count("Upgrading") == 1


@pytest.mark.parametrize("archive", ["format-1.tar.gz", "format-2.tar.xz"])
def test_an_older_store_has_no_rules_until_it_is_given_some(tmp_path, archive):
    store = unpacked(tmp_path, archive=archive)
    assert store.status()["rules"] == 0
    (found,) = store.sql("SELECT min(id) AS category FROM categories")
    store.ingest(rules=[found | {"rule": "never", "contains": "tent"}])
    assert store.status()["rules"] == 1
    store.rollback()
    status = store.status()
    assert (status["rules"], status["pending"]["rules"]) == (0, False)


def test_two_readers_at_once_upgrade_a_store_once(tmp_path):
    path = unpacked(tmp_path).path
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda store: store.status(), [cosimdb.open(path), cosimdb.open(path)])
    assert [status["generation"] for status in found] == [4, 4]


def test_an_upgrade_that_is_interrupted_leaves_format_1_as_it_was(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    store = unpacked(tmp_path)
    before = on_disk(store)
    with pytest.raises(KeyboardInterrupt):
        cosimdb.open(store.path, progress=interrupt).status()
    assert on_disk(store) == before


def test_a_read_only_store_of_format_1_answers(tmp_path, monkeypatch, caplog):
    store = unpacked(tmp_path)
    before = on_disk(store)
    monkeypatch.setattr(Folder, "writable", lambda _: False)
    assert store.classify_text("a sea kayak", explain=True)["labels"] == ["kayaks"]
    assert store.status()["pending"]["to_learn"] == 3
    assert caplog.text.count("read-only") == 1
    assert on_disk(store) == before and not (store.path / "lock").exists()


def test_without_the_last_retrains_generation_the_pending_changes_are_learnt(tmp_path):
    store = unpacked(tmp_path)
    next(store.path.glob("generations/000002-*/cosimdb.duckdb")).unlink()
    assert store.classify_text("mittens of wool")["labels"] == ["gloves"]
    assert not store.status()["behind"]


@pytest.mark.parametrize("name", ["cosim", "paper", "cosim-model", "paper-model"])
def test_format_2_answers_as_its_release_did_and_is_not_touched(tmp_path, name):
    store = unpacked(tmp_path, name, "format-2.tar.xz")
    before = on_disk(store)
    released = json.loads((tmp_path / "answers.json").read_text())[name.removesuffix("-model")]
    for answer in released:
        (first,) = store.classify_text(answer["text"], top=1)["candidates"]
        assert first["category"] == answer["category"]
        assert first["probability"] == pytest.approx(answer["probability"], abs=0.01)
    assert store.status()["format"] == 2
    assert on_disk(store).items() >= before.items()


@pytest.mark.parametrize("name", ["cosim", "paper"])
def test_format_2_goes_on_with_a_full_build_and_can_be_rolled_back(tmp_path, name):
    store = unpacked(tmp_path, name, "format-2.tar.xz")
    report = store.retrain()
    status = store.status()
    assert report["full"] and "from an earlier release" in report["summary"]
    assert (status["format"], status["documents"], status["gold"]) == (FORMAT, 313, 40)
    assert status["settings"]["cluster_documents"] == 100
    assert store.sql("SELECT labels FROM documents WHERE id = '0-0'") == [{"labels": ["101"]}]
    store.rollback()
    assert store.status()["documents"] == 310
    assert store.evaluate()["accuracy"] > 0.5


@pytest.fixture
def reviewed(tmp_path):
    """A store of format 2 with every kind of document and decision, and what its release showed."""
    store = unpacked(tmp_path, "reviewed", "format-2-reviewed.tar.xz")
    return store, json.loads((tmp_path / "reviewed.json").read_text())


def check_reviewed(store, released):
    columns = "id, reviewer, document, kind, old_labels, labels"
    decisions = store.sql(
        f"SELECT {columns}, state = 'undone' AS undone FROM decisions ORDER BY id"
    )
    for decision, then in zip(decisions, released["decisions"], strict=True):
        assert decision.pop("undone") == (then["state"] == "undone")
        assert decision.items() <= then.items()
    for id, then in released["looks"].items():
        assert store.review.look(id).items() >= then.items()
    assert sorted(row["id"] for row in store.audit("next")) == released["next"]
    # That release did not list a gold document that had lost its label.
    assert sorted(row["id"] for row in store.audit("unfiled")) == [*released["unfiled"], "g2"]


def test_format_2_keeps_its_documents_and_decisions_before_and_after_a_change(reviewed, tmp_path):
    store, released = reviewed
    check_reviewed(store, released)
    assert store.sql("SELECT state FROM decisions ORDER BY id") == [
        {"state": decision["state"]} for decision in released["decisions"]
    ]
    assert store.status()["format"] == 2
    assert "Decisions: 6 taken in." in store.retrain()["summary"]
    check_reviewed(store, released)
    store.rollback()
    check_reviewed(store, released)

    store.export(tmp_path / "export")
    restored = cosimdb.open(tmp_path / "restored")
    restored.ingest(tmp_path / "export", hierarchy=tmp_path / "export")
    check_reviewed(restored, released)


def test_the_decisions_of_format_2_outlast_its_source_and_can_be_undone(reviewed):
    store, released = reviewed
    assert store.ingest(released["source"])["upheld"] == 2
    check_reviewed(store, released)
    assert store.review.undo(2)["labels"] == ["2"]
    assert store.review.undo(1)["labels"] == ["1"]
    store.review.undo(6)
    assert not store.review.look("u1")["gold"]


def test_decisions_outlast_the_rollback_of_a_revision_of_format_2(reviewed):
    store, _ = reviewed
    store.retrain()
    store.rollback()
    store.rollback()
    labels = [store.review.look(id)["labels"] for id in ("2-1", "u2", "4-0")]
    assert labels == [["3"], ["3"], ["4"]]
    assert store.sql("FROM decisions WHERE state = 'lapsed'") == []


def with_settings(store, **settings):
    """Save settings in the store, as another version might have."""
    generation = Folder(store.path).current()
    generation.manifest.settings |= settings
    generation.manifest.write(generation.path / "manifest.json")
    return cosimdb.open(store.path, threads=1)


def test_a_store_that_remembers_the_settings_of_the_bridges_goes_on(store, caplog):
    store = with_settings(store, bridge_steps=0, without="cosimilarity.bridges")
    assert store.classify_text("kayak")["labels"] == ["kayak"]
    assert store.retrain(full=True, settings={"without": "cosimilarity.bridges"})["full"]
    assert "bridge" not in caplog.text


@pytest.mark.parametrize("again", [False, True], ids=["as it is", "exported again"])
def test_a_model_of_format_2_with_bridges_gives_nearly_its_answers(tmp_path, again):
    store = unpacked(tmp_path, "model", "format-2-unlabelled.tar.xz")
    if again:
        store.export(tmp_path / "again", model_only=True)
        store = cosimdb.open(tmp_path / "again")
    released = json.loads((tmp_path / "answers.json").read_text())
    answers = store.classify([answer["text"] for answer in released], top=1)
    same = 0
    gap = 0
    for then, now in zip(released, answers, strict=True):
        (first,) = now["candidates"]
        same += first["category"] == then["category"]
        gap += first["probability"] - then["probability"]
    assert same > 0.85 * len(released)
    assert abs(gap) < 0.03 * len(released)


def test_a_setting_that_has_been_removed_is_named_and_dropped(store, caplog):
    store = with_settings(store, long_gone=3)
    assert store.classify_text("kayak")["labels"] == ["kayak"]
    assert "'long_gone'" in caplog.text
    store.retrain(full=True)
    assert "long_gone" not in store.status()["settings"]


def test_a_saved_value_that_is_not_allowed_is_a_clear_error(store):
    with pytest.raises(cosimdb.CosimError, match="method cannot be 'other'"):
        with_settings(store, method="other").classify_text("kayak")


def test_the_manifest_keeps_every_field(tmp_path):
    steps = [Step("000001-a", [2, 3], retrained=True, age=1, holds_removed=True)]
    values = {field.name: field.name for field in fields(Manifest)}
    manifest = Manifest(**values | {"format": FORMAT, "undo": steps})
    manifest.write(tmp_path / "manifest.json")
    assert Manifest.read(tmp_path / "manifest.json") == manifest
