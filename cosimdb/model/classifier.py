"""Answers for texts. This needs the model's files alone, and no database."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cosimdb.model.known_answers import Ranked, before_guesses, rounded, stored_labels
from cosimdb.model.known_texts import known_rows
from cosimdb.model.levels import Levels
from cosimdb.model.method import Ranking
from cosimdb.model.model import Model
from cosimdb.model.precision import Policy, back_off, choose_policy
from cosimdb.options import AtMost
from cosimdb.readers.cells import listed
from cosimdb.records import Answer, Candidate, Inputs
from cosimdb.signals.fields import FieldSignal, find_terms

log = logging.getLogger("cosimdb")

EMPTY, UNKNOWN = "the text is empty", "no known words"
CONFLICTING = "the text is stored with conflicting labels"
SELDOM = "the text is stored too seldom for its label to be that sure"
FAINT = 0.5
"""Below this closeness, a text may have nothing that the model recognises."""


class Request(NamedTuple):
    top: int = 5
    precision: float | None = None
    level: int | None = None
    known: bool = True  # a stored text gets its stored labels


class Classifier:
    def __init__(self, model: Model) -> None:
        self.model, self._categories = model, model.collection.categories
        self.levels = Levels(self._categories, model.measures.calibration)
        self._policies: dict[tuple[float, int | None], Policy] = {}
        self._paths: dict[int, list[str]] = {}
        self._widths: dict[int | None, int] = {}  # of a ranking, by level
        self.learnt_fields: set[str] = set()  # those that have been asked about
        self.warned: set[str] = set()  # the caveats that have been logged for single texts

    def answer(self, ids: Sequence[str], inputs: Inputs, request: Request) -> list[Answer]:
        signals, documents = self.model.collection.signals, self.model.collection.documents
        batch = signals.encode(inputs)
        ranking = self.model.rank(batch)
        answers, rows = self.decide(ids, ranking, request)
        if len(faint := (ranking.closeness[:, 0] < FAINT).nonzero()[0]):
            for row in faint[~signals.recognises(batch.take(faint))].tolist():
                _abstain(answers[row], UNKNOWN if inputs.texts[row].strip() else EMPTY)
                for candidate in answers[row]["candidates"]:  # nothing like it was measured
                    discounted = candidate["probability"] * float(ranking.closeness[row, 0]) ** 2
                    candidate["probability"] = round(discounted, 4)
        if request.known and len(known := known_rows(documents, batch)):
            self._answer_known(answers, rows, known, batch.fingerprints, request)
        return answers

    def decide(
        self, ids: Sequence[str], ranking: Ranking, request: Request
    ) -> tuple[list[Answer], list[Ranked]]:
        level = self.levels[request.level]
        lifted = level.lift(ranking)
        probabilities = level.calibration.probabilities(lifted)
        floor = max(level.calibration.label_threshold, request.precision or 0)
        likely = 1 + (probabilities[:, 1:] >= floor).sum(axis=1)
        wanted = np.where(lifted.wanted, lifted.wanted, likely)
        depth = max(request.top, wanted.max(initial=1))
        rows = _to_ranked(lifted.categories[:, :depth], probabilities[:, :depth], wanted)
        answers = [self._answer(id, row, request.top) for id, row in zip(ids, rows, strict=True)]
        if request.precision:
            self._hold_back(answers, ranking, lifted.categories[:, 0], probabilities[:, 0], request)
        return answers, rows

    def most_candidates(self, level: int | None) -> int:
        """Return the most candidates that the model ranks for a document at this level."""
        if level not in self._widths:
            # The ranking of an empty text is padded to the width of any other.
            blank = self.model.rank(self.model.collection.signals.encode(Inputs([""])))
            self._widths[level] = self.levels[level].lift(blank).categories.shape[1]
        return self._widths[level]

    def policy(self, request: Request) -> Policy:
        assert request.precision
        key = request.precision, request.level
        if (policy := self._policies.get(key)) is None:
            policy = choose_policy(self.levels, request.level, request.precision)
            if not policy.promised:
                log.warning("Abstaining: %s.", policy.reason)
            self._policies = (self._policies if len(self._policies) < 100 else {}) | {key: policy}
        return policy

    def _answer(self, id: str, ranked: Ranked, top: int) -> Answer:
        (categories, probabilities, wanted), ids, paths = ranked, self._categories.ids, self._paths
        candidates: list[Candidate] = [
            {
                "category": ids[category],
                "name": (path := paths.get(category) or self._path(category))[-1],
                "path": path.copy(),
                "probability": probability,
            }
            for category, probability in zip(categories[:top], probabilities, strict=False)
        ]
        answer: Answer = {
            "id": id,
            "labels": [ids[category] for category in categories[:wanted]],
            "candidates": candidates,
            "decision": "answered",
            "model": self.model.number,
        }
        if not self.model.measures.calibration.measured:
            answer["calibrated"] = False
        if not categories:
            _abstain(answer, UNKNOWN)
        return answer

    def _path(self, category: int) -> list[str]:
        """By way of an array, since a large hierarchy takes a while to set up."""
        steps, parents = [category], self._categories.first_parents
        while parents[steps[-1]] >= 0:
            steps.append(parents[steps[-1]])
        self._paths[category] = path = [self._categories.names[step] for step in steps[::-1]]
        return path

    def _hold_back(
        self,
        answers: list[Answer],
        ranking: Ranking,
        firsts: np.ndarray,
        chances: np.ndarray,
        request: Request,
    ) -> None:
        policy = self.policy(request)
        unlike, answer_from, back_off_from = policy.thresholds(ranking)
        for row in unlike.nonzero()[0].tolist():
            answers[row]["unfamiliar"] = True
        rows = np.flatnonzero((chances < answer_from) & (firsts >= 0))
        above = self.levels.above(request.level) if len(rows) and policy.backs_off else ()
        ancestors = back_off(above, ranking.take(rows), firsts[rows], back_off_from[rows])
        for row, ancestor in zip(rows.tolist(), ancestors.tolist(), strict=True):
            self._retreat(answers[row], ancestor, policy.reason)

    def _answer_known(
        self,
        answers: list[Answer],
        guesses: list[Ranked],
        rows: np.ndarray,
        fingerprints: np.ndarray,
        request: Request,
    ) -> None:
        precision, unsafe = request.precision or 0, []
        labels = stored_labels(self.model, fingerprints[rows], self.levels[request.level])
        for row, stored in zip(rows.tolist(), labels, strict=True):
            ranked = before_guesses(stored, guesses[row], request.top, precision)
            answers[row] = self._answer(answers[row]["id"], ranked, request.top)
            answers[row]["known"] = True
            if ranked.probabilities[0] < precision:
                conflict = len(stored.categories) > stored.wanted
                _abstain(answers[row], CONFLICTING if conflict else SELDOM)
                unsafe.append((row, ranked.categories[0]))
        for level in self.levels.above(request.level) if unsafe else ():
            labels = stored_labels(self.model, fingerprints[[row for row, _ in unsafe]], level)
            for (row, first), (ancestors, chances, _) in zip(unsafe, labels, strict=True):
                if not answers[row]["labels"] and chances[0] >= precision and ancestors[0] != first:
                    self._retreat(answers[row], ancestors[0], answers[row].pop("reason"))

    def _retreat(self, answer: Answer, ancestor: int, reason: str) -> None:
        if ancestor < 0:
            _abstain(answer, reason)
        else:
            answer.update({"labels": [self._categories.ids[ancestor]], "decision": "backed_off"})


def _to_ranked(categories: np.ndarray, chances: np.ndarray, wanted: np.ndarray) -> list[Ranked]:
    rows = list(map(Ranked, categories.tolist(), rounded(chances).tolist(), wanted.tolist()))
    for row in (categories[:, -1] < 0).nonzero()[0].tolist():
        count = rows[row].categories.index(-1)
        del rows[row].categories[count:], rows[row].probabilities[count:]
    return rows


def _abstain(answer: Answer, reason: str) -> None:
    answer.update({"labels": [], "decision": "abstained", "reason": reason})


def top_caveats(classifier: Classifier, top: int, level: int | None) -> list[str]:
    """Return a message if the model's shortlist leaves out categories that `top` asks for."""
    if isinstance(top, AtMost) or top <= (most := classifier.most_candidates(level)):
        return []
    answerable = classifier.model.collection.categories.answerable
    ancestors = classifier.levels[level].ancestors
    categories = answerable.sum() if ancestors is None else len(np.unique(ancestors[answerable]))
    if categories <= most:
        return []
    message = f"--top is {top}, but the model ranks at most {most} candidates for a document."
    if classifier.model.collection.settings.method == "cosim" and ancestors is None:
        message += " For more, raise the setting shortlist and retrain."
    return [message]


def field_caveats(classifier: Classifier, names: Iterable[str]) -> list[str]:
    """Return a message if the model has learnt no field of one of these names."""
    unknown = sorted(name for name in names if not _is_learnt(classifier, name))
    if not unknown or classifier.model.collection.settings.leaves_out(FieldSignal.name):
        return []
    return [f"The model has learnt no field {listed(unknown, 5)}, so it is not used as evidence."]


def _is_learnt(classifier: Classifier, name: str) -> bool:
    """A model keeps only hashes of the names, which differ for texts and for numbers."""
    if name in classifier.learnt_fields:
        return True
    for signal in classifier.model.collection.signals.others:
        if isinstance(signal, FieldSignal):
            probes = find_terms(Inputs(["", ""], [{name: "text"}, {name: 0}]))
            if (signal.readings.numbers(probes.readings) >= 0).any():
                classifier.learnt_fields.add(name)
                return True
    return False
