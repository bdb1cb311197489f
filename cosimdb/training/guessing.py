"""The best guess for each unlabelled document, and how much a label for it would teach."""

from typing import NamedTuple

import numpy as np

from cosimdb.model.method import rank_stored
from cosimdb.model.model import Model
from cosimdb.workers import Workers

VARIETY = 0.02
"""What a document's priority loses for each one before it with the same best guess."""


class Guesses(NamedTuple):
    keys: np.ndarray
    categories: np.ndarray  # the first two candidates, or -1
    probabilities: np.ndarray  # of the first
    margins: np.ndarray
    priorities: np.ndarray


def guess(model: Model, rows: np.ndarray, workers: Workers) -> Guesses:
    ranking = rank_stored(model.method, model.collection, rows, workers)
    ranking = ranking.at_width(max(ranking.categories.shape[1], 2))
    chances = model.measures.calibration.probabilities(ranking)
    margins, firsts = chances[:, 0] - chances[:, 1], ranking.categories[:, 0]
    order = np.lexsort((model.collection.documents.draws[rows], margins, firsts))
    before = np.empty(len(rows))
    before[order] = np.arange(len(rows)) - firsts[order].searchsorted(firsts[order])
    keys = model.collection.documents.keys[rows]
    return Guesses(
        keys, ranking.categories[:, :2], chances[:, 0], margins, 1 - margins - VARIETY * before
    )
