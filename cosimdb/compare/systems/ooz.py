"""Online, in the style of OoZ: each term has one unit of weight, which oozes between categories."""

import numpy as np

from cosimdb.compare.systems.corpus import Corpus, Predictor
from cosimdb.compare.systems.online import Links, Trial, committee
from cosimdb.compare.systems.vectors import inverse


def train(corpus: Corpus, rate: float = 0.1, margin: float = 0.01, passes: int = 5) -> Predictor:
    def update(links: Links, trial: Trial) -> None:
        offending = trial.leads < margin
        if offending.any() or not links.weights.any():
            shift(links, trial.category, offending, rate * trial.values)

    return committee(corpus, update, passes)


def shift(links: Links, category: int, offending: np.ndarray, wanted: np.ndarray) -> None:
    """Move weight to the category: from the offending ones first, then from what is unspent."""
    unspent = np.maximum(0, 1 - links.weights.sum(axis=1))
    held = links.weights * offending[links.categories]
    available = held.sum(axis=1)
    taken = np.minimum(wanted, available)
    links.weights[:] -= held * (taken * inverse(available))[:, None]
    links.add(category, taken + np.minimum(wanted - taken, unspent))
