"""From rankings to answers. This needs the model's files alone, and no database."""

import logging
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cosimdb.model import reasons
from cosimdb.model.known_texts import NO_CATEGORY, Predictions, count_votes, known_rows
from cosimdb.model.levels import Level, Levels
from cosimdb.model.method import Ranking, unrecognised_rows
from cosimdb.model.model import Model
from cosimdb.model.precision import Policy, back_off, choose_policy
from cosimdb.options import ClassifyOptions
from cosimdb.readers.cells import listed
from cosimdb.records import Answer, Candidate, Inputs
from cosimdb.signals.combined import Batch
from cosimdb.signals.fields import FieldSignal

log = logging.getLogger("cosimdb")

MOST_REMEMBERED = 100
"""The policies and the warnings that are kept, since a server's requests can vary without end."""


class Ranked(NamedTuple):
    """One document's candidates, best first, by category number."""

    categories: list[int]
    probabilities: list[float]
    label_count: int  # so many of the first are its labels


class Stored(NamedTuple):
    """What the stored copies of a known text say."""

    ranked: Ranked  # it may have NO_CATEGORY among its categories
    support: float  # the first one's probability, if there were no gold sample


class Classifier:
    """A model, with what is worked out on first use to answer from it. Threads may share it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._categories = model.collection.categories
        self.levels = Levels(self._categories, model.validation.calibration)
        self._policies: dict[tuple[float, int | None], Policy] = {}
        self._paths: dict[int, list[str]] = {}
        self._widths: dict[int | None, int] = {}  # of a ranking, by level
        self._learnt_fields: set[str] = set()  # among those that have been asked about
        self._warned: set[str] = set()

    def answer(
        self,
        ids: Sequence[str],
        inputs: Inputs,
        options: ClassifyOptions,
        use_known: bool = True,
    ) -> list[Answer]:
        """Return an answer for each document. With `use_known`, a stored text gets its labels."""
        collection = self.model.collection
        batch = collection.signals.encode(inputs)
        ranking = self.model.rank(batch)
        answers, guesses = self.decide(ids, ranking, options)
        self._abstain_on_unrecognised(answers, inputs, batch, ranking)
        for row, probability in zip(*self.model.rejector.rejects(batch.terms), strict=True):
            _abstain(answers[row], reasons.LIKE_REJECTED_TEXTS)
            _discount(answers[row], 1 - float(probability))
        if use_known:
            rows = known_rows(collection.documents, batch)
            if len(rows):
                self._answer_known(answers, guesses, rows, batch.fingerprints, ranking, options)
        return answers

    def decide(
        self, ids: Sequence[str], ranking: Ranking, options: ClassifyOptions
    ) -> tuple[list[Answer], list[Ranked]]:
        """Return the answers that a ranking gives by itself, and each one's candidates."""
        level = self.levels[options.level]
        lifted = level.lift(ranking)
        probabilities = level.calibration.probabilities(lifted)
        threshold = max(level.calibration.label_threshold, options.precision or 0)
        likely = 1 + (probabilities[:, 1:] >= threshold).sum(axis=1)
        label_counts = np.where(lifted.label_counts, lifted.label_counts, likely)
        top = options.candidates
        width = max(top, label_counts.max(initial=1))
        guesses = _as_ranked(lifted.categories[:, :width], probabilities[:, :width], label_counts)
        answers = [self._answer(id, guess, top) for id, guess in zip(ids, guesses, strict=True)]
        if options.precision:
            firsts = lifted.categories[:, 0]
            self._keep_precision(answers, ranking, firsts, probabilities[:, 0], options)
        return answers, guesses

    def with_checks(self, is_kept: np.ndarray) -> "Classifier":
        """Return a classifier that knows only some of the checks, to be tested on the others."""
        validation = self.model.validation
        checks = validation.checks.take(np.flatnonzero(is_kept))
        other = copy(self)
        other.model = replace(self.model, validation=validation._replace(checks=checks))
        return other

    def policy(self, options: ClassifyOptions) -> Policy:
        """Return the policy for the options' precision, and warn once if it can promise nothing."""
        assert options.precision
        key = options.precision, options.level
        policy = self._policies.get(key)
        if policy is None:
            policy = choose_policy(self.levels, options.level, options.precision)
            if not policy.promised:
                log.warning("Abstaining: %s.", policy.reason)
            if len(self._policies) >= MOST_REMEMBERED:
                self._policies.clear()
            self._policies[key] = policy
        return policy

    def most_candidates(self, level: int | None) -> int:
        """Return the most candidates that the model ranks for a document at this level."""
        if level not in self._widths:
            # The ranking of an empty text is padded to the width of any other.
            blank = self.model.rank(self.model.collection.signals.encode(Inputs([""])))
            self._widths[level] = self.levels[level].lift(blank).width
        return self._widths[level]

    def caveats(self, options: ClassifyOptions, field_names: Iterable[str]) -> list[str]:
        """Return a message for each part of a request that the model cannot meet."""
        return self.option_caveats(options) + self.field_caveats(field_names)

    def option_caveats(self, options: ClassifyOptions) -> list[str]:
        """Return a message if the shortlist leaves out categories that `top` asks for."""
        if options.top is None:
            return []
        most = self.most_candidates(options.level)
        if options.top <= most:
            return []
        answers = np.flatnonzero(self._categories.answerable)
        ancestors = self.levels[options.level].ancestors
        if len(answers if ancestors is None else np.unique(ancestors[answers])) <= most:
            return []
        message = (
            f"--top is {options.top}, but the model ranks at most {most} candidates for a document."
        )
        if ancestors is None and not self.model.method.routes_to_clusters:
            message += " For more, raise the setting shortlist and retrain."
        return [message]

    def field_caveats(self, names: Iterable[str]) -> list[str]:
        """Return a message if the model has learnt no field of one of these names."""
        unknown = sorted(name for name in names if not self._has_learnt(name))
        if not unknown or self.model.collection.settings.leaves_out(FieldSignal.name):
            return []
        shown = listed(unknown, 5)
        return [f"The model has learnt no field {shown}, so it is not used as evidence."]

    def warn_once(self, messages: Iterable[str]) -> None:
        """Log the messages that this has not logged before, for callers that run in a loop."""
        for message in messages:
            if message not in self._warned and len(self._warned) < MOST_REMEMBERED:
                self._warned.add(message)
                log.warning("%s", message)

    def _has_learnt(self, field_name: str) -> bool:
        if field_name not in self._learnt_fields:
            signal = self.model.collection.signals.find(FieldSignal)
            if signal and signal.has_learnt(field_name):
                self._learnt_fields.add(field_name)
        return field_name in self._learnt_fields

    def _answer(self, id: str, ranked: Ranked, top: int) -> Answer:
        category_ids = self._categories.ids
        candidates: list[Candidate] = []
        for category, probability in zip(
            ranked.categories[:top], ranked.probabilities, strict=False
        ):
            path = self._paths.get(category) or self._path(category)
            candidates.append(
                {
                    "category": category_ids[category],
                    "name": path[-1],
                    "path": path.copy(),
                    "probability": probability,
                }
            )
        answer: Answer = {
            "id": id,
            "labels": [category_ids[label] for label in ranked.categories[: ranked.label_count]],
            "candidates": candidates,
            "decision": "answered",
            "model": self.model.number,
        }
        if not self.model.validation.calibration.measured:
            answer["calibrated"] = False
        if not ranked.categories:
            _abstain(answer, reasons.NO_KNOWN_WORDS)
        return answer

    def _path(self, category: int) -> list[str]:
        """Return and remember a category's path of names, without setting up the hierarchy."""
        parents = self._categories.first_parents
        steps = [category]
        while parents[steps[-1]] >= 0:
            steps.append(parents[steps[-1]])
        self._paths[category] = [self._categories.names[step] for step in reversed(steps)]
        return self._paths[category]

    def _keep_precision(
        self,
        answers: list[Answer],
        ranking: Ranking,
        firsts: np.ndarray,
        probabilities: np.ndarray,
        options: ClassifyOptions,
    ) -> None:
        """Make each answer whose first candidate is unsafe back off or abstain."""
        policy = self.policy(options)
        is_unfamiliar, answer_from, back_off_from = policy.thresholds(ranking)
        for row in np.flatnonzero(is_unfamiliar).tolist():
            answers[row]["unfamiliar"] = True
        rows = np.flatnonzero((probabilities < answer_from) & (firsts >= 0))
        above = self.levels.above(options.level) if len(rows) and policy.backs_off else ()
        ancestors = back_off(above, ranking.take(rows), firsts[rows], back_off_from[rows])
        for row, ancestor in zip(rows.tolist(), ancestors.tolist(), strict=True):
            if ancestor < 0:
                _abstain(answers[row], policy.reason)
            else:
                _back_off(answers[row], self._categories.ids[ancestor])

    def _abstain_on_unrecognised(
        self, answers: list[Answer], inputs: Inputs, batch: Batch, ranking: Ranking
    ) -> None:
        """Abstain where no signal has anything to go on."""
        for row in unrecognised_rows(self.model.collection, batch, ranking).tolist():
            has_text = inputs.texts[row].strip()
            _abstain(answers[row], reasons.NO_KNOWN_WORDS if has_text else reasons.EMPTY_TEXT)
            # Nothing like it was measured.
            _discount(answers[row], float(ranking.closeness[row, 0]) ** 2)

    def _answer_known(
        self,
        answers: list[Answer],
        guesses: list[Ranked],
        rows: np.ndarray,
        fingerprints: np.ndarray,
        ranking: Ranking,
        options: ClassifyOptions,
    ) -> None:
        """Answer some rows again, with their stored labels first."""
        precision = options.precision or 0
        unsafe = {}  # the first label, by row
        stored_labels = self._stored_labels(rows, fingerprints, ranking, self.levels[options.level])
        for row, stored in zip(rows.tolist(), stored_labels, strict=True):
            ranked = _stored_before_guessed(
                stored.ranked, guesses[row], options.candidates, precision
            )
            answers[row] = self._answer(answers[row]["id"], ranked, options.candidates)
            answers[row]["known"] = True
            if stored.ranked.categories[0] == NO_CATEGORY:
                _abstain(answers[row], reasons.REJECTED_TEXT)
            elif ranked.probabilities[0] < precision:
                _abstain(answers[row], _why_unsafe(stored, precision))
                unsafe[row] = ranked.categories[0]
        if not unsafe:
            return
        for level in self.levels.above(options.level):
            stored_labels = self._stored_labels(
                np.array(list(unsafe)), fingerprints, ranking, level
            )
            for row, (ranked, _) in zip(unsafe, stored_labels, strict=True):
                ancestor = ranked.categories[0]
                is_higher = ancestor not in (unsafe[row], NO_CATEGORY)
                if (
                    is_higher
                    and ranked.probabilities[0] >= precision
                    and not answers[row]["labels"]
                ):
                    _back_off(answers[row], self._categories.ids[ancestor])

    def _stored_labels(
        self, rows: np.ndarray, fingerprints: np.ndarray, ranking: Ranking, level: Level
    ) -> list[Stored]:
        """Return some known rows' labels at a level. As many are given as most copies agree on."""
        documents = self.model.collection.documents
        validation = self.model.validation
        lifted = level.lift(ranking.take(rows))
        predictions = Predictions(lifted.categories, level.calibration.probabilities(lifted))
        text_rows, votes = count_votes(
            documents, validation.checks, fingerprints[rows], predictions, level.ancestors
        )
        doubts = (1 - votes.model_probabilities) * level.errors_left
        votes = votes._replace(model_probabilities=1 - doubts)
        probabilities = _rounded(votes.probabilities(validation.trust))
        support = _rounded(votes.support(validation.trust.prior_copies)).tolist()
        categories = votes.categories.tolist()
        has_majority = (votes.shares > 0.5).tolist()
        texts = []
        for first, stop in pairwise(votes.starts.tolist()):
            falling = np.minimum.accumulate(probabilities[first:stop]).tolist()
            label_count = max(sum(has_majority[first:stop]), 1)
            ranked = Ranked(categories[first:stop], falling, label_count)
            texts.append(Stored(ranked, support[first]))
        return [texts[row] for row in text_rows.tolist()]


def _why_unsafe(stored: Stored, precision: float) -> str:
    """Return the reason why a known text's first label does not reach the precision."""
    if stored.support >= precision:
        return reasons.NOT_CONFIRMED
    if len(stored.ranked.categories) > stored.ranked.label_count:
        return reasons.CONFLICTING_LABELS
    return reasons.STORED_TOO_SELDOM


def _as_ranked(
    categories: np.ndarray, probabilities: np.ndarray, label_counts: np.ndarray
) -> list[Ranked]:
    """Return each document's row as plain lists, without its padding."""
    rounded = _rounded(probabilities).tolist()
    rows = list(map(Ranked, categories.tolist(), rounded, label_counts.tolist()))
    (padded,) = (categories[:, -1] < 0).nonzero()
    for row in padded.tolist():
        count = rows[row].categories.index(-1)
        del rows[row].categories[count:]
        del rows[row].probabilities[count:]
    return rows


def _stored_before_guessed(stored: Ranked, guessed: Ranked, top: int, precision: float) -> Ranked:
    """Return the stored labels, and then the model's candidates, which share what those leave."""
    shown = max(top + (NO_CATEGORY in stored.categories), stored.label_count)
    categories = stored.categories[:shown]
    probabilities = stored.probabilities[:shown]
    others = {
        category: probability
        for category, probability in zip(guessed.categories, guessed.probabilities, strict=True)
        if category not in categories
    }
    left_over = max(1 - sum(probabilities[stored.label_count - 1 :]), 0)
    scale = min(left_over / (sum(others.values()) + 1e-9), 1)
    later = [round(min(scale * other, probabilities[-1]), 4) for other in others.values()]
    safe = sum(probability >= precision for probability in probabilities[: stored.label_count])
    if NO_CATEGORY in categories:  # it keeps its share, but is no candidate
        del probabilities[categories.index(NO_CATEGORY)]
        categories.remove(NO_CATEGORY)
    return Ranked([*categories, *others], probabilities + later, max(safe, 1))


def _rounded(probabilities: np.ndarray) -> np.ndarray:
    return np.rint(probabilities.astype(np.float64) * 1e4) / 1e4


def _abstain(answer: Answer, reason: str) -> None:
    answer["labels"] = []
    answer["decision"] = "abstained"
    answer["reason"] = reason


def _discount(answer: Answer, factor: float) -> None:
    for candidate in answer["candidates"]:
        candidate["probability"] = round(candidate["probability"] * factor, 4)


def _back_off(answer: Answer, ancestor: str) -> None:
    answer["labels"] = [ancestor]
    answer["decision"] = "backed_off"
    answer.pop("reason", None)
