"""Nothing that a user asks for is ignored in silence, and an ordinary call stays quiet."""

import inspect
import logging
import random

import pandas as pd
import pytest

import cosimdb
from cosimdb import CosimClassifier, CosimError
from cosimdb.commands import compare
from cosimdb.compare import runner
from cosimdb.records import Document
from tests import shop

ROWS = [shop.row("x", "kayak1", "kayak")]
MOVES = [("yacht", "ship")]


def branded(count, prefix):
    """Return rows whose brand decides the label, and whose text says nothing."""
    draw = random.Random(prefix).randrange
    return [
        shop.row(
            f"{prefix}{number}",
            f"w{draw(99)} w{draw(99)}",
            f"c{number % 10}",
            brand=f"b{number % 10}",
            price=draw(50),
        )
        for number in range(count)
    ]


@pytest.fixture
def warned(caplog):
    """Return a function that gives the warnings since it was last called."""

    def take():
        found = [record.message for record in caplog.records if record.levelno >= logging.WARNING]
        caplog.clear()
        return "\n".join(found)

    return take


@pytest.fixture
def brands(tmp_path, monkeypatch):
    monkeypatch.setattr(compare, "run_in_subprocess", runner.run)
    store = cosimdb.open(tmp_path / "brands", threads=1)
    store.ingest(branded(300, "a"), field_columns=["brand", "price"])
    store.retrain()
    return store


@pytest.fixture
def narrow(tmp_path):
    return shop.trained(tmp_path / "narrow", shop.documents(), shortlist=2)


def test_every_method_refuses_a_misspelt_keyword_at_once(store):
    values = {"frame": pd.DataFrame({"text": []}), "crosswalk": MOVES}
    for owner in (store, store.review, CosimClassifier()):
        for name, function in inspect.getmembers(type(owner), inspect.isfunction):
            if name.startswith("_") or not function.__module__.startswith("cosimdb"):
                continue
            if name == "published":  # its keywords are a statement's parameters
                continue
            method = getattr(owner, name)
            required = [
                values.get(parameter.name, "x")
                for parameter in inspect.signature(method).parameters.values()
                if parameter.default is parameter.empty
                and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            ]
            with pytest.raises((CosimError, TypeError, ValueError), match="text_colums"):
                method(*required, text_colums=["title"])
    with pytest.raises(CosimError, match="Did you mean 'text_columns'"):
        store.classify(text_colums=["title"])


@pytest.mark.parametrize(
    ("call", "arguments", "keywords", "named"),
    [
        ("classify", [ROWS], {"format": "csv"}, "format"),
        ("sql", ["SELECT 1"], {"format": "csv", "frame": "arrow"}, "format"),
        ("audit", [], {"format": "csv"}, "format"),
        ("revise", [MOVES], {"format": "csv"}, "format"),
        ("classify", [ROWS], {"code_scheme": "prefix"}, "--code-scheme"),
        ("classify", [["kayak"]], {"text_columns": ["title"]}, "--text-column"),
        ("classify", [["kayak"]], {"field_columns": ["brand"]}, "--field-column"),
        ("classify", [ROWS], {"encoding": "cp1252"}, "--encoding"),
        ("classify", [ROWS], {"input_format": "csv"}, "--input-format"),
        ("evaluate", [ROWS], {"column_names": "text,label"}, "--column-names"),
        ("ingest", [ROWS], {"sheet": "Items"}, "--sheet"),
        ("ingest", [ROWS], {"taxonomy_columns": "id,name"}, "--taxonomy-columns"),
        ("ingest", [ROWS], {"unlabelled": True, "add_categories": True}, "--add-categories"),
        ("ingest", [], {"hierarchy": shop.EDGES, "sheet": "Codes"}, "--sheet"),
        ("ingest", [], {"hierarchy": shop.EDGES, "id_column": "code"}, "--id-column"),
        ("ingest", [], {"hierarchy": shop.EDGES, "gold": True}, "--gold"),
        ("revise", [MOVES], {"label_columns": ["new"]}, "--label-column"),
        ("retrain", [], {"full": True, "tolerance": 0.1}, "--tolerance"),
        ("retrain", [], {"method": "cosim", "settings": {"method": "paper"}}, "The setting method"),
    ],
)
def test_a_keyword_that_means_nothing_is_named(store, warned, call, arguments, keywords, named):
    list(getattr(store, call)(*arguments, **keywords))
    assert warned().startswith(f"{named} has no effect")


def test_options_that_apply_are_quiet(store, warned, tmp_path):
    file = tmp_path / "in.csv"
    file.write_text("kayak1,kayak\n")
    options = {"column_names": "words,label", "encoding": "cp1252", "input_format": "csv"}
    store.evaluate(file, text_columns=["words"], **options)
    store.ingest([Document("x", "oar", ("kayak",), {"brand": "Acme"})], field_columns=["brand"])
    store.revise(MOVES, hierarchy=shop.EDGES[:2], language="en", label_separator=";")
    assert warned() == ""


def test_the_command_line_names_a_dropped_option_and_is_otherwise_quiet(store, cli):
    said = cli("classify", store.path, "--text", "a", "--level", 1, "--level", 2).err
    assert said == "An earlier --level has no effect beside a later one.\n"
    assert cli("classify", store.path, "--text", "a", "--text", "b").err == ""
    assert cli("audit", store.path, "--format", "csv").err == ""
    revised = cli("revise", store.path, "-", "--format", "csv", stdin="old,new\nyacht,ship\n")
    assert revised.code == 0 and "no effect" not in revised.err


def test_a_top_beyond_the_shortlist_is_answered_with_a_warning(narrow, warned, cli):
    (answer,) = narrow.classify(["kayak1 boats1"], top=5)
    assert len(answer["candidates"]) in (2, 3)
    assert "--top is 5, but the model ranks at most 3" in warned()
    for _ in range(3):
        narrow.classify_text("kayak1", top=9)
    assert warned().count("--top is 9") == 1
    assert "--top is 5" in cli("classify", narrow.path, "--text", "kayak1", "--top", 5).err


def test_a_top_that_loses_nothing_is_quiet(narrow, store, warned, cli):
    narrow.classify_text("kayak1")
    narrow.classify_text("kayak1", top=2)
    narrow.classify_frame(pd.Series(["kayak1"]))
    narrow.evaluate(ROWS)
    CosimClassifier.from_store(narrow.path).predict(["kayak1"])
    store.classify_text("kayak1", top=1000)  # its shortlist holds all of its categories
    assert warned() == ""
    assert cli("classify", narrow.path, "--text", "kayak1").err == ""


def test_a_file_that_lacks_a_field_column_is_named(brands, warned, tmp_path):
    frame = pd.DataFrame(branded(20, "b")).rename(columns={"brand": "vendor"})
    file = tmp_path / "in.csv"
    frame.to_csv(file, index=False)
    calls = [
        lambda: list(brands.classify(file)),
        lambda: list(brands.classify(frame.to_dict("records"))),
        lambda: brands.classify_frame(frame),
        lambda: brands.evaluate(file),
        lambda: brands.compare(file, methods=["cosim"]),
        lambda: brands.ingest(file),
    ]
    for call in calls:
        call()
        assert "no column for the field 'brand', so" in warned()


def test_corrections_need_no_column_for_a_field(brands, warned):
    (stored,) = brands.sql("SELECT id, text FROM documents LIMIT 1")
    assert brands.ingest([stored | {"labels": ["c1", "c2"]}])["relabelled"] == 1
    assert not warned()


def test_texts_and_empty_cells_lack_no_column(brands, warned, tmp_path):
    (tmp_path / "empty.csv").write_text("text,Brand,price\nw1,,\n")
    (tmp_path / "lines.txt").write_text("w1 w2\nw3 w4\n")
    (tmp_path / "audit.csv").write_text("id,text,labels,audit_finding\na1,w1,c1,disputed\n")
    exported, _ = brands.export(tmp_path / "export")["files"]
    files = [tmp_path / name for name in ("empty.csv", "lines.txt", "audit.csv")]
    list(brands.classify(*files, exported, ["w1"], pd.Series(["w1"]), texts=["w2"]))
    assert warned() == ""


def test_a_field_that_the_model_never_learnt_is_named(brands, warned):
    brands.classify_text("w1", fields={"Brand": "unheard of", "price": 3})
    assert warned() == ""
    brands.classify_text("w1", fields={"brnad": "b1", "price": 3})
    assert "no field 'brnad', so" in warned()
    list(brands.classify([{"text": "w1", "vendor": "b1"}], field_columns=["vendor"]))
    assert "no field 'vendor', so" in warned()


def test_the_estimator_names_what_it_cannot_use(brands):
    frame = pd.DataFrame(branded(40, "b"))
    model = CosimClassifier().fit(frame[["text", "brand"]], frame["brand"])
    with pytest.warns(UserWarning, match="lacks the learnt fields.*brand"):
        model.predict(frame[["text"]])
    stored = CosimClassifier.from_store(brands.path, names={"c1": "First"})
    with pytest.warns(UserWarning, match="`names` are not used"):
        stored.partial_fit(["w1"], ["c1"])


def test_compare_uses_the_test_files_fields(brands, warned):
    first, second = brands.compare(branded(100, "b"), methods=["cosim", "parent-centroid"])
    assert first["accuracy"] > 0.95 and second["accuracy"] < 0.3
    assert warned().endswith("no fields: parent-centroid.")
