import gc
import pickle
import tempfile
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import cosimdb
from cosimdb import CosimClassifier

WORDS = ["kayak paddle river rapids", "sail mast harbour keel", "tent pegs canvas flysheet"]
TEXTS = [" ".join(pair) for words in WORDS for pair in combinations(words.split(), 2)]
ASKED = ["red kayak", "tall mast", "green tent"]


def spread(labels):
    return [label for label in labels for _ in range(6)]


@pytest.fixture(scope="module")
def fitted():
    """Shared, so never changed."""
    return CosimClassifier().fit(TEXTS + TEXTS[-1:], [*spread([10, 9, -1]), -1])


def test_ints_come_back_as_ints(fitted):
    assert fitted.classes_.tolist() == [-1, 9, 10]
    assert fitted.predict(np.array(ASKED)).tolist() == [10, 9, -1]
    assert fitted.predict([]).dtype.kind == "i"
    assert fitted.score(ASKED, [10, 9, 9], sample_weight=[1, 2, 1]) == 0.75


def test_probabilities_add_up_and_agree_with_predictions(fitted):
    texts = [*ASKED, "", "!!!", TEXTS[0]]
    table = fitted.predict_proba(texts)
    assert table.sum(axis=1) == pytest.approx(1)
    assert fitted.classes_[table.argmax(axis=1)].tolist() == [10, 9, -1, -1, -1, 10]
    assert fitted.predict(texts).tolist() == [10, 9, -1, -1, -1, 10]


def test_odd_labels_come_back_as_typed():
    labels = ["0110", "110", "['a', 'b'] | Men  >  Shoes "]
    model = CosimClassifier().fit(pd.Series(TEXTS), pd.Series(spread(labels)))
    assert model.predict(ASKED).tolist() == labels


def test_lists_of_labels():
    labels = [[1, 7], [2, 7], [3]]
    model = CosimClassifier().fit(TEXTS, spread(labels))
    assert list(map(sorted, model.predict([*TEXTS[::6], ""]))) == [*labels, []]
    assert model.predict_proba(TEXTS[:1]).round().tolist() == [[1, 0, 0, 1]]
    assert model.score(ASKED, labels) == 1


@pytest.mark.parametrize(
    "paths",
    [
        np.array([["Boats", "Small"], ["Boats", ""], ["Camping", "Small"]]),
        pd.DataFrame([[1, 1], [1, 2], [2, 1]]),
    ],
)
def test_level_arrays_become_the_hierarchy(paths):
    model = CosimClassifier().fit(TEXTS, paths.take(spread(range(3)), axis=0))
    assert model.predict(ASKED).tolist() == np.asarray(paths).tolist()
    assert model.score(ASKED, paths) == 1
    assert len(model.store_.sql("SELECT DISTINCT parent FROM edges")) == 2


def test_labels_may_be_names_in_a_given_hierarchy():
    names = ["Kayaks", "Yachts", "Tents", "Unused"]
    tree = [{"id": str(n), "name": name, "parent": "all"} for n, name in enumerate(names)]
    model = CosimClassifier(hierarchy=tree).fit(TEXTS, spread(names[:3]))
    assert model.predict(ASKED).tolist() == names[:3]
    assert model.predict(["unused"])[0] in model.classes_


def test_partial_fit_keeps_every_row_and_takes_new_classes():
    model = CosimClassifier().partial_fit(["kayak"] * 3, ["a", "a", "b"], classes=["a", "b", "z"])
    model.partial_fit(["kayak", "mast"], ["a", "c"])
    assert model.store_.status()["documents"] == 5
    assert model.classes_.tolist() == ["a", "b", "c", "z"]
    assert model.predict_proba(["kayak"])[0] == pytest.approx([0.7, 0.25, 0, 0], abs=0.1)
    assert model.predict(["tall mast"]).tolist() == ["c"]


def test_a_pickle_is_a_store_of_its_own(fitted):
    twin = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(twin.predict_proba(ASKED), fitted.predict_proba(ASKED))
    assert twin.partial_fit(["stove"], [4]).predict(["hot stove"]).tolist() == [4]
    assert fitted.store_.status()["documents"] == twin.store_.status()["documents"] - 1


def test_a_users_store_is_never_destroyed(fitted, tmp_path):
    store = fitted.save(tmp_path / "mine")
    with pytest.raises(cosimdb.CosimError, match="exists already"):
        fitted.save(store.path)
    model = pickle.loads(pickle.dumps(CosimClassifier.from_store(store.path)))
    assert model.predict(ASKED).tolist() == ["10", "9", "-1"]
    model.partial_fit(TEXTS[:1], [10])
    model.fit(["stove"], ["cooking"])
    del model
    gc.collect()
    assert store.status()["documents"] == len(TEXTS) + 2


def test_temporary_stores_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = CosimClassifier().fit(["kayak"], ["a"]).fit(["mast"], ["b"])
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(["tent"], ["c", "d"])
    gc.collect()
    assert list(tmp_path.iterdir()) == [model.store_.path]
    assert model.predict(["mast"]).tolist() == ["b"]
    del model
    assert list(tmp_path.iterdir()) == []


def test_cross_validation():
    scores = cross_val_score(CosimClassifier(), TEXTS, spread("abc"), cv=2, scoring="neg_log_loss")
    assert scores.min() > np.log(1 / 3)


def test_grid_search_in_two_processes():
    grid = {"settings__terms": ["words"]}
    search = GridSearchCV(CosimClassifier(threads=1), grid, cv=2, n_jobs=2, error_score="raise")
    search.fit(TEXTS, spread("abc"))
    assert search.best_score_ > 0.8
    assert search.best_estimator_.store_.status()["settings"]["terms"] == "words"


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        ("kayak", ["a"], "raw texts"),
        (np.eye(2), [1, 2], "raw texts"),
        (pd.DataFrame({"title": ["a"]}), [1], "raw texts"),
        (["a", None], [1, 2], "raw texts"),
        (["a", "b"], [1, np.nan], "empty label"),
        (["a", "b"], [[1], 2], "must be a list"),
        (["a", "b"], np.eye(2), "indicator"),
    ],
)
def test_bad_input_is_told_why(texts, labels, cause):
    with pytest.raises(ValueError, match=cause):
        CosimClassifier().fit(texts, labels)


def test_a_clone_is_not_fitted(fitted):
    with pytest.raises(NotFittedError):
        clone(fitted).predict(ASKED)


@pytest.mark.filterwarnings("ignore:y may have been renumbered")
@pytest.mark.parametrize("ids", [(1, 2), (0, 2), (1, 0)])
def test_names_stay_with_their_classes_when_y_is_renumbered(ids):
    names = [{"id": str(id), "name": name} for id, name in zip(ids, ("kayak", "tent"), strict=True)]
    model = CosimClassifier(names=names, threads=1)
    texts = ["kayak a", "kayak b", "tent c", "tent d"]
    y = np.repeat(ids, 2)
    voters = VotingClassifier([("only", model)], voting="soft").fit(texts, y)
    assert voters.predict(["kayak", "tent"]).tolist() == list(ids)
    named = voters.estimators_[0].store_.sql("SELECT name FROM categories WHERE name IS NOT NULL")
    assert len(named) == (2 if ids == (1, 0) else 0)


def test_the_other_columns_of_a_frame_are_fields():
    frame = pd.DataFrame({"title": ["soap", "soap", None], "brand": ["x", None, "y"], "price": 2.5})
    model = CosimClassifier(text_column="title", threads=1).fit(frame, [1, 2, 2])
    assert model.store_.sql("SELECT text, fields FROM documents ORDER BY ALL") == [
        {"text": "", "fields": '{"brand":"y","price":2.5}'},
        {"text": "soap", "fields": '{"brand":"x","price":2.5}'},
        {"text": "soap", "fields": '{"price":2.5}'},
    ]
    assert model.predict(frame).shape == (3,)
