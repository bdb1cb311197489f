import numpy as np
import pytest

from cosimdb.training import clusters
from tests import shop
from tests.shop import row

# In "1", CP is 1 for oar, 1/2 for hull, 1/4 for keel and 1/8 for red: 15/8 in all.
TEXTS = {"1": ["oar hull keel", "oar hull", "oar red", "oar"], "2": ["red tent", "tent"]}
ROWS = [row(text, text, label) for label, texts in TEXTS.items() for text in texts]


@pytest.mark.parametrize(
    ("share", "words"), [(0.5, 1), (0.55, 2), (0.79, 2), (0.81, 3), (0.94, 4), (1, 4)]
)
def test_the_best_words_are_selected_until_they_hold_the_share(empty, share, words):
    empty.ingest(ROWS)
    empty.retrain(settings={"word_share": share})
    found = empty.sql("FROM word_scores WHERE category = '1' ORDER BY cp DESC")
    scores = {"oar": 1, "hull": 1 / 2, "keel": 1 / 4, "red": 1 / 8}
    assert {it["word"]: it["cp"] for it in found} == scores
    assert [it["word"] for it in found if it["selected"]] == list(scores)[:words]


def test_clusters_are_made_from_the_words_that_sql_shows_as_selected(store, monkeypatch):
    given, build = [], clusters.build_clusters
    monkeypatch.setattr(clusters, "build_clusters", lambda *it: given.extend(it) or build(*it))
    store.retrain(full=True)
    categories, words = given[:2]
    spelled = shop.model_of(store).collection.lexicon.spell(words.columns)
    read = set(zip(np.array(categories.ids)[words.entry_rows], spelled, strict=True))
    scores = shop.word_scores(store)
    assert read == {(it["category"], it["word"]) for it in scores if it["selected"]}
    assert 0 < len(read) < len(scores)
