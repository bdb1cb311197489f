from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosimdb.categories import Categories
from cosimdb.cosim.clusters import (
    build_clusters,
    cohesion,
    merge,
    split_by_words,
    update_clusters,
    without_overlap,
)
from cosimdb.kernels.ragged import Lists

# Each list holds a category's parents.
TREE = [[5], [5], [5], [6], [6], [7], [7], []]
DAG = [[3], [3, 4], [4], [], []]


def hierarchy(parents, documents=None):
    inner = {parent for above in parents for parent in above}
    leaves = np.array([number not in inner for number in range(len(parents))])
    documents = leaves * 2 if documents is None else np.array(documents)
    ids = list(map(str, range(len(parents))))
    answerable = leaves | (documents > 0)
    digests = np.ones(len(ids), np.uint64)
    return Categories(ids, ids, Lists.of(parents), documents.astype(np.int32), answerable, digests)


def vectors(words):
    return Lists.of(words).ones()


def build(tree, words, max_clusters=0, max_documents=1000, overlapping_clusters=False):
    """Return the clusters, where a category has its own words and those of all below it."""
    inherited = []
    for answers in tree.answers_below:
        below = [words[answer] for answer in answers if answer < len(words)]
        inherited.append(sorted(set().union(*below)))
    rows = vectors(inherited)
    return sorted(build_clusters(tree, rows, max_clusters, max_documents, overlapping_clusters))


def test_cohesion_is_the_mean_cosine_with_the_children_by_size():
    tree = hierarchy([[2], [2], []], [3, 1, 0])
    words = vectors([[0], [1], [0, 1]])._replace(values=np.float32([1, 1, 3 / 4, 1 / 4]))
    assert cohesion(tree, words)[2] == pytest.approx((3 * 3 + 1 * 1) / np.sqrt(10) / 4)


@pytest.mark.parametrize(
    ("max_clusters", "expected"),
    [
        (5, [[0], [1], [2], [3], [4]]),
        (4, [[0], [1], [2], [3, 4]]),
        (3, [[0, 1, 2], [3, 4]]),
        (1, [[0, 1, 2, 3, 4]]),
    ],
)
def test_the_most_alike_siblings_merge_first(max_clusters, expected):
    scores = np.array([0, 0, 0, 0, 0, 0.5, 0.9, 0.1])
    assert sorted(merge(hierarchy(TREE), scores, max_clusters, inf).values()) == expected


def test_likeness_comes_from_the_words():
    assert [0, 1, 2] in build(hierarchy(TREE), [[0], [0], [0], [1], [2]], max_clusters=4)
    assert [3, 4] in build(hierarchy(TREE), [[0], [1], [2], [3], [3]], max_clusters=4)


def test_a_grandparent_that_wins_takes_everything_below_it():
    scores = np.array([0, 0, 0, 0, 0, 0.1, 0.9, 0.5])
    assert merge(hierarchy(TREE), scores, 3, inf) == {7: [0, 1, 2, 3, 4]}


def test_merging_stops_at_a_size():
    assert merge(hierarchy(TREE), np.ones(8), 0, 5) == {0: [0], 1: [1], 2: [2], 6: [3, 4]}


def test_a_child_stays_a_cluster_until_all_its_parents_are_in_one():
    heavy_second_parent = hierarchy(DAG, [1, 1, 9, 0, 0])
    assert merge(heavy_second_parent, np.ones(5), 0, 5) == {1: [1], 2: [2], 3: [0, 1]}
    assert merge(heavy_second_parent, np.ones(5), 0, 10) == {3: [0, 1], 4: [1, 2]}


def test_clusters_overlap_only_when_asked():
    words = [[0], [1], [2]]
    assert build(hierarchy(DAG), words, 2, overlapping_clusters=True) == [[0, 1], [1, 2]]
    assert build(hierarchy(DAG), words, 2) in ([[0], [1, 2]], [[0, 1], [2]])
    assert without_overlap({1: [1], 3: [0, 1], 4: [1, 2, 5]}) == {3: [0], 4: [1, 2, 5]}


def test_an_inner_category_with_documents_is_a_member():
    assert build(hierarchy([[2], [2], []], [1, 1, 1]), [[0], [1], [2]], 1) == [[0, 1, 2]]


@pytest.mark.parametrize("limits", [{"max_clusters": 2}, {"max_documents": 6}])
def test_without_a_hierarchy_words_decide(limits):
    words = [[number % 2, 2 + number] for number in range(6)]
    assert build(hierarchy([[]] * 6), words, **limits) == [[0, 2, 4], [1, 3, 5]]


def test_small_siblings_of_a_large_category_are_packed_together():
    tree = hierarchy([[4]] * 4 + [[]], [50, 2, 2, 2, 0])
    assert build(tree, [[0], [1], [2], [3]], max_documents=10) == [[0], [1, 2, 3]]


@st.composite
def hierarchies(draw):
    size = draw(st.integers(1, 9))
    later = (st.sets(st.integers(n + 1, size - 1), max_size=2) for n in range(size - 1))
    parents = [*(sorted(draw(choice)) for choice in later), []]
    return hierarchy(parents, draw(st.lists(st.integers(0, 6), min_size=size, max_size=size)))


@given(hierarchies(), st.integers(0, 4), st.booleans())
def test_every_answer_is_in_a_cluster_within_the_limit(tree, max_clusters, overlapping_clusters):
    words = [[number % 3] if size else [] for number, size in enumerate(tree.documents)]
    clusters = build(tree, words, max_clusters, 8, overlapping_clusters)
    members = [category for cluster in clusters for category in cluster]
    assert set(members) == set(np.flatnonzero(tree.answerable))
    assert all(clusters) and len(clusters) <= (max_clusters or inf)
    assert overlapping_clusters or len(members) == len(set(members))


@given(st.lists(st.integers(0, 50), min_size=1, max_size=12), st.integers(1, 14))
def test_a_split_gives_as_many_groups_as_asked_or_possible(sizes, parts):
    groups = split_by_words(vectors([[n % 3] for n in sizes]), np.array(sizes), parts)
    assert len(groups) == min(parts, len(sizes)) and all(map(len, groups))
    assert sorted(np.concatenate(groups)) == list(range(len(sizes)))


def update(tree, clusters, limit=inf):
    return update_clusters(tree, clusters, lambda some: vectors([[n % 2] for n in some]), limit)


def test_a_new_category_joins_its_siblings():
    assert update(hierarchy(TREE), [[3, 4], [0, 1]]) == [[3, 4], [0, 1, 2]]


def test_a_new_category_without_relatives_joins_the_smallest_cluster():
    assert update(hierarchy([[]] * 4), [[0, 1], [2]]) == [[0, 1], [2, 3]]


def test_a_cluster_that_loses_its_categories_keeps_its_number():
    assert update(hierarchy(TREE), [[5], [0, 1, 2], [3, 4]]) == [[], [0, 1, 2], [3, 4]]


def test_an_overgrown_cluster_splits_and_the_others_stay():
    clusters = update(hierarchy([[]] * 7), [[0, 1, 2, 3, 4, 5], [6]], limit=5)
    assert len(clusters) == 4 and clusters[1] == [6]
    assert sorted(map(len, clusters)) == [1, 2, 2, 2]
