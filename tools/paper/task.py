"""One LSHTC task, with the figures that need a look inside the model."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import cosimdb
from cosimdb.model.model import Model
from cosimdb.paper.router import route
from cosimdb.records import FEATURES, Inputs
from cosimdb.saving import load_model
from cosimdb.settings import Settings
from cosimdb.store.generations import Folder
from tools.corpora import Corpus, read_examples


class Shares(NamedTuple):
    routed: float  # to the right cluster
    right: float
    right_if_routed: float  # with every document sent to its own cluster


class Task:
    def __init__(self, corpus: Corpus, scratch: Path) -> None:
        self._store = cosimdb.open(scratch / corpus.name)
        self._store.ingest(*corpus.train, **corpus.keywords)
        self.train, self.test = corpus.train[0], corpus.test
        self.validation = corpus.test.with_name("validation.txt")

    def model(self, **settings: Any) -> Model:
        self._store.retrain(settings=vars(Settings(method="paper")) | settings)
        return load_model(Folder(self._store.path).current())


def score(model: Model, file: Path) -> Shares:
    """Training documents are not left out, as they were not in the paper."""
    examples, collection = list(read_examples(file)), model.collection
    numbers = collection.categories.numbers
    truth = np.array([numbers[example.labels[0]] for example in examples])
    batch = collection.signals.encode(Inputs([f"{FEATURES} {it.text}" for it in examples]))
    homes = np.zeros(len(numbers), np.int32)
    homes[collection.clusters.members.items] = collection.clusters.members.entry_rows
    real, perfect = route(model.method.router, batch, collection.settings), homes[truth, None]
    rankings = (model.method.score(collection, batch, it) for it in (real, perfect))
    answers = (ranking.categories[:, 0] for ranking in rankings)
    return Shares((real == perfect).any(axis=1).mean(), *((a == truth).mean() for a in answers))
