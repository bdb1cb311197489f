"""A text that is stored gets its stored labels first, with a probability that they have earned."""

from typing import NamedTuple

import numpy as np

from cosimdb.model.known_texts import count_votes
from cosimdb.model.levels import Level
from cosimdb.model.model import Model


class Ranked(NamedTuple):
    """One document's candidates, best first, by category number."""

    categories: list[int]
    probabilities: list[float]
    wanted: int  # how many are labels


def stored_labels(model: Model, fingerprints: np.ndarray, level: Level) -> list[Ranked]:
    """For each known text, its labels. Those that most of its copies have are wanted."""
    places, votes = count_votes(model.collection.documents, fingerprints, level.ancestors)
    votes = votes._replace(plausibility=1 - (1 - votes.plausibility) * level.errors_left)
    chances, edges = rounded(votes.probabilities(model.measures.doubt)), votes.starts.tolist()
    categories, common = votes.categories.tolist(), (votes.shares > 0.5).tolist()
    texts = [
        Ranked(categories[it], np.minimum.accumulate(chances[it]).tolist(), sum(common[it]) or 1)
        for it in map(slice, edges, edges[1:])
    ]
    return [texts[place] for place in places.tolist()]


def before_guesses(stored: Ranked, guessed: Ranked, top: int, precision: float) -> Ranked:
    """The model's candidates come after the stored labels, and share what those leave."""
    shown = max(top, stored.wanted)
    categories, chances = stored.categories[:shown], stored.probabilities[:shown]
    others = {c: p for c, p in zip(*guessed[:2], strict=True) if c not in categories}
    left = max(1 - sum(chances[stored.wanted - 1 :]), 0)
    scale = min(left / (sum(others.values()) + 1e-9), 1)
    later = [round(min(scale * chance, chances[-1]), 4) for chance in others.values()]
    wanted = sum(chance >= precision for chance in chances[: stored.wanted])
    return Ranked([*categories, *others], chances + later, wanted or 1)


def rounded(probabilities: np.ndarray) -> np.ndarray:
    return np.rint(probabilities.astype(np.float64) * 1e4) / 1e4
