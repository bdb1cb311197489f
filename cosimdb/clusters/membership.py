"""Which categories each cluster holds: after a full build, and as categories come and go."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import ceil, inf

import numpy as np

from cosimdb.clusters.hierarchy import Hierarchy
from cosimdb.clusters.merging import characterise, cohesion, merge
from cosimdb.clusters.splitting import split_by_words
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Rows
from cosimdb.scores.selection import Selector

Members = list[list[int]]


def build_clusters(
    hierarchy: Hierarchy,
    counts: Rows,
    selector: Selector,
    max_clusters: int,
    max_documents: int,
    shared_custody: bool,
) -> Members:
    """At most `max_clusters` clusters, or with 0, clusters of about `max_documents`."""
    words = characterise(hierarchy, selector.best_words(counts, hierarchy.documents), selector)
    scores = cohesion(hierarchy, words)
    merged = merge(hierarchy, scores, max_clusters, inf if max_clusters else max_documents)
    if not shared_custody:
        merged = one_home(merged)
    if not max_clusters:
        return _pack(hierarchy, merged, words, max_documents)
    if len(merged) <= max_clusters:
        return list(merged.values())
    return _regroup(hierarchy, merged, words, max_clusters)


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
    hierarchy: Hierarchy, clusters: Members, words_of: Callable[[list[int]], Rows], limit: float
) -> Members:
    """New categories join their relatives; a cluster of twice the limit splits. Ids stay."""
    clusters = [[c for c in members if hierarchy.answerable[c]] for members in clusters]
    homes = {category: number for number, members in enumerate(clusters) for category in members}
    sizes = [_size(hierarchy, members) for members in clusters]
    for category in np.flatnonzero(hierarchy.answerable).tolist():
        if category not in homes:
            near = _clusters_of_relatives(hierarchy, category, homes) or range(len(clusters))
            homes[category] = home = min(near, key=lambda number: (sizes[number], number))
            clusters[home].append(category)
            sizes[home] += _size(hierarchy, [category])
    for number, members in enumerate(list(clusters)):
        if sizes[number] > 2 * limit and len(members) > 1:
            weights = np.maximum(hierarchy.documents[members], 1)
            if sizes[number] - weights.max() > limit / 2:
                groups = split_by_words(words_of(members), weights, ceil(sizes[number] / limit))
                clusters[number], *others = ([members[i] for i in group] for group in groups)
                clusters += others
    return clusters


def _clusters_of_relatives(hierarchy: Hierarchy, category: int, homes: dict[int, int]) -> set[int]:
    ancestors = hierarchy.parents[category]
    while ancestors:
        relatives = (other for above in ancestors for other in hierarchy.answers_below[above])
        if found := {homes[relative] for relative in relatives if relative in homes}:
            return found
        ancestors = list({parent for above in ancestors for parent in hierarchy.parents[above]})
    return set()


def _pack(hierarchy: Hierarchy, merged: dict[int, list[int]], words: Rows, limit: int) -> Members:
    """Pack small siblings together. Where they are still too few, they join their cousins."""
    packed: Members = []
    waiting: dict[int, dict[int, list[int]]] = defaultdict(dict)
    root = -1
    for category in (*(number for level in hierarchy.levels for number in level), root):
        group = waiting.pop(category, {})
        if members := merged.get(category):
            size = _size(hierarchy, members)
            if limit / 2 <= size <= 2 * limit or (size > limit and len(members) == 1):
                packed.append(members)
            elif size > limit:  # many categories without documents
                group |= {member: [member] for member in members}
            else:
                group[category] = members
        size = _size(hierarchy, (member for members in group.values() for member in members))
        if size >= limit / 2 or (size and category == root):
            packed += _regroup(hierarchy, group, words, ceil(size / limit))
        elif size:
            waiting[next(iter(hierarchy.parents[category]), root)] |= group
    return packed


def _regroup(
    hierarchy: Hierarchy, clusters: dict[int, list[int]], words: Rows, parts: int
) -> Members:
    tops = np.array(list(clusters))
    sizes = np.array([_size(hierarchy, members) for members in clusters.values()])
    return [
        sorted({category for top in tops[group].tolist() for category in clusters[top]})
        for group in split_by_words(ragged.take(words, tops), sizes, parts)
    ]


def _size(hierarchy: Hierarchy, categories: Iterable[int]) -> int:
    return int(np.maximum(hierarchy.documents[list(categories)], 1).sum())
