"""An output replaces an earlier one of its own kind, and no other file."""

import gzip
import json
from itertools import permutations
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cosimdb import CosimError
from cosimdb.commands import compare
from cosimdb.compare.runner import Result
from tests import shop

ROWS = [shop.row("x", "kayak1 boats1", "kayak")]
REFUSAL = "not an earlier output"
FORMATS = ["csv", "jsonl", "parquet", "table"]
COMMANDS = {
    "classify": lambda store, **output: store.classify(ROWS, **output),
    "sql": lambda store, **output: store.sql("SELECT id, text, labels FROM documents", **output),
    "audit": lambda store, **output: store.audit("next", **output),
    "compare": lambda store, **output: store.compare(ROWS, methods=["cosim"], **output),
    "revise": lambda store, **output: store.revise([("yacht", None)], **output),
}


@pytest.fixture(autouse=True)
def _beside_the_store(store, monkeypatch):
    monkeypatch.chdir(store.path.parent)
    store.ingest(["open canoe"], unlabelled=True)
    monkeypatch.setattr(compare, "run_in_subprocess", lambda *_: Result([["kayak"]], 1.0, 1.0, 1))


def users_files():
    """Write labelled data as several programs save it, and some other files."""
    table = b"id,text,labels\r\nx,dry bag,kayak\r\n"
    contents = {
        "data.csv": table,
        "data": table,
        "data.csv.gz": gzip.compress(table),
        "cut.csv.gz": gzip.compress(table)[:20],
        "excel.csv": b"\xef\xbb\xbfid,text,labels,price\r\nx,dry bag,kayak,3\r\n",
        "data.jsonl": json.dumps(ROWS[0]).encode(),
        "notes.txt": b"remember the paddles\n",
        "page.html": b"<!doctype html>\n<html><head><title>Mine</title>",
        "cut.parquet": b"PAR1\x00\xff",
    }
    for name, content in contents.items():
        Path(name).write_bytes(content)
    pq.write_table(pa.table({"text": ["dry bag"], "label": ["kayak"]}), "data.parquet")
    return {name: Path(name).read_bytes() for name in [*contents, "data.parquet"]}


@pytest.mark.parametrize("format", [None, *FORMATS])
@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_replaces_a_file_of_the_users(store, command, format):
    generation = shop.generation(store)
    for name, content in users_files().items():
        with pytest.raises(CosimError, match=REFUSAL):
            COMMANDS[command](store, output=name, format=format)
        assert Path(name).read_bytes() == content
    assert shop.generation(store) == generation


@pytest.mark.parametrize("name", ["out", "out.gz"])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_night_replaces_the_output_of_the_night_before(store, command, format, name):
    COMMANDS[command](store, output=name, format=format)
    Path("earlier").hardlink_to(name)
    COMMANDS[command](store, output=name, format=format)
    assert Path(name).stat().st_size and not Path(name).samefile("earlier")


@pytest.mark.parametrize("format", FORMATS)
def test_no_command_replaces_the_output_of_another(store, format):
    for command, run in COMMANDS.items():
        run(store, output=command, format=format)
    for command, other in permutations(COMMANDS, 2):
        with pytest.raises(CosimError, match=REFUSAL):
            COMMANDS[command](store, output=other, format=format)


def test_a_format_does_not_replace_another(store):
    for format in FORMATS:
        store.classify(ROWS, output=format, format=format)
    for format, other in permutations(FORMATS, 2):
        with pytest.raises(CosimError, match=REFUSAL):
            store.classify(ROWS, output=other, format=format)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_answers_replace_answers_whatever_the_input_and_the_options(store, name):
    store.classify([], output=name)
    store.classify([{"title": "kayak", "category": "a", "decision": "b"}], output=name, top=1)
    store.classify(["piano"], output=name, explain=True)
    assert store.sql(f"SELECT count(*) AS rows FROM '{name}'") == [{"rows": 1}]


def test_a_query_does_not_replace_a_file_that_shares_only_some_columns(store):
    Path("mine.csv").write_text("id,text,label\n1,kayak,boats\n", "utf-8-sig")
    with pytest.raises(CosimError, match="not an earlier output"):
        store.sql("SELECT id, text FROM documents WHERE text LIKE '%pivot%'", output="mine.csv")


def test_a_table_with_folded_names_is_known_again(store):
    columns = ", ".join(f"1 AS a_long_name_for_column_{number}" for number in range(20))
    store.sql(f"SELECT {columns}", output="out", format="table")
    store.sql(f"SELECT {columns.replace('1 AS', '777 AS')}", output="out", format="table")
    assert "777" in Path("out").read_text("utf-8")


def test_a_report_replaces_only_a_report(store):
    for name, content in users_files().items():
        with pytest.raises(CosimError, match=REFUSAL):
            store.evaluate(ROWS, report=name)
        assert Path(name).read_bytes() == content
    store.evaluate(ROWS, report="report.html")
    first = Path("report.html").read_bytes()
    store.evaluate(shop.documents(1), report="report.html")
    assert Path("report.html").read_bytes() != first


def test_a_forgotten_input_is_not_replaced(cli):
    content = users_files()["data.csv"]
    code, _, err = cli("classify", "store", "-o", "data.csv")
    assert code == 1 and REFUSAL in err
    assert Path("data.csv").read_bytes() == content


def test_slow_work_does_not_start(store, monkeypatch):
    def unread():
        pytest.fail("the input was read")
        yield

    users_files()
    with pytest.raises(CosimError, match=REFUSAL):
        store.classify(unread(), output="data.csv")
    with pytest.raises(CosimError, match=REFUSAL):
        store.compare(unread(), output="data.csv")


def test_an_export_keeps_a_file_that_was_put_beside_an_earlier_one(store):
    store.export("out")
    Path("out/gold.jsonl").write_text(json.dumps(ROWS[0]))
    with pytest.raises(CosimError, match=rf"gold\.jsonl .*{REFUSAL}"):
        store.export("out")
    assert json.loads(Path("out/gold.jsonl").read_text()) == ROWS[0]
