"""Whether probabilities can be believed, and what holding back the doubtful answers buys."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from cosimdb.evaluate.hierarchical import Distances
from cosimdb.evaluate.outcome import Outcome
from cosimdb.evaluate.ratios import mean, share

BINS = 10


class Bin(NamedTuple):
    documents: int
    probability: float
    accuracy: float


class Cut(NamedTuple):
    """The result of answering only when the first candidate has at least this probability."""

    probability: float
    precision: float
    coverage: float


def _bets(outcomes: Sequence[Outcome]) -> Iterator[tuple[float, bool]]:
    for outcome in outcomes:
        if candidates := outcome.answer["candidates"]:
            yield float(candidates[0]["probability"]), outcome.right


def calibration(outcomes: Sequence[Outcome]) -> list[Bin]:
    """First candidates in bins of equal width by probability, without the empty bins."""
    bins = defaultdict(list)
    for probability, right in _bets(outcomes):
        bins[min(int(probability * BINS), BINS - 1)].append((probability, right))
    return [
        Bin(len(bets), mean(p for p, _ in bets), mean(right for _, right in bets))
        for _, bets in sorted(bins.items())
    ]


def calibration_error(outcomes: Sequence[Outcome]) -> float:
    bins = calibration(outcomes)
    gaps = sum(b.documents * abs(b.probability - b.accuracy) for b in bins)
    return share(gaps, sum(b.documents for b in bins))


def precision_curve(outcomes: Sequence[Outcome]) -> list[Cut]:
    """One cut for each distinct probability, the strictest first."""
    cuts, answered, right = [], 0, 0
    for probability, bets in groupby(sorted(_bets(outcomes), reverse=True), key=itemgetter(0)):
        results = [won for _, won in bets]
        answered += len(results)
        right += sum(results)
        cuts.append(Cut(probability, right / answered, answered / len(outcomes)))
    return cuts


def delivered(outcomes: Sequence[Outcome], distances: Distances) -> dict[str, list[bool]]:
    """What precision and coverage are the means of, with and without backing off."""
    labelled = [o for o in outcomes if o.answer["labels"] and o.answer["decision"] != "abstained"]
    return {
        "precision": [o.answer["labels"][0] in o.truth for o in outcomes if o.answered],
        "coverage": [o.answered for o in outcomes],
        "precision_with_backoff": [
            o.answer["labels"][0] in (o.truth if o.answered else distances.with_ancestors(o.truth))
            for o in labelled
        ],
        "coverage_with_backoff": [n < len(labelled) for n in range(len(outcomes))],
    }
