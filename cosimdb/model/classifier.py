"""From rankings to answers. This needs the model's files alone, and no database."""

import logging
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.allowed import Allowed
from cosimdb.model import reasons
from cosimdb.model.answers import (
    Ranked,
    abstain,
    as_ranked,
    back_off_to,
    discount,
    given_before_guessed,
    rounded,
)
from cosimdb.model.branches import Branches, keep_within
from cosimdb.model.conditions import NO_CELLS, Cells
from cosimdb.model.known_texts import NO_CATEGORY, Predictions, count_votes, known_rows
from cosimdb.model.levels import Level, Levels
from cosimdb.model.method import Ranking, unrecognised_rows
from cosimdb.model.model import Model
from cosimdb.model.precision import Policy, back_off, choose_policy
from cosimdb.model.rule_answers import RuleAnswer, column_caveats, name_rules, rule_answers
from cosimdb.model.rules import Rulings
from cosimdb.options import EVERY_CANDIDATE, ClassifyOptions
from cosimdb.readers.cells import listed
from cosimdb.readers.columns import column_key
from cosimdb.records import Answer, Candidate, Document, Inputs
from cosimdb.signals.combined import Batch
from cosimdb.signals.fields import FieldSignal

log = logging.getLogger("cosimdb")

MOST_REMEMBERED = 100
"""The policies, branches and warnings that are kept, since requests can vary without end."""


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
        self._branches: dict[tuple[str, ...], Branches] = {}
        self._paths: dict[int, list[str]] = {}
        self._widths: dict[int | None, int] = {}  # of a ranking, by level
        self._learnt_fields: set[str] = set()  # among those that have been asked about
        self._warned: set[str] = set()

    def read(self, documents: Sequence[Document]) -> tuple[Inputs, Cells]:
        """Return what the model reads of some documents, and what the rules read besides.

        A field that is given only for the rules' sake is no evidence, and makes no other text.
        """
        inputs = Inputs.of(documents)
        conditions = self.model.rules.conditions
        if inputs.fields and conditions.columns:
            unread = {name for name in set().union(*inputs.fields) if self._is_only_for_rules(name)}
            if unread:
                fields = [
                    {name: value for name, value in row.items() if name not in unread}
                    for row in inputs.fields
                ]
                inputs = Inputs(inputs.texts, fields if any(fields) else None)
        return inputs, conditions.cells(documents)

    def answer(
        self,
        ids: Sequence[str],
        inputs: Inputs,
        options: ClassifyOptions,
        cells: Cells = NO_CELLS,
        use_known: bool = True,
    ) -> list[Answer]:
        """Return an answer for each document: by a rule, as a known text, or by the model.

        Without `use_known`, a stored text is answered like a new one.
        """
        rulings = self.rulings(inputs, cells)
        checks = self.model.validation.rule_checks
        by_rules = rule_answers(rulings, checks, self.levels[options.level], options.precision)
        if options.only:
            return self._answer_within_branches(ids, inputs, rulings, by_rules, options, use_known)

        # The model is spared the rows that a rule answers, unless further candidates are wanted.
        rows: Sequence[int] = range(len(ids))
        if by_rules and options.top in (None, 1):
            rows = [row for row in rows if row not in by_rules or by_rules[row].reason]
        answers, guesses = self._answer_rows(rows, ids, inputs, rulings.allowed, options, use_known)
        for row, by_rule in by_rules.items():
            answers[row] = self._answer_by_rule(ids[row], by_rule, guesses.get(row), options)
        in_order = [answers[row] for row in range(len(ids))]
        name_rules(in_order, rulings, self.model.rules)
        return in_order

    def rulings(self, inputs: Inputs, cells: Cells) -> Rulings:
        return self.model.rules.apply(inputs.texts, cells, self._categories)

    def allowed_among(self, document: Document, ids: Iterable[str]) -> list[str]:
        """Return those of the categories that a document's rules allow, or the model lacks."""
        allowed = self.model.rules.apply_to([document], self._categories).allowed
        numbers = self._categories.numbers
        return [
            id for id in ids if id not in numbers or allowed.marks(np.array([[numbers[id]]])).all()
        ]

    def _answer_rows(
        self,
        rows: Sequence[int],
        ids: Sequence[str],
        inputs: Inputs,
        allowed: Allowed,
        options: ClassifyOptions,
        use_known: bool,
    ) -> tuple[dict[int, Answer], dict[int, Ranked]]:
        """Return what `_answer_batch` gives for some rows of the documents, by row."""
        if not rows:
            return {}, {}
        if len(rows) < len(ids):
            ids = [ids[row] for row in rows]
            inputs = inputs.take(rows)
            allowed = allowed.take(np.array(rows))
        batch = self.model.collection.signals.encode(inputs)
        answers, guesses = self._answer_batch(ids, inputs, batch, allowed, options, use_known)
        return dict(zip(rows, answers, strict=True)), dict(zip(rows, guesses, strict=True))

    def _answer_batch(
        self,
        ids: Sequence[str],
        inputs: Inputs,
        batch: Batch,
        allowed: Allowed,
        options: ClassifyOptions,
        use_known: bool,
    ) -> tuple[list[Answer], list[Ranked]]:
        """Return the answers of the model and of known texts, and the model's own candidates."""
        ranking = self.model.rank(batch, allowed)
        answers, guesses = self._decide(ids, ranking, allowed, options)
        self._abstain_on_unrecognised(answers, inputs, batch, ranking)
        for row, probability in zip(*self.model.rejector.rejects(batch.terms), strict=True):
            abstain(answers[row], reasons.LIKE_REJECTED_TEXTS)
            discount(answers[row], 1 - float(probability))
        self._abstain_if_none_left(answers, allowed)
        if use_known:
            rows = known_rows(self.model.collection.documents, batch, allowed)
            if len(rows):
                self._answer_known(answers, guesses, rows, batch, ranking, allowed, options)
        return answers, guesses

    def _answer_by_rule(
        self, id: str, by_rule: RuleAnswer, guess: Ranked | None, options: ClassifyOptions
    ) -> Answer:
        ranked = by_rule.ranked
        if guess:
            ranked = given_before_guessed(ranked, guess, options.candidates, 0)
        answer = self._answer(id, ranked, options)
        answer.pop("calibrated", None)  # which speaks of the model's probabilities
        if by_rule.reason:
            abstain(answer, by_rule.reason)
        return answer

    def _answer_within_branches(
        self,
        ids: Sequence[str],
        inputs: Inputs,
        rulings: Rulings,
        by_rules: dict[int, RuleAnswer],
        options: ClassifyOptions,
        use_known: bool,
    ) -> list[Answer]:
        """Answer as if there were no `only`, so that no probability rises, and then keep to it."""
        branches = self.branches(options)
        members = branches.at(options.level)
        unlimited = replace(options, top=EVERY_CANDIDATE)
        batch = self.model.collection.signals.encode(inputs)
        answers, guesses = self._answer_batch(
            ids, inputs, batch, rulings.allowed, unlimited, use_known
        )
        for row, by_rule in by_rules.items():
            outranked = by_rule.within(members.numbers, options.precision)
            answers[row] = self._answer_by_rule(ids[row], outranked, guesses[row], unlimited)
        name_rules(answers, self.model.rules.within(rulings, branches.mask), self.model.rules)

        allowed = rulings.allowed.within(branches.mask, batch.size)
        ranking = self.levels[options.level].lift(self.model.rank(batch, allowed))
        shortlists = ranking.categories[:, : options.candidates].tolist()
        for answer, shortlist in zip(answers, shortlists, strict=True):
            best = self._candidates((category, 0.0) for category in shortlist if category >= 0)
            keep_within(answer, members.ids, best, options)
        self._abstain_if_none_left(answers, allowed)
        return answers

    def _abstain_if_none_left(self, answers: list[Answer], allowed: Allowed) -> None:
        for row in allowed.rows_without_any(self._categories.answerable).tolist():
            if not answers[row]["candidates"]:
                abstain(answers[row], reasons.NO_CATEGORY_LEFT)

    def answer_ranked(
        self, ids: Sequence[str], ranking: Ranking, rulings: Rulings, options: ClassifyOptions
    ) -> list[Answer]:
        """Return the answers that a ranking gives by itself. It was made under the rulings."""
        answers, _ = self._decide(ids, ranking, rulings.allowed, options)
        name_rules(answers, rulings, self.model.rules)
        return answers

    def _decide(
        self, ids: Sequence[str], ranking: Ranking, allowed: Allowed, options: ClassifyOptions
    ) -> tuple[list[Answer], list[Ranked]]:
        """Return the answers that a ranking gives by itself, and each one's candidates."""
        level = self.levels[options.level]
        lifted = level.lift(ranking)
        probabilities = level.calibration.probabilities(lifted)
        threshold = max(level.calibration.label_threshold, options.precision or 0)
        likely = 1 + (probabilities[:, 1:] >= threshold).sum(axis=1)
        label_counts = np.where(lifted.label_counts, lifted.label_counts, likely)
        width = max(options.candidates, label_counts.max(initial=1))
        guesses = as_ranked(lifted.categories[:, :width], probabilities[:, :width], label_counts)
        answers = [self._answer(id, guess, options) for id, guess in zip(ids, guesses, strict=True)]
        if options.precision:
            firsts = lifted.categories[:, 0]
            self._keep_precision(answers, ranking, allowed, firsts, probabilities[:, 0], options)
        return answers, guesses

    def without_checks(self, id_hashes: Sequence[float]) -> "Classifier":
        """Return a classifier that has not seen some gold documents, to be tested on them."""
        validation = self.model.validation
        checks = validation.checks
        rule_checks = validation.rule_checks
        validation = validation._replace(
            checks=checks.take(np.flatnonzero(~np.isin(checks.id_hashes, id_hashes))),
            rule_checks=rule_checks.take(
                np.flatnonzero(~np.isin(rule_checks.id_hashes, id_hashes))
            ),
        )
        other = copy(self)
        other.model = replace(self.model, validation=validation)
        return other

    def branches(self, options: ClassifyOptions) -> Branches:
        """Return the categories in or below those of `only`. Raise if one of them is unknown."""
        branches = self._branches.get(options.only)
        if branches is None:
            branches = Branches.of(options.only, self._categories)
            if len(self._branches) >= MOST_REMEMBERED:
                self._branches.clear()
            self._branches[options.only] = branches
        return branches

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

    def caveats(self, options: ClassifyOptions, field_names: Collection[str]) -> list[str]:
        """Return a message for each part of a request that the model or the rules cannot meet."""
        absent = self.model.rules.conditions.columns_beyond(field_names)
        return (
            self.option_caveats(options) + self.field_caveats(field_names) + column_caveats(absent)
        )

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
        """Return a message if the model has learnt no field of one of these names, nor a rule."""
        unknown = sorted(
            name for name in names if not (self._has_learnt(name) or self._is_read_by_rules(name))
        )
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

    def _is_read_by_rules(self, field_name: str) -> bool:
        return column_key(field_name) in map(column_key, self.model.rules.conditions.columns)

    def _is_only_for_rules(self, field_name: str) -> bool:
        """Return whether a rule reads a field that no stored document is known to have."""
        left_out = self.model.collection.settings.leaves_out(FieldSignal.name)
        if left_out or not self.model.method.takes_signals:  # stored fields still tell texts apart
            return False
        return self._is_read_by_rules(field_name) and not self._has_learnt(field_name)

    def _candidates(self, scored: Iterable[tuple[int, float]]) -> list[Candidate]:
        category_ids = self._categories.ids
        candidates: list[Candidate] = []
        for category, probability in scored:
            path = self._paths.get(category) or self._path(category)
            candidates.append(
                {
                    "category": category_ids[category],
                    "name": path[-1],
                    "path": path.copy(),
                    "probability": probability,
                }
            )
        return candidates

    def _answer(self, id: str, ranked: Ranked, options: ClassifyOptions) -> Answer:
        """Return the answer that a ranking gives, with no candidate that lies beyond `only`."""
        category_ids = self._categories.ids
        scored: Iterable[tuple[int, float]]
        scored = zip(ranked.categories[: options.candidates], ranked.probabilities, strict=False)
        if options.only:
            members = self.branches(options).at(options.level).numbers
            scored = [(category, chance) for category, chance in scored if category in members]
        answer: Answer = {
            "id": id,
            "labels": [category_ids[label] for label in ranked.categories[: ranked.label_count]],
            "candidates": self._candidates(scored),
            "decision": "answered",
            "model": self.model.number,
        }
        if not self.model.validation.calibration.measured:
            answer["calibrated"] = False
        if not ranked.categories:
            abstain(answer, reasons.NO_KNOWN_WORDS)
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
        allowed: Allowed,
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
        ancestors[~allowed.holds(rows, ancestors)] = -1
        for row, ancestor in zip(rows.tolist(), ancestors.tolist(), strict=True):
            if ancestor < 0:
                abstain(answers[row], policy.reason)
            else:
                back_off_to(answers[row], self._categories.ids[ancestor])

    def _abstain_on_unrecognised(
        self, answers: list[Answer], inputs: Inputs, batch: Batch, ranking: Ranking
    ) -> None:
        """Abstain where no signal has anything to go on."""
        for row in unrecognised_rows(self.model.collection, batch, ranking).tolist():
            has_text = inputs.texts[row].strip()
            abstain(answers[row], reasons.NO_KNOWN_WORDS if has_text else reasons.EMPTY_TEXT)
            # Nothing like it was measured.
            discount(answers[row], float(ranking.closeness[row, 0]) ** 2)

    def _answer_known(
        self,
        answers: list[Answer],
        guesses: list[Ranked],
        rows: np.ndarray,
        batch: Batch,
        ranking: Ranking,
        allowed: Allowed,
        options: ClassifyOptions,
    ) -> None:
        """Answer some rows again, with their stored labels first."""
        precision = options.precision or 0
        unsafe = {}  # the first label, by row
        stored_labels = self._stored_labels(
            rows, batch, ranking, allowed, self.levels[options.level]
        )
        for row, stored in zip(rows.tolist(), stored_labels, strict=True):
            ranked = given_before_guessed(
                stored.ranked, guesses[row], options.candidates, precision
            )
            answers[row] = self._answer(answers[row]["id"], ranked, options)
            answers[row]["known"] = True
            if stored.ranked.categories[0] == NO_CATEGORY:
                abstain(answers[row], reasons.REJECTED_TEXT)
            elif ranked.probabilities[0] < precision:
                abstain(answers[row], _why_unsafe(stored, precision))
                unsafe[row] = ranked.categories[0]
        if not unsafe:
            return
        rows = np.array(list(unsafe))
        firsts = np.array(list(unsafe.values()))
        for level in self.levels.above(options.level):
            stored_labels = self._stored_labels(rows, batch, ranking, allowed, level)
            ancestors = np.array([stored.ranked.categories[0] for stored in stored_labels])
            probabilities = np.array([stored.ranked.probabilities[0] for stored in stored_labels])
            is_higher = (ancestors != firsts) & allowed.holds(rows, ancestors)
            is_safe = is_higher & (probabilities >= precision)
            for row, ancestor in zip(
                rows[is_safe].tolist(), ancestors[is_safe].tolist(), strict=True
            ):
                if not answers[row]["labels"]:
                    back_off_to(answers[row], self._categories.ids[ancestor])

    def _stored_labels(
        self, rows: np.ndarray, batch: Batch, ranking: Ranking, allowed: Allowed, level: Level
    ) -> list[Stored]:
        """Return some known rows' labels at a level. As many are given as most copies agree on."""
        documents = self.model.collection.documents
        validation = self.model.validation
        lifted = level.lift(ranking.take(rows))
        predictions = Predictions(lifted.categories, level.calibration.probabilities(lifted))
        text_rows, votes = count_votes(
            documents,
            validation.checks,
            batch.fingerprints[rows],
            predictions,
            level.ancestors,
            allowed.take(rows),
        )
        doubts = (1 - votes.model_probabilities) * level.errors_left
        votes = votes._replace(model_probabilities=1 - doubts)
        probabilities = rounded(votes.probabilities(validation.trust))
        support = rounded(votes.support(validation.trust.prior_copies)).tolist()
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
