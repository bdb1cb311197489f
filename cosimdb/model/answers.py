"""The small steps by which an answer is built and changed."""

from typing import NamedTuple

import numpy as np

from cosimdb.model.known_texts import NO_CATEGORY
from cosimdb.records import Answer


class Ranked(NamedTuple):
    """One document's candidates, best first, by category number."""

    categories: list[int]
    probabilities: list[float]
    label_count: int  # so many of the first are its labels


def as_ranked(
    categories: np.ndarray, probabilities: np.ndarray, label_counts: np.ndarray
) -> list[Ranked]:
    """Return each document's row as plain lists, without its padding."""
    shown = rounded(probabilities).tolist()
    rows = list(map(Ranked, categories.tolist(), shown, label_counts.tolist()))
    (padded,) = (categories[:, -1] < 0).nonzero()
    for row in padded.tolist():
        count = rows[row].categories.index(-1)
        del rows[row].categories[count:]
        del rows[row].probabilities[count:]
    return rows


def given_before_guessed(given: Ranked, guessed: Ranked, top: int, precision: float) -> Ranked:
    """Return the labels of stored copies or of rules, and then the model's candidates.

    Those share the probability that the given labels leave.
    """
    shown = max(top + (NO_CATEGORY in given.categories), given.label_count)
    categories = given.categories[:shown]
    probabilities = given.probabilities[:shown]
    others = {
        category: probability
        for category, probability in zip(guessed.categories, guessed.probabilities, strict=True)
        if category not in categories
    }
    left_over = max(1 - sum(probabilities[given.label_count - 1 :]), 0)
    scale = min(left_over / (sum(others.values()) + 1e-9), 1)
    later = [round(min(scale * other, probabilities[-1]), 4) for other in others.values()]
    safe = sum(probability >= precision for probability in probabilities[: given.label_count])
    if NO_CATEGORY in categories:  # it keeps its share, but is no candidate
        del probabilities[categories.index(NO_CATEGORY)]
        categories.remove(NO_CATEGORY)
    return Ranked([*categories, *others], probabilities + later, max(safe, 1))


def rounded(probabilities: np.ndarray) -> np.ndarray:
    return np.rint(probabilities.astype(np.float64) * 1e4) / 1e4


def abstain(answer: Answer, reason: str) -> None:
    answer["labels"] = []
    answer["decision"] = "abstained"
    answer["reason"] = reason


def discount(answer: Answer, factor: float) -> None:
    for candidate in answer["candidates"]:
        candidate["probability"] = round(candidate["probability"] * factor, 4)


def back_off_to(answer: Answer, ancestor: str) -> None:
    answer["labels"] = [ancestor]
    answer["decision"] = "backed_off"
    answer.pop("reason", None)
