"""The rules of docs/labels.md, as a plain log from which everything is worked out anew.

A category *means* a set of atoms, and a statement names meanings, never ids. A meaning is filed
under the category that has all of its atoms, and is lost if there is none. So renames, merges,
splits, reused ids and their rollbacks need no rules of their own.
"""

import random
from dataclasses import dataclass, replace

ATOMS = 2000
# A document belongs to the last of these kinds of file that has listed it.
KINDS = ["unlabelled", "machine", "labelled", "gold"]


@dataclass(eq=False, kw_only=True)
class Event:
    document: str | None = None
    text: str | None = None
    # The run that a rollback must undo to take this back. Decisions and the queue have none.
    run: int | None = None
    taken_back: bool = False


@dataclass(eq=False, kw_only=True)
class Edition(Event):
    meanings: dict


@dataclass(eq=False, kw_only=True)
class Listing(Event):
    kind: str
    sync: bool
    after_reviewer: bool


@dataclass(eq=False, kw_only=True)
class Queueing(Event):
    drawn: bool


class Deletion(Event):
    pass


@dataclass(eq=False, kw_only=True)
class Statement(Event):
    author: str
    meanings: frozenset
    gold: bool = False
    decision: int | None = None
    copied: bool = False


@dataclass(eq=False, kw_only=True)
class Undo(Event):
    decision: int


def plain(text):
    return " ".join(text.lower().split())


def number(statement):
    return (statement and statement.decision) or 0


def new_meaning(category):
    return frozenset(f"{category}.{atom}" for atom in range(ATOMS))


def shares(meaning, successors):
    """Deal a meaning out. A split leaves some atoms over, so that no merge can undo it."""
    if len(successors) == 1:
        return [meaning]
    atoms = sorted(meaning)
    random.Random(str(successors)).shuffle(atoms)
    return [frozenset(atoms[20 + place :: len(successors)]) for place in range(len(successors))]


class Oracle:
    def __init__(self, categories):
        self.log = [Edition(meanings={id: new_meaning(id) for id in categories})]

    def standing(self, kind):
        return [it for it in self.log if isinstance(it, kind) and not it.taken_back]

    def events(self, id, kind, taken_back=False):
        """Return a document's events since it was last deleted."""
        events = []
        for event in self.log:
            if event.document != id or (event.taken_back and not taken_back):
                continue
            if isinstance(event, Deletion) and not event.taken_back:
                events = []
            elif isinstance(event, kind):
                events.append(event)
        return events

    # Categories

    def categories(self):
        return self.standing(Edition)[-1].meanings

    def meanings(self, labels):
        return frozenset(self.categories()[label] for label in labels)

    def category(self, meaning):
        return next((id for id, atoms in self.categories().items() if meaning <= atoms), None)

    def options(self, meaning):
        return frozenset(id for id, atoms in self.categories().items() if atoms & meaning)

    def last_id(self, meaning):
        """Return the id that a lost meaning had in the last edition that had it."""
        editions = [it.meanings for it in reversed(self.standing(Edition))]
        return next((id for it in editions for id, atoms in it.items() if meaning <= atoms), None)

    def labels(self, statement):
        meanings = statement.meanings if statement else ()
        return sorted({self.category(meaning) for meaning in meanings} - {None})

    def lost(self, statement):
        meanings = statement.meanings if statement else ()
        return {meaning for meaning in meanings if self.category(meaning) is None}

    def says(self, statement, labels):
        return bool(statement) and not self.lost(statement) and self.labels(statement) == labels

    # Documents

    def ids(self):
        return sorted({event.document for event in self.log} - {None})

    def documents(self):
        return [id for id in self.ids() if self.text(id)]

    def text(self, id):
        """Return the document's present text, or None if it is not in the store."""
        arrivals = self.events(id, Listing) or self.events(id, Queueing)
        return arrivals[-1].text if arrivals else None

    def undone(self, statement):
        return any(undo.decision == statement.decision for undo in self.standing(Undo))

    def statements(self, id, *authors):
        """Return the statements that count, about any of the document's texts."""
        statements = self.events(id, Statement)
        return [it for it in statements if it.author in authors and not self.undone(it)]

    def latest(self, id, *authors):
        about = [it for it in self.statements(id, *authors) if it.text == self.text(id)]
        return about[-1] if about else None

    def by_person(self, id):
        return self.latest(id, "source", "reviewer")

    def holding(self, id):
        return self.by_person(id) or self.latest(id, "machine")

    def state(self, statement):
        id = statement.document
        if self.undone(statement):
            return "undone"
        if not self.text(id):
            return "absent"
        if statement.text != self.text(id):
            return "other text"
        return "holds" if statement is self.holding(id) else "superseded"

    def first_hand(self, id):
        statement = self.by_person(id)
        return bool(statement) and not statement.copied

    def arrivals(self, id, kind):
        """Return the events that have brought the document since its text last changed."""
        arrivals = []
        for event in self.events(id, Listing | Queueing):
            arrivals = [*arrivals, event] if event.text == self.text(id) else []
        return [event for event in arrivals if isinstance(event, kind)]

    def gold(self, id):
        statements = self.statements(id, "source", "reviewer")
        return any(it.gold and it.text == self.text(id) for it in statements)

    def drawn(self, id):
        """Say whether the document waits in Random check."""
        return any(it.drawn for it in self.arrivals(id, Queueing)) and not self.gold(id)

    def synced(self, id, kind):
        """Say whether a full export of this kind deletes the document by lacking it."""
        listings = self.arrivals(id, Listing)
        kinds = [listing.kind for listing in listings]
        if kind != max(kinds, key=KINDS.index, default=None):
            return False
        if kind in ("unlabelled", "machine"):
            return not self.by_person(id) and not self.arrivals(id, Queueing)
        if self.gold(id) != (kind == "gold"):
            return False
        if any(it.sync and it.kind in ("labelled", "gold") for it in listings):
            return True
        first = next(it for it in listings if it.kind in ("labelled", "gold"))
        return not self.arrivals(id, Queueing) and not first.after_reviewer

    # Commands

    def ingest(self, rows, kind, sync, run):
        if sync:
            lacking = set(self.documents()) - {row["id"] for row in rows}
            self.delete([id for id in lacking if self.synced(id, kind)], run)
        for row in rows:
            id = row["id"]
            if self.text(id) and self.gold(id) and kind != "gold":
                continue
            text = plain(row["text"])
            decided = text == self.text(id) and bool(self.latest(id, "reviewer"))
            self.log.append(
                Listing(
                    document=id, text=text, kind=kind, sync=sync, after_reviewer=decided, run=run
                )
            )
            if kind != "unlabelled":
                self.hear(id, sorted(row["labels"]), kind, sync, run)
        self.spread()

    def hear(self, id, labels, kind, sync, run):
        author = "machine" if kind == "machine" else "source"
        statement = Statement(
            document=id,
            text=self.text(id),
            author=author,
            meanings=self.meanings(labels),
            gold=kind == "gold",
            run=run,
        )
        repeats = self.repeats(self.latest(id, author), labels)
        echoes = author == "source" and self.first_hand(id) and self.says(self.holding(id), labels)
        place = self.place(statement)
        if statement.gold and not self.gold(id):
            self.log.append(statement)
        elif not repeats and (sync or not echoes or place < len(self.log)):
            self.log.insert(place, statement)

    def repeats(self, last, labels):
        """Say whether a row is an author's last statement again, as the revisions have left it.

        One part of a split category may have kept its id. An old row with that id files a
        document that waits, and does not undo whoever has filed it since.
        """
        if not last or not labels:
            return self.says(last, labels)
        kept = {self.last_id(it) for it in self.lost(last) if self.last_id(it) in self.options(it)}
        refiled = not self.lost(self.holding(last.document))
        return labels == self.labels(last) or (
            refiled and set(labels) == {*self.labels(last), *kept}
        )

    def place(self, new):
        """Return the end of the log, or the old place of a row that a reviewer has corrected."""
        place = len(self.log)
        corrected = False
        for old in reversed(self.events(new.document, Statement, taken_back=True)):
            if old.text != new.text:
                continue
            if old.author == "reviewer":
                corrected |= not old.copied and not self.undone(old)
            elif old.author == new.author and not old.taken_back:
                break
            elif old.author == new.author and corrected and self.says(old, self.labels(new)):
                return self.log.index(old)
        return place

    def delete(self, ids, run):
        self.log += [Deletion(document=id, run=run) for id in ids]

    def queue(self, id, text, drawn):
        self.log.append(Queueing(document=id, text=plain(text), drawn=drawn))
        self.spread()

    def decide(self, id, labels, decision, gold):
        before = self.holding(id)
        statement = Statement(
            document=id,
            text=self.text(id),
            author="reviewer",
            meanings=self.meanings(labels),
            gold=gold or self.drawn(id),
            decision=decision,
        )
        if self.lost(before) and not (statement.gold or self.gold(id)):
            for twin in self.twins(statement):
                if twin != id and self.filing(self.holding(twin)) == self.filing(before):
                    self.copy(statement, twin)
        self.log.append(statement)
        self.spread()

    def filing(self, statement):
        """Return the labels, and for each lost one its id and its options."""
        lost = {(self.last_id(it), self.options(it)) for it in self.lost(statement)}
        return self.labels(statement), lost

    def twins(self, statement):
        """Return the documents with a statement's text, but for those of the random sample."""
        ids = [id for id in self.documents() if self.text(id) == statement.text]
        return [id for id in ids if not self.gold(id) and not self.drawn(id)]

    def answer(self, id):
        """Return the decision whose labels a document has, even if the source now agrees."""
        decision = self.latest(id, "reviewer")
        if decision and not self.gold(id) and not self.lost(decision):
            said = [
                it for it in self.statements(id, "source", "reviewer") if it.text == decision.text
            ]
            since = said[said.index(decision) :]
            if all(self.says(it, self.labels(decision)) for it in since):
                return decision
        return None

    def copy(self, statement, id):
        self.log.append(replace(statement, document=id, copied=True))

    def spread(self):
        """Copy each text's latest decision to the documents that no person has labelled."""
        answers = sorted(filter(None, map(self.answer, self.documents())), key=number)
        for answer in {it.text: it for it in answers}.values():
            for id in self.twins(answer):
                if not self.first_hand(id) and number(self.by_person(id)) < answer.decision:
                    self.copy(answer, id)

    def undo(self, decision):
        self.log.append(Undo(decision=decision))
        self.spread()

    def add_category(self, id, run):
        self.log.append(Edition(meanings=self.categories() | {id: new_meaning(id)}, run=run))
        self.spread()

    def revise(self, crosswalk, run):
        meanings = {}
        for old, meaning in self.categories().items():
            named = [new for id, new in crosswalk if id == old] or [old]
            successors = [new for new in named if new]
            for new, share in zip(successors, shares(meaning, successors), strict=True):
                meanings[new] = meanings.get(new, frozenset()) | share
        self.log.append(Edition(meanings=meanings, run=run))
        self.spread()

    def rollback(self, first_run):
        for event in self.log:
            event.taken_back |= event.run is not None and event.run >= first_run
        self.spread()
