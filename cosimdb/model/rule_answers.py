"""What `always` rules answer, and how an answer names its rules."""

from typing import NamedTuple

import numpy as np

from cosimdb.model import reasons
from cosimdb.model.answers import Ranked, rounded
from cosimdb.model.calibration import ancestor_labels
from cosimdb.model.levels import Level
from cosimdb.model.rule_trust import RuleChecks
from cosimdb.model.rules import Rules, Rulings
from cosimdb.records import Answer


class RuleAnswer(NamedTuple):
    ranked: Ranked  # the categories of a document's deciding rules; several if they clash
    reason: str | None  # for abstaining all the same


def rule_answers(
    rulings: Rulings, checks: RuleChecks, level: Level, precision: float | None
) -> dict[int, RuleAnswer]:
    """Return the answer of the rules for each row that they decide."""
    if not len(rulings.deciding.items):
        return {}
    rows = np.flatnonzero(rulings.is_decided)
    categories = rulings.answers.take(rows)
    clashes = categories.lengths > 1
    if level.ancestors is not None:
        categories = ancestor_labels(categories, level.ancestors)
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
