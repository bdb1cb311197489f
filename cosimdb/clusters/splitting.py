"""Group things by their words, where the hierarchy is no guide."""

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import renumber

ROUNDS = 6


def split_by_words(words: Rows, sizes: np.ndarray, parts: int) -> list[np.ndarray]:
    """Row numbers in so many groups of about equal size, by repeated spherical 2-means."""
    count = ragged.height(words)
    if parts <= 1 or parts >= count:
        return [np.arange(count)] if parts <= 1 else list(np.arange(count)[:, None])
    columns, rows = words.columns.copy(), ragged.owners(words)
    width = len(renumber(columns))
    values = np.sqrt(words.values / np.bincount(rows, words.values + 1e-12, count)[rows])

    def closeness(group: np.ndarray) -> np.ndarray:
        centre = np.bincount(columns, values * group[rows], width)
        return np.bincount(rows, values * centre[columns], count) / (
            np.sqrt(centre @ centre) + 1e-9
        )

    def first_half(preference: np.ndarray) -> np.ndarray:
        order = np.argsort(-preference, kind="stable")
        filled = np.cumsum(sizes[order])
        cut = np.abs(filled - filled[-1] * (parts // 2) / parts).argmin() + 1
        chosen = np.zeros(count, bool)
        chosen[order[: np.clip(cut, parts // 2, count - (parts - parts // 2))]] = True
        return chosen

    left = first_half(closeness(np.arange(count) == sizes.argmax()))
    for _ in range(ROUNDS):
        left = first_half(closeness(left) - closeness(~left))
    halves = (np.flatnonzero(left), parts // 2), (np.flatnonzero(~left), parts - parts // 2)
    return [
        half[group]
        for half, share in halves
        for group in split_by_words(ragged.take(words, half), sizes[half], share)
    ]
