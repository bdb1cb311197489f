"""A trained model: the collection, a method that was fitted to it, and what was measured."""

from dataclasses import dataclass
from typing import NamedTuple

from cosimdb.model.calibration import Calibration, Sample
from cosimdb.model.collection import Collection
from cosimdb.model.method import Method, Ranking
from cosimdb.signals.combined import Batch


class Drift(NamedTuple):
    """The size of the store at its last full build, and the changes since."""

    labelled: int
    documents: int  # labelled or not
    categories: int
    labelled_changes: int = 0
    changes: int = 0
    unmeasured: int = 0  # labelled changes since all words were last selected


class Measures(NamedTuple):
    held_out: Sample
    gold: Sample  # the gold documents with new texts, if the calibration comes from them
    gold_documents: int  # all of them, if the accuracy comes from them
    calibration: Calibration
    doubt: float  # in the labels of known texts
    accuracy: float | None  # on the gold sample if there is one, and else on the held-out documents


@dataclass(frozen=True)
class Model:
    number: int  # of the retrain that made it
    collection: Collection
    method: Method
    measures: Measures
    drift: Drift

    def rank(self, batch: Batch, alike: bool = False) -> Ranking:
        return self.method.rank(self.collection, batch, alike)
