"""Parquet output keeps the input's types, and no output's columns depend on its rows."""

import io
from datetime import date, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cosimdb.commands import compare
from cosimdb.compare.runner import Result
from cosimdb.writers import parquet
from tests import shop

TYPED = pa.table(
    {
        "id": pa.array([1, 2], pa.int32()),
        "title": ["kayak1 boats1", "piano2"],
        "at": pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns", "Europe/Oslo")),
        "day": [date(2020, 1, 2), None],
        "price": pa.array([Decimal("12345678901234567.10"), None], pa.decimal128(22, 2)),
        "weight": pa.array([0.1, float("inf")], pa.float32()),
        "sizes": pa.array([[1, 2], []], pa.list_(pa.int16())),
        "box": [{"made": date(2020, 1, 2), "kind": "a"}, None],
        "counts": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        "photo": [b"\xff\x00", None],
        "colour": pa.array(["red", "blue"]).dictionary_encode(),
        "unfilled": pa.nulls(2, pa.date32()),
        "untyped": pa.nulls(2),
    }
)
OPTIONS = [{}, {"explain": True}, {"precision": 0.99}, {"level": 1}, {"top": 1}, {"top": 10**6}]


@pytest.fixture
def store(shops):
    return shops["cosim"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.parquet"


def saved(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)
    return path


def test_the_inputs_columns_come_back_exactly(store, tmp_path, out):
    source = saved(TYPED, tmp_path / "in.parquet")
    store.classify(source, output=out)
    assert pq.read_table(out, columns=TYPED.column_names).equals(pq.read_table(source))
    assert pq.read_table(out)["labels"].to_pylist() == [["kayak"], ["piano"]]


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, pd.DataFrame])
def test_a_frame_keeps_its_types(store, out, make):
    names = ["id", "title", "at", "day"]
    table = TYPED.select(names)
    store.classify(table.to_pandas() if make is pd.DataFrame else make(table), output=out)
    assert pq.read_table(out, columns=["id", "at", "day"]).equals(table.drop_columns("title"))


def test_a_pandas_column_of_mixed_values_becomes_text(store, out):
    store.classify(pd.DataFrame({"text": ["a", "b", "c"], "size": [1, "XL", None]}), output=out)
    assert pq.read_table(out)["size"].to_pylist() == ["1", "XL", None]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_night_has_the_same_schema(store, tmp_path, out, options):
    blank = TYPED.set_column(1, "title", pa.nulls(2, pa.string()))
    schemas = []
    for table in (TYPED, blank, TYPED.slice(0, 0)):
        store.classify(saved(table, tmp_path / "in.parquet"), output=out, **options)
        schemas.append(pq.read_schema(out))
    assert schemas[0] == schemas[1] == schemas[2]
    assert schemas[0].field("reason").type == pa.string()
    assert len(schemas[0]) < 200


@pytest.mark.parametrize("header", ["sku,title", "shelf,title"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_csv_file_gives_the_same_columns_every_night(store, tmp_path, out, header, options):
    source = tmp_path / "in.csv"
    schemas = []
    headers = set()
    for rows in ("007,kayak1\n", ",kayak1\n", "007,\n", ""):
        source.write_text(f"{header}\n{rows}")
        store.classify(source, output=out, **options)
        schemas.append(pq.read_schema(out))
        store.classify(source, output=tmp_path / "out.csv", **options)
        headers.add((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()[0])
    assert schemas == [schemas[0]] * 4
    assert headers == {",".join(schemas[0].names)}


def test_an_empty_frame_gets_the_same_columns(store):
    answered = store.classify_frame(TYPED, explain=True)
    assert store.classify_frame(TYPED.slice(0, 0), explain=True).schema == answered.schema


def test_rows_stay_beside_their_answers_across_batches_and_sources(store, tmp_path, out):
    leaves = [leaf for _, leaf in shop.EDGES]
    words = [leaves[number * number % 7] for number in range(5000)]
    table = pa.table({"text": words, "number": pa.array(range(5000), pa.int16())})
    saved(table.slice(0, 1500), tmp_path / "parts/shop=a/0.parquet")
    saved(table.slice(1500), tmp_path / "parts/shop=b/0.parquet")
    store.classify(tmp_path / "parts", [{"text": "flute", "number": 0.5}], table, output=out)
    found = pq.read_table(out).to_pydict()
    assert found["text"] == found["category"] == [*words, "flute", *words]
    assert found["number"] == [*range(5000), 0.5, *range(5000)]
    assert found["shop"] == ["a"] * 1500 + ["b"] * 3500 + [None] * 5001


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (None, "a", "a"),
        (1, 0.5, 0.5),
        (-1, 2**63, str(2**63)),
        ("a", [1], "[1]"),
        ({"a": 1}, {"b": "x"}, {"a": None, "b": "x"}),
        ({}, {}, "{}"),
    ],
)
def test_types_of_records_are_settled_by_all_rows(store, out, first, last, expected):
    rows = [{"text": "", "value": first}] * 2048 + [{"text": "", "value": last}]
    store.classify(rows, output=out)
    assert pq.read_table(out)["value"][-1].as_py() == expected


def test_rows_are_written_before_the_last_has_come(monkeypatch):
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", 1000)
    table = pa.table({"number": range(1000)})
    file = io.BytesIO()
    sizes = []

    def tables():
        for _ in range(3):
            sizes.append(file.tell())
            yield table

    parquet.write_parquet(table.schema, tables(), file)
    assert sizes[0] < sizes[1] < sizes[2]


def test_a_query_keeps_its_types_with_or_without_rows(store, out):
    query = """SELECT 1::SMALLINT AS n, 1.5::DECIMAL(9, 3) AS n, NULL::DATE AS day,
        TIMESTAMPTZ '2020-01-02 03:04:05+00' AS moment, []::INTEGER[] AS list,
        INTERVAL '1 month 2 hours' AS span, union_value(a := 1) AS either WHERE ?"""
    store.sql(query, [True], output=out)
    table = pq.read_table(out)
    assert table.schema.types[:3] == [pa.int16(), pa.decimal128(9, 3), pa.date32()]
    assert table["moment"].type.tz and table["list"].type.value_type == pa.int32()
    assert table["span"].to_pylist() == [timedelta(days=30, hours=2)]
    assert table["either"].to_pylist() == ["1"]
    store.sql(query, [False], output=out)
    assert pq.read_schema(out) == table.schema


def test_lists_with_no_rows_have_their_types(tmp_path):
    store = shop.trained(tmp_path, shop.documents())
    assert store.audit("next", output=tmp_path / "next.parquet") == []
    assert store.similar("unheard", output=tmp_path / "similar.parquet") == []
    assert store.revise([("yacht", "ship")], output=tmp_path / "revise.parquet")["unfiled"] == []
    assert pq.read_schema(tmp_path / "next.parquet").field("audit_probability").type == pa.float64()
    assert pq.read_schema(tmp_path / "similar.parquet").field("word").type == pa.string()
    options = pq.read_schema(tmp_path / "revise.parquet").field("audit_options")
    assert options.type.value_type == pa.string()


def test_a_lone_method_has_p_values_of_the_usual_type(store, out, monkeypatch):
    monkeypatch.setattr(compare, "run_in_subprocess", lambda *_: Result([["kayak"]], 1.0, 1.0, 1))
    rows = store.compare([shop.row("x", "kayak", "kayak")], methods=["cosim"], output=out)
    assert pq.read_table(out).to_pylist() == rows
    assert pq.read_schema(out).field("p_test").type == pa.float64()
