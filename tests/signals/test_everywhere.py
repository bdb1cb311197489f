"""Fields, unlabelled texts and rules together, through each way of using a store."""

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import cosimdb
from cosimdb.kernels.allowed import ANYTHING
from cosimdb.records import Inputs
from cosimdb.server import create_app
from tests import shop
from tests.signals.test_fields import products

ASKED = [{"id": "1", "text": "boats", "brand": "Yacht Ltd"}, {"id": "2", "text": "viola"}]
ASKED += [{"id": "3", "text": "boats viola melon", "brand": "Yacht Ltd", "aisle": "food"}]
RULES = [{"rule": "only", "category": "fruit", "field": "aisle", "value": "food"}]


def stocked(folder, **options):
    store = shop.stocked(folder, shop.documents(1), threads=1, **options)
    store.ingest(products(8), field_columns=["brand"])
    pile = [{"id": f"u{n}", "text": f"cello viola {n}"} for n in range(100)]
    store.ingest(pile, unlabelled=True, rules=RULES)
    store.retrain()
    return store


def candidates(store):
    return [answer["candidates"] for answer in store.classify(ASKED)]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return stocked(tmp_path_factory.mktemp("both"))


def test_both_count(local):
    assert [found[0]["category"] for found in candidates(local)] == ["yacht", "cello", "melon"]


def test_every_signal_proposes_only_what_is_allowed(local):
    model = shop.model_of(local)
    collection = model.collection
    batch = collection.signals.encode(Inputs([ASKED[2]["text"]], [{"brand": "Yacht Ltd"}]))
    melon = collection.categories.numbers["melon"]
    allowed = ANYTHING.within(np.arange(len(collection.categories)) == melon, 1)
    assert len(set(model.method.candidates(collection, batch, ANYTHING).flat)) > 3
    assert set(model.method.candidates(collection, batch, allowed).flat) == {melon, -1}


def test_on_dask(local, tmp_path):
    from distributed import Client

    options = {"processes": False, "protocol": "inproc://", "dashboard_address": None}
    with Client(n_workers=1, **options) as client:
        assert candidates(stocked(tmp_path, client=client)) == candidates(local)


def test_in_a_model_only_export(local, tmp_path):
    local.export(tmp_path / "model", model_only=True)
    assert candidates(cosimdb.open(tmp_path / "model")) == candidates(local)


def test_over_http(local):
    question = {"text": "boats", "fields": {"brand": "Yacht Ltd"}, "explain": True}
    with TestClient(create_app(local), base_url="http://localhost") as client:
        best = client.post("/classify", json=question).json()["candidates"][0]
    assert (best["category"], best["explanation"]["fields"][0]["field"]) == ("yacht", "brand")


def test_in_the_estimator():
    frame = pd.DataFrame(products(8))
    model = cosimdb.CosimClassifier(text_column="text")
    model.fit(frame[["text", "brand", "price"]], frame["labels"].str[0])
    new = pd.DataFrame({"text": "boats", "brand": ["Yacht Ltd", None], "price": [None, 5.5]})
    assert model.predict(new).tolist() == ["yacht", "canoe"]
