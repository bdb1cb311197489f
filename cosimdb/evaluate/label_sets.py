"""Precision, recall and F1 of the labels given."""

from collections import Counter
from collections.abc import Sequence

from cosimdb.evaluate.outcome import Outcome
from cosimdb.evaluate.ratios import Overlap, mean


def by_category(outcomes: Sequence[Outcome]) -> dict[str, Overlap]:
    """Precision and recall of each category that is some document's true label."""
    true = Counter(label for o in outcomes for label in dict.fromkeys(o.truth))
    predicted = Counter(label for o in outcomes for label in o.chosen)
    shared = Counter(label for o in outcomes for label in o.chosen if label in o.truth)
    return {label: Overlap.of(shared[label], predicted[label], n) for label, n in true.items()}


def macro(outcomes: Sequence[Outcome]) -> Overlap:
    """Mean precision and mean recall. Their F1 is LSHTC's, which is not the mean of the F1s."""
    scores = by_category(outcomes).values()
    return Overlap(mean(s.precision for s in scores), mean(s.recall for s in scores))


def micro(outcomes: Sequence[Outcome]) -> Overlap:
    return Overlap.pooled((set(o.chosen), set(o.truth)) for o in outcomes)
