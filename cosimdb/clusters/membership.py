"""Which categories each cluster holds: after a full build, and as categories come and go."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import ceil, inf

import numpy as np

from cosimdb.categories import Categories
from cosimdb.clusters.merging import cohesion, merge
from cosimdb.clusters.splitting import split_by_words
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Rows

Members = list[list[int]]


def build_clusters(
    categories: Categories,
    words: Rows,
    max_clusters: int,
    max_documents: int,
    shared_custody: bool,
) -> Members:
    """At most `max_clusters` clusters, or with 0, clusters of about `max_documents`.

    `words` has the selected words of every category, leaf or inner.
    """
    scores = cohesion(categories, words)
    merged = merge(categories, scores, max_clusters, inf if max_clusters else max_documents)
    if not shared_custody:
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
    categories: Categories, clusters: Members, words_of: Callable[[list[int]], Rows], limit: float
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


def _pack(categories: Categories, merged: dict[int, list[int]], words: Rows, limit: int) -> Members:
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
    categories: Categories, clusters: dict[int, list[int]], words: Rows, parts: int
) -> Members:
    tops = np.array(list(clusters))
    sizes = np.array([_size(categories, members) for members in clusters.values()])
    return [
        sorted({category for top in tops[group].tolist() for category in clusters[top]})
        for group in split_by_words(ragged.take(words, tops), sizes, parts)
    ]


def _size(categories: Categories, members: Iterable[int]) -> int:
    return int(np.maximum(categories.documents[list(members)], 1).sum())
