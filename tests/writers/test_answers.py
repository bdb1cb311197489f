import csv
import io
import json

import pyarrow.parquet

from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.records import Document
from cosimdb.writers.answers import AnswerColumns, write_answers

EXPLANATION = {
    "words_for": [{"word": "paddle", "effect": 1.5}],
    "words_against": [{"word": "red", "effect": -0.25}],
    "bridges": [{"word": "canoe", "similar_to": "kayak", "similarity": 0.8}],
    "name_matches": ["kayaks"],
    "neighbours": [{"id": "9", "text": "sea\nkayak", "similarity": 0.5}],
}
KAYAKS = {"category": "k", "name": "Kayaks", "path": ["Boats", "Kayaks"], "probability": 0.9}
ANSWERED = {"id": "1", "labels": ["k"], "candidates": [KAYAKS], "decision": "answered"}
ABSTAINED = {"id": "2", "labels": [], "candidates": [], "decision": "abstained", "reason": "empty"}


def as_csv(pairs, capsys):
    write_answers(pairs, "csv", None, AnswerColumns(candidates=2))
    return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))


def test_json_lines_hold_the_whole_answers(capsys):
    write_answers([(Document("1", "a"), ANSWERED), (Document("2", ""), ABSTAINED)], None, None)
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == [ANSWERED, ABSTAINED]


def test_csv_keeps_the_columns_of_the_input(capsys, tmp_path):
    (tmp_path / "a.csv").write_text("SKU,Title,Description,Category,Price\n007,a,b,old,1.50\n")
    documents = read_documents(tmp_path / "a.csv", Layout(), labelled=False)
    (row,) = as_csv(zip(documents, [ANSWERED], strict=True), capsys)
    given = {"SKU": "007", "Title": "a", "Description": "b", "Category": "old", "Price": "1.50"}
    assert list(row.items())[:5] == list(given.items())
    assert (row["labels"], row["predicted_category"]) == ("k", "k")
    assert (row["category_path"], row["probability"]) == ("Boats > Kayaks", "0.9")


def test_a_column_that_only_a_late_row_has_is_kept(capsys):
    answer = ANSWERED | {"candidates": [KAYAKS, KAYAKS]}
    pairs = [(Document("2", ""), ABSTAINED), (Document("1", "a", (), {"shop": "x"}), answer)]
    rows = as_csv(pairs, capsys)
    assert [(r["reason"], r["shop"], r["category_2"]) for r in rows] == [
        ("empty", "", ""),
        ("", "x", "k"),
    ]


def test_answers_can_be_ingested(tmp_path):
    write_answers([(Document("1", "=a"), ANSWERED)], None, tmp_path / "a.csv")
    (document,) = read_documents(tmp_path / "a.csv", Layout(), labelled=True)
    assert document[:3] == ("1", "=a", ("k",))


def test_parquet(tmp_path):
    pairs = [(Document("2", ""), ABSTAINED), (Document("1", "a"), ANSWERED)]
    write_answers(pairs, None, tmp_path / "a.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pydict()
    assert (table["labels"], table["probability"]) == ([[], ["k"]], [None, 0.9])


def test_the_table_explains(capsys):
    explained = ANSWERED | {"candidates": [KAYAKS | {"explanation": EXPLANATION}], "known": True}
    backed_off = ANSWERED | {"labels": ["b"], "decision": "backed_off"}
    document = Document(None, "[red]\x1b[0m")
    write_answers([(document, a) for a in (explained, backed_off, ABSTAINED)], "table", None)
    out = capsys.readouterr().out
    for shown in (
        *("Boats > Kayaks", "0.900", "paddle (+1.50)", "red (-0.25)", "canoe ~ kayak"),
        *('9 "sea kayak"', "known text", "backed off to b", "abstained: empty", r"[red]\x1b[0m"),
    ):
        assert shown in out
