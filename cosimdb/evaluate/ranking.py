"""Measures of the order of the candidates."""

from collections.abc import Sequence
from math import log2

from cosimdb.evaluate.outcome import Outcome
from cosimdb.evaluate.ratios import Overlap, mean, share


def accuracy(outcomes: Sequence[Outcome]) -> float:
    return mean(o.right for o in outcomes)


def precision_at(outcomes: Sequence[Outcome], k: int) -> float:
    return mean(len(set(o.top(k)).intersection(o.truth)) / k for o in outcomes)


def recalls_at(outcomes: Sequence[Outcome], k: int) -> list[float]:
    """For each document, the share of its true labels that are among the first k candidates."""
    return [Overlap.pooled([(set(o.top(k)), set(o.truth))]).recall for o in outcomes]


def ndcg_at(outcomes: Sequence[Outcome], k: int) -> float:
    discounts = [1 / log2(rank + 2) for rank in range(k)]

    def ndcg(outcome: Outcome) -> float:
        gain = sum(discounts[i] for i, c in enumerate(outcome.top(k)) if c in outcome.truth)
        return share(gain, sum(discounts[: len(set(outcome.truth))]))

    return mean(map(ndcg, outcomes))


def f1_at(outcomes: Sequence[Outcome], k: int) -> float:
    """The mean over documents of the F1 of their first k candidates."""
    return mean(Overlap.pooled([(set(o.top(k)), set(o.truth))]).f1 for o in outcomes)
