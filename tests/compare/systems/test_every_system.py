import numpy as np
import pytest
from scipy.sparse import csr_array

from cosimdb.compare.systems import SYSTEMS, Corpus, common
from tests.compare.systems.corpora import TREE, corpus
from tests.evaluate.outcomes import taxonomy

pytestmark = [
    pytest.mark.parametrize("train", SYSTEMS.values(), ids=SYSTEMS),
    pytest.mark.filterwarnings("error"),
]

CORPORA = {
    "tree": corpus("abcdefg" * 4),
    "dag": corpus("abc" * 3, "abc", taxonomy(a="x y", b="y z", c="z", x="z")),
    "no hierarchy": corpus("abc" * 3, "abc", taxonomy(a="", b="", c="")),
    "labels on inner categories": corpus("abcd" * 3, "abcd", taxonomy(b="a", c="b", d="c")),
    "several labels": corpus([*"abcd" * 3, "ab", "ac", "bd"], "abcd"),
    "one document a category": corpus("abcdefg"),
    "two documents": corpus("ab", "ab"),
    "one category": corpus("aaa", "a"),
    "one document": corpus("a", "a"),
    "categories and documents with nothing": corpus([*"bdf" * 3, "", ""]),
}


@pytest.mark.parametrize("training", CORPORA.values(), ids=CORPORA)
def test_it_finds_each_category_by_its_terms(train, training):
    taught = np.flatnonzero(training.labels.sum(axis=0))
    queries = corpus([training.categories[column] for column in taught], training.categories)
    answers = train(training)(queries.counts)
    assert answers.shape == (len(taught), 5)
    assert answers[:, 0].tolist() == taught.tolist()
    for row in answers.tolist():
        given = [column for column in row if column >= 0]
        assert row == given + [-1] * (5 - len(given))
        assert len(given) == len(set(given).intersection(taught))


def test_documents_with_no_known_term_get_no_answer(train):
    training = CORPORA["two documents"]
    queries = np.zeros((3, training.counts.shape[1]))
    queries[1, -1] = queries[2, 0] = 1
    predict = train(training)
    assert predict(csr_array(queries))[:, 0].tolist() == [-1, -1, 0]
    assert predict(csr_array(queries[:0])).shape == (0, 5)


@pytest.mark.parametrize("counts", [np.zeros((3, 2)), [[0, 0], [0, 0], [1, 0.5]]])
def test_it_trains_on_empty_documents(train, counts):
    training = Corpus(csr_array(counts), csr_array(np.eye(3)), list("abc"), TREE)
    assert train(training)(training.counts)[1:, 0].tolist() == [-1, 2 if np.any(counts) else -1]


def test_answers_repeat_whatever_the_batches(train, monkeypatch):
    training = CORPORA["tree"]
    queries = csr_array(np.random.default_rng(1).poisson(0.4, (12, training.counts.shape[1])))
    answers = train(training)(queries)
    monkeypatch.setattr(common, "BATCH_CELLS", 1)
    assert (train(training)(queries) == answers).all()
