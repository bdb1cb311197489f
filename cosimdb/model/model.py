"""A trained model: the collection, a method that was fitted to it, and what was measured."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cosimdb.kernels.allowed import ANYTHING, Allowed
from cosimdb.model.calibration import Calibration, RankedSample
from cosimdb.model.collection import Collection
from cosimdb.model.known_texts import Checks, Trust
from cosimdb.model.method import Method, Ranking, rank
from cosimdb.model.rejector import Rejector
from cosimdb.model.rule_trust import RuleChecks
from cosimdb.model.rules import Rules
from cosimdb.records import Contents
from cosimdb.signals.combined import Batch
from cosimdb.store.segments import Reader, Writer


class Drift(NamedTuple):
    """The size of the store at its last full build, and the changes since."""

    labelled: int
    documents: int  # labelled or not
    categories: int
    labelled_changes: int = 0
    changes: int = 0
    changes_since_refresh: int = 0  # labelled ones, since all words were last selected

    @classmethod
    def at_full_build(cls, contents: Contents) -> Self:
        return cls(contents.labelled, contents.labelled + contents.unlabelled, contents.categories)

    def after(self, contents: Contents) -> Self:
        """Return the drift with the store's pending changes added."""
        return self._replace(
            labelled_changes=self.labelled_changes + contents.labelled_changes,
            changes=self.changes + contents.changes,
            changes_since_refresh=self.changes_since_refresh + contents.labelled_changes,
        )

    @classmethod
    def load(cls, reader: Reader) -> Self:
        saved = reader.value("drift")
        return cls(
            saved["labelled"],
            saved["documents"],
            saved["categories"],
            saved["labelled_changes"],
            saved["changes"],
            saved["unmeasured"],
        )

    def save(self, writer: Writer) -> None:
        saved = {
            "labelled": self.labelled,
            "documents": self.documents,
            "categories": self.categories,
            "labelled_changes": self.labelled_changes,
            "changes": self.changes,
            "unmeasured": self.changes_since_refresh,
        }
        writer.value("drift", saved)


class Validation(NamedTuple):
    """What a retrain measured. Every ranking here is its own model's, and none an earlier one's."""

    held_out: RankedSample  # under the rules, and without the documents that those decide
    gold: RankedSample  # the gold documents that the calibration comes from, if it does
    gold_documents: int  # all of them, if the accuracy comes from them
    calibration: Calibration
    checks: Checks
    trust: Trust  # in the labels of known texts
    accuracy: float | None  # on the gold sample if there is one, and else on the held-out documents
    rule_checks: RuleChecks
    without_rules: RankedSample | None
    """The held-out documents' first answers without the rules, if any rule applies to them."""

    @property
    def model_alone(self) -> RankedSample:
        """All the held-out documents, as they are ranked without the rules."""
        return self.without_rules or self.held_out

    @classmethod
    def load(cls, reader: Reader) -> Self:
        held_out = RankedSample.load(reader.part("held_out"))
        gold = RankedSample.load(reader.part("gold"))
        calibration = Calibration.load(reader.part("calibration"), gold if gold.size else held_out)
        # Format 2 has only the first of the trust's numbers, under a name of its own.
        trust = reader.array("trust", np.float64).tolist() or [reader.value("doubt")]
        without_rules = RankedSample.load(reader.part("without_rules"))
        return cls(
            held_out,
            gold,
            reader.value("gold_documents"),
            calibration,
            Checks.load(reader.part("checks")),
            Trust(*trust),
            reader.value("accuracy"),
            RuleChecks.load(reader.part("rule_checks")),
            without_rules if without_rules.size else None,
        )

    def save(self, writer: Writer) -> None:
        self.held_out.save(writer.part("held_out"))
        self.gold.save(writer.part("gold"))
        writer.value("gold_documents", self.gold_documents)
        self.calibration.save(writer.part("calibration"))
        self.checks.save(writer.part("checks"))
        writer.array("trust", np.array(self.trust))
        writer.value("accuracy", self.accuracy)
        self.rule_checks.save(writer.part("rule_checks"))
        without_rules = self.without_rules or self.held_out.take(np.arange(0))
        without_rules.save(writer.part("without_rules"))


@dataclass(frozen=True)
class Model:
    number: int  # of the retrain that made it
    collection: Collection
    method: Method
    rejector: Rejector
    validation: Validation
    drift: Drift
    rules: Rules

    def rank(self, batch: Batch, allowed: Allowed = ANYTHING) -> Ranking:
        return rank(self.method, self.collection, batch, allowed)
