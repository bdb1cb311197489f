import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.voting import Nearest, vote
from cosimdb.paper.voters import medoids
from cosimdb.paper.words import select_sequentially
from tests.paper import shop


def documents(*words):
    lists = Lists.of(words)
    return Csr(*lists, (lists.lengths**-0.5)[lists.entry_rows].astype(np.float32))


def literal_vote(neighbours, voters):
    """Return the categories by votes and then by nearness, and the median number of labels."""
    votes = [label for labels in neighbours[:voters] for label in labels]
    by_nearness = dict.fromkeys(label for labels in neighbours for label in sorted(labels))
    sizes = sorted(map(len, neighbours[:voters]))
    return sorted(by_nearness, key=lambda label: -votes.count(label)), sizes[(len(sizes) - 1) // 2]


@given(
    st.lists(st.sets(st.integers(0, 5), min_size=1, max_size=3), min_size=1, max_size=8),
    st.integers(1, 8),
)
def test_the_vote_equals_its_literal_twin(neighbours, voters):
    places = np.arange(len(neighbours), dtype=np.int32).reshape(1, 1, -1)
    nearest = Nearest(places, (1 / (1 + places)).astype(np.float32))
    poll = vote(nearest, Lists.of(neighbours), voters, 6, 6)
    categories, median_labels = literal_vote(neighbours, voters)
    assert poll.categories[poll.categories >= 0].tolist() == categories
    assert poll.median_labels[0] == median_labels


def test_medoids_are_the_middles_of_groups():
    vectors = documents([0], [0, 1], [1], [2], [2, 3], [3], [9])
    assert medoids(vectors, 0, 2).tolist() == [1, 4]
    assert medoids(vectors, 1, 2).tolist() == [0, 4]


def test_sequential_selection_passes_over_a_word_that_adds_nothing():
    matrix = documents([0, 1], [0, 1], [2])
    scores = np.array([0.9, 0.8, 0.3, 0.5])
    assert select_sequentially(matrix, scores, 1).tolist() == [True, False, True, False]
    assert select_sequentially(matrix, scores, 0.5).tolist() == [True, False, False, False]


def test_a_sample_has_a_document_of_every_category(tmp_path):
    rows = [row for row in shop.documents(30) if row["labels"] == ["kayak"]] + shop.documents(1, 1)
    store = shop.trained(tmp_path, rows, max_clusters=1, sample_size=10)
    voters = shop.model_of(store).method.voters
    sampled = voters.take(np.flatnonzero(voters.keys > 0))
    assert len(sampled.keys) == 10 and len(set(sampled.labels.items)) == 9
