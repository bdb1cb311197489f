"""A store may hold prices as texts, from before their form was read as a number."""

import pytest

from cosimdb.readers import numbers
from tests import shop


def feed(with_ids):
    rows = [row | {"price": f"{n}.00 USD"} for n, row in enumerate(shop.documents())]
    rows += [rows[0] | {"id": "twin"}, rows[0] | {"id": "other", "price": "0.00 EUR"}]
    return rows if with_ids else [row | {"id": None} for row in rows]


def stock_as_texts(store, rows, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(numbers, "_without_currency_code", str)
        store.ingest(rows, hierarchy=shop.EDGES, field_columns=["price"])
    assert price_types(store) == ["VARCHAR"]


def price_types(store):
    return shop.column(store, "SELECT DISTINCT json_type(fields, 'price') FROM documents")


@pytest.mark.parametrize("sync", [True, False])
@pytest.mark.parametrize("with_ids", [True, False])
def test_the_same_feed_turns_them_into_numbers_and_keeps_every_id(
    empty, monkeypatch, with_ids, sync
):
    rows = feed(with_ids)
    stock_as_texts(empty, rows, monkeypatch)
    labels = shop.labels_of(empty)
    assert empty.ingest(rows, sync=sync)["summary"] == "Documents: 74 with changed fields."
    assert (shop.labels_of(empty), price_types(empty)) == (labels, ["DOUBLE"])
    assert empty.ingest(rows, sync=sync)["summary"] == "Documents: none changed."


def test_a_bad_row_spares_its_document_and_another_price_is_another(empty, monkeypatch, tmp_path):
    rows = feed(with_ids=False)
    stock_as_texts(empty, rows, monkeypatch)
    rows[5] = rows[5] | {"labels": ["unheard of"]}
    rows[6] = rows[6] | {"price": "999.00 USD"}
    report = empty.ingest(rows, sync=True, rejects=tmp_path / "rejects.jsonl")
    assert [report[count] for count in ("rejected", "added", "deleted")] == [1, 1, 1]
