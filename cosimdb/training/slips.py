"""Find new documents whose labels have slipped by a row or two, as in a spreadsheet.

The old model rejects a slipped label, but it rejects an honest correction too. What tells them
apart is the order of the rows. Slipped labels fit the texts on one side of them. In an honest file,
even a sorted one, a label fits the text after its own as often as the text before it.
"""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.ragged import Lists

SHIFTS = (1, -1, 2, -2, 3, -3)
"""How many rows after a label its text may stand."""
SMALLEST_PROBABILITY = 0.003
"""Smaller probabilities count as this one, so that two hopeless fits are a tie."""
CLEARLY_BETTER = 8
"""One fit beats another from this ratio. A lower one would count a close runner-up as rejected."""
SLIPPED_SHARE = 0.9
"""The chance that a vote is 1 and not -1, given a slip. Without one it is at most 0.5."""
FALSE_ALARMS = 0.001
"""At most this share of honest nights is refused. It takes about 20 clear votes to show a slip."""


class Slip(NamedTuple):
    first: int  # the places of the first and the last row that show it
    last: int
    shift: int


def cast_votes(candidates: np.ndarray, probabilities: np.ndarray, labels: Lists) -> np.ndarray:
    """Return a vote for each of some consecutive rows and each of SHIFTS.

    It is 1 if the row's labels fit the text at that shift clearly better than both their own text
    and the text as far away on the other side. It is -1 if they fit one of those clearly better.
    """
    own = _label_fit(candidates, probabilities, labels, 0)
    fits = {shift: _label_fit(candidates, probabilities, labels, shift) for shift in SHIFTS}
    votes = np.zeros((len(own), len(SHIFTS)), np.int8)
    for column, shift in enumerate(SHIFTS):
        rival = np.maximum(own, fits[-shift])
        votes[fits[shift] > CLEARLY_BETTER * rival, column] = 1
        votes[rival > CLEARLY_BETTER * fits[shift], column] = -1
    return votes


def find_slip(votes: np.ndarray) -> Slip | None:
    """Return the stretch of rows that shows a slip most clearly, unless chance could explain it.

    This is Page's CUSUM test. Each vote adds its log-likelihood ratio, of a slip against a fair
    coin. Without a slip, the sum from a given vote ever reaches h with a chance of at most e^-h.
    """
    ratio_for = log(SLIPPED_SHARE / 0.5)
    ratio_against = log((1 - SLIPPED_SHARE) / 0.5)
    starting_points = max(int(np.count_nonzero(votes > 0)), 1)
    highest = log(starting_points / FALSE_ALARMS)
    slip = None
    for shift, column in zip(SHIFTS, votes.T, strict=True):
        voters = np.flatnonzero(column)
        ratios = np.where(column[voters] > 0, ratio_for, ratio_against)
        total, start, stop = _best_stretch(ratios)
        if total > highest:
            highest = total
            slip = Slip(int(voters[start]), int(voters[stop - 1]), shift)
    return slip


def _label_fit(
    candidates: np.ndarray, probabilities: np.ndarray, labels: Lists, shift: int
) -> np.ndarray:
    """Return the probability of each row's labels for the text `shift` rows on.

    A row's n labels go together, so they count as √n independent ones: (Π p) ^ (1 / √n).
    """
    count = len(candidates)
    rows = labels.entry_rows
    texts = (rows + shift) % count  # the few rows at each end wrap around
    is_label = candidates[texts] == labels.items[:, None]
    found = np.maximum((probabilities[texts] * is_label).sum(axis=1), SMALLEST_PROBABILITY)
    return np.exp(np.bincount(rows, np.log(found), count) / np.sqrt(labels.lengths))


def _best_stretch(values: Sequence[float] | np.ndarray) -> tuple[float, int, int]:
    """Return the greatest sum of consecutive values, and their start and stop.

    >>> _best_stretch([1, -3, 2, -1, 2, -5])
    (3.0, 2, 5)
    """
    sums = np.append(0, np.cumsum(values))
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    start = int(np.argmin(sums[: stop + 1]))
    return float(sums[stop] - sums[start]), start, stop
