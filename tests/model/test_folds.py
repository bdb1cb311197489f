import numpy as np
import pytest

from cosimdb.model.folds import Strata
from cosimdb.training.held_out import group_copies
from cosimdb.workers import Workers
from tests import shop, topics
from tools import unfriendly


def dealt(folder, rows):
    store = topics.stocked(folder)
    store.ingest(rows)
    store.retrain()
    collection = shop.model_of(store).collection
    every = np.arange(len(rows))
    leaders = group_copies(collection, every, Workers(1))
    return collection.documents, leaders, Strata.of(collection, every, leaders)


@pytest.mark.parametrize("each", [1, 3, 13])
def test_equal_categories_lose_as_many_documents_in_each_fold(tmp_path, each):
    documents, _, strata = dealt(tmp_path, unfriendly.equal(topics.documents(1500), each))
    folds = strata.folds(10, even=True)
    assert sorted(np.concatenate([it.scored for it in folds])) == list(range(40 * each))
    for scored, left_out in folds:
        losses = np.unique(documents.labels.items[left_out], return_counts=True)[1]
        assert set(scored) <= set(left_out)
        assert len(losses) == 40 and len(set(losses)) == 1


@pytest.mark.parametrize(("variant", "groups"), [("repeated", 300), ("near-copies", 300)])
def test_copies_leave_together(tmp_path, variant, groups):
    rows = unfriendly.VARIANTS[variant](topics.documents(300))
    documents, leaders, strata = dealt(tmp_path, rows)
    assert len(set(leaders)) == pytest.approx(groups, abs=10)
    for part in (
        np.flatnonzero(documents.is_held_out),
        *(it.left_out for it in strata.folds(10, True)),
    ):
        assert len(part) == np.isin(leaders, leaders[part]).sum() > 0
