"""One LSHTC task, with the figures that need a look inside the model."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import cosimdb
from cosimdb.compare.learners import build_model
from cosimdb.kernels import ragged
from cosimdb.methods.model import Model
from cosimdb.paper.ranking import rank_within
from cosimdb.paper.router import route
from cosimdb.records import FEATURES
from cosimdb.settings import Settings
from cosimdb.store.database import Database, Limits
from cosimdb.store.generations import Folder
from cosimdb.workers import Workers
from tools.corpora import Corpus, read_examples


class Shares(NamedTuple):
    routed: float  # to the right cluster
    right: float
    right_if_routed: float  # with every document sent to its own cluster


class Task:
    def __init__(self, corpus: Corpus, scratch: Path) -> None:
        store = cosimdb.open(scratch / corpus.name)
        store.ingest(*corpus.train, hierarchy=corpus.hierarchy)
        self._database = Folder(store.path).current().database
        self.train, self.test = corpus.train[0], corpus.test
        self.validation = corpus.test.with_name("validation.txt")

    def model(self, **settings: Any) -> Model:
        with Database.open(self._database, Limits()) as database:
            return build_model(database, Settings(method="paper").changed(settings), Workers())


def score(model: Model, file: Path) -> Shares:
    """Training documents are not left out, as they were not in the paper."""
    examples, basis = list(read_examples(file)), model.basis
    numbers = {id: number for number, id in enumerate(basis.catalogue.ids)}
    truth = np.array([numbers[example.labels[0]] for example in examples])
    batch = basis.lexicon.read([f"{FEATURES} {example.text}" for example in examples])
    homes = np.zeros(len(numbers), np.int32)
    homes[basis.clusters.members.items] = ragged.owners(basis.clusters.members)
    real, perfect = route(model.parts.router, batch, model.settings), homes[truth, None]
    answers = (rank_within(model, batch, routes).categories[:, 0] for routes in (real, perfect))
    return Shares((real == perfect).any(axis=1).mean(), *((a == truth).mean() for a in answers))
