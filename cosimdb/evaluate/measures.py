"""Measures of the ranked candidates, of the labels given, and of distance in the hierarchy.

In the formulas, T is a document's set of true labels, and Cₖ is its first k candidates.
A ratio with nothing to count is 0.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import fsum, log2
from typing import NamedTuple, Self

from cosimdb.model import reasons
from cosimdb.records import Answer, Document
from cosimdb.taxonomy import Taxonomy


class Outcome(NamedTuple):
    """One test document, with its true labels and the answer that it got."""

    document: Document
    truth: tuple[str, ...]  # category ids, which the taxonomy need not know; none if none fits
    answer: Answer
    reached: bool  # routing or the shortlist kept a true label

    @property
    def first(self) -> str | None:
        """The first candidate's category, if there is a candidate."""
        candidates = self.answer["candidates"]
        return candidates[0]["category"] if candidates else None

    @property
    def probability(self) -> float:
        """The first candidate's probability. There must be a candidate."""
        return float(self.answer["candidates"][0]["probability"])

    @property
    def right(self) -> bool:
        """Whether the first candidate is a true label, or no label is given because none fits.

        Holding back to keep a precision does not count, so that accuracy is the same with any.
        """
        if not self.truth:
            return self.first is None or self.answer.get("reason") in reasons.AT_ANY_PRECISION
        return self.first_is_true and not self.rejected

    @property
    def first_is_true(self) -> bool:
        """Whether the first candidate is a true label, which is what its probability is about."""
        return self.first in self.truth

    @property
    def rejected(self) -> bool:
        """Whether the answer is that no category fits."""
        return self.answer.get("reason") in reasons.NO_CATEGORY_FITS

    @property
    def answered(self) -> bool:
        """Whether the document got a label without backing off."""
        return self.answer["decision"] == "answered" and bool(self.answer["labels"])

    @property
    def known(self) -> bool:
        """Whether the store already holds the text, and so answered with its stored labels."""
        return bool(self.answer.get("known"))

    @property
    def chosen(self) -> list[str]:
        """The labels given, or the first candidate if the answer abstained or backed off.

        Coverage measures the holding back, so precision and recall do not count it again.
        """
        if self.answer["decision"] == "answered" or self.rejected:
            return self.answer["labels"]
        return self.top(1)

    def top(self, k: int) -> list[str]:
        """Return the categories of the first k candidates."""
        return [candidate["category"] for candidate in self.answer["candidates"][:k]]


def at_level(labels: Sequence[str], taxonomy: Taxonomy, level: int | None) -> tuple[str, ...]:
    """Return the labels' ancestors at a level, each once, by way of first parents.

    A label that is above the level, or that the taxonomy lacks, stands for itself.
    """
    if level is None:
        return tuple(labels)
    paths = (taxonomy.path(label) if label in taxonomy else [label] for label in labels)
    return tuple(dict.fromkeys(path[:level][-1] for path in paths))


def share(part: float, whole: float) -> float:
    """Return part / whole, or 0 if the whole is 0."""
    return part / whole if whole else 0.0


def mean(values: Iterable[float]) -> float:
    """Return the mean, or 0 for no values. The order of the values does not affect rounding."""
    terms = list(values)
    return share(fsum(terms), len(terms))


class PrecisionRecall(NamedTuple):
    """How well a predicted set P matches a true set T."""

    precision: float  # |P ∩ T| / |P|
    recall: float  # |P ∩ T| / |T|

    @classmethod
    def from_counts(cls, correct: int, predicted: int, true: int) -> Self:
        return cls(share(correct, predicted), share(correct, true))

    @classmethod
    def from_sets(cls, predicted: set[str], true: set[str]) -> Self:
        return cls.from_counts(len(predicted & true), len(predicted), len(true))

    @classmethod
    def micro_average(cls, pairs: Iterable[tuple[set[str], set[str]]]) -> Self:
        """Return the scores of the counts summed over all pairs of (predicted, true) sets."""
        correct_count = 0
        predicted_count = 0
        true_count = 0
        for predicted, true in pairs:
            correct_count += len(predicted & true)
            predicted_count += len(predicted)
            true_count += len(true)
        return cls.from_counts(correct_count, predicted_count, true_count)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return share(2 * self.precision * self.recall, self.precision + self.recall)


# The ranking of the candidates


def accuracy(outcomes: Sequence[Outcome]) -> float:
    """Return the share of documents whose answer is right."""
    return mean(outcome.right for outcome in outcomes)


def precision_at(outcomes: Sequence[Outcome], k: int) -> float:
    """Return the mean of |Cₖ ∩ T| / k over the documents."""
    return mean(len(set(outcome.top(k)) & set(outcome.truth)) / k for outcome in outcomes)


def recalls_at(outcomes: Sequence[Outcome], k: int) -> list[float]:
    """Return |Cₖ ∩ T| / |T| for each document that has a true label."""
    return [_top_k_scores(outcome, k).recall for outcome in outcomes if outcome.truth]


def f1_at(outcomes: Sequence[Outcome], k: int) -> float:
    """Return the mean of 2 |Cₖ ∩ T| / (|Cₖ| + |T|) over the documents."""
    return mean(_top_k_scores(outcome, k).f1 for outcome in outcomes)


def _top_k_scores(outcome: Outcome, k: int) -> PrecisionRecall:
    return PrecisionRecall.from_sets(set(outcome.top(k)), set(outcome.truth))


def ndcg_at(outcomes: Sequence[Outcome], k: int) -> float:
    """Return the mean normalised discounted cumulative gain of the first k candidates.

    A true label at rank r gains 1 / log₂(r + 1). A document's gain is divided by that of the
    ideal ranking, which has all its true labels first.
    """
    discounts = [1 / log2(rank + 1) for rank in range(1, k + 1)]
    scores = []
    for outcome in outcomes:
        ranked = zip(outcome.top(k), discounts, strict=False)
        gain = sum(discount for category, discount in ranked if category in outcome.truth)
        ideal_gain = sum(discounts[: len(set(outcome.truth))])
        scores.append(share(gain, ideal_gain))
    return mean(scores)


def label_hits(outcomes: Sequence[Outcome]) -> Iterator[tuple[str, bool]]:
    """Yield each true label of each document, and whether it is in the first |T| candidates.

    The first candidate alone could find only one of a document's labels.
    """
    for outcome in outcomes:
        labels = dict.fromkeys(outcome.truth)
        candidates = outcome.top(len(labels))
        for label in labels:
            yield label, label in candidates


# The labels given


def micro(outcomes: Sequence[Outcome]) -> PrecisionRecall:
    """Return precision and recall with the labels of all documents counted together."""
    pairs = ((set(outcome.chosen), set(outcome.truth)) for outcome in outcomes)
    return PrecisionRecall.micro_average(pairs)


def macro(outcomes: Sequence[Outcome]) -> PrecisionRecall:
    """Return the mean precision and the mean recall over the categories.

    Their F1 is the macro-F1 of the LSHTC challenge. scikit-learn's is the mean of each
    category's F1, which is never higher.
    """
    scores = scores_by_category(outcomes).values()
    precision = mean(score.precision for score in scores)
    recall = mean(score.recall for score in scores)
    return PrecisionRecall(precision, recall)


def scores_by_category(outcomes: Sequence[Outcome]) -> dict[str, PrecisionRecall]:
    """Return the precision and recall of each category that is some document's true label."""
    true: Counter[str] = Counter()
    predicted: Counter[str] = Counter()
    correct: Counter[str] = Counter()
    for outcome in outcomes:
        for label in dict.fromkeys(outcome.truth):
            true[label] += 1
        for label in outcome.chosen:
            predicted[label] += 1
            if label in outcome.truth:
                correct[label] += 1
    return {
        label: PrecisionRecall.from_counts(correct[label], predicted[label], true[label])
        for label in true
    }


# Credit for being near the truth in the hierarchy


class Distances:
    """Ancestors and path lengths in a taxonomy, remembered as they are found.

    A root, None, lies above the top level, so that any two categories are connected.
    A category that the taxonomy does not know hangs from that root.
    """

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._steps: dict[str | None, dict[str | None, int]] = {None: {None: 0}}

    def level(self, category: str) -> int:
        """Return the length of the category's shortest path from the root. The top level is 1."""
        return self._steps_up(category)[None]

    def between(self, one: str | None, other: str | None) -> int:
        """Return the number of edges on the shortest path by way of a common ancestor."""
        up = self._steps_up(one)
        down = self._steps_up(other)
        return min(up[ancestor] + down[ancestor] for ancestor in up if ancestor in down)

    def with_ancestors(self, categories: Iterable[str]) -> set[str]:
        """Return the categories and all their ancestors, except the root."""
        return {
            ancestor
            for category in categories
            for ancestor in self._steps_up(category)
            if ancestor is not None
        }

    def _steps_up(self, category: str | None) -> dict[str | None, int]:
        """Return the fewest edges from the category to itself, each ancestor and the root."""
        if category is not None and category not in self._steps:
            parents = self._taxonomy.parents(category) if category in self._taxonomy else ()
            steps: dict[str | None, int] = {category: 0}
            for parent in parents or (None,):
                for ancestor, from_parent in self._steps_up(parent).items():
                    if ancestor not in steps or from_parent + 1 < steps[ancestor]:
                        steps[ancestor] = from_parent + 1
            self._steps[category] = steps
        return self._steps[category]


def tree_error(outcomes: Sequence[Outcome], distances: Distances) -> float:
    """Return the mean number of edges from the first candidate to the nearest true label.

    An answer with no candidates sits at the root.
    """
    errors = []
    for outcome in outcomes:
        if outcome.truth:
            errors.append(min(distances.between(outcome.first, label) for label in outcome.truth))
    return mean(errors)


def hierarchical(outcomes: Sequence[Outcome], distances: Distances) -> PrecisionRecall:
    """Return micro precision and recall, after adding all ancestors to both sets of labels."""
    pairs = (
        (distances.with_ancestors(outcome.chosen), distances.with_ancestors(outcome.truth))
        for outcome in outcomes
    )
    return PrecisionRecall.micro_average(pairs)
