import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cosimdb import CosimError

COLUMNS = {"text": ["kayak1 boats1", None, "piano2"], "category": ["a", "b", "c"]}
LABELS = [["kayak"], [], ["piano"]]


@pytest.fixture
def store(shops):
    return shops["cosim"]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_frame_comes_back_as_its_own_kind_with_the_columns_of_csv(store, make, tmp_path):
    frame = make(COLUMNS)
    answered = store.classify_frame(frame, top=2)
    assert type(answered) is type(frame)
    table = pa.table(answered)
    assert table.select(list(COLUMNS)).to_pydict() == COLUMNS
    assert table["labels"].to_pylist() == LABELS
    assert table["decision"].to_pylist() == ["answered", "abstained", "answered"]
    store.classify(frame, top=2, output=tmp_path / "out.csv")
    assert ["id", *table.column_names] == list(pd.read_csv(tmp_path / "out.csv").columns)
    assert pa.table(store.classify_frame(frame[:0]))["probability"].type == pa.float64()


def test_pandas_keeps_its_index_and_its_own_frame(store):
    frame = pd.DataFrame(COLUMNS, index=pd.Index([7, 7, 3], name="shelf"))
    answered = store.classify_frame(frame)
    assert answered.index.equals(frame.index) and list(frame.columns) == list(COLUMNS)
    assert answered["labels"].tolist() == LABELS


@pytest.mark.parametrize("make", [pd.Series, pl.Series])
def test_a_series_is_a_source(store, make):
    series = make(COLUMNS["text"])
    assert [answer["labels"] for answer in store.classify(series)] == LABELS
    assert pa.table(store.classify_frame(series))["labels"].to_pylist() == LABELS


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA])
def test_a_missing_text_abstains(store, missing):
    assert store.classify_text(missing)["decision"] == "abstained"


def test_what_is_no_frame_is_refused(store):
    with pytest.raises(CosimError, match="a list is not a pandas"):
        store.classify_frame(["kayak"])


def test_sql_keeps_two_columns_of_one_name(store):
    assert store.sql("SELECT 1 AS a, 2 AS a") == [{"a": 1, "a 2": 2}]
    assert store.sql("SELECT 1 AS a, 2 AS a", frame="polars").row(0) == (1, 2)


@pytest.mark.parametrize(
    ("frame", "make"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame), ("arrow", pa.table)]
)
def test_sql_joins_a_frame_and_gives_one(store, frame, make):
    prices = make({"id": ["kayak-0-0", "piano-0-0", "none"], "price": [3, 5, 7]})
    query = "SELECT category, price FROM labels JOIN prices ON document = id WHERE price > ?"
    found = store.sql(query, [3], tables={"prices": prices}, frame=frame)
    assert type(found) is type(prices)
    assert pa.table(found).to_pylist() == store.sql(query, [3], tables={"prices": prices})
    assert pa.table(found).to_pylist() == [{"category": "piano", "price": 5}]
