"""The co-similarity vectors, in stores."""

import random
from dataclasses import replace

import h5py
import numpy as np
import pytest

import cosimdb
from cosimdb.kernels.allowed import ANYTHING
from cosimdb.kernels.ragged import Lists
from cosimdb.model.cosim import Cosim
from cosimdb.model.vector_fitting import fit_vectors
from cosimdb.records import Inputs
from tests import shop, topics
from tests.shop import row


def trained(folder, rows, **settings):
    store = cosimdb.open(folder, threads=1)
    store.ingest(rows)
    store.retrain(settings={"drift": 0, "terms": "words", **settings})
    return store


def accuracy(store, rows, **settings):
    store.retrain(settings=settings, force=True)
    return store.evaluate(rows)["accuracy"]


def trades(count, seed=0):
    """Each text names a material and a craft, by any of their synonyms, and the pair is its label.

    A category has too few documents to show all of its words. Its relatives show the others.
    """
    draw = random.Random(seed)
    rows = []
    for number in range(count):
        material = draw.randrange(14)
        craft = draw.randrange(14)
        words = [topics.word("material", material, draw.randrange(8))]
        words += [topics.word("craft", craft, draw.randrange(8))]
        words += [topics.word("any", draw.randrange(50))]
        rows.append(row(f"{seed}-{number}", " ".join(words), f"{material} {craft}"))
    return rows


def synonyms(kind, number):
    return {topics.word(kind, number, synonym) for synonym in range(8)}


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    """It must not be changed."""
    return trained(tmp_path_factory.mktemp("workshop"), trades(1500), max_clusters=1)


def test_words_that_a_category_never_had_are_learnt_from_its_relatives(tmp_path):
    store = trained(tmp_path, trades(1500))
    fresh = trades(2000, seed=1)
    with_vectors = accuracy(store, fresh)
    assert with_vectors > 0.9
    assert with_vectors > accuracy(store, fresh, without="vectors.chisim") + 0.2
    assert with_vectors > accuracy(store, fresh, without="vectors") + 0.4
    assert store.similar(topics.word("craft", 0, 0)) == []


def test_the_vectors_propose_what_the_words_miss(tmp_path):
    store = trained(tmp_path, trades(1500), shortlist=4)
    model = shop.model_of(store)
    rows = trades(500, seed=1)
    batch = model.collection.signals.encode(Inputs([r["text"] for r in rows]))
    labels = [[model.collection.categories.numbers.get(r["labels"][0], -2)] for r in rows]
    by_words = model.collection.signals.propose(batch, 6)
    by_both = model.method.candidates(model.collection, batch, ANYTHING)
    assert by_both.shape == by_words.shape
    assert (by_both == labels).sum() > 1.1 * (by_words == labels).sum()


def test_the_start_by_chisim_is_what_unlabelled_texts_teach(tmp_path):
    store = topics.stocked(tmp_path)
    store.ingest(topics.documents(80))
    store.ingest(topics.documents(4000, seed=2), unlabelled=True)
    fresh = topics.documents(2000, seed=1)
    with_chisim = accuracy(store, fresh, terms="words")
    assert with_chisim > accuracy(store, fresh, without="vectors.chisim") + 0.015


def test_the_vectors_get_no_say_where_they_have_nothing_to_add(tmp_path):
    """A rare word names each category, and the common words are noise."""
    draw = random.Random(0)
    rows = []
    for number in range(1800):
        noise = [topics.word("any", draw.randrange(40)) for _ in range(5)]
        name = topics.word(number % 600) if draw.random() < 0.8 else ""
        rows.append(row(str(number), " ".join([name, *noise]), str(number % 600)))
    useless = shop.model_of(trained(tmp_path / "noise", rows)).method.mix[2]
    useful = shop.model_of(trained(tmp_path / "trades", trades(1500))).method.mix[2]
    assert useless < 2 < 10 < useful


def test_random_labels_are_not_claimed_to_be_learnt(tmp_path):
    draw = random.Random(0)
    rows = [text | {"labels": [draw.choice("ab")]} for text in topics.documents(1500)]
    store = trained(tmp_path, rows[:1400])
    assert store.evaluate()["accuracy"] < 0.54
    store.ingest(rows[1400:])
    assert store.retrain()["held_out_accuracy"] < 0.54


def test_the_measured_vectors_are_the_same_whatever_the_held_out_documents_say(
    tmp_path, monkeypatch
):
    compared = []

    def fit_twice(collection, examples, sets, word_scores, workers):
        documents = collection.documents
        labels = documents.labels.items.copy()
        is_held_out = documents.is_held_out[documents.labels.entry_rows]
        labels[is_held_out] = np.roll(labels[is_held_out], 5)
        changed = replace(documents, labels=Lists(documents.labels.starts, labels))
        words = collection.word_scores_without(word_scores, np.flatnonzero(documents.is_held_out))
        fitted = fit_vectors(collection, examples, sets, word_scores, workers)
        if sets == 2:
            other = collection.with_documents(changed)
            with monkeypatch.context() as patch:  # SQL still counts their old labels
                patch.setattr(type(other), "word_scores_without", lambda *_: words)
                again = fit_vectors(other, examples, 2, words, workers)
            compared.extend(zip(fitted, again, strict=True))
        return fitted

    monkeypatch.setattr("cosimdb.model.cosim.fit_vectors", fit_twice)
    trained(tmp_path, trades(600))
    answering, measured = (np.array_equal(a.terms.values, b.terms.values) for a, b in compared)
    assert measured and not answering


def test_a_word_that_only_held_out_documents_make_common_gets_no_vector(tmp_path):
    model = shop.model_of(trained(tmp_path, topics.documents(600)))
    collection = model.collection
    training = np.flatnonzero(~collection.documents.is_held_out)
    frequency = np.bincount(collection.lexicon.stored(training).columns)
    assert frequency[model.method.vectors.terms.terms].min() == 2


@pytest.mark.parametrize("settings", [{"word_share": 0.2}, {"word_score": "mi"}], ids=str)
def test_the_selection_in_sql_chooses_the_words(workshop, tmp_path, settings):
    other = trained(tmp_path, trades(1500), **settings)
    terms = [shop.model_of(store).method.vectors.terms.terms for store in (workshop, other)]
    assert not np.array_equal(*terms)


def test_sc_is_that_of_the_vectors_which_answer(workshop):
    vectors = shop.model_of(workshop).method.vectors.terms
    with h5py.File(workshop.path / "current/clusters.h5") as file:
        terms = file["clusters/0/terms"][:]
        entries = file["clusters/0/sc"][:]
    units = vectors.of_terms(terms).units
    expected = (units @ units.T)[entries["row"], entries["column"]]
    assert len(entries) > 5 * len(terms)
    assert entries["similarity"] == pytest.approx(expected, abs=1e-4)
    found = workshop.similar(topics.word("craft", 3, 0), top=5)
    assert len(found) == 5
    assert {similar["word"] for similar in found} < synonyms("craft", 3)


def test_a_bridge_leads_to_a_synonym_that_the_category_has(workshop):
    right = []
    for document in trades(40, seed=1):
        first, *_ = workshop.classify_text(document["text"], explain=True)["candidates"]
        material, craft = map(int, first["category"].split())
        for bridge in first["explanation"]["bridges"]:
            pair = {bridge["word"], bridge["similar_to"]}
            right.append(pair < synonyms("material", material) or pair < synonyms("craft", craft))
    assert len(right) > 10
    assert np.mean(right) > 0.8


def test_a_night_refits_only_the_categories_of_its_clusters(tmp_path):
    store = trained(tmp_path, trades(1500), cluster_documents=100)
    before = shop.model_of(store).method.sets
    store.ingest(trades(1, seed=3))
    (cluster,) = store.retrain()["retrained"]
    model = shop.model_of(store)
    (members,) = model.collection.clusters.members.row(cluster)
    for old, new in zip(before, model.method.sets, strict=True):
        assert np.array_equal(old.vectors.terms.values, new.vectors.terms.values)
        has_changed = (old.vectors.category_values != new.vectors.category_values).any(axis=1)
        assert set(np.flatnonzero(has_changed)) == set(members)


def test_a_nights_new_category_gets_a_vector_and_a_retired_one_loses_its(tmp_path):
    rows = trades(1500)
    store = trained(tmp_path, [row for row in rows if row["labels"] != ["3 3"]])
    store.ingest([row for row in rows if row["labels"] == ["3 3"]])
    store.revise([("4 4", "")], force=True)
    assert not store.retrain()["full"]
    fresh = trades(6000, seed=1)
    assert store.evaluate([row for row in fresh if row["labels"] == ["3 3"]])["accuracy"] > 0.8
    for document in fresh:
        if document["labels"] == ["4 4"]:
            assert "4 4" not in shop.candidates(store, document["text"])


def test_a_deleted_word_leaves_both_sets_of_vectors(tmp_path):
    secrets = [row(f"s{n}", f"zebraquux {text['text']}", "0 0") for n, text in enumerate(trades(9))]
    store = trained(tmp_path, trades(600) + secrets, word_share=1)
    model = shop.model_of(store)
    (term,) = model.collection.lexicon.encode(["zebraquux"]).vectors.columns
    tables = [fitted.vectors.terms for fitted in model.method.sets]
    traces = [table.values[table.places[term]].tobytes() for table in tables] + [b"zebraquux"]

    def on_disk():
        files = [path.read_bytes() for path in store.path.rglob("*") if path.is_file()]
        return [any(trace in file for file in files) for trace in traces]

    assert on_disk() == [True, True, True]
    store.delete(*(secret["id"] for secret in secrets))
    for _ in range(3):
        assert not store.retrain()["full"]
    assert on_disk() == [False, False, False]


def test_rounding_does_not_change_what_the_vectors_learn(workshop, tmp_path, monkeypatch):
    """Processors differ in the last bit of a sum. That must not grow into other answers."""
    monkeypatch.setattr("cosimdb.cosim.vector_training.START_LENGTH", 0.42 * (1 + 2e-7))
    other = trained(tmp_path, trades(1500), max_clusters=1)
    first, second = (shop.model_of(store).method.vectors.categories for store in (workshop, other))
    assert (first.units * second.units).sum(axis=1).min() > 0.999


def test_a_store_with_many_labels_chooses_a_lower_cost_and_keeps_it_at_night(tmp_path):
    """Each tag that fits a text is given only now and then, so high weights learn the chance."""
    draw = random.Random(0)
    rows = []
    for document in topics.documents(1300, ids=topics.IDS[:8]):
        tags = [f"{document['labels'][0]} {tag}" for tag in range(12) if draw.random() < 0.4]
        rows.append(document | {"labels": tags or ["none"]})
    store = trained(tmp_path, rows[:1200], cost=30)
    assert shop.model_of(store).method.cost == pytest.approx(5)
    store.ingest(rows[1200:])
    assert not store.retrain()["full"]
    assert shop.model_of(store).method.cost == pytest.approx(5)


def test_with_two_categories_the_words_are_not_all_alike(tmp_path):
    store = trained(tmp_path, topics.documents(300, ids=["100", "101"]), word_share=1)
    similarities = shop.column(store, "SELECT similarity FROM similar_words")
    assert np.median(similarities) < 0.9


def test_learnt_documents_that_become_gold_are_forgotten_by_a_full_build(tmp_path):
    rows = trades(600)
    store = trained(tmp_path, rows)
    store.ingest(trades(50, seed=1), gold=True)
    assert not store.retrain()["full"]
    store.ingest(rows[:50], gold=True, force=True)
    assert "has learnt are now gold" in store.retrain(force=True)["summary"]
    store.ingest(trades(5, seed=2))
    assert not store.retrain()["full"]


def test_a_store_that_outgrows_its_vectors_claims_no_more_than_they_give(tmp_path):
    store = trained(tmp_path, trades(110))
    store.ingest(trades(1400, seed=2))
    claim = store.retrain(force=True)["held_out_accuracy"]
    assert claim < store.evaluate(trades(2000, seed=1))["accuracy"] + 0.04


def with_new_word(rows):
    return [row(old["id"], f"{old['text'].split()[0]} quetzal", "0 0") for old in rows]


@pytest.mark.parametrize("seen_before", ["never", "in the inbox", "in one document"])
def test_a_word_that_a_night_teaches_is_not_outvoted_by_the_vectors(tmp_path, seen_before):
    store = cosimdb.open(tmp_path, threads=1)
    store.ingest(trades(3000))
    if seen_before == "in the inbox":
        store.ingest([{"id": "waiting", "text": "quetzal"}], unlabelled=True)
    if seen_before == "in one document":
        store.ingest(with_new_word(trades(1, seed=3)))
    store.retrain(settings={"drift": 0, "terms": "words"})
    store.ingest(with_new_word(trades(8, seed=2)))
    assert not store.retrain(force=True)["full"]
    assert store.evaluate(with_new_word(trades(200, seed=1)))["accuracy"] > 0.8


def test_every_fold_that_measures_a_night_knows_its_late_terms(tmp_path, monkeypatch):
    store = trained(tmp_path, trades(600))
    store.ingest(with_new_word(trades(30, seed=2)))
    late_counts = []
    score = Cosim._score_held_out

    def record(method, *arguments):
        late_counts.append(len(method.sets[-1].vectors.late_terms))
        return score(method, *arguments)

    monkeypatch.setattr(Cosim, "_score_held_out", record)
    assert not store.retrain(force=True)["full"]
    assert len(late_counts) > 5 and all(late_counts)


def test_without_chisim_the_vectors_do_not_count_on_the_unlabelled_texts(tmp_path):
    """They would be random and weigh much, so a comparison would flatter χ-Sim."""
    store = trained(tmp_path, topics.documents(60), without="vectors.chisim")
    alone = shop.model_of(store).method
    store.ingest(topics.documents(400, seed=2), unlabelled=True)
    assert store.retrain()["full"]
    method = shop.model_of(store).method
    assert method.vectors.first_frequency[method.vectors.terms.terms].min() == 2
    assert method.mix[2] <= alone.mix[2]


@pytest.mark.parametrize("word_score", ["cp", "mi", "bns"])
def test_giving_each_document_more_labels_does_not_change_the_chosen_words(tmp_path, word_score):
    """No store here is large enough to hold documents out, which would make them differ."""
    rows = topics.documents(90, ids=topics.IDS[:4])
    tagged = [r | {"labels": [r["labels"][0] + tag for tag in "abcdef"]} for r in rows]
    settings = {"word_score": word_score, "word_share": 0.5}
    one, many = (
        shop.model_of(trained(tmp_path / name, documents, **settings)).method.vectors.terms
        for name, documents in (("one", rows), ("many", tagged))
    )
    assert len(many.values) == pytest.approx(len(one.values), rel=0.1)
