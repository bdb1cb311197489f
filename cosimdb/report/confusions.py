"""The mistakes that were made most often."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from cosimdb.evaluate import Outcome
from cosimdb.taxonomy import Taxonomy

CONFUSIONS = 15
EXAMPLES = 3


class Place(NamedTuple):
    id: str
    path: list[str]


class Confusion(NamedTuple):
    truth: Place
    answer: Place
    mistakes: int
    documents: int  # all those with that true label
    examples: list[Outcome]  # the most confident mistakes, where a wrong label is likeliest


def worst_confusions(outcomes: Sequence[Outcome], taxonomy: Taxonomy) -> list[Confusion]:
    documents = Counter(label for outcome in outcomes for label in set(outcome.truth))
    mistakes = defaultdict(list)
    for outcome in outcomes:
        if outcome.first is not None and not outcome.right:
            for label in set(outcome.truth):
                mistakes[label, outcome.first].append(outcome)
    worst = heapq.nsmallest(CONFUSIONS, mistakes, key=lambda pair: (-len(mistakes[pair]), pair))
    return [
        Confusion(
            _place(truth, taxonomy),
            _place(answer, taxonomy),
            len(mistakes[truth, answer]),
            documents[truth],
            heapq.nlargest(EXAMPLES, mistakes[truth, answer], key=_probability),
        )
        for truth, answer in worst
    ]


def _place(category: str, taxonomy: Taxonomy) -> Place:
    return Place(category, taxonomy.named_path(category) if category in taxonomy else [category])


def _probability(outcome: Outcome) -> float:
    return outcome.answer["candidates"][0]["probability"]
