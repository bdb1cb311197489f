import numpy as np
import pytest
from numpy.testing import assert_allclose

import cosimdb
from tests import shop


def test_a_batch_equals_one_at_a_time(vague):
    texts = [row["text"] for row in shop.vague_documents(60, seed=5)]
    assert list(vague.classify(texts)) == [vague.classify_text(text) for text in texts]


def test_held_out_documents_teach_the_weights_that_answer_but_not_those_that_are_measured(vague):
    model = shop.model_of(vague)
    assert 300 < model.collection.documents.is_held_out.sum() < 600
    final, trial = (fitted.weights.merged() for fitted in model.method.sets)
    assert len(trial.values) and not np.array_equal(trial.values, final.values)


def test_held_out_accuracy_is_that_on_fresh_documents(vague):
    fresh = vague.evaluate(shop.vague_documents(3000, seed=9))
    assert_allclose(vague.evaluate()["accuracy"], fresh["accuracy"], atol=0.05)


def test_a_retrain_that_would_pass_its_memory_limit_is_refused(store):
    generation = store.status()["generation"]
    with pytest.raises(cosimdb.CosimError, match=r"needs about 0\.5 GB. Raise --memory"):
        cosimdb.open(store.path, memory="300MB").retrain(full=True)
    assert store.status()["generation"] == generation
    assert cosimdb.open(store.path, memory="1GB").retrain(full=True)["full"]
