"""Count how often each rule applied to some labelled documents, and how often it was right."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from cosimdb.categories import Categories
from cosimdb.model.rules import Kind, Rules
from cosimdb.records import Document


class RuleTally:
    def __init__(self, rules: Rules, categories: Categories) -> None:
        self._rules = rules
        self._categories = categories
        self._applied: Counter[int] = Counter()
        self._right: Counter[int] = Counter()

    def add(self, documents: Sequence[Document]) -> None:
        """Count the rules that apply to some documents, whose labels are ids."""
        numbers = self._categories.numbers
        applied = self._rules.apply_to(documents, self._categories).applied.tolist()
        for document, own_rules in zip(documents, applied, strict=True):
            labels = {numbers[id] for id in map(str, document.labels) if id in numbers}
            self._applied.update(own_rules)
            self._right.update(self._right_rules(own_rules, labels))

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each rule that applied. Those that were wrong most often come first."""
        wrong = self._applied - self._right
        return [
            {
                "rule": self._rules.name([rule]),
                "applied": self._applied[rule],
                "right": self._right[rule],
            }
            for rule in sorted(self._applied, key=lambda n: (-wrong[n], -self._applied[n], n))
        ]

    def _right_rules(self, rules: list[int], labels: set[int]) -> list[int]:
        """Return those of a document's rules that agree with its true labels.

        The `only` rules allow their categories together, so they are right or wrong together.
        """
        branches = set().union(*map(self._categories.hierarchy.lineage, labels))
        kinds = self._rules.kinds[rules].tolist()
        categories = self._rules.categories[rules].tolist()
        pairs = list(zip(kinds, categories, strict=True))
        is_within = any(kind == Kind.ONLY and category in branches for kind, category in pairs)
        right = []
        for rule, (kind, category) in zip(rules, pairs, strict=True):
            if kind == Kind.ALWAYS:
                is_right = category in labels
            elif kind == Kind.NEVER:
                is_right = category not in branches
            else:
                is_right = is_within
            if is_right:
                right.append(rule)
        return right
