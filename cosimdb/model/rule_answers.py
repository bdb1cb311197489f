"""What `always` rules answer, and how an answer names its rules."""

from collections.abc import Collection, Container
from typing import NamedTuple

import numpy as np

from cosimdb.model import reasons
from cosimdb.model.answers import Ranked, rounded
from cosimdb.model.calibration import ancestor_labels
from cosimdb.model.levels import Level
from cosimdb.model.rule_trust import RuleChecks
from cosimdb.model.rules import Rules, Rulings
from cosimdb.readers.cells import listed
from cosimdb.records import Answer


class RuleAnswer(NamedTuple):
    ranked: Ranked  # the categories of a document's deciding rules; several if they clash
    reason: str | None  # for abstaining all the same

    def within(self, members: Container[int], precision: float | None) -> "RuleAnswer":
        """Return the answer as the option `only` leaves it, which outranks the rules beyond it.

        That may settle a clash, but raises no probability.
        """
        inside = [category for category in self.ranked.categories if category in members]
        outside = [category for category in self.ranked.categories if category not in members]
        if not outside or len(inside) > 1:
            return self
        reason = reasons.OUTSIDE_BRANCHES if precision else None
        return RuleAnswer(self.ranked._replace(categories=inside + outside), reason)


def rule_answers(
    rulings: Rulings, checks: RuleChecks, level: Level, precision: float | None
) -> dict[int, RuleAnswer]:
    """Return the answer of the rules for each row that they decide."""
    if not len(rulings.deciding.items):
        return {}
    rows = np.flatnonzero(rulings.is_decided)
    categories = rulings.categories.take(rows)
    if level.ancestors is not None:
        categories = ancestor_labels(categories, level.ancestors)
    clashes = categories.lengths > 1
    probabilities = checks.probabilities(rulings.deciding.firsts[rows])
    probabilities = rounded(probabilities / categories.lengths)
    answers = {}
    for row, own, probability, clash in zip(
        rows.tolist(), categories.tolist(), probabilities.tolist(), clashes.tolist(), strict=True
    ):
        reason = None
        if clash:
            reason = reasons.CLASHING_RULES
        elif probability < (precision or 0):
            reason = reasons.RULE_NOT_CONFIRMED
        answers[row] = RuleAnswer(Ranked(own, [probability] * len(own), 1), reason)
    return answers


def name_rules(answers: list[Answer], rulings: Rulings, rules: Rules) -> None:
    """Add `rule` to each answer that a rule decided or restricted."""
    if not len(rulings.deciding.items) and not len(rulings.restricting.items):
        return
    names: dict[tuple[int, ...], str] = {}
    for answer, numbers in zip(answers, map(tuple, rulings.applied.tolist()), strict=True):
        if numbers:
            if numbers not in names:
                names[numbers] = rules.name(numbers)
            answer["rule"] = names[numbers]


def column_caveats(absent: Collection[str]) -> list[str]:
    """Return a message if the input lacks some columns that rules read."""
    if not absent:
        return []
    shown = listed(sorted(absent), 5)
    return [f"The input has no column {shown}, so the rules that read it did not apply."]
