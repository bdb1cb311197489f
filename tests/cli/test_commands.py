import csv
import inspect
import io
import json
import os
import subprocess
import sys
from dataclasses import fields

import pyarrow.parquet
import pytest
import typer

import cosimdb
from cosimdb import reports
from cosimdb.cli import app
from cosimdb.options import ClassifyOptions
from cosimdb.readers.layout import Layout, flag
from tests import shop
from tests.shop import row

COMMAND = [sys.executable, "-m", "cosimdb"]
ODD_LABELS = [
    "Home & Garden",
    "Food, Beverages",
    "O'Brien",
    "A/B",
    "0110",
    "110",
    "1.10",
    "1.1",
    "NA",
]
HOSTILE = ["<script>alert(1)</script>", "'; DROP TABLE documents; --", "[red]x[/red]", "=1+1"]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(record) + "\n" for record in rows))
    return path


def flags_of(command):
    parameters = typer.main.get_command(app).commands[command].params
    return {name for parameter in parameters for name in parameter.opts}


def run_and_list_imports(*arguments):
    """Run a command in a process of its own, and return its output and the modules it loaded."""
    command = [sys.executable, "-Ximporttime", "-m", "cosimdb", *arguments]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    return ran.stdout, {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}


def test_the_main_job(cli, tmp_path):
    store = tmp_path / "store"
    edges = shop.write_pairs(tmp_path / "edges.tsv", shop.EDGES)
    train = write_lines(tmp_path / "train.jsonl", shop.documents())
    test = write_lines(tmp_path / "test.jsonl", shop.documents(2, seed=1))
    assert "72 added" in cli("ingest", store, train, "--hierarchy", edges).err
    retrained = cli("retrain", store, "--json", "--set", "max_clusters=3")
    assert json.loads(retrained.out)["clusters"] == 3
    answers = lines(cli("classify", store, test, "--top", 1).out)
    expected = [document["labels"] for document in shop.documents(2, seed=1)]
    assert [answer["labels"] for answer in answers] == expected
    assert answers[0]["candidates"][0]["path"] == ["boats", "kayak"]
    assert json.loads(cli("evaluate", store, test, "--json").out)["accuracy"] == 1
    assert "accuracy at level 1" in cli("evaluate", store, test).out
    assert "Full build" in cli("status", store).out
    assert lines(cli("sql", store, "SELECT count(*) AS n FROM labels").out) == [{"n": 72}]
    assert "documents.jsonl" in cli("export", store, tmp_path / "out").err


def test_evaluate_saves_or_prints_a_table_of_the_categories(shops, cli, tmp_path):
    rows = [row("1", "kayak", "kayak"), row("2", "kayak", "canoe"), row("3", "lemon", "lemon")]
    arguments = ["evaluate", shops["cosim"].path, write_lines(tmp_path / "test.jsonl", rows)]
    by_category = json.loads(cli(*arguments, "--json").out)["by_category"]
    figures = [(line["category"], line["precision"], line["recall"]) for line in by_category]
    assert figures == [("canoe", None, 0), ("kayak", 0.5, 1), ("lemon", 1, 1)]
    assert cli(*arguments, "-o", tmp_path / "table.parquet").out == cli(*arguments).out
    assert pyarrow.parquet.read_table(tmp_path / "table.parquet").to_pylist() == by_category
    assert lines(cli(*arguments, "--format", "jsonl").out) == by_category
    header, boats, _ = cli(*arguments, "--level", 1, "--format", "csv").out.splitlines()
    assert header.startswith("category,name,documents,answers,right,precision,")
    assert boats.startswith("boats,boats,2,2,2,1.0,")


def test_documents_come_from_stdin(store, cli):
    assert cli("ingest", store.path, "-", stdin=json.dumps(row("x", "oar", "canoe"))).code == 0
    answers = lines(cli("classify", store.path, stdin="a kayak\nsome lemon\n").out)
    assert [answer["labels"] for answer in answers] == [["kayak"], ["lemon"]]
    assert cli("classify", store.path, "-", stdin="")[:2] == (0, "")


def test_dry_runs_change_nothing(store, cli, tmp_path):
    store.delete("kayak-0-0")
    file = write_lines(tmp_path / "in.jsonl", [row("x", "oar", "canoe")])
    before = store.status()
    crosswalk = shop.write_pairs(tmp_path / "crosswalk.tsv", [("kayak", "canoe")])
    for command, *files in (["ingest", file], ["retrain"], ["revise", crosswalk]):
        assert "nothing was changed" in cli(command, store.path, *files, "--dry-run").err
    assert store.status() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ingest STORE missing.csv", "missing.csv"),
        ("ingest STORE", "nothing to ingest"),
        ("ingest STORE broken.jsonl", "broken.jsonl, line 2"),
        ("ingest good.jsonl good.jsonl", "good.jsonl"),
        ("ingest STORE good.jsonl --memory lots", "amount of memory"),
        ("ingest STORE good.jsonl --memory 1MB", "--memory"),
        ("retrain nowhere", "no store"),
        ("retrain STORE --set word_shar=1", "word_share"),
        ("retrain STORE --settings missing.toml", "missing.toml"),
        ("retrain STORE --threads 0", "at least 1"),
        ("classify STORE --text a --precision 95", "between 0 and 1"),
        ("classify STORE --text a --top 0", "at least 1"),
        ("classify STORE --text a --format xml", "not an output format"),
        ("classify STORE --text a -o no/such/folder.csv", "cannot be written"),
        ("evaluate STORE", "too small"),
        ("evaluate STORE empty.jsonl", "nothing to evaluate"),
        ("evaluate STORE good.jsonl --report no/such.html", "no/such.html"),
        ("evaluate STORE good.jsonl -o good.jsonl", "an input of this command"),
        ("evaluate STORE good.jsonl -o broken.jsonl", "not an earlier output"),
        ("evaluate STORE good.jsonl -o a.csv --report a.csv", "cannot both go"),
        ("evaluate STORE good.jsonl --format csv --json", "cannot both be printed"),
        ("totals STORE good.jsonl -o good.jsonl", "an input of this command"),
        ("totals STORE good.jsonl -o broken.jsonl", "not an earlier output"),
        ("totals STORE good.jsonl --level 0", "counts from 1"),
        ("delete STORE nobody", "'nobody'"),
        ("delete STORE \udce9", "not valid text"),
        ("similar STORE \udce9", "UTF-8"),
        ("sql STORE \udce9", "UTF-8"),
        ("rollback STORE", "nothing to go back to"),
        ("audit STORE --kind all", "Choose from"),
        ("revise STORE missing.csv", "missing.csv"),
    ],
    ids=ascii,
)
def test_a_mistake_gives_one_line_and_changes_nothing(store, cli, monkeypatch, arguments, cause):
    monkeypatch.chdir(store.path.parent)
    good = write_lines(store.path.parent / "good.jsonl", [row("x", "oar", "canoe")])
    good.with_name("broken.jsonl").write_text(good.read_text() + "{oops\n")
    good.with_name("empty.jsonl").touch()
    before = (store.path / "current").readlink()
    code, out, err = cli(*arguments.replace("STORE", "store").split())
    assert (code, out) == (1, "")
    assert err.startswith("error: ") and err.count("\n") == 1 and cause in err
    assert (store.path / "current").readlink() == before


@pytest.mark.parametrize(
    "query",
    ["", "SELEC", "FROM nowhere", "SELECT if(range < 900000, 1, error('late')) FROM range(999999)"],
)
def test_a_query_that_fails_gives_a_message(shops, cli, tmp_path, query):
    code, _, err = cli("sql", shops["cosim"].path, query, "-o", tmp_path / "out.csv")
    assert code == 1 and err.startswith("error: the query")
    assert list(tmp_path.iterdir()) == []


def test_a_query_may_give_any_type(shops, cli):
    query = "SELECT now(), today(), uuid(), 1.5, 'a'::BLOB, MAP {1: 2}, INTERVAL 1 DAY, 2::HUGEINT"
    assert len(lines(cli("sql", shops["cosim"].path, query).out)[0]) == 8


def test_wrong_usage_exits_with_2(cli):
    assert cli("classify").code == cli("status", "store", "--nonsense").code == 2


def test_a_store_with_no_model_says_what_to_do(empty, cli):
    empty.ingest(shop.documents(1))
    for command, *rest in (["classify", "--text", "a"], ["audit"], ["similar", "a"]):
        assert "Run `cosimdb retrain`" in cli(command, empty.path, *rest).err


@pytest.mark.parametrize(
    ("arguments", "header"),
    [
        (["audit"], "id,text,labels,"),
        (["audit", "--kind", "unfiled"], "id,text,labels,"),
        (["similar", "unheard"], "cluster,"),
        (["sql", "SELECT id FROM documents LIMIT 0"], "id"),
    ],
)
def test_an_empty_result_as_csv_has_its_header(shops, cli, arguments, header):
    out = cli(arguments[0], shops["cosim"].path, *arguments[1:], "--format", "csv").out
    assert out.startswith(header) and out.count("\n") == 1


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_odd_labels_come_back_as_typed(empty, cli, tmp_path, suffix):
    rows = [row(f"0{n}", f"{chr(97 + n) * 5}", label) for n, label in enumerate(ODD_LABELS)]
    empty.ingest(rows)
    file = tmp_path / f"in.{suffix}"
    out = tmp_path / f"out.{suffix}"
    second = tmp_path / "second"
    cli("sql", empty.path, "SELECT id, text, labels FROM documents ORDER BY id", "-o", file)
    assert cli("ingest", second, file).code == cli("retrain", second).code == 0
    assert shop.contents(cosimdb.open(second)) == shop.contents(empty)
    cli("classify", second, file, "-o", out)
    if suffix == "jsonl":
        found = [answer["candidates"][0] for answer in lines(out.read_text())]
    elif suffix == "csv":
        found = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    else:
        found = pyarrow.parquet.read_table(out).to_pylist()
    assert [candidate["category"] for candidate in found] == ODD_LABELS


def test_markup_and_formulas_stay_text(empty, cli, tmp_path):
    rows = [row(text, f"{text} \x1b[2J", str(n)) for n, text in enumerate(HOSTILE)]
    empty.ingest(rows, hierarchy=[{"id": str(n), "name": name} for n, name in enumerate(HOSTILE)])
    empty.retrain()
    file = write_lines(tmp_path / "in.jsonl", rows)
    page = tmp_path / "report.html"
    table = cli("classify", empty.path, file, "--format", "table", "--explain").out
    assert "[red]x[/red]" in table and "\x1b" not in table
    sheet = csv.reader(io.StringIO(cli("classify", empty.path, file, "--format", "csv").out))
    assert not any(cell.startswith("=") for cells in sheet for cell in cells)
    cli("evaluate", empty.path, file, "--report", page)
    assert "<script>alert" not in page.read_text() and "&lt;script" in page.read_text()
    assert cli("similar", empty.path, HOSTILE[1]).code == 0
    assert cli("delete", empty.path, HOSTILE[1]).code == 0
    assert sorted(shop.labels_of(empty)) == sorted({*HOSTILE} - {HOSTILE[1]})


def test_a_closed_pipe_ends_the_command_quietly(shops):
    arguments = [*COMMAND, "sql", shops["cosim"].path, "FROM range(1000000)"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b'{"range":0}\n'
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_loads_no_heavy_library():
    out, loaded = run_and_list_imports("--help")
    assert "classify" in out and "typer" in loaded
    assert not loaded & {"numpy", "numba", "duckdb", "h5py", "pyarrow"}


def test_a_plain_answer_loads_neither_duckdb_nor_sparse_matrices(empty):
    empty.ingest(shop.documents())
    empty.retrain()
    arguments = ["classify", empty.path, "--text", "x"]
    subprocess.run(
        [*COMMAND, *arguments], capture_output=True, check=True
    )  # it may have to compile
    out, loaded = run_and_list_imports(*arguments)
    assert len(lines(out)) == 1 and "numpy" in loaded
    assert not loaded & {"duckdb", "scipy.sparse"}  # numba imports the bare package scipy


def test_neither_threads_nor_row_order_nor_hash_seed_changes_an_answer(vague, tmp_path):
    other = shop.stocked(tmp_path, shop.vague_documents(4000)[::-1], threads=2)
    settings = [f"--set={name}={value}" for name, value in shop.SETTINGS.items()]
    arguments = [*COMMAND, "retrain", other.path, "--threads", "2", *settings]
    subprocess.run(arguments, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    rows = shop.vague_documents(1500, seed=1)
    assert list(other.classify(rows, precision=0.8)) == list(vague.classify(rows, precision=0.8))


def test_the_version_is_that_of_the_package(cli):
    assert cli("--version")[:2] == (0, f"cosimdb {cosimdb.__version__}\n")


def test_every_classify_option_is_an_option_of_the_command():
    assert {flag(option.name) for option in fields(ClassifyOptions)} <= flags_of("classify")


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("classify", "--code-scheme"),
        ("evaluate", "--code-scheme"),
        ("compare", "--code-scheme"),
        ("revise", "--label-column"),
    ],
)
def test_a_command_takes_no_option_for_an_input_that_it_does_not_read(cli, command, option):
    assert option in flags_of("ingest")
    code, _, err = cli(command, "store", "in.csv", option, "none")
    assert code == 2 and "No such option" in err and option in err


def test_every_option_is_a_python_keyword():
    shared = set(inspect.signature(cosimdb.open).parameters)
    shared |= {option.name for option in fields(Layout)}
    for name, command in typer.main.get_command(app).commands.items():
        function = cosimdb.warm if name == "warm" else getattr(cosimdb.Store, name)
        keywords = shared | set(inspect.signature(function).parameters)
        if name == "classify":
            keywords |= {option.name for option in fields(ClassifyOptions)}
        for option in command.params:
            if option.param_type_name == "option" and option.opts != ["--json"]:
                word = option.opts[-1][2:].replace("-", "_")
                assert keywords & {word, f"{word}s", f"{word}tings"}, (name, word)


def test_the_reports_have_the_keys_that_their_types_name(store, tmp_path):
    for kind, report in [
        (reports.IngestReport, store.ingest([row("x", "oar", "canoe")])),
        (reports.DeleteReport, store.delete("x")),
        (reports.ReviseReport, store.revise([("kayak", "canoe")])),
        (reports.RetrainReport, store.retrain()),
        (reports.Evaluation, store.evaluate(shop.documents(1)[1:], precision=0.9)),
        (reports.RollbackReport, store.rollback()),
        (reports.Status, store.status()),
        (reports.Pending, store.status()["pending"]),
        (reports.ExportReport, store.export(tmp_path / "out")),
    ]:
        assert report.keys() - kind.__annotations__.keys() == set()
        assert kind.__required_keys__ - report.keys() == set()
