"""Labels that have slipped by a row are refused, and honest ones that the model rejects are not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosimdb import CosimError
from cosimdb.kernels.ragged import Lists
from cosimdb.training.slips import SHIFTS, cast_votes, find_slip
from tests import shop, topics

NIGHT = topics.documents(100, seed=2)


def corrections(store):
    rows = topics.documents(2000, seed=3)
    answers = store.classify(rows)
    return [row for row, got in zip(rows, answers, strict=True) if got["labels"] != row["labels"]]


@pytest.mark.parametrize(("shift", "where"), [(1, "one row below"), (-2, "2 rows above")])
@pytest.mark.parametrize(
    "options",
    [{}, {"full": True}, {"dry_run": True}, {"tolerance": 1}, {"method": "paper"}],
    ids=str,
)
def test_a_small_night_that_has_slipped_is_refused(library, options, shift, where):
    library.ingest(topics.shifted(NIGHT, shift))
    before = shop.generation(library)
    with pytest.raises(CosimError, match=f"slipped.*fit the text {where}"):
        library.retrain(**options)
    assert shop.generation(library) == before


def test_the_ways_out_work(library):
    library.ingest(topics.shifted(NIGHT))
    library.rollback()
    assert library.retrain()["summary"] == "Nothing has changed."
    library.ingest(topics.shifted(NIGHT))
    library.ingest(NIGHT, force=True)
    assert library.retrain()["batch_accuracy"] > 0.7


def test_a_slip_in_the_middle_of_a_file_is_named(library):
    rows = topics.documents(1000, seed=2)
    library.ingest(rows[:500] + topics.shifted(rows[500:600]) + rows[600:])
    with pytest.raises(CosimError, match=r"from the id '2-50\d' to the id '2-59\d'"):
        library.retrain()


def test_an_export_whose_labels_slip_from_some_row_on_is_refused(library):
    rows = topics.documents(1200)
    library.ingest(rows[:1145] + topics.shifted(rows[1145:]), sync=True)
    with pytest.raises(CosimError, match="slipped"):
        library.retrain()


def test_later_changes_do_not_carry_a_slipped_night_through(library):
    library.ingest(topics.shifted(NIGHT))
    library.ingest(topics.documents(6000, seed=3))
    library.revise([(id, f"new {id}") for id in topics.IDS], force=True)
    with pytest.raises(CosimError, match="slipped"):
        library.retrain()


@pytest.mark.parametrize("order", ["id", "labels"])
def test_a_night_of_honest_corrections_is_taken(library, order):
    rows = sorted(corrections(library), key=lambda row: row[order])
    library.ingest(rows)
    report = library.retrain()
    assert report["scored"] == len(rows) > 200
    assert report["batch_accuracy"] == 0


@shop.every_method
def test_the_repair_of_a_published_slip_is_not_taken_for_one(library, method):
    """The model has learnt each right label for the row before, so there it fits best."""
    own_words = [" ".join(topics.word(row["id"], n) for n in range(8)) for row in NIGHT]
    rows = [row | {"text": text} for row, text in zip(NIGHT, own_words, strict=True)]
    library.ingest(topics.shifted(rows))
    library.retrain(method=method, force=True)
    library.ingest(rows, force=True)
    assert library.retrain()["scored"] > 90


def slip_among(answers, labels):
    """For a model that is sure of each answer."""
    candidates = np.array(answers)[:, None]
    votes = cast_votes(candidates, np.ones(candidates.shape), Lists.singles(np.array(labels)))
    return find_slip(votes)


@given(st.integers(2, 30), st.integers(1, 3000), st.booleans(), st.integers(0, 99))
def test_labels_that_are_all_against_the_model_are_no_slip(categories, count, ordered, seed):
    draw = np.random.default_rng(seed)
    answers = draw.integers(0, categories, count)
    answers = np.sort(answers) if ordered else answers
    labels = (answers + draw.integers(1, categories, count)) % categories
    assert slip_among(answers, labels) is None


@given(st.sampled_from(SHIFTS), st.integers(0, 900), st.integers(0, 99))
def test_fifty_slipped_labels_are_found_wherever_they_are(shift, first, seed):
    answers = np.random.default_rng(seed).integers(0, 50, 1000)
    labels = answers.copy()
    labels[first : first + 50] = np.roll(answers, -shift)[first : first + 50]
    slip = slip_among(answers, labels)
    assert slip.shift == shift
    assert first <= slip.first < first + 5 and first + 45 <= slip.last < first + 50
