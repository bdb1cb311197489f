"""The store remembers how its files are read."""

import json

import pytest

from cosimdb import CosimError, InputError
from cosimdb.records import Document
from cosimdb.writers.answers import write_answers
from tests import shop

HEADER = "ref,name,notes,description,cats,brand\n"
ROWS = "1,sea,kayak,tent,kayak;canoe,Acme\n2,dome,tent,kayak,tent,\n"
OPTIONS = {
    "id_column": "ref",
    "text_columns": ["name", "notes"],
    "label_columns": ["cats"],
    "label_separator": ";",
    "field_columns": ["brand"],
}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "in.csv").write_text(HEADER + ROWS)
    return tmp_path / "in.csv"


@pytest.fixture
def told(empty, file):
    empty.ingest(file, **OPTIONS)
    return empty


def read(store, source, **options):
    return [
        (document.id, document.text, document.fields)
        for document, _ in store.classify_rows(source, **options)
    ]


def test_later_commands_read_the_same_columns(told, file):
    told.retrain()
    assert told.ingest(file)["summary"] == "Documents: none changed."
    assert read(told, file) == [("1", "sea\nkayak", {"brand": "Acme"}), ("2", "dome\ntent", {})]
    assert told.evaluate(file)["known"] == 2
    assert read(told, file, text_columns=["description"])[0][1] == "tent"
    assert read(told, ["a text"]) == read(told, [{"text": "a text"}]) == [(None, "a text", {})]


def test_a_file_that_lacks_a_text_column_is_not_read_in_part(told, file, caplog):
    file.write_text("ref,name,description,cats\n3,gas,stove,tent\n")
    with pytest.raises(InputError, match="'notes'"):
        told.ingest(file)
    assert "texts come from 'name', 'notes'" in caplog.text


def test_the_stores_own_files_go_back_in(told, tmp_path):
    documents, _ = told.export(tmp_path / "out")["files"]
    assert told.ingest(documents)["summary"] == "Documents: none changed."
    findings = tmp_path / "findings.csv"
    findings.write_text('id,text,labels,audit_finding\n1,"sea\nkayak",kayak | tent,doubtful\n')
    assert told.ingest(findings)["relabelled"] == 1
    assert told.sql("SELECT labels, fields FROM documents WHERE id = '1'") == [
        {"labels": ["kayak", "tent"], "fields": '{"brand":"Acme"}'}
    ]


def test_a_changed_field_is_a_new_version(told, file):
    told.retrain()
    file.write_text(HEADER + ROWS.replace("Acme", "").replace("tent,\n", "tent,Bolt\n"))
    assert told.ingest(file)["fields_changed"] == 2
    assert shop.column(told, "SELECT fields FROM documents ORDER BY id") == [
        None,
        '{"brand":"Bolt"}',
    ]
    assert shop.column(told, "SELECT fields FROM superseded ORDER BY id") == [
        '{"brand":"Acme"}',
        None,
    ]


def test_a_row_without_an_id_is_known_by_its_text_and_fields(empty):
    rows = [{"text": "soap", "label": "a", "brand": brand} for brand in ("x", "y")]
    empty.ingest(rows[:1], field_columns=["brand"])
    assert empty.ingest(rows[1:])["added"] == 1


def test_an_option_is_remembered_though_no_document_changes_and_none_forgets_it(told, file):
    told.ingest(file, field_columns=["none"])
    assert "field_columns" not in told.status()["reading"]


def test_an_answer_that_backed_off_is_no_true_label(store, tmp_path):
    answer = {"id": "x", "labels": ["boats"], "candidates": [], "decision": "backed_off"}
    file = tmp_path / "out.csv"
    write_answers([(Document("x", "some hull"), answer)], output=file)
    with pytest.raises(InputError, match=r"line 2: the label 'boats' .* backed off"):
        store.ingest(file)
    file.write_text(file.read_text("utf-8").replace("boats", "yacht"), "utf-8")
    assert store.ingest(file)["added"] == 1


def test_a_first_ingest_points_out_telling_columns(empty):
    rows = [
        document
        | {
            "brand": document["labels"][0] if number % 2 else "own",
            "shelf": document["labels"][0].upper(),
            "till": number % 7,
        }
        for number, document in enumerate(shop.vague_documents(300))
    ]
    told = json.dumps([line for line in empty.ingest(rows)["understood"] if "The column" in line])
    assert "'shelf' gives the label away" in told and "--field-column 'brand'" in told
    assert "till" not in told
    assert empty.ingest(rows)["understood"] == []


def test_a_misspelt_field_is_refused(empty, file):
    with pytest.raises(CosimError, match=r"--field-column 'bran'.*'brand'"):
        empty.ingest(file, **OPTIONS | {"field_columns": ["bran"]})


def test_corrected_answers_are_read_by_their_labels_whatever_is_remembered(store, tmp_path):
    store.ingest(
        [{"text": "oar", "category": "canoe"}], label_columns="category", label_separator=";"
    )
    file = tmp_path / "out.csv"
    store.classify([{"id": "x", "text": "kayak1"}], output=file)
    file.write_text(
        file.read_text("utf-8").replace("kayak,answered", "piano | cello,answered"), "utf-8"
    )
    store.ingest(file)
    assert shop.labels_of(store)["x"] == ["cello", "piano"]
