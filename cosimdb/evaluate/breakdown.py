"""Accuracy in parts of the taxonomy."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cosimdb.evaluate.hierarchical import Distances
from cosimdb.evaluate.outcome import Outcome
from cosimdb.evaluate.ratios import mean

SIZE_BANDS = (0, 1, 2, 5, 10, 30, 100, 300, 1000)
"""The fewest training documents of a category in each band."""


def findings(outcomes: Sequence[Outcome]) -> Iterator[tuple[str, bool]]:
    """Each true label, and whether it is among the first n candidates of a document with n.

    The first candidate alone could find only one of a document's labels.
    """
    for outcome in outcomes:
        truth = dict.fromkeys(outcome.truth)
        best = outcome.top(len(truth))
        yield from ((label, label in best) for label in truth)


def by_level(outcomes: Sequence[Outcome], distances: Distances) -> list[dict[str, Any]]:
    """Of documents labelled at or below a level, the share still on a true branch there."""
    results = defaultdict(list)
    for outcome in outcomes:
        true = distances.with_ancestors(outcome.truth)
        reached = {distances.level(c) for c in true & distances.with_ancestors(outcome.top(1))}
        for level in set(map(distances.level, true)):
            results[level].append(level in reached)
    return [{"level": level, **_tally(results[level])} for level in sorted(results)]


def by_size(outcomes: Sequence[Outcome], sizes: Mapping[str, int]) -> list[dict[str, Any]]:
    results = defaultdict(list)
    for label, found in findings(outcomes):
        results[bisect_right(SIZE_BANDS, sizes.get(label, 0)) - 1].append(found)
    return [{"size": _band_name(band), **_tally(results[band])} for band in sorted(results)]


def _tally(results: list[bool]) -> dict[str, float]:
    return {"documents": len(results), "accuracy": mean(results)}


def _band_name(band: int) -> str:
    low = SIZE_BANDS[band]
    if low == SIZE_BANDS[-1]:
        return f"{low}+"
    high = SIZE_BANDS[band + 1] - 1
    return f"{low}-{high}" if high > low else str(low)
