"""Where a reviewer works: look at a document, decide its labels, or undo a decision."""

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
from cosimdb.store import journal
from cosimdb.store.database import Database
from cosimdb.store.journal import Categories, Entry, Journal, Stored, obstacle, replay

Report = dict[str, Any]
KEPT_OPEN = 60
"""Seconds. An open database keeps its disk space, and its deleted texts, after it is pruned."""


class RefusedError(CosimError):
    """The decision does not fit the store as it is now. Nothing was recorded."""


class Current(NamedTuple):
    """A generation, open for reading."""

    name: str
    number: int
    database: Database
    folded: int  # the last entry of the journal that it has taken in


class Case(NamedTuple):
    """A document as the waiting decisions leave it, with all entries on it that did not lapse."""

    document: Stored
    entries: list[Entry]
    generation: int

    @property
    def standing(self) -> Entry | None:
        """The last decision that was not undone, unless the document has changed since."""
        undone = {entry.undoes for entry in self.entries}
        for entry in reversed(self.entries):
            if not entry.undoes and entry.id not in undone:
                fits = (entry.digest, entry.labels) == (self.document.digest, self.document.labels)
                return entry if fits else None
        return None

    @property
    def version(self) -> str:
        labels = sha256(orjson.dumps(self.document.labels)).hexdigest()
        last = self.entries[-1].id if self.entries else 0
        return f"{self.generation}.{last}.{self.document.digest[:12]}.{labels[:12]}"


class Desk:
    """It never takes the writer's lock, so it works all through a retrain."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._folder = access.folder.path
        self._lock, self._open = Lock(), ExitStack()
        self._current: Current | None = None
        weakref.finalize(self, self._open.close)

    def generation(self) -> str:
        """A name that changes whenever a writer publishes. It is cheap to ask."""
        return self._access.folder.current_name()

    def require_writable(self) -> None:
        folder = self._access.folder
        if folder.current().manifest.model_only:
            raise CosimError(f"{folder.path} is a model-only store, with no documents to decide.")
        if not folder.writable():
            raise CosimError(f"{folder.path} is read-only, so decisions cannot be stored in it.")

    def look(self, id: str) -> Report:
        """The document with its labels as decided so far, its decision and its `version`."""
        with self._reading() as current, ExitStack() as stack:
            kept = journal.exists(self._folder)
            book = stack.enter_context(Journal.reading(self._folder)) if kept else None
            case = _case(current, book, id)
        document, decision = case.document, case.standing
        return {
            "id": document.id,
            "text": document.text,
            "fields": orjson.loads(document.fields or "{}"),
            "labels": document.labels,
            "gold": document.gold,
            "decision": decision and _report(decision),
            "version": case.version,
        }

    def decide(
        self,
        id: str,
        labels: Iterable[str],
        *,
        version: str | None = None,
        reviewer: str | None = None,
        gold: bool = False,
    ) -> Report:
        """Record all of a document's labels, as category ids. The next retrain learns them.

        With the `version` that `look` gave, it is refused if the document has changed since.
        `gold` moves an unlabelled document to the gold sample.
        """
        chosen = sorted({labels} if isinstance(labels, str) else set(map(str, labels)))
        with self._reading() as current, Journal.writing(self._folder) as book:
            case = _case(current, book, id)
            seen = _generation_seen(case, version) if version is not None else current.number
            kind = _kind(case.document, gold and bool(chosen))
            entry = _entry(case, kind, chosen, reviewer)._replace(generation=seen)
            return _record(current, book, case, entry)

    def undo(self, decision: int, *, reviewer: str | None = None) -> Report:
        """Give the document the labels that it had before this decision, even a learnt one."""
        with self._reading() as current, Journal.writing(self._folder) as book:
            found = book.entries(0, id=decision) or _folded(current, id=decision, document=None)
            if not found or found[0].undoes:
                raise RefusedError(f"no decision has the number {decision}.")
            case = _case(current, book, found[0].document)
            standing = case.standing
            if not standing or standing.id != decision:
                raise RefusedError(f"decision {decision} cannot be undone: {_why(case, decision)}.")
            entry = _entry(case, standing.kind, standing.old_labels, reviewer)
            return _record(current, book, case, entry._replace(undoes=decision))

    @contextmanager
    def _reading(self) -> Iterator[Current]:
        """The database stays open, because opening it takes longer than all of a decision."""
        with self._lock:
            name = self.generation()
            if not self._current or self._current.name != name:
                self._current = None
                self._open.close()
                generation, database = self._open.enter_context(self._access.reading())
                folded = journal.last_folded(database)
                self._current = Current(name, generation.manifest.number, database, folded)
                timer = Timer(KEPT_OPEN, self._close)
                timer.daemon = True
                timer.start()
            yield self._current

    def _close(self) -> None:
        with self._lock:
            self._current = None
            self._open.close()


def _case(current: Current, book: Journal | None, id: str) -> Case:
    id = str(id)  # a number would have every stored id read as one
    stored = [Stored(*row) for row in current.database.rows("review/read_document", id=id)]
    if not stored:
        raise RefusedError(f"no document has the id {id!r}. It may have been deleted.")
    waiting = book.entries(current.folded, document=id) if book else []
    documents, reasons = replay(current.database, stored, waiting)
    entries = _folded(current, id=None, document=id) if current.folded else []
    entries += [entry for entry, reason in zip(waiting, reasons, strict=True) if not reason]
    return Case(documents[id], entries, current.number)


def _folded(current: Current, **matching: Any) -> list[Entry]:
    return [Entry(*row) for row in current.database.rows("review/read_entries", **matching)]


def _generation_seen(case: Case, version: str) -> int:
    """Refuses a version that is not the document's present one, but for its generation."""
    seen, now = version.split("."), case.version.split(".")
    if len(seen) != len(now) or not seen[0].isdecimal() or len(seen[0]) > 9:
        raise RefusedError("that is no version of a document. Look at the document first.")
    if seen[2] != now[2]:
        raise RefusedError("the document's text has changed since you saw it.")
    if seen[1] != now[1] and case.entries:
        last = case.entries[-1]
        did = "undone a decision on" if last.undoes else "decided"
        raise RefusedError(f"{last.reviewer or 'someone'} has {did} it since you saw it.")
    if seen[3] != now[3]:
        raise RefusedError("the document's labels have changed since you saw it.")
    return min(int(seen[0]), case.generation)


def _kind(document: Stored, gold: bool) -> str:
    if document.gold:
        raise RefusedError("the document is in the gold sample, and is not decided again.")
    if not document.labels and not document.unfiled:
        return "gold" if gold else "next"
    if gold:
        raise RefusedError("only a document that arrived unlabelled can go to the gold sample.")
    return "unfiled" if document.unfiled else "labels"


def _entry(case: Case, kind: str, labels: list[str], reviewer: str | None) -> Entry:
    now, it = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), case.document
    return Entry(
        0, now, reviewer or None, it.id, it.digest, case.generation, kind, it.labels, labels
    )


def _record(current: Current, book: Journal, case: Case, entry: Entry) -> Report:
    if reason := obstacle(entry, case.document, Categories.read(current.database, entry.labels)):
        raise RefusedError(f"{reason}.")
    return _report(book.add(entry, current.folded))


def _why(case: Case, decision: int) -> str:
    if any(entry.undoes == decision for entry in case.entries):
        return "it was undone already"
    if case.standing and case.standing.id > decision:
        return f"the document was decided again, so undo decision {case.standing.id} first"
    return "the document has changed since"


def _report(entry: Entry) -> Report:
    shown = ("id", "decided", "reviewer", "document", "kind", "old_labels", "labels", "undoes")
    return {name: getattr(entry, name) for name in shown}
