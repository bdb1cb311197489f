"""Rank the categories for a batch of documents."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.evidence import COSINE, KNOWN, SIZE, WIDTH, add_context, gather_evidence
from cosimdb.kernels.matching import by_category, dots
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.shortlist import shortlist
from cosimdb.methods.calibration import Ranking
from cosimdb.methods.cosim.ranker import Ranker
from cosimdb.methods.model import Basis, Batch, Model
from cosimdb.methods.newton import ABSENT

MIX = {
    "ranker": 1,
    "weights": 1,
    "bridge": 1,
    "cosine": 0,
    "ranker_by_size": 0,
    "weights_by_size": 0,
    "size": 0,
}
"""The opinions that make up a score, and their weights in a store with nothing held out."""


class Parts(NamedTuple):
    index: Rows
    ranker: Ranker
    weights: Rows  # for each category and term, two values: the weight and the bridge
    mix: np.ndarray
    # For refits: each category's documents and rivals by key, with their left-out probabilities.
    own: Rows
    rivals: Rows


class Candidates(NamedTuple):
    categories: np.ndarray  # documents × shortlist, padded with -1
    pairs: np.ndarray  # the same, by category
    evidence: np.ndarray


def find_candidates(basis: Basis, index: Rows, batch: Batch, length: int) -> Candidates:
    categories = shortlist(batch.vectors, batch.labels, index, basis.tally, length)
    return examine(basis, batch, categories)


def examine(basis: Basis, batch: Batch, categories: np.ndarray) -> Candidates:
    pairs, evidence = by_category(categories), np.zeros((*categories.shape, WIDTH), np.float32)
    gather_evidence(batch.vectors, batch.labels, pairs, basis.tally, basis.lexicon.kinds, evidence)
    add_context(batch.vectors, batch.labels, categories, basis.tally, evidence)
    return Candidates(categories, pairs, evidence)


def opinions(basis: Basis, parts: Parts, batch: Batch, candidates: Candidates) -> np.ndarray:
    """documents × shortlist × MIX"""
    categories, pairs, evidence = candidates
    found = np.empty((*categories.shape, len(MIX)), np.float32)
    scores = parts.ranker.scores(evidence, categories)
    found[:, :, 0] = scores
    terms = len(basis.tally.support)
    found[:, :, 1:3] = dots(batch.vectors, pairs, categories.shape[1], parts.weights, terms)
    found[:, :, 3] = evidence[:, :, COSINE]
    found[:, :, 6] = size = evidence[:, :, SIZE] / 4 - 1
    found[:, :, 4] = (scores - scores.max(axis=1, keepdims=True)) * size
    found[:, :, 5] = found[:, :, 1] * size
    return found


def rank(model: Model, batch: Batch) -> Ranking:
    basis, parts = model.basis, model.parts
    candidates = find_candidates(basis, parts.index, batch, model.settings.shortlist)
    scores = opinions(basis, parts, batch, candidates) @ parts.mix
    scores[candidates.categories < 0] = ABSENT
    order = np.arange(len(scores))[:, None], np.argsort(-scores, axis=1, kind="stable")
    evidence = candidates.evidence
    closeness = evidence[:, :, COSINE].max(axis=1) * evidence[:, 0, KNOWN] ** 0.25
    return Ranking(candidates.categories[order], scores[order], closeness, batch.keys * 0)


def bridged(model: Model, category: int, terms: np.ndarray) -> np.ndarray:
    """Those of the terms that count for the category by way of SC."""
    columns, values = ragged.row(model.parts.weights, category)
    return np.intersect1d(terms, columns[values[:, 1] > 0])


def choose_among(model: Model, batch: Batch, options: list[list[int]]) -> list[int]:
    """For each document, the nearest of its options; with none, its first answer or -1."""
    categories = np.full((len(options), max(1, *map(len, options))), -1, np.int32)
    for row, numbers in zip(categories, options, strict=True):
        row[: len(numbers)] = numbers
    # New categories have only a name, and the cosine is the fairest to them.
    cosines = examine(model.basis, batch, categories).evidence[:, :, COSINE]
    nearest = categories[np.arange(len(options)), cosines.argmax(axis=1)]
    nearest[cosines.max(axis=1) == 0] = -1
    return np.where(categories[:, 0] < 0, rank(model, batch).categories[:, 0], nearest).tolist()
