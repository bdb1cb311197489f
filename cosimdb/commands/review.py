"""Review documents: look at one, decide its labels, or undo a decision.

`store/journal.py` says where decisions are kept, and when they reach the documents.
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
from cosimdb.records import parse_fields
from cosimdb.store.database import Database
from cosimdb.store.journal import (
    Entry,
    Journal,
    StoredDocument,
    TaxonomyState,
    lapse_reason,
    last_taken_in,
    replay,
)

Report = dict[str, Any]
KEEP_OPEN_SECONDS = 60
"""How long the database stays open for further decisions. A longer time opens it less often, but
an open file keeps its disk space, and its deleted texts, after its generation is removed."""
_DIGEST_LENGTH = 12
_MOST_GENERATION_DIGITS = 9  # so that it fits an INTEGER column


class RefusedError(CosimError):
    """The decision does not fit the store as it is now. Nothing was recorded."""


class _OpenGeneration(NamedTuple):
    name: str
    number: int
    database: Database
    last_taken_in: int  # the number of the last entry of the journal that it has


class _Version(NamedTuple):
    """The state in which a reviewer saw a document. Callers get its parts joined by dots."""

    generation: str
    last_entry: str
    text_digest: str
    labels_digest: str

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


class _History(NamedTuple):
    """A document as the waiting decisions leave it, and its entries that did not lapse."""

    document: StoredDocument
    entries: list[Entry]  # oldest first, whether taken in or waiting
    generation: int  # the one that the document was read from

    @property
    def decision_in_force(self) -> Entry | None:
        """The last decision that was not undone, unless the document has changed since."""
        document = self.document
        undone = {entry.undoes for entry in self.entries}
        for entry in reversed(self.entries):
            if not entry.undoes and entry.id not in undone:
                is_unchanged = entry.digest == document.digest and entry.labels == document.labels
                return entry if is_unchanged else None
        return None

    @property
    def version(self) -> _Version:
        labels_digest = sha256(orjson.dumps(self.document.labels)).hexdigest()
        return _Version(
            generation=str(self.generation),
            last_entry=str(self.entries[-1].id if self.entries else 0),
            text_digest=self.document.digest[:_DIGEST_LENGTH],
            labels_digest=labels_digest[:_DIGEST_LENGTH],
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
        folder = self._access.folder
        if folder.current().manifest.model_only:
            raise CosimError(f"{folder.path} is a model-only store, with no documents to decide.")
        if not folder.writable():
            raise CosimError(f"{folder.path} is read-only, so decisions cannot be stored in it.")

    def look(self, id: str) -> Report:
        """Return a document with its labels as decided so far, its decision and its `version`."""
        with self._reading() as current, Journal.reading(self._folder) as journal:
            history = _read_history(current, journal, id)
        document = history.document
        decision = history.decision_in_force
        return {
            "id": document.id,
            "text": document.text,
            "fields": parse_fields(document.fields),
            "labels": document.labels,
            "gold": document.gold,
            "decision": _report(decision) if decision else None,
            "version": str(history.version),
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
        if isinstance(labels, str):
            labels = [labels]
        chosen = sorted({str(label) for label in labels})
        with self._reading() as current, Journal.writing(self._folder) as journal:
            history = _read_history(current, journal, id)
            generation_seen = current.number
            if version is not None:
                seen = _Version.parse(version)
                _require_unchanged(history, seen)
                generation_seen = min(int(seen.generation), current.number)
            kind = _decision_kind(history.document, gold=gold and bool(chosen))
            entry = _new_entry(history.document, generation_seen, kind, chosen, reviewer)
            return _record(current, journal, history.document, entry)

    def undo(self, decision: int, *, reviewer: str | None = None) -> Report:
        """Give the document the labels that it had before this decision, even a learnt one."""
        with self._reading() as current, Journal.writing(self._folder) as journal:
            document_id = _find_decision(current, journal, decision).document
            history = _read_history(current, journal, document_id)
            in_force = history.decision_in_force
            if not in_force or in_force.id != decision:
                reason = _why_not_in_force(history, decision)
                raise RefusedError(f"decision {decision} cannot be undone: {reason}.")
            document = history.document
            entry = _new_entry(
                document, current.number, in_force.kind, in_force.old_labels, reviewer
            )
            return _record(current, journal, document, entry._replace(undoes=decision))

    @contextmanager
    def _reading(self) -> Iterator[_OpenGeneration]:
        """Yield the current generation, to one thread at a time.

        Its database stays open for a while, because opening it takes longer than a whole decision.
        """
        with self._lock:
            name = self.generation()
            if not self._current or self._current.name != name:
                self._close()
                self._current = self._open(name)
            yield self._current

    def _open(self, name: str) -> _OpenGeneration:
        generation, database = self._exit_stack.enter_context(self._access.reading())
        opened = _OpenGeneration(
            name, generation.manifest.number, database, last_taken_in(database)
        )
        timer = Timer(KEEP_OPEN_SECONDS, self._close_when_free)
        timer.daemon = True
        timer.start()
        return opened

    def _close(self) -> None:
        self._current = None
        self._exit_stack.close()

    def _close_when_free(self) -> None:
        with self._lock:
            self._close()


def _read_history(current: _OpenGeneration, journal: Journal | None, id: str) -> _History:
    """Return a document and the decisions on it. Raise if there is no such document."""
    id = str(id)  # given a number, DuckDB would cast every stored id to one
    stored = [StoredDocument(*row) for row in current.database.rows("review/read_document", id=id)]
    if not stored:
        raise RefusedError(f"no document has the id {id!r}. It may have been deleted.")
    waiting = journal.entries_on(id, after=current.last_taken_in) if journal else []
    documents, reasons = replay(current.database, stored, waiting)
    entries = _applied_entries(current, document=id) if current.last_taken_in else []
    entries += [entry for entry, reason in zip(waiting, reasons, strict=True) if reason is None]
    return _History(documents[id], entries, current.number)


def _applied_entries(
    current: _OpenGeneration, *, id: int | None = None, document: str | None = None
) -> list[Entry]:
    """Return the entries that a generation has applied: one by its id, or those on a document."""
    rows = current.database.rows("review/read_entries", id=id, document=document)
    return [Entry(*row) for row in rows]


def _find_decision(current: _OpenGeneration, journal: Journal, number: int) -> Entry:
    """Return the decision that has this number. Raise if there is none."""
    entry = journal.find(number)
    if entry is None:  # a restored journal may lack what the store has taken in
        applied = _applied_entries(current, id=number)
        entry = applied[0] if applied else None
    if entry is None or entry.undoes:
        raise RefusedError(f"no decision has the number {number}.")
    return entry


def _require_unchanged(history: _History, seen: _Version) -> None:
    """Raise if the document has changed since it was seen. A new generation alone is no change."""
    now = history.version
    if seen.text_digest != now.text_digest:
        raise RefusedError("the document's text has changed since you saw it.")
    if seen.last_entry != now.last_entry and history.entries:
        last = history.entries[-1]
        action = "undone a decision on" if last.undoes else "decided"
        raise RefusedError(f"{last.reviewer or 'someone'} has {action} it since you saw it.")
    if seen.labels_digest != now.labels_digest:
        raise RefusedError("the document's labels have changed since you saw it.")


def _decision_kind(document: StoredDocument, gold: bool) -> str:
    """Return the `Entry.kind` of a decision on this document. Raise if it cannot be made."""
    if document.gold:
        raise RefusedError("the document is in the gold sample, and is not decided again.")
    if not document.labels and not document.unfiled:
        return "gold" if gold else "next"
    if gold:
        raise RefusedError("only a document that arrived unlabelled can go to the gold sample.")
    return "unfiled" if document.unfiled else "labels"


def _new_entry(
    document: StoredDocument, generation: int, kind: str, labels: list[str], reviewer: str | None
) -> Entry:
    return Entry(
        id=0,  # the journal gives it its number
        decided=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        reviewer=reviewer or None,
        document=document.id,
        digest=document.digest,
        generation=generation,
        kind=kind,
        old_labels=document.labels,
        labels=labels,
    )


def _record(
    current: _OpenGeneration, journal: Journal, document: StoredDocument, entry: Entry
) -> Report:
    """Add an entry to the journal and return its report. Raise if it would lapse at once."""
    reason = lapse_reason(entry, document, TaxonomyState.read(current.database, [entry]))
    if reason:
        raise RefusedError(f"{reason}.")
    return _report(journal.add(entry, after=current.last_taken_in))


def _why_not_in_force(history: _History, decision: int) -> str:
    if any(entry.undoes == decision for entry in history.entries):
        return "it was undone already"
    in_force = history.decision_in_force
    if in_force and in_force.id > decision:
        return f"the document was decided again, so undo decision {in_force.id} first"
    return "the document has changed since"


def _report(entry: Entry) -> Report:
    shown = ("id", "decided", "reviewer", "document", "kind", "old_labels", "labels", "undoes")
    return {name: getattr(entry, name) for name in shown}
