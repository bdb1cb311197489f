"""Rank the categories for a batch of documents."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.evidence import COSINE, WIDTH, add_context, gather_evidence
from cosimdb.kernels.matching import by_category, dots
from cosimdb.kernels.network import Ranker, final_ranking
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.shortlist import shortlist
from cosimdb.methods.calibration import Ranking
from cosimdb.methods.model import Basis, Batch, Model


class Parts(NamedTuple):
    postings: Rows  # the inverted index
    ranker: Ranker
    weights: Rows  # for each category: its fitted weights plus its bridges
    # For refits: each category's documents and rivals by key, with their left-out probabilities.
    own: Rows
    rivals: Rows


class Candidates(NamedTuple):
    categories: np.ndarray  # documents × shortlist, padded with -1
    pairs: np.ndarray  # the same, by category
    evidence: np.ndarray


def examine(basis: Basis, batch: Batch, categories: np.ndarray) -> Candidates:
    pairs, evidence = by_category(categories), np.zeros((*categories.shape, WIDTH), np.float32)
    gather_evidence(batch.vectors, batch.labels, pairs, basis.tally, basis.lexicon.kinds, evidence)
    add_context(batch.vectors, batch.labels, categories, basis.tally, evidence)
    return Candidates(categories, pairs, evidence)


def rank(model: Model, batch: Batch) -> Ranking:
    basis, parts, length = model.basis, model.parts, model.settings.shortlist
    categories = shortlist(batch.vectors, batch.labels, parts.postings, basis.tally, length)
    return rank_among(model, batch, categories)


def rank_among(model: Model, batch: Batch, categories: np.ndarray) -> Ranking:
    basis, parts, length = model.basis, model.parts, categories.shape[1]
    _, pairs, evidence = examine(basis, batch, categories)
    products = dots(batch.vectors, pairs, length, parts.weights, len(basis.tally.support))
    return Ranking(*final_ranking(parts.ranker, evidence, categories, products), batch.keys * 0)


def bridged(model: Model, category: int, terms: np.ndarray) -> np.ndarray:
    """Of terms that the category never had, those that count for it by way of SC."""
    columns, values = ragged.row(model.parts.weights, category)
    return np.intersect1d(terms, columns[values > 0])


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
