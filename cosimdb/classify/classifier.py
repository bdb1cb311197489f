"""Answers for texts. This needs the model's files alone, and no database."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cosimdb.classify.precision import BackOff, Policy, choose_policy, familiar_range
from cosimdb.model.calibration import Calibration
from cosimdb.model.known import count_votes, known_rows
from cosimdb.model.method import Ranking
from cosimdb.model.model import Model
from cosimdb.records import Answer, Candidate, Inputs
from cosimdb.signals.combined import Batch

log = logging.getLogger("cosimdb")
CONFLICTING = "the text is stored with conflicting labels"
SELDOM = "the text is stored too seldom for its label to be that sure"
FAINT = 0.5
"""Below this closeness, a text may have nothing that the model recognises."""


class Request(NamedTuple):
    top: int = 5
    precision: float | None = None
    level: int | None = None
    known: bool = True  # a stored text gets its stored labels


class Ranked(NamedTuple):
    """One document's candidates, best first, by category number."""

    categories: list[int]
    probabilities: list[float]
    wanted: int  # how many are labels; 0 leaves that to the probabilities


class Level(NamedTuple):
    """How answers are given at one depth of the hierarchy."""

    ancestors: np.ndarray | None  # None for the categories themselves
    calibration: Calibration


class Classifier:
    def __init__(self, model: Model) -> None:
        self.model, self._categories = model, model.collection.categories
        self._back_off = BackOff(self._categories)
        self._levels: dict[int | None, Level] = {None: Level(None, model.measures.calibration)}
        self._policies: dict[tuple[float, int | None], Policy] = {}
        self._paths: dict[int, list[str]] = {}

    def answer(self, ids: Sequence[str], inputs: Inputs, request: Request) -> list[Answer]:
        signals = self.model.collection.signals
        batch = signals.encode(inputs)
        ranking = self.model.rank(batch)
        answers, rows = self.decide(ids, ranking, request)
        if len(faint := (ranking.closeness[:, 0] < FAINT).nonzero()[0]):
            for row in faint[~signals.recognises(batch.take(faint))].tolist():
                _abstain(answers[row], _nothing(inputs.texts[row]))
        if request.known and len(known := known_rows(self.model.collection.documents, batch)):
            for row, stored in self._stored_labels(batch, known, request):
                answers[row] = self._known(ids[row], stored, rows[row], request)
        return answers

    def decide(
        self, ids: Sequence[str], ranking: Ranking, request: Request
    ) -> tuple[list[Answer], list[Ranked]]:
        ancestors, calibration = self.level(request.level)
        if ancestors is not None:
            ranking = self.model.measures.calibration.pooled(ranking, ancestors)
        probabilities = calibration.probabilities(ranking)
        floor = max(calibration.label_threshold, request.precision or 0)
        wanted = np.where(
            ranking.wanted, ranking.wanted, 1 + (probabilities[:, 1:] >= floor).sum(axis=1)
        )
        depth = None if request.precision else max(request.top, wanted.max(initial=1))
        rows = to_ranked(ranking.categories[:, :depth], probabilities[:, :depth], wanted)
        answers = [self._answer(id, row, request.top) for id, row in zip(ids, rows, strict=True)]
        if not calibration.measured:
            for answer in answers:
                answer["calibrated"] = False
        if request.precision:
            policy, unlike = (
                self.policy(request),
                (ranking.closeness < self._familiar).sum(axis=1) > 0,
            )
            for answer, row, odd in zip(answers, rows, unlike.tolist(), strict=True):
                self._hold_back(answer, row, policy, odd, calibration.one_label)
        return answers, rows

    def level(self, level: int | None) -> Level:
        if level not in self._levels:
            ancestors, found = self._categories.at_level(level or 0), self._levels[None]
            if np.array_equal(ancestors, np.arange(len(ancestors))):
                return found
            self._levels[level] = Level(ancestors, found.calibration.of_ancestors(ancestors))
        return self._levels[level]

    def policy(self, request: Request) -> Policy:
        assert request.precision
        key = request.precision, request.level
        if (policy := self._policies.get(key)) is None:
            source = "gold" if self.model.measures.gold_documents else "held-out"
            policy = choose_policy(
                self.level(request.level).calibration, self._back_off, request.precision, source
            )
            if not policy.promised:
                log.warning("Abstaining: %s.", policy.reason)
            self._policies = (self._policies if len(self._policies) < 100 else {}) | {key: policy}
        return policy

    @cached_property
    def _familiar(self) -> np.ndarray:
        return familiar_range(self.model.measures.calibration)

    def _answer(self, id: str, ranked: Ranked, top: int) -> Answer:
        (categories, probabilities, wanted), ids, paths = ranked, self._categories.ids, self._paths
        candidates: list[Candidate] = []
        for category, probability in zip(categories[:top], probabilities, strict=False):
            path = paths.get(category) or self._path(category)
            candidates.append(
                {
                    "category": ids[category],
                    "name": path[-1],
                    "path": path.copy(),
                    "probability": probability,
                }
            )
        answer: Answer = {
            "id": id,
            "labels": [ids[category] for category in categories[:wanted]],
            "candidates": candidates,
            "decision": "answered",
            "model": self.model.number,
        }
        if not categories:
            _abstain(answer, _nothing("?"))
        return answer

    def _path(self, category: int) -> list[str]:
        names, parents, path, step = (
            self._categories.names,
            self._categories.first_parents,
            [],
            category,
        )
        while step >= 0:
            path.append(names[step])
            step = parents[step]
        self._paths[category] = path = path[::-1]
        return path

    def _hold_back(
        self, answer: Answer, ranked: Ranked, policy: Policy, unlike: bool, one_label: bool
    ) -> None:
        (categories, probabilities, _), (answer_from, back_off_from) = (
            ranked,
            policy.thresholds(unlike),
        )
        if unlike:
            answer["unfamiliar"] = True
        if categories and probabilities[0] < answer_from:
            masses = (
                self._back_off.masses(categories, probabilities, one_label)
                if back_off_from <= 1
                else {}
            )
            masses.pop(categories[0], None)  # it was just found unsafe
            if (ancestor := self._back_off.deepest(masses, back_off_from)) is None:
                _abstain(answer, policy.reason)
            else:
                answer.update(
                    {"labels": [self._categories.ids[ancestor]], "decision": "backed_off"}
                )

    def _stored_labels(
        self, batch: Batch, rows: np.ndarray, request: Request
    ) -> list[tuple[int, Ranked]]:
        """For each known text, its labels. Those that most of its copies have are wanted."""
        documents, ancestors = self.model.collection.documents, self.level(request.level).ancestors
        places, votes = count_votes(documents, batch.fingerprints[rows], ancestors)
        chances = _rounded(votes.probabilities(self.model.measures.doubt)).tolist()
        categories, shares, edges = (
            votes.categories.tolist(),
            votes.shares.tolist(),
            votes.starts.tolist(),
        )
        texts = [
            Ranked(categories[it], chances[it], max(sum(share > 0.5 for share in shares[it]), 1))
            for it in map(slice, edges, edges[1:])
        ]
        return [
            (row, texts[place]) for row, place in zip(rows.tolist(), places.tolist(), strict=True)
        ]

    def _known(self, id: str, stored: Ranked, guessed: Ranked, request: Request) -> Answer:
        """The stored labels come first, and the model's candidates share what they leave."""
        categories, chances = (
            stored.categories[: max(request.top, stored.wanted)],
            stored.probabilities,
        )
        chances = (
            np.minimum.accumulate(chances[: len(categories)]).tolist()
            if len(chances) > 1
            else chances
        )
        others = [
            it
            for it in zip(*guessed[:2], strict=True)
            if it[0] not in stored.categories[: len(categories)]
        ]
        left = max(1 - sum(chances[stored.wanted - 1 :]), 0)
        scale = min(left / (sum(chance for _, chance in others) + 1e-9), 1)
        ranked = Ranked(
            categories + [category for category, _ in others],
            chances + [round(min(scale * chance, chances[-1]), 4) for _, chance in others],
            max(sum(chance >= (request.precision or 0) for chance in chances[: stored.wanted]), 1),
        )
        answer = self._answer(id, ranked, request.top)
        if chances[0] < (request.precision or 0):
            _abstain(answer, CONFLICTING if len(stored.categories) > stored.wanted else SELDOM)
        answer["known"] = True
        if not self.model.measures.calibration.measured:
            answer["calibrated"] = False
        return answer


def to_ranked(
    categories: np.ndarray, probabilities: np.ndarray, wanted: np.ndarray
) -> list[Ranked]:
    rows = list(map(Ranked, categories.tolist(), _rounded(probabilities).tolist(), wanted.tolist()))
    for row in (categories[:, -1] < 0).nonzero()[0].tolist():
        count = rows[row].categories.index(-1)
        del rows[row].categories[count:], rows[row].probabilities[count:]
    return rows


def _rounded(probabilities: np.ndarray) -> np.ndarray:
    return np.rint(probabilities.astype(np.float64) * 1e4) / 1e4


def _abstain(answer: Answer, reason: str) -> None:
    answer.update({"labels": [], "decision": "abstained", "reason": reason})


def _nothing(text: str) -> str:
    return "no known words" if text.strip() else "the text is empty"
