"""Review documents: look at one, decide its labels, or undo a decision.

`store/journal.py` says where decisions are kept, and `store/history.py` which of them hold.
"""

import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from hashlib import sha256
from threading import Lock, Timer
from typing import Any, NamedTuple

import orjson

from cosimdb.commands.access import Access
from cosimdb.errors import CosimError
from cosimdb.options import DEFAULT_TOP, ClassifyOptions
from cosimdb.records import Answer, Document, parse_fields
from cosimdb.store.database import Database
from cosimdb.store.history import History, Standing, Statement
from cosimdb.store.journal import Entry, Journal
from cosimdb.store.ledger import Ledger
from cosimdb.store.waiting import Waiting

Report = dict[str, Any]
KEEP_OPEN_SECONDS = 60
"""How long the database stays open for further decisions. A longer time opens it less often, but
an open file keeps its disk space, and its deleted texts, after its generation is removed."""
_HASH_LENGTH = 12
_MOST_GENERATION_DIGITS = 9
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


class RefusedError(CosimError):
    """The decision does not fit the store as it is now. Nothing was recorded."""


class _OpenGeneration(NamedTuple):
    name: str
    number: int
    database: Database
    waiting: Waiting

    @property
    def ledger(self) -> Ledger:
        """The histories, with the entries that wait in the journal."""
        return self.waiting.ledger


class _Version(NamedTuple):
    """The state in which a reviewer saw a document. Callers get its parts joined by dots."""

    generation: str
    last_entry: str
    text_hash: str
    labels_hash: str

    def __str__(self) -> str:
        return ".".join(self)

    @classmethod
    def parse(cls, text: str) -> "_Version":
        parts = text.split(".")
        if len(parts) == len(cls._fields):
            version = cls(*parts)
            number = version.generation
            if number.isdecimal() and len(number) <= _MOST_GENERATION_DIGITS:
                return version
        raise RefusedError("that is no version of a document. Look at the document first.")


class _Case(NamedTuple):
    """A document, with its history as the waiting decisions leave it."""

    text: str
    fields: str | None  # JSON
    metadata: str | None  # JSON
    history: History

    @property
    def sha256(self) -> str:
        return sha256(self.text.encode()).hexdigest()

    @property
    def last_entry(self) -> Statement | None:
        """The latest decision or undo on the document."""
        entries = [statement for statement in self.history.statements if statement.decision]
        return max(entries, key=lambda statement: statement.turn, default=None)

    def version(self, generation: int) -> _Version:
        labels_hash = sha256(orjson.dumps(self.history.standing().labels)).hexdigest()
        return _Version(
            generation=str(generation),
            last_entry=str(self.last_entry.decision if self.last_entry else 0),
            text_hash=self.sha256[:_HASH_LENGTH],
            labels_hash=labels_hash[:_HASH_LENGTH],
        )


class ReviewService:
    """Reviews a store's documents. Threads may share it.

    It never takes the writer's lock, so it works all through a retrain.
    """

    def __init__(self, access: Access) -> None:
        self._access = access
        self._folder = access.folder.path
        self._lock = Lock()  # guards the open database, which is for one thread at a time
        self._current: _OpenGeneration | None = None
        self._exit_stack = ExitStack()
        weakref.finalize(self, self._exit_stack.close)

    def generation(self) -> str:
        """Return a name that changes whenever a writer publishes. It is cheap to ask."""
        return self._access.folder.current_name()

    def require_writable(self) -> None:
        """Raise if decisions cannot be stored in this store."""
        self._access.require_writable("decisions")

    def published(self, name: str, /, **parameters: Any) -> list[Report]:
        """Return the rows of a statement in sql/ that needs nothing from the journal.

        Showing the journal takes longer than such a query.
        """
        with self._access.reading(journal=False) as (_, database):
            return database.records(name, **parameters)

    def look(self, id: str) -> Report:
        """Return a document with its labels as decided so far, its decision and its `version`."""
        with self._turn(writes=False) as (current, _):
            case = _read_case(current, id)
            standing = case.history.standing()
            holding = case.history.holding()
            version = case.version(current.number)
        lost = [
            {
                "category": label.category,
                "name": label.name,
                "options": list(label.options),
                "suggestion": label.suggestion,
            }
            for label in standing.lost
        ]
        return {
            "id": standing.document,
            "text": case.text,
            "fields": parse_fields(case.fields),
            "labels": list(standing.labels),
            "lost": lost,
            "author": standing.author,
            "gold": standing.gold,
            "drawn": standing.is_drawn,
            "decision": _report(holding) if holding and holding.decision else None,
            "version": str(version),
        }

    def advise(self, id: str, offered: Iterable[str] = ()) -> tuple[Answer, list[str]]:
        """Return the answer for a stored document, and those offered ids that its rules allow."""
        from cosimdb.commands.classify import answer_one  # a decision does not wait for numba

        with self._turn(writes=False) as (current, _):
            case = _read_case(current, id)
        metadata = parse_fields(case.metadata)
        document = Document(id, case.text, metadata=metadata, fields=parse_fields(case.fields))
        answer = answer_one(self._access, document, ClassifyOptions(top=DEFAULT_TOP), warn=False)
        return answer, self._access.classifier().allowed_among(document, offered)

    def decide(
        self,
        id: str,
        labels: Iterable[str],
        *,
        version: str | None = None,
        reviewer: str | None = None,
        gold: bool = False,
    ) -> Report:
        """Record all of a document's labels as category ids, or with none, that no category fits.

        With the `version` that `look` gave, it is refused if the document has changed since.
        `gold` moves a document that no person has labelled to the gold sample. One that was drawn
        at random goes there anyway.
        """
        if isinstance(labels, str):
            labels = [labels]
        chosen = sorted({str(label) for label in labels})
        with self._turn(writes=True) as (current, journal):
            case = _read_case(current, id)
            if version is not None:
                _require_unchanged(current, case, _Version.parse(version))
            known = current.ledger.categories(chosen)
            for label in chosen:
                if label not in known:
                    raise RefusedError(f"the category {label!r} is not in the taxonomy.")
            kind = _decision_kind(case.history.standing(), gold)
            entry = _new_entry(current, case, kind, chosen, reviewer)
            if kind != "gold":
                entry = entry._replace(copies=current.ledger.takers(case.history))
            return _record(current, journal, entry)

    def undo(self, decision: int, *, reviewer: str | None = None) -> Report:
        """Take a decision back, even a learnt one, from its document and from all its copies."""
        with self._turn(writes=True) as (current, journal):
            history, statement = _undoable(current.ledger, decision)
            case = _read_case(current, history.document)
            labels = history.without(decision).standing().labels
            entry = _new_entry(current, case, statement.kind or "labels", list(labels), reviewer)
            return _record(current, journal, entry._replace(undoes=decision))

    @contextmanager
    def _turn(self, writes: bool) -> Iterator[tuple[_OpenGeneration, Journal]]:
        """Yield the current generation, up to date with the journal, to one thread at a time.

        Its database stays open for a while, because opening it takes longer than a whole decision.
        """
        opened = Journal.writing if writes else Journal.reading
        with self._lock:
            name = self.generation()
            if not self._current or self._current.name != name:
                self._open(name)
            assert self._current
            try:
                with opened(self._folder) as journal:
                    if journal.end().batch > self._current.waiting.last_batch:
                        self._open(name)
                    self._current.waiting.catch_up(journal)
                    yield self._current, journal
            except RefusedError:
                raise
            except BaseException:
                self._close()  # the histories in memory may have an entry that was not saved
                raise

    def _open(self, name: str) -> None:
        self._close()
        generation, database = self._exit_stack.enter_context(self._access.reading(journal=False))
        with Journal.reading(self._folder) as journal:
            waiting = Waiting(database, journal)
        self._current = _OpenGeneration(name, generation.manifest.number, database, waiting)
        timer = Timer(KEEP_OPEN_SECONDS, self._close_when_free)
        timer.daemon = True
        timer.start()

    def _close(self) -> None:
        self._current = None
        self._exit_stack.close()

    def _close_when_free(self) -> None:
        with self._lock:
            self._close()


def _read_case(current: _OpenGeneration, id: str) -> _Case:
    """Return a document and its history. Raise if there is no such document."""
    id = str(id)  # given a number, DuckDB would cast every stored id to one
    found = current.database.rows("history/read_text", id=id)
    if not found:
        raise RefusedError(f"no document has the id {id!r}. It may have been deleted.")
    ((text, fields, metadata),) = found
    return _Case(text, fields, metadata, current.ledger[id])


def _require_unchanged(current: _OpenGeneration, case: _Case, seen: _Version) -> None:
    """Raise if the document has changed since it was seen. A new generation alone is no change."""
    now = case.version(current.number)
    last = case.last_entry
    editions = current.ledger.editions
    if seen.text_hash != now.text_hash:
        raise RefusedError("the document's text has changed since you saw it.")
    if seen.last_entry != now.last_entry and last:
        action = "undone a decision on" if last.undoes else "decided"
        raise RefusedError(f"{last.reviewer or 'someone'} has {action} it since you saw it.")
    if seen.labels_hash != now.labels_hash:
        raise RefusedError("the document's labels have changed since you saw it.")
    if editions.of_generation(int(seen.generation)) != editions.present:
        raise RefusedError("the taxonomy was revised since you saw the document.")


def _decision_kind(standing: Standing, gold: bool) -> str:
    """Return the `Entry.kind` of a decision on a document. Raise if it cannot be made."""
    if standing.gold and not standing.lost:
        raise RefusedError("the document is in the gold sample, and is not decided again.")
    if standing.gold or standing.is_drawn:
        return "gold"
    if gold and standing.is_first_hand:
        raise RefusedError("only a document that arrived unlabelled can go to the gold sample.")
    if gold:
        return "gold"
    if standing.lost:
        return "unfiled"
    return "labels" if standing.author else "next"


def _undoable(ledger: Ledger, decision: int) -> tuple[History, Statement]:
    """Return a document for which a decision holds, and its statement. Raise if it cannot go."""
    holders = [
        (history, statement)
        for history, statement in ledger.holders(decision)
        if not statement.undoes
    ]
    if not holders:
        raise RefusedError(f"no decision has the number {decision}.")
    holders.sort(key=lambda holder: holder[1].copied)  # the decided document comes first
    reason = "the document has changed since"
    for history, statement in holders:
        holding = history.holding()
        if any(other.undoes == decision for other in history.statements):
            reason = "it was undone already"
            break
        if holding == statement:
            return history, statement
        if holding and holding.decision and not statement.copied:
            reason = f"the document was decided again, so undo decision {holding.decision} first"
            break
    raise RefusedError(f"decision {decision} cannot be undone: {reason}.")


def _new_entry(
    current: _OpenGeneration, case: _Case, kind: str, labels: list[str], reviewer: str | None
) -> Entry:
    history = case.history
    standing = history.standing()
    rows = history.from_source(history.digest)
    return Entry(
        id=0,  # the journal gives it its number
        decided=datetime.now(UTC).strftime(_TIME_FORMAT),
        reviewer=reviewer or None,
        document=history.document,
        digest=case.sha256,
        generation=current.number,
        kind=kind,
        old_labels=list(standing.labels),
        labels=labels,
        text_digest=history.digest,
        edition=current.ledger.editions.present,
        # A label that a machine or a copy gave comes before a reviewer only if it is in doubt.
        picked=kind != "gold" and (history.put_forward or kind == "labels"),
        source_statements=[(row.said or row.labels, row.edition) for row in rows],
    )


def _record(current: _OpenGeneration, journal: Journal, entry: Entry) -> Report:
    """Add an entry to the journal, and return its report."""
    last_number = max(current.waiting.last_entry, current.ledger.last_decision)
    entry = journal.add(entry, after=last_number)
    (statement,) = current.waiting.catch_up(journal)
    return _report(statement) | {"copies": current.ledger.copies(entry.id)}


def _report(statement: Statement) -> Report:
    return {
        "id": statement.decision,
        "decided": statement.made and statement.made.strftime(_TIME_FORMAT),
        "reviewer": statement.reviewer,
        "document": statement.document,
        "kind": statement.kind,
        "old_labels": list(statement.old_labels or ()),
        "labels": list(statement.labels),
        "undoes": statement.undoes,
    }
