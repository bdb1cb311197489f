"""Which categories each cluster holds: after a full build, and as categories come and go."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from math import ceil, inf

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import compact_columns

Members = list[list[int]]


def build_clusters(
    categories: Categories,
    words: Csr,
    max_clusters: int,
    max_documents: int,
    overlapping_clusters: bool,
) -> Members:
    """At most `max_clusters` clusters, or with 0, clusters of about `max_documents`.

    `words` has the selected words of every category, leaf or inner.
    """
    scores = cohesion(categories, words)
    merged = merge(categories, scores, max_clusters, inf if max_clusters else max_documents)
    if not overlapping_clusters:
        merged = one_home(merged)
    if not max_clusters:
        return _pack(categories, merged, words, max_documents)
    if len(merged) <= max_clusters:
        return list(merged.values())
    return _regroup(categories, merged, words, max_clusters)


def one_home(clusters: dict[int, list[int]]) -> dict[int, list[int]]:
    """End shared custody: a category stays in the largest of its clusters."""
    home = {
        category: top
        for top in sorted(clusters, key=lambda top: len(clusters[top]))
        for category in clusters[top]
    }
    kept = {top: [c for c in members if home[c] == top] for top, members in clusters.items()}
    return {top: members for top, members in kept.items() if members}


def update_clusters(
    categories: Categories, clusters: Members, words_of: Callable[[list[int]], Csr], limit: float
) -> Members:
    """New categories join their relatives; a cluster of twice the limit splits. Ids stay."""
    clusters = [[c for c in members if categories.answerable[c]] for members in clusters]
    homes = {category: number for number, members in enumerate(clusters) for category in members}
    sizes = [_size(categories, members) for members in clusters]
    for category in np.flatnonzero(categories.answerable).tolist():
        if category not in homes:
            near = _clusters_of_relatives(categories, category, homes) or range(len(clusters))
            homes[category] = home = min(near, key=lambda number: (sizes[number], number))
            clusters[home].append(category)
            sizes[home] += _size(categories, [category])
    for number, members in enumerate(list(clusters)):
        if sizes[number] > 2 * limit and len(members) > 1:
            weights = np.maximum(categories.documents[members], 1)
            if sizes[number] - weights.max() > limit / 2:
                groups = split_by_words(words_of(members), weights, ceil(sizes[number] / limit))
                clusters[number], *others = ([members[i] for i in group] for group in groups)
                clusters += others
    return clusters


def _clusters_of_relatives(
    categories: Categories, category: int, homes: dict[int, int]
) -> set[int]:
    ancestors = list(categories.hierarchy.parents(category))
    while ancestors:
        relatives = (other for above in ancestors for other in categories.answers_below[above])
        if found := {homes[relative] for relative in relatives if relative in homes}:
            return found
        ancestors = list(
            {parent for above in ancestors for parent in categories.hierarchy.parents(above)}
        )
    return set()


def _pack(categories: Categories, merged: dict[int, list[int]], words: Csr, limit: int) -> Members:
    """Pack small siblings together. Where they are still too few, they join their cousins."""
    packed: Members = []
    waiting: dict[int, dict[int, list[int]]] = defaultdict(dict)
    root = -1
    for category in (*(number for level in categories.hierarchy.levels for number in level), root):
        group = waiting.pop(category, {})
        if members := merged.get(category):
            size = _size(categories, members)
            if limit / 2 <= size <= 2 * limit or (size > limit and len(members) == 1):
                packed.append(members)
            elif size > limit:  # many categories without documents
                group |= {member: [member] for member in members}
            else:
                group[category] = members
        size = _size(categories, (member for members in group.values() for member in members))
        if size >= limit / 2 or (size and category == root):
            packed += _regroup(categories, group, words, ceil(size / limit))
        elif size:
            waiting[next(iter(categories.hierarchy.parents(category)), root)] |= group
    return packed


def _regroup(
    categories: Categories, clusters: dict[int, list[int]], words: Csr, parts: int
) -> Members:
    tops = np.array(list(clusters))
    sizes = np.array([_size(categories, members) for members in clusters.values()])
    return [
        sorted({category for top in tops[group].tolist() for category in clusters[top]})
        for group in split_by_words(words.take(tops), sizes, parts)
    ]


def _size(categories: Categories, members: Iterable[int]) -> int:
    return int(np.maximum(categories.documents[list(members)], 1).sum())


def cohesion(categories: Categories, words: Csr) -> np.ndarray:
    """Return each parent's mean cosine with its children, weighted by their sizes."""
    children = categories.parents.invert(len(categories))
    sizes = categories.documents_below[children.items].astype(float)
    families = Csr(children.starts, children.items, sizes).to_scipy(len(categories))
    vectors = words.keep(words.values > 0).astype(float).normalised().to_scipy()
    totals = (families @ vectors).multiply(vectors).sum(axis=1)
    return totals / np.maximum(families.sum(axis=1), 1)


def merge(
    categories: Categories, scores: np.ndarray, max_clusters: int, max_documents: float
) -> dict[int, list[int]]:
    """The categories of each cluster, by the category at its top.

    Merging stops at `max_clusters`, or when every further merge would pass `max_documents`. A
    child leaves the clusters only when all its parents are in one: they share custody of it.
    """
    hierarchy, below = categories.hierarchy, categories.answers_below
    clusters = {category: [category] for category in np.flatnonzero(categories.answerable).tolist()}
    candidates: list[tuple[float, int]] = []
    proposed: set[int] = set()
    covered: set[int] = set()

    def propose(category: int) -> None:
        for parent in hierarchy.parents(category):
            if parent not in proposed and categories.documents_below[parent] <= max_documents:
                proposed.add(parent)
                heappush(candidates, (-scores[parent], parent))

    for category in list(clusters):
        propose(category)
    while candidates and len(clusters) > max_clusters:
        winner = heappop(candidates)[1]
        propose(winner)
        if winner in covered:
            continue
        clusters[winner] = sorted(below[winner])
        reached = [winner]
        covered.add(winner)
        for category in reached:
            reached += (child for child in hierarchy.children(category) if child not in covered)
            covered.update(hierarchy.children(category))
        for category in reached:
            for child in hierarchy.children(category):
                if covered.issuperset(hierarchy.parents(child)):
                    clusters.pop(child, None)
    return dict(sorted(clusters.items()))


ROUNDS = 6


def split_by_words(words: Csr, sizes: np.ndarray, parts: int) -> list[np.ndarray]:
    """Row numbers in so many groups of about equal size, by repeated spherical 2-means."""
    count = words.height
    if parts <= 1 or parts >= count:
        return [np.arange(count)] if parts <= 1 else list(np.arange(count)[:, None])
    columns, rows = words.columns.copy(), words.entry_rows
    width = len(compact_columns(columns))
    values = np.sqrt(words.values / np.bincount(rows, words.values + 1e-12, count)[rows])

    def closeness(group: np.ndarray) -> np.ndarray:
        centre = np.bincount(columns, values * group[rows], width)
        return np.bincount(rows, values * centre[columns], count) / (
            np.sqrt(centre @ centre) + 1e-9
        )

    def first_half(preference: np.ndarray) -> np.ndarray:
        order = np.argsort(-preference, kind="stable")
        filled = np.cumsum(sizes[order])
        cut = np.abs(filled - filled[-1] * (parts // 2) / parts).argmin() + 1
        chosen = np.zeros(count, bool)
        chosen[order[: np.clip(cut, parts // 2, count - (parts - parts // 2))]] = True
        return chosen

    left = first_half(closeness(np.arange(count) == sizes.argmax()))
    for _ in range(ROUNDS):
        left = first_half(closeness(left) - closeness(~left))
    halves = (np.flatnonzero(left), parts // 2), (np.flatnonzero(~left), parts - parts // 2)
    return [
        half[group]
        for half, share in halves
        for group in split_by_words(words.take(half), sizes[half], share)
    ]
