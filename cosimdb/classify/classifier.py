"""Answers for texts. This needs the model file alone, and no database."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosimdb.classify.precision import Ancestry, Policy, choose_policy
from cosimdb.kernels import ragged
from cosimdb.kernels.counts import WORD
from cosimdb.methods.model import Batch, Model
from cosimdb.records import Answer, Candidate

log = logging.getLogger("cosimdb")
FAMILIAR = 0.25
"""A text with no known word gets a label only if known pieces are this share of its weight."""


class Request(NamedTuple):
    top: int = 5
    precision: float | None = None
    known: bool = True  # a stored text gets its stored labels


class Ranked(NamedTuple):
    """One document's candidates, best first, by category number."""

    categories: list[int]
    probabilities: list[float]
    wanted: int  # how many are labels; 0 leaves that to the probabilities


class Classifier:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._ancestry = Ancestry(model.basis.catalogue)
        self._policies: dict[float, Policy] = {}
        self._candidates: dict[int, Candidate] = {}

    def answer(self, ids: Sequence[str], texts: Sequence[str], request: Request) -> list[Answer]:
        batch = self.model.basis.lexicon.read(texts)
        ranking = self.model.rank(batch)
        probabilities = self.model.calibration.probabilities(ranking)
        depth = None if request.precision or not self._one_label else max(request.top, 1)
        rows = to_ranked(ranking.categories[:, :depth], probabilities[:, :depth], ranking.wanted)
        answers = [self.decide(id, ranked, request) for id, ranked in zip(ids, rows, strict=True)]
        for row in np.flatnonzero(ranking.closeness < FAMILIAR).tolist():
            if not rows[row].categories or self._is_strange(batch, row):
                reason = "no known words" if texts[row].strip() else "the text is empty"
                answers[row].update({"labels": [], "decision": "abstained", "reason": reason})
        for row, votes in self._stored_labels(batch) if request.known else ():
            answers[row] = self._known(ids[row], rows[row], votes, request)
        return answers

    def decide(self, id: str, ranked: Ranked, request: Request) -> Answer:
        categories, probabilities, wanted = ranked
        ids, threshold = self.model.basis.catalogue.ids, self.model.calibration.label_threshold
        if not wanted:
            threshold, wanted = max(threshold, request.precision or 0), 1
            while wanted < len(categories) and probabilities[wanted] >= threshold:
                wanted += 1
        answer: Answer = {
            "id": id,
            "labels": [ids[category] for category in categories[:wanted]],
            "candidates": self._shown(categories[: request.top], probabilities),
            "decision": "answered" if categories else "abstained",
        }
        if request.precision and categories:
            policy = self.policy(request.precision)
            if probabilities[0] < policy.answer_from:
                masses = self._ancestry.masses(categories, probabilities, self._one_label)
                ancestor = self._ancestry.deepest(masses, policy.back_off_from)
                if ancestor is None:
                    answer.update({"labels": [], "decision": "abstained", "reason": policy.reason})
                else:
                    answer.update({"labels": [ids[ancestor]], "decision": "backed_off"})
        return answer

    def policy(self, precision: float) -> Policy:
        if precision not in self._policies:
            policy = choose_policy(self.model.calibration, self._ancestry, precision)
            if not policy.promised:
                log.warning("Abstaining: %s.", policy.reason)
            if len(self._policies) > 100:
                self._policies = {}
            self._policies[precision] = policy
            return policy
        return self._policies[precision]

    @property
    def _one_label(self) -> bool:
        return self.model.calibration.one_label

    def _shown(self, categories: list[int], probabilities: list[float]) -> list[Candidate]:
        shown = []
        for category, probability in zip(categories, probabilities, strict=False):
            candidate = (self._candidates.get(category) or self._describe(category)).copy()
            candidate["path"], candidate["probability"] = candidate["path"].copy(), probability
            shown.append(candidate)
        return shown

    def _describe(self, category: int) -> Candidate:
        catalogue, parents, path = self.model.basis.catalogue, self.model.basis.tally.parents, []
        step = category
        while step >= 0:
            path.append(catalogue.names[step])
            step = parents[step]
        self._candidates[category] = described = Candidate(
            category=catalogue.ids[category], name=path[0], path=path[::-1], probability=0.0
        )
        return described

    def _is_strange(self, batch: Batch, row: int) -> bool:
        terms, weights = ragged.row(batch.vectors, row)
        kinds = self.model.basis.lexicon.kinds[terms]
        return weights @ weights < FAMILIAR and not (kinds == WORD).any()

    def _stored_labels(self, batch: Batch) -> list[tuple[int, dict[int, float]]]:
        """For each text that is stored: the share of its copies that have each label."""
        filed, found = self.model.basis.filed, []
        firsts = filed.fingerprints.searchsorted(batch.fingerprints)
        stops = filed.fingerprints.searchsorted(batch.fingerprints, "right")
        for row in (stops - firsts).nonzero()[0].tolist():
            copies = slice(firsts[row], stops[row])
            count = len(set(filed.keys[copies].tolist()))
            votes = Counter(filed.categories[copies].tolist())
            found.append((row, {category: n / count for category, n in votes.items()}))
        return found

    def _known(self, id: str, ranked: Ranked, votes: dict[int, float], request: Request) -> Answer:
        """The stored labels come first, however the model ranks them."""
        guessed = dict(zip(ranked.categories, ranked.probabilities, strict=True))
        stored = sorted(votes, key=lambda c: (-votes[c], -guessed.get(c, 0), c))
        others = [category for category in guessed if category not in votes]
        shares = [round(votes[category], 4) for category in stored]
        wanted = sum(share > 0.5 or share == shares[0] for share in shares)
        ranked = Ranked(stored + others, shares + [0.0] * len(others), wanted)
        unanimous = shares[0] >= (request.precision or 0)
        answer = self.decide(id, ranked, request._replace(precision=None))
        if not unanimous:
            reason = "the text is stored with conflicting labels"
            answer.update({"labels": [], "decision": "abstained", "reason": reason})
        answer["known"] = True
        return answer


def to_ranked(
    categories: np.ndarray, probabilities: np.ndarray, wanted: np.ndarray
) -> list[Ranked]:
    rounded = np.rint(probabilities.astype(np.float64) * 1e4) / 1e4
    rows = list(map(Ranked, categories.tolist(), rounded.tolist(), wanted.tolist()))
    for row in (categories[:, -1] < 0).nonzero()[0].tolist():
        count = rows[row].categories.index(-1)
        del rows[row].categories[count:], rows[row].probabilities[count:]
    return rows
