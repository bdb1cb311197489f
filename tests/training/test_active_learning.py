import numpy as np
import pytest

from cosimdb.model.documents import Role
from cosimdb.signals.signal import Origin
from cosimdb.training import active_learning
from tests import shop


def waiting(rows):
    return [{"id": it["id"], "text": it["text"]} for it in rows]


def queue(store, top=None):
    return [it["id"] for it in store.audit("next", top=top)]


def test_one_of_each_large_doubtful_group_comes_before_strays_and_what_is_known(store):
    texts = {"known": "kayak kayak1", "drums": "snare drum", "pears": "ripe pear"}
    rows = [
        {"id": f"{name}-{n}", "text": f"{text} {n * 7919 + len(text)}"}
        for name, text in texts.items()
        for n in range(12)
    ]
    store.ingest([*rows, {"id": "stray-0", "text": "zeppelin"}], unlabelled=True)
    store.retrain()
    assert {id.split("-")[0] for id in queue(store, 2)} == {"drums", "pears"}
    assert len(queue(store)) == 37


@pytest.mark.parametrize("order", ["queue", "own"])
def test_only_labels_that_came_at_random_may_measure_the_model(tmp_path, order):
    rows = shop.vague_documents(400)
    store = shop.stocked(tmp_path, shop.documents(2), threads=1)
    store.ingest(waiting(rows), unlabelled=True)
    store.retrain()
    ids = queue(store, 100) if order == "queue" else [it["id"] for it in rows[:100]]
    store.ingest([it for it in rows if it["id"] in ids])
    store.retrain()
    chosen = np.sum(shop.model_of(store).collection.documents.origins == Origin.PICKED)
    assert chosen == (80 if order == "queue" else 0)


def test_a_night_guesses_for_its_arrivals_and_the_pool_alone(store, monkeypatch):
    monkeypatch.setattr(active_learning, "POOL", 10)
    rows = waiting(shop.vague_documents(103))
    store.ingest(rows[:100], unlabelled=True)
    store.retrain()
    store.ingest(rows[100:], unlabelled=True)
    assert not store.retrain()["full"]
    documents = shop.model_of(store).collection.documents
    head = shop.column(store, "SELECT key FROM guesses WHERE priority > 1")
    pool = sorted(documents.rows(Role.UNLABELLED), key=documents.id_hashes.__getitem__)[:10]
    assert sorted(head) == sorted(documents.keys[pool])
    assert shop.column(store, "SELECT count(*) FROM guesses") == [103]
