"""What the model must learn from fixed data. Each floor lies a little under the real figure."""

import numpy as np
import pytest

import cosimdb
from cosimdb.kernels.network import log_odds
from cosimdb.model import cross_fitting
from cosimdb.model.ranker import train_ranker
from tests import hardware, topics


def trained(folder, rows, **settings):
    store = cosimdb.open(folder, threads=1)
    store.ingest(rows)
    store.retrain(settings={"drift": 0, **settings})
    return store


@pytest.mark.parametrize(
    ("method", "documents", "floor"),
    [("cosim", 120, 0.39), ("cosim", 1200, 0.82), ("paper", 1200, 0.69)],
)
def test_topics_are_learnt(tmp_path, method, documents, floor):
    store = trained(tmp_path, topics.documents(documents), method=method)
    assert store.evaluate(topics.documents(2000, seed=1))["accuracy"] > floor


def test_the_cluster_weights_learn_what_the_ranker_cannot(tmp_path):
    fresh = hardware.documents(2000, seed=1)
    store = trained(tmp_path, hardware.documents(2000), without="vectors")
    with_weights = store.evaluate(fresh)["accuracy"]
    store.retrain(settings={"cost": 0})
    assert with_weights > 0.66
    assert with_weights > store.evaluate(fresh)["accuracy"] + 0.04


def test_a_nights_new_categories_do_not_take_their_neighbours_texts(tmp_path):
    """Only stored rivals can teach a new tool that the words of its parts speak against it."""
    new_tools = ("100", "101")
    rows = hardware.documents(2000)
    store = trained(tmp_path, [row for row in rows if row["labels"][0] not in new_tools])
    store.ingest([row for row in rows if row["labels"][0] in new_tools])
    assert not store.retrain(force=True)["full"]
    fresh = hardware.documents(2000, seed=1)
    tools = [row for row in fresh if row["labels"][0] in new_tools]
    parts = [row for row in fresh if row["labels"][0][:-1] in new_tools]
    assert store.evaluate(tools)["accuracy"] > 0.4
    assert store.evaluate(parts)["accuracy"] > 0.7


def test_rounding_does_not_change_what_the_ranker_learns(tmp_path, monkeypatch):
    """Processors differ in the last bit of a sum. That must not grow into other answers."""
    calls = []
    monkeypatch.setattr(
        cross_fitting, "train_ranker", lambda *given: calls.append(given) or train_ranker(*given)
    )
    trained(tmp_path, topics.documents(3000))
    ((priors, used, evidence, shortlist, right),) = calls
    scores = []
    for features in (evidence, np.nextafter(evidence, 9), np.nextafter(evidence, -9)):
        ranker = train_ranker(priors, used, features, shortlist, right)
        scores.append(log_odds(ranker, evidence, shortlist))
    assert np.ptp(scores, axis=0).max() < 0.005
