"""The history of one document's labels, and the rules that say which of them hold.

A *statement* says that a text has some labels, or none. What it says never changes, though a
revision puts it into other ids, and an undo is one more statement. The *standing* of a document is
what follows from them. docs/labels.md numbers these rules for users. Nothing here reads or writes
the database; `ledger.py` does that.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple, Self

from cosimdb.taxonomy import Moves

SOURCE = "source"
REVIEWER = "reviewer"
MACHINE = "machine"
AUTHORS = (SOURCE, REVIEWER, MACHINE)

ROLLED_BACK = "a rollback took it back"
"""Why a source's statement has lapsed. It only keeps a place before a reviewer's decision."""

Labels = tuple[str, ...]
"""Category ids, sorted, each once."""


class Lost(NamedTuple):
    """A label that no one category of the present taxonomy stands for.

    Its category was split (complete, with options), retired (not complete), or is *missing*
    (complete, with no options).
    """

    category: str  # the id that it had
    name: str | None
    options: Labels  # the categories that took its place
    complete: bool  # no part of it was retired
    suggestion: str | None = None

    @property
    def is_missing(self) -> bool:
        """Whether its category is merely not there, as when a rollback has taken a new one away."""
        return self.complete and not self.options

    def is_made_by(self, moves: Moves) -> bool:
        """Return whether a revision makes its category from just its options."""
        sources = [old for old, targets in moves.items() if self.category in targets]
        if sources and self.category not in moves:
            sources.append(self.category)
        return bool(sources) and self.complete and self.options == _as_labels(sources)

    def after(self, moves: Moves) -> Self:
        """Return it with its options and its suggestion in the ids that a revision gives them."""
        if self.is_missing:
            is_id_taken = any(self.category in new_ids for new_ids in moves.values())
            return self._replace(complete=not is_id_taken)
        targets = [moves.get(option, (option,)) for option in self.options]
        suggested = moved([self.suggestion], moves) if self.suggestion else ()
        return self._replace(
            options=_as_labels(target for some in targets for target in some),
            complete=self.complete and all(targets),
            suggestion=suggested[0] if suggested else None,
        )


class Precedent(NamedTuple):
    """A revision that was rolled back, and the labels that a statement had under it."""

    moves: Moves
    labels: Labels


NO_PRECEDENT = Precedent({}, ())


class Statement(NamedTuple):
    """Someone's word on a document's labels. sql/schema/06_statements.sql describes the fields."""

    document: str
    digest: int | None
    turn: int
    made: datetime | None
    author: str
    labels: Labels
    lost: tuple[Lost, ...] = ()
    said: Labels | None = None
    edition: int = 0
    run: int | None = None
    gold: bool = False
    picked: bool = False
    asked: bool = False
    copied: bool = False
    decision: int | None = None
    undoes: int | None = None
    reviewer: str | None = None
    kind: str | None = None
    old_labels: Labels | None = None
    seen: str | None = None
    lapsed: str | None = None

    @property
    def named(self) -> Labels:
        """Its labels, with those whose categories are missing."""
        missing = [label.category for label in self.lost if label.is_missing]
        return _as_labels([*self.labels, *missing])

    def after(
        self, moves: Moves, names: Mapping[str, str], precedent: Precedent = NO_PRECEDENT
    ) -> Self:
        """Return the statement in the ids that a revision gives. Old ids have the given `names`.

        Where the revision repeats a split of the `precedent`, it keeps the part that it had named.

        >>> split = {"boats": ("canoes", "kayaks")}
        >>> decision = Statement("d", 1, 1, None, REVIEWER, labels=("boats",))
        >>> decision.after(split, {}).lost[0].options
        ('canoes', 'kayaks')
        >>> decision.after(split, {}, Precedent(split, labels=("kayaks",))).labels
        ('kayaks',)
        """
        is_repeat = moves == precedent.moves
        # A label that the rollback of this very revision had lost is whole again.
        returned = [label for label in self.lost if is_repeat and label.is_made_by(moves)]
        labels = {label.category for label in returned}
        lost = [label.after(moves) for label in self.lost if label not in returned]
        for label in self.labels:
            targets = moves.get(label, (label,))
            parts_named = set(targets).intersection(precedent.labels)
            if len(targets) == 1:
                labels.update(targets)
            elif parts_named and precedent.moves.get(label) == targets:
                labels.update(parts_named)
            else:
                lost.append(Lost(label, names.get(label), targets, complete=bool(targets)))
        merged_again = [label for label in lost if label.complete and len(label.options) == 1]
        labels.update(label.options[0] for label in merged_again)
        revised = self._with(labels, [label for label in lost if label not in merged_again])
        if self.old_labels:
            revised = revised._replace(old_labels=moved(self.old_labels, moves))
        return revised

    def within(self, categories: Container[str]) -> Self:
        """Return the statement with a label for each of its categories that exists, and no other.

        A label whose category is missing is lost until the category returns.
        """
        named = self.named
        lost = [label for label in self.lost if not label.is_missing]
        lost += [Lost(id, None, (), complete=True) for id in named if id not in categories]
        return self._with([id for id in named if id in categories], lost)

    def _with(self, labels: Iterable[str], lost: list[Lost]) -> Self:
        """Return it with other labels. The ids that were said at first are kept."""
        new_labels = _as_labels(labels)
        new_lost = tuple(sorted(lost, key=lambda label: label.category))
        if new_labels == self.labels and new_lost == self.lost:
            return self
        said = self.labels if self.said is None else self.said
        return self._replace(labels=new_labels, lost=new_lost, said=said)


class Standing(NamedTuple):
    """What holds for a document. sql/schema/06_statements.sql describes the fields."""

    document: str
    digest: int | None
    labels: Labels = ()
    lost: tuple[Lost, ...] = ()
    author: str | None = None
    turn: int | None = None
    gold: bool = False
    picked: bool = False
    asked: bool = False
    copied: bool = False
    supplier: str | None = None
    queue: str | None = None

    @property
    def is_first_hand(self) -> bool:
        """Whether a person gave the labels to this very document."""
        return self.author in (SOURCE, REVIEWER) and not self.copied

    @property
    def is_drawn(self) -> bool:
        """Whether it was drawn for the gold sample, and has yet to be checked."""
        return self.queue == "drawn" and not self.gold


@dataclass(slots=True)
class History:
    """The statements about a document, with what the rules need to know of the document itself."""

    document: str
    statements: list[Statement]
    digest: int | None = None  # of its present text; None if it is not in the store
    supplier: str | None = None
    queue: str | None = None
    fields: str | None = None  # JSON
    put_forward: bool = False  # a person who labels it now does so because it is hard

    def counting(self) -> list[Statement]:
        """Return the statements about the present text that are not undone, oldest first."""
        if self.digest is None:
            return []
        valid = [statement for statement in self.statements if not statement.lapsed]
        undone = {statement.undoes for statement in valid if statement.undoes}
        counting = [
            statement
            for statement in valid
            if statement.digest == self.digest
            and not statement.undoes
            and statement.decision not in undone
        ]
        return sorted(counting, key=_turn)

    def holding(self) -> Statement | None:
        """Return the latest statement of a person, or if there is none, of a machine."""
        return _holding(self.counting())

    def reply(self) -> Statement | None:
        """Return the statement in which a person who was asked gave the labels that hold."""
        return _reply(_by_people(self.counting()))

    def standing(self) -> Standing:
        counting = self.counting()
        holding = _holding(counting)
        if holding is None:
            return Standing(self.document, self.digest, supplier=self.supplier, queue=self.queue)
        people = _by_people(counting)
        gold = any(statement.gold for statement in people)
        first_hand = [statement for statement in people if not statement.copied]
        return Standing(
            document=self.document,
            digest=self.digest,
            labels=holding.labels,
            lost=holding.lost,
            author=holding.author,
            turn=holding.turn,
            gold=gold,
            picked=bool(first_hand) and first_hand[0].picked and not gold,
            asked=_reply(people) is not None,
            copied=holding.copied,
            supplier=self.supplier,
            queue=self.queue,
        )

    def without(self, decision: int) -> "History":
        """Return the history as it would be if a decision had not been made."""
        others = [statement for statement in self.statements if statement.decision != decision]
        return replace(self, statements=others)

    def from_source(self, digest: int | None) -> list[Statement]:
        """Return the source's statements about a text, rolled back or not, oldest first."""
        statements = [
            statement
            for statement in self.statements
            if statement.author == SOURCE and statement.digest == digest and not statement.copied
        ]
        return sorted(statements, key=_turn)

    def hear(self, row: Statement, sync: bool) -> None:
        """Add the statement that an ingested row would make, if it says anything new (rule 2)."""
        standing = self.standing()
        last = self._last_word_before(row)
        if row.gold and not standing.gold:
            self.statements.append(row)
            return
        if last and _repeats(row, last, is_refiled=not standing.lost):
            return
        if place := self._place_kept_for(row, last):
            self.statements.remove(place)
            self.statements.append(row._replace(turn=place.turn))
            return
        if row.author == SOURCE and standing.author and _agree(row, standing):
            if standing.is_first_hand and not sync:
                return  # it may be a spreadsheet that was made from the store
            if row.asked:
                return  # a list that comes back as `audit` wrote it has confirmed nothing
        self.statements.append(row)

    def _last_word_before(self, row: Statement) -> Statement | None:
        """Return what a row's author last said of this very document's present text.

        The source's own files know nothing of the corrections in a list from `audit`.
        """
        for statement in reversed(self.counting()):
            is_unknown = statement.copied or (statement.asked and not row.asked)
            if statement.author == row.author and not is_unknown:
                return statement
        return None

    def _place_kept_for(self, row: Statement, last: Statement | None) -> Statement | None:
        """Return the rolled-back statement that a row makes again, if a reviewer overruled it."""
        decisions = [
            statement
            for statement in self.counting()
            if statement.author == REVIEWER and not statement.copied
        ]
        if row.author != SOURCE or not decisions:
            return None
        last_turn = last.turn if last else 0
        for statement in reversed(self.from_source(row.digest)):
            if last_turn < statement.turn < decisions[-1].turn and statement.named == row.labels:
                return statement
        return None


def _turn(statement: Statement) -> int:
    return statement.turn


def _by_people(statements: list[Statement]) -> list[Statement]:
    return [statement for statement in statements if statement.author != MACHINE]


def _holding(counting: list[Statement]) -> Statement | None:
    candidates = _by_people(counting) or counting
    return candidates[-1] if candidates else None


def _reply(by_people: list[Statement]) -> Statement | None:
    for statement in reversed(by_people):
        if not _agree(statement, by_people[-1]):
            break
        if statement.asked:
            return statement
    return None


def _agree(one: Statement, other: Statement | Standing) -> bool:
    if one.labels != other.labels:
        return False
    return [label.category for label in one.lost] == [label.category for label in other.lost]


def _repeats(row: Statement, last: Statement, is_refiled: bool) -> bool:
    """Return whether a row has the labels of its author's last statement, across revisions.

    A category that was split may have left its id to one of its parts. A row that still has that
    id files a document that waits, but does not overrule the person who has refiled it.
    """
    if row.labels == last.labels:
        return bool(row.labels) or not last.lost
    kept_ids = [label.category for label in last.lost if label.category in label.options]
    return is_refiled and row.labels == _as_labels([*last.labels, *kept_ids])


def moved(ids: Iterable[str], moves: Moves) -> Labels:
    """Return the new ids of those categories that were neither split nor retired."""
    targets = [moves.get(id, (id,)) for id in ids]
    return _as_labels(some[0] for some in targets if len(some) == 1)


def _as_labels(ids: Iterable[str]) -> Labels:
    return tuple(sorted(set(ids)))
