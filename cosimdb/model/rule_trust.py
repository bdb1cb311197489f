"""How far an `always` rule can be trusted. It is right, unless the gold sample shows otherwise.

A rule is measured as a known text is, in `known_texts.py`. Its support is 1, and its *checks* are
the gold documents that it decides.
"""

from typing import NamedTuple, Self

import numpy as np

from cosimdb.model.known_texts import FITTING_ROUNDS, Trust, Votes, likeliest_trust
from cosimdb.store.segments import Reader, Writer

FITTED_SUPPORT = 0.999
"""A rule's support while the trust is fitted. With 1, a single slip in a large gold sample would
count against all the rules."""


class RuleChecks(NamedTuple):
    """The gold documents that rules decide, in the order of those rules, and what they show."""

    rules: np.ndarray = np.empty(0, np.int32)  # each document's first deciding rule
    right: np.ndarray = np.empty(0, bool)
    id_hashes: np.ndarray = np.empty(0)
    trust: Trust = Trust()

    @classmethod
    def fit(cls, rules: np.ndarray, right: np.ndarray, id_hashes: np.ndarray) -> Self:
        if not len(rules):
            return cls()
        checks = cls(rules, right, id_hashes).take(np.argsort(rules, kind="stable"))
        # Each check stands for a text whose copies all agree, and are enough for that support.
        ones = np.ones(len(rules))
        zeros = np.zeros(len(rules))
        votes = Votes(
            starts=np.arange(len(rules) + 1),
            categories=zeros,
            shares=ones,
            copies=ones * FITTED_SUPPORT / (1 - FITTED_SUPPORT),
            model_probabilities=zeros,
            confirmations=zeros,
            checks=zeros,
        )
        votes = votes.with_earlier_checks(checks.rules, checks.right)
        trust = likeliest_trust(votes, checks.right, ["prior_checks", "agreement"] * FITTING_ROUNDS)
        return checks._replace(trust=trust)

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(
            reader.array("rules", np.int32),
            reader.array("right", bool),
            reader.array("id_hashes", np.float64),
            Trust(*reader.array("trust", np.float64).tolist()),
        )

    def save(self, writer: Writer) -> None:
        writer.array("rules", self.rules)
        writer.array("right", self.right)
        writer.array("id_hashes", self.id_hashes)
        writer.array("trust", np.array(self.trust))

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(
            rules=self.rules[rows], right=self.right[rows], id_hashes=self.id_hashes[rows]
        )

    def probabilities(self, rules: np.ndarray) -> np.ndarray:
        """Return the probability that each of these rules gives the right answer."""
        firsts = self.rules.searchsorted(rules, "left")
        stops = self.rules.searchsorted(rules, "right")
        right_before = np.append(0, np.cumsum(self.right))
        confirmations = right_before[stops] - right_before[firsts]
        return self.trust.checked(1, confirmations, stops - firsts)
