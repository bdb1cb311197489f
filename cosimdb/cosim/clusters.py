"""Group the categories into clusters in a full build, and keep the clusters up to date at night.

A full build follows Algorithm 1 of Grimal and Bisson, "Using a co-similarity approach on a large
scale text categorization task". Each answerable category starts as a cluster, and their parents as
candidates. While there are too many clusters:

1. The candidate with the highest *cohesion* wins.
2. It becomes one cluster, in place of those below it.
3. Its parents become candidates.

The hierarchy may run out too early, or leave clusters that are too small. Those are then joined by
their words. A cluster's *size* is its number of labels, with at least 1 for each category.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from itertools import chain
from math import ceil, inf

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import compact_columns
from cosimdb.taxonomy import Hierarchy

Members = list[list[int]]
"""The categories of each cluster."""
Branches = dict[int, list[int]]
"""Clusters that are branches of the taxonomy: their categories, by the category at the top."""

ROOT = -1
"""Stands for the parent of the top-level categories."""
TWO_MEANS_ROUNDS = 6
"""More let the halves of a split settle further, and take as much longer."""


def build_clusters(
    categories: Categories,
    words: Csr,
    max_clusters: int,
    max_documents: int,
    overlapping_clusters: bool,
) -> Members:
    """Return at most `max_clusters` clusters, or if that is 0, ones of about `max_documents`.

    `words` has the selected words of every category, leaf or inner. With `overlapping_clusters`, a
    category that has several parents may be in the cluster of each.
    """
    scores = cohesion(categories, words)
    branches = merge(categories, scores, max_clusters, inf if max_clusters else max_documents)
    if not overlapping_clusters:
        branches = without_overlap(branches)
    if not max_clusters:
        return _pack(categories, branches, words, max_documents)
    if len(branches) <= max_clusters:
        return list(branches.values())
    return _join_by_words(categories, branches, words, max_clusters)


def cohesion(categories: Categories, words: Csr) -> np.ndarray:
    """Return how alike each category's words are to its children's. A leaf gets 0.

    Over the children c of a parent p,

        cohesion(p) = Σ documents(c) × cosine(p, c) / Σ documents(c)
    """
    children = categories.parents.invert(len(categories))
    sizes = categories.documents_below[children.items].astype(float)
    child_sizes = Csr(children.starts, children.items, sizes).to_scipy(len(categories))
    vectors = words.keep(words.values > 0).astype(float).normalised().to_scipy()
    weighted_cosines = (child_sizes @ vectors).multiply(vectors).sum(axis=1)
    return weighted_cosines / np.maximum(child_sizes.sum(axis=1), 1)


def merge(
    categories: Categories, scores: np.ndarray, max_clusters: int, max_documents: float
) -> Branches:
    """Run Algorithm 1 with the given score for each parent, and return the clusters.

    Merging stops at `max_clusters`, or when every further merge would pass `max_documents`. A
    child stays a cluster until all its parents are in one, which the paper calls shared custody.
    """
    hierarchy = categories.hierarchy
    answerable = np.flatnonzero(categories.answerable).tolist()
    branches = {category: [category] for category in answerable}
    candidates: list[tuple[float, int]] = []  # a heap, with the highest score first
    proposed: set[int] = set()
    merged: set[int] = set()  # the winners, and all that is below them

    def propose_parents(category: int) -> None:
        for parent in hierarchy.parents(category):
            if parent not in proposed and categories.documents_below[parent] <= max_documents:
                proposed.add(parent)
                heappush(candidates, (-scores[parent], parent))

    for category in answerable:
        propose_parents(category)
    while candidates and len(branches) > max_clusters:
        _, winner = heappop(candidates)
        propose_parents(winner)
        if winner in merged:
            continue
        branches[winner] = sorted(categories.answers_below[winner])
        newly_merged = _subtree(hierarchy, winner, excluded=merged)
        merged |= newly_merged
        for category in newly_merged:
            for child in hierarchy.children(category):
                if merged.issuperset(hierarchy.parents(child)):
                    branches.pop(child, None)
    return dict(sorted(branches.items()))


def _subtree(hierarchy: Hierarchy[int], top: int, excluded: set[int]) -> set[int]:
    """Return a category and its descendants, without entering any that is excluded."""
    found = {top}
    unvisited = [top]
    while unvisited:
        for child in hierarchy.children(unvisited.pop()):
            if child not in found and child not in excluded:
                found.add(child)
                unvisited.append(child)
    return found


def without_overlap(branches: Branches) -> Branches:
    """Return the branches with each category in only one: that with the most categories."""
    branch_of = {}
    for top in sorted(branches, key=lambda top: len(branches[top])):
        for category in branches[top]:
            branch_of[category] = top
    disjoint = {}
    for top, members in branches.items():
        kept = [category for category in members if branch_of[category] == top]
        if kept:
            disjoint[top] = kept
    return disjoint


def _pack(categories: Categories, branches: Branches, words: Csr, target_size: int) -> Members:
    """Return clusters of about the target size, by joining the small branches from the leaves up.

    Small siblings are joined at their parent. If together they are still under half of the target,
    they move up to be joined with their cousins.
    """
    hierarchy = categories.hierarchy
    clusters: Members = []
    waiting_at: dict[int, Branches] = defaultdict(dict)
    for category in [*chain.from_iterable(hierarchy.levels), ROOT]:
        small = waiting_at.pop(category, {})
        members = branches.get(category)
        if members:
            size = _size(categories, members)
            if size < target_size / 2:
                small[category] = members
            elif size <= 2 * target_size or len(members) == 1:
                clusters.append(members)
            else:
                # `merge` counts only documents, so it lets through many categories that have none.
                small |= {member: [member] for member in members}
        if not small:
            continue
        total = _size(categories, chain.from_iterable(small.values()))
        if total >= target_size / 2 or category == ROOT:
            clusters += _join_by_words(categories, small, words, ceil(total / target_size))
        else:
            first_parent = next(iter(hierarchy.parents(category)), ROOT)
            waiting_at[first_parent] |= small
    return clusters


def _join_by_words(categories: Categories, branches: Branches, words: Csr, count: int) -> Members:
    """Return the branches joined into so many clusters, by the words of their top categories."""
    tops = np.array(list(branches))
    sizes = np.array([_size(categories, members) for members in branches.values()])
    clusters = []
    for group in split_by_words(words.take(tops), sizes, count):
        joined: set[int] = set()
        for top in tops[group].tolist():
            joined.update(branches[top])
        clusters.append(sorted(joined))
    return clusters


def _size(categories: Categories, members: Iterable[int]) -> int:
    return int(np.maximum(categories.documents[list(members)], 1).sum())


def update_clusters(
    categories: Categories,
    clusters: Members,
    words_of: Callable[[list[int]], Csr],
    target_size: float,
) -> Members:
    """Return the clusters after a night's changes. Each keeps its number, even if it is now empty.

    A new category joins its nearest relatives, and a cluster of over twice the target size is
    split. `words_of` gives the selected words of some categories.
    """
    updated = []
    for members in clusters:
        updated.append([category for category in members if categories.answerable[category]])
    _add_new_categories(categories, updated)

    split_off = []
    for cluster, members in enumerate(updated):
        sizes = np.maximum(categories.documents[members], 1)
        total = sizes.sum()
        # A category cannot be split, so a cluster that is nearly all one category stays whole.
        if total > 2 * target_size and total - sizes.max() > target_size / 2:
            groups = split_by_words(words_of(members), sizes, ceil(total / target_size))
            parts = [np.array(members)[group].tolist() for group in groups]
            updated[cluster] = parts[0]
            split_off += parts[1:]
    return updated + split_off


def _add_new_categories(categories: Categories, clusters: Members) -> None:
    """Append each category that has no cluster to the smallest that holds a nearest relative."""
    cluster_of = {}
    for cluster, members in enumerate(clusters):
        for category in members:
            cluster_of[category] = cluster
    sizes = [_size(categories, members) for members in clusters]
    for category in np.flatnonzero(categories.answerable).tolist():
        if category in cluster_of:
            continue
        choices = _clusters_of_relatives(categories, category, cluster_of) or range(len(clusters))
        smallest = min(choices, key=lambda cluster: (sizes[cluster], cluster))
        cluster_of[category] = smallest
        clusters[smallest].append(category)
        sizes[smallest] += _size(categories, [category])


def _clusters_of_relatives(
    categories: Categories, category: int, cluster_of: dict[int, int]
) -> set[int]:
    """Return the clusters of a category's siblings, or else of its cousins, and so on."""
    ancestors = set(categories.hierarchy.parents(category))
    while ancestors:
        relatives: set[int] = set()
        next_ancestors: set[int] = set()
        for ancestor in ancestors:
            relatives.update(categories.answers_below[ancestor])
            next_ancestors.update(categories.hierarchy.parents(ancestor))
        found = {cluster_of[relative] for relative in relatives if relative in cluster_of}
        if found:
            return found
        ancestors = next_ancestors
    return set()


def split_by_words(words: Csr, sizes: np.ndarray, count: int) -> list[np.ndarray]:
    """Return the row numbers in `count` groups of about equal size, with similar words in each.

    The rows are cut in two, and each side is split again. Too few rows give a group for each.
    """
    if count <= 1:
        return [np.arange(words.height)]
    if count >= words.height:
        return [np.array([row]) for row in range(words.height)]
    left_count = count // 2
    right_count = count - left_count
    is_left = _bisect(words, sizes, left_count, right_count)
    groups = []
    for is_on_side, side_count in ((is_left, left_count), (~is_left, right_count)):
        rows = np.flatnonzero(is_on_side)
        for group in split_by_words(words.take(rows), sizes[rows], side_count):
            groups.append(rows[group])
    return groups


def _bisect(words: Csr, sizes: np.ndarray, left_count: int, right_count: int) -> np.ndarray:
    """Return a mask of the rows on the left side, by balanced spherical 2-means.

    The sides' sizes are in the ratio of the two counts, and each has at least its count of rows.
    """
    # A row's vector is √(score / Σ scores), which has length 1.
    totals = np.bincount(words.entry_rows, words.values + 1e-12, words.height)
    values = np.sqrt(words.values / totals[words.entry_rows])
    columns = words.columns.copy()
    width = len(compact_columns(columns))  # or each centroid would be as long as the vocabulary
    vectors = Csr(words.starts, columns, values).to_scipy(width)
    transposed = vectors.T
    left_size = sizes.sum() * left_count / (left_count + right_count)

    def cosines_with_centroid(is_member: np.ndarray) -> np.ndarray:
        centroid = transposed @ is_member
        return vectors @ centroid / (np.sqrt(centroid @ centroid) + 1e-9)

    def fill_left(preference: np.ndarray) -> np.ndarray:
        order = np.argsort(-preference, kind="stable")
        cut = np.abs(np.cumsum(sizes[order]) - left_size).argmin() + 1
        cut = np.clip(cut, left_count, words.height - right_count)
        is_left = np.zeros(words.height, bool)
        is_left[order[:cut]] = True
        return is_left

    is_largest = np.arange(words.height) == sizes.argmax()
    is_left = fill_left(cosines_with_centroid(is_largest))
    for _ in range(TWO_MEANS_ROUNDS):
        is_left = fill_left(cosines_with_centroid(is_left) - cosines_with_centroid(~is_left))
    return is_left
