import numpy as np
import pytest
from numpy.testing import assert_allclose

import cosimdb
from cosimdb.methods.model import Model
from cosimdb.store.generations import Folder
from tests import shop


def test_a_batch_equals_one_at_a_time(vague):
    texts = [row["text"] for row in shop.vague_documents(60, seed=5)]
    assert list(vague.classify(texts)) == [vague.classify_text(text) for text in texts]


def test_held_out_documents_are_counted_but_are_nobodys_examples(vague):
    model = Model.load(Folder(vague.path).current())
    held_out, parts = model.calibration.held_out.keys, model.parts
    assert 300 < len(held_out) < 500
    assert not np.isin(held_out, np.append(parts.own.columns, parts.rivals.columns)).any()
    (words,) = vague.sql("select sum(documents) n from word_scores where category = 'kayak'")
    kayak, counts = model.basis.catalogue.ids.index("kayak"), model.basis.tally.counts
    row = slice(*counts.starts[kayak : kayak + 2])
    whole = model.basis.lexicon.kinds[counts.terms[row]] == 0
    assert counts.documents[row][whole].sum() == words["n"]


def test_held_out_accuracy_is_that_on_fresh_documents(vague):
    fresh = vague.evaluate(shop.vague_documents(3000, seed=9))
    assert_allclose(vague.evaluate()["accuracy"], fresh["accuracy"], atol=0.05)


def test_a_retrain_that_would_pass_its_memory_limit_is_refused(store):
    generation = store.status()["generation"]
    with pytest.raises(cosimdb.CosimError, match=r"needs about 0\.5 GB. Raise --memory"):
        cosimdb.open(store.path, memory="300MB").retrain(full=True)
    assert store.status()["generation"] == generation
    assert cosimdb.open(store.path, memory="1GB").retrain(full=True)["full"]
