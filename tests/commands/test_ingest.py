import json
import subprocess
import sys

import pytest

import cosimdb
from cosimdb import CosimError, InputError
from cosimdb.commands import ingest
from cosimdb.store import last_input
from tests import shop
from tests.shop import row

NAMES = [("canoe", "Open canoes"), ("tent", "Dome tents")]


def test_each_kind_of_change_is_counted(store):
    same, reworded, relabelled, annotated = shop.documents()[:4]
    report = store.ingest(
        [
            same,
            reworded | {"text": "other words"},
            relabelled | {"labels": ["piano"]},
            annotated | {"price": 3},
            row("new", "a new one", "canoe"),
        ]
    )
    kinds = "added", "replaced", "relabelled", "annotated", "deleted"
    assert [report[kind] for kind in kinds] == [1, 1, 1, 1, 0]
    pending = store.status()["pending"]
    assert (pending["to_learn"], pending["to_forget"]) == (3, 2)


def test_the_same_input_twice_changes_nothing(store):
    rows = [{"text": "no id here", "labels": ["kayak"], "shop": {"b": 1, "a": "é"}}]
    store.ingest(rows)
    before = shop.generation(store)
    assert store.ingest(rows, shop.documents())["summary"] == "Documents: none changed."
    assert shop.generation(store) == before


def test_a_repeated_id_unites_its_labels(store):
    report = store.ingest([row("x", "duet", "piano"), row("x", "duet", "cello")])
    assert (report["added"], report["repeated_ids"]) == (1, 1)
    assert shop.labels_of(store)["x"] == ["cello", "piano"]


def test_a_later_file_wins_over_an_earlier_one(store):
    store.ingest([row("x", "solo", "piano")], [row("x", "duet", "cello")])
    assert store.sql("SELECT text, labels FROM documents WHERE id = 'x'") == [
        {"text": "duet", "labels": ["cello"]}
    ]


def test_one_id_for_two_texts_is_refused_with_both_lines(store, tmp_path):
    file = tmp_path / "in.csv"
    file.write_text("id,text,label\nx,one,piano\ny,a,piano\nx,two,piano\n")
    with pytest.raises(InputError, match=r"in.csv, line 4: the id 'x' has another text on line 2"):
        store.ingest(file)
    assert "y" not in shop.labels_of(store)


def test_other_fields_are_kept_and_need_no_retrain(store):
    first = shop.documents()[0]
    store.ingest([first | {"price": 1.5, "audit_date": "2020-01-02", "audit_finding": "ours"}])
    assert not store.status()["behind"]
    store.ingest([first | {"labels": ["canoe"]}])
    (fields,) = shop.column(store, "SELECT metadata FROM documents WHERE id = ?", first["id"])
    assert json.loads(fields) == {"price": 1.5, "audit_date": "2020-01-02"}


def test_sync_deletes_what_is_absent(store):
    rows = shop.documents()
    assert store.ingest(rows[3:], sync=True)["deleted"] == 3
    assert set(shop.labels_of(store)) == {document["id"] for document in rows[3:]}


@pytest.mark.parametrize(
    "export", [shop.documents()[:50], shop.documents(seed=1), []], ids=["short", "new ids", "empty"]
)
def test_sync_refuses_a_mass_deletion_unless_forced(store, export):
    with pytest.raises(CosimError, match=r"would delete \d+ of 72 .* --force"):
        store.ingest(export, sync=True)
    assert store.status()["documents"] == 72
    store.ingest(export, sync=True, force=True)
    assert store.status()["documents"] == len(export)


def test_an_export_that_lost_its_texts_is_refused(store):
    blanked = [document | {"text": " "} for document in shop.documents()]
    with pytest.raises(InputError, match="all 72 texts are empty"):
        store.ingest(blanked, sync=True)
    assert store.ingest([*blanked[:2], *shop.documents()[2:]])["replaced"] == 2


def test_delete_takes_all_of_its_ids_or_none(store):
    with pytest.raises(CosimError, match="no document has the id 'nobody'"):
        store.delete("kayak-0-0", "nobody")
    assert store.delete("kayak-0-0", "kayak-0-1", "kayak-0-0")["deleted"] == 2
    assert store.status()["documents"] == 70


def test_a_dry_run_reports_and_stores_nothing(store, empty):
    before = shop.generation(store)
    assert store.ingest([row("x", "new", "kayak")], dry_run=True)["added"] == 1
    assert shop.generation(store) == before
    assert empty.ingest(shop.documents(), dry_run=True)["added"] == 72
    assert not empty.path.exists()


def test_a_failed_first_ingest_leaves_no_folder(empty):
    with pytest.raises(InputError):
        empty.ingest([row("a", "fine", "x"), row("b", "no label")])
    assert not empty.path.exists()


def test_a_folder_with_other_files_is_not_made_a_store(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(CosimError, match="holds other files"):
        cosimdb.open(tmp_path).ingest(shop.documents())
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_an_export_is_ingested_to_an_equal_store(store, empty, tmp_path):
    named = {"id": "0110", "name": "Duos", "parents": ["music", "boats"], "synonyms": ["two"]}
    odd = row("007", " two\nlines ", "0110", "piano", size={"cm": [1, 2.5]}, note=None)
    store.ingest([odd], hierarchy=[named | {"description": "For two."}])
    documents, taxonomy = store.export(tmp_path / "out")["files"]
    empty.ingest(documents, hierarchy=taxonomy)
    assert shop.contents(empty) == shop.contents(store)
    assert store.ingest(documents, hierarchy=taxonomy)["summary"] == "Documents: none changed."


def test_an_export_sets_documents_with_no_label_apart(store, empty, tmp_path):
    store.revise([("kayak", None)])
    documents, taxonomy, unfiled = store.export(tmp_path)["files"]
    assert empty.ingest(documents, hierarchy=taxonomy)["added"] == 64
    assert len(list(store.classify(unfiled))) == 8


def test_a_model_only_store_has_nothing_to_export(store, tmp_path):
    store.export(tmp_path / "model", model_only=True)
    with pytest.raises(CosimError, match="holds no documents"):
        cosimdb.open(tmp_path / "model").export(tmp_path / "out")


def test_an_unchanged_export_is_not_read_again_unless_the_store_has_changed(
    empty, tmp_path, monkeypatch
):
    monkeypatch.setattr(last_input, "FEWEST_BYTES", 0)
    file = tmp_path / "in.csv"
    file.write_text("id,text,label\na,oar,canoe\nb,peg,tent\n")
    first = empty.ingest(file, names=shop.write_pairs(tmp_path / "n.tsv", NAMES))
    with monkeypatch.context() as patched:
        patched.delattr(ingest, "read_documents")
        again = empty.ingest(file, sync=True)
    assert again.keys() == first.keys()
    assert (again["rows"], again["added"], again["summary"]) == (2, 0, "Documents: none changed.")
    empty.delete("a")
    assert empty.ingest(file, sync=True)["added"] == 1
    file.write_text(file.read_text().replace("peg", "guy"))
    assert empty.ingest(file, sync=True)["replaced"] == 1
    empty.ingest([row("c", "pole", "tent")])
    file.write_text(file.read_text().replace("guy", "peg"))
    empty.ingest(file)
    assert empty.ingest(file, sync=True)["deleted"] == 1
    assert empty.ingest(file, gold=True)["made_gold"] == 2


def test_a_night_needs_neither_compiled_code_nor_the_whole_taxonomy(store, tmp_path):
    file = tmp_path / "in.csv"
    file.write_text("id,text,label\na,oar,canoe\n")
    program = (
        "import logging, sys, cosimdb; logging.basicConfig(level='DEBUG');"
        "cosimdb.open(sys.argv[1]).ingest(sys.argv[2]); assert 'numba' not in sys.modules"
    )
    ran = subprocess.run([sys.executable, "-c", program, store.path, file], capture_output=True)
    assert ran.returncode == 0
    assert b"ingest/insert_changed" in ran.stderr and b"read_categories" not in ran.stderr
