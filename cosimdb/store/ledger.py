"""The histories of some documents, read from the database when needed and changed in memory.

`history.py` has the rules for one document. The rules that join several are here: a decision is
copied to the documents with the same text and fields that no person has labelled, and an undo
reaches them all. So is any other *reply*: the word of a person who was asked, as by `audit`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import pyarrow as pa

from cosimdb.store.database import Database
from cosimdb.store.editions import Editions
from cosimdb.store.history import (
    REVIEWER,
    ROLLED_BACK,
    SOURCE,
    History,
    Labels,
    Lost,
    Standing,
    Statement,
)
from cosimdb.store.journal import Entry
from cosimdb.store.tables import id_table

MOST_IN_MEMORY = 50_000
"""More histories than this are changed in pieces. Larger pieces need fewer scans of the tables."""

_LABELS = pa.list_(pa.string())
_LOST = pa.struct(
    {
        "category": pa.string(),
        "name": pa.string(),
        "options": _LABELS,
        "complete": pa.bool_(),
        "suggestion": pa.string(),
    }
)
_COLUMN_TYPES = {  # every other column holds text
    "digest": pa.uint64(),
    "made": pa.timestamp("us"),
    "lost": pa.list_(_LOST),
    **dict.fromkeys(("labels", "said", "old_labels"), _LABELS),
    **dict.fromkeys(("turn", "edition", "run", "decision", "undoes"), pa.int32()),
    **dict.fromkeys(("gold", "picked", "asked", "copied"), pa.bool_()),
}


class Ledger:
    """Histories in memory. What it adds is of the given `run`, or with none, still waits."""

    def __init__(self, database: Database, run: int | None = None) -> None:
        self.editions = Editions(database)
        self.last_turn, self.last_decision = database.rows("history/last_numbers")[0]
        self._database = database
        self._run = run
        self._histories: dict[str, History] = {}
        self._as_read: dict[str, tuple[Standing | None, list[Statement]]] = {}
        self._by_digest: dict[int | None, list[History]] = defaultdict(list)
        self._loaded_digests: set[int] = set()
        self._new_holders: dict[int | None, set[str]] = defaultdict(set)  # by decision

    # Reading

    def __getitem__(self, id: str) -> History:
        if id not in self._histories:
            self.load([id])
        return self._histories[id]

    def load(self, ids: Iterable[str]) -> list[History]:
        """Return the histories of these documents, which need not be in the store."""
        ids = list(dict.fromkeys(ids))
        new_ids = [id for id in ids if id not in self._histories]
        if new_ids:
            self._read(new_ids)
        return [self._histories[id] for id in ids]

    def holders(self, decision: int) -> list[tuple[History, Statement]]:
        """Return the documents that a decision was made on or copied to, with its statements."""
        stored = [id for (id,) in self._database.rows("history/find_decided", number=decision)]
        return [
            (history, statement)
            for history in self.load(sorted({*stored, *self._new_holders[decision]}))
            for statement in history.statements
            if statement.decision == decision
        ]

    def copies(self, decision: int) -> int:
        """Return to how many other documents a decision or an undo of this ledger's was copied."""
        return len(self._new_holders[decision]) - 1

    def takers(self, history: History) -> list[str]:
        """Return the documents to which a decision on this one would be copied.

        They have its text and fields, and either wait for a person's label or have lost the same.
        """
        self._load_texts([history.digest])
        losses = _losses(history.standing())
        takers = []
        for twin in self._by_digest[history.digest]:
            standing = twin.standing()
            waits = not standing.is_first_hand or (standing.lost and _losses(standing) == losses)
            is_twin = twin is not history and twin.fields == history.fields
            if is_twin and waits and not (standing.gold or standing.is_drawn):
                takers.append(twin.document)
        return takers

    def categories(self, ids: Iterable[str]) -> set[str]:
        """Return those of the ids that are categories."""
        return {
            id for (id,) in self._database.rows("history/find_categories", wanted=id_table(ids))
        }

    def categories_among(self, statements: Iterable[Statement]) -> set[str]:
        """Return those of the ids in these statements that are categories."""
        named: set[str] = set()
        for statement in statements:
            named.update(statement.labels)
            named.update(label.category for label in statement.lost)
        return self.categories(named)

    # Changing

    def enter(self, entries: Sequence[Entry]) -> list[Statement]:
        """Add the journal's entries in order, and return each one's own statement."""
        if not entries:
            return []
        self.load(id for entry in entries for id in (entry.document, *entry.copies))
        statements = [self._as_statement(entry) for entry in entries]
        categories = self.categories_among(statements)
        self._load_texts(statement.digest for statement in statements)
        entered = []
        for entry, statement in zip(entries, statements, strict=True):
            self._keep_places(entry)
            statement = statement.within(categories)._replace(turn=self._next_turn())
            if entry.undoes:
                self._undo(statement, entry.undoes)
            else:
                self._decide(statement, entry.copies)
            self.spread([statement.digest])
            entered.append(statement)
        return entered

    def spread(self, digests: Sequence[int | None]) -> None:
        """Copy the latest reply on each of these texts to the documents that wait for it."""
        self._load_texts(digests)
        for digest in filter(None, digests):
            by_fields = defaultdict(list)
            for history in self._by_digest[digest]:
                by_fields[history.fields].append(history)
            for twins in by_fields.values():
                if len(twins) > 1:
                    self._spread_among(twins)

    def spread_to_arrivals(self) -> None:
        """Copy the replies to the documents that have come to wait with a text that was asked."""
        self.spread([digest for (digest,) in self._database.rows("history/find_asked_texts")])

    def changes(self) -> tuple[pa.Table, pa.Table]:
        """Return the standings that have changed, and all statements of the changed histories."""
        standings = []
        statements = []
        for id, history in self._histories.items():
            old_standing, old_statements = self._as_read[id]
            if history.statements != old_statements:
                statements += history.statements
            if history.digest is not None and (standing := history.standing()) != old_standing:
                standings.append(standing)
        return _as_table(standings, Standing._fields), _as_table(statements, Statement._fields)

    def save(self) -> bool:
        """Write the changed histories, and return whether there are any.

        Their standings go to the temporary table `outcomes`, which an `Edit` then stores.
        """
        standings, statements = self.changes()
        if standings.num_rows:
            self._database.append("outcomes", standings)
        if statements.num_rows:
            self._database.run("history/remove_statements", changed=statements)
            self._database.append("statements", statements)
        return bool(standings.num_rows or statements.num_rows)

    def _as_statement(self, entry: Entry) -> Statement:
        """Return an entry as a statement that has no turn yet, in the present edition's ids."""
        self.last_decision = max(self.last_decision, entry.id)
        digest = entry.text_digest or self._digest_of_old_entry(entry)
        edition = entry.edition
        if edition is None:
            edition = self.editions.of_generation(entry.generation)
        lapsed = None
        if digest is None:
            is_deleted = self[entry.document].digest is None
            lapsed = "the document was deleted" if is_deleted else "the document's text has changed"
        statement = Statement(
            document=entry.document,
            digest=digest,
            turn=0,
            made=datetime.fromisoformat(entry.decided).replace(tzinfo=None),
            author=REVIEWER,
            labels=tuple(entry.labels),
            edition=edition,
            run=self._run,
            gold=entry.kind == "gold",
            picked=entry.picked,
            asked=True,
            decision=entry.id,
            undoes=entry.undoes,
            reviewer=entry.reviewer,
            kind=entry.kind,
            old_labels=tuple(entry.old_labels),
            seen=entry.digest,
            lapsed=lapsed,
        )
        statement = self.editions.brought_up_to_date(statement)
        # An undo names a decision, and so holds whatever has become of its labels.
        return statement._replace(lapsed=None) if entry.undoes else statement

    def _digest_of_old_entry(self, entry: Entry) -> int | None:
        """Return the digest for an entry of format 2, if its document still has the text."""
        found = self._database.rows("history/find_digest", id=entry.document, seen=entry.digest)
        return found[0][0] if found else None

    def _keep_places(self, entry: Entry) -> None:
        """Keep a place before a decision for each row that it overruled and a rollback took back.

        If the same night is then run again, its rows do not come after the decision. A rollback
        takes back only the latest rows, so those that are still there are the first.
        """
        history = self[entry.document]
        still_there = len(history.from_source(entry.text_digest))
        for labels, edition in entry.source_statements[still_there:]:
            row = Statement(
                document=entry.document,
                digest=entry.text_digest,
                turn=self._next_turn(),
                made=None,
                author=SOURCE,
                labels=tuple(labels),
                edition=edition,
                run=self._run,
            )
            row = self.editions.brought_up_to_date(row)
            history.statements.append(row._replace(lapsed=ROLLED_BACK))

    def _next_turn(self) -> int:
        self.last_turn += 1
        return self.last_turn

    def _decide(self, decision: Statement, copies: Iterable[str]) -> None:
        self._add(decision)
        for taker in self.load(copies):
            # An ingest may have labelled it while the decision was being made.
            if decision.kind == "unfiled" or not taker.standing().is_first_hand:
                self._copy(decision, taker)

    def _undo(self, undo: Statement, decision: int) -> None:
        self._add(undo)
        for history, decided in self.holders(decision):
            if history.document != undo.document:
                copy = undo._replace(document=history.document, copied=True)
                self._add(copy._replace(labels=decided.old_labels or ()))

    def _spread_among(self, twins: list[History]) -> None:
        standings = [history.standing() for history in twins]
        replies = [
            history.reply()
            for history, standing in zip(twins, standings, strict=True)
            if standing.asked and not (standing.gold or standing.lost)
        ]
        latest = max(filter(None, replies), key=_order_of_replies, default=None)
        if latest is None:
            return
        for history, standing in zip(twins, standings, strict=True):
            has_later_copy = standing.copied and (standing.turn or 0) >= latest.turn
            if not (standing.is_first_hand or standing.is_drawn or has_later_copy):
                self._copy(latest, history)

    def _copy(self, reply: Statement, taker: History) -> None:
        copy = reply._replace(document=taker.document, copied=True, picked=False, run=self._run)
        if reply.decision:
            copy = copy._replace(old_labels=taker.standing().labels)
        self._add(copy)

    def _add(self, statement: Statement) -> None:
        self[statement.document].statements.append(statement)
        self._new_holders[statement.decision].add(statement.document)

    def _load_texts(self, digests: Iterable[int | None]) -> None:
        """Load the documents that a decision on one of these texts may bear on."""
        new_digests = set(filter(None, digests)) - self._loaded_digests
        if new_digests:
            self._loaded_digests |= new_digests
            texts = pa.table({"digest": pa.array(new_digests, pa.uint64())})
            self.load(id for (id,) in self._database.rows("history/find_related", wanted=texts))

    def _read(self, ids: list[str]) -> None:
        documents = id_table(ids)
        histories = {id: History(id, []) for id in ids}
        for row in self._database.rows("history/read_statements", wanted=documents):
            statement = _read_statement(row)
            histories[statement.document].statements.append(statement)
        standings = {}
        stored = self._database.rows("history/read_standings", wanted=documents)
        for *columns, fields, put_forward in stored:
            standing = Standing(*columns)
            standings[standing.document] = _with_tuples(standing)
            history = histories[standing.document]
            history.digest = standing.digest
            history.supplier = standing.supplier
            history.queue = standing.queue
            history.fields = fields
            history.put_forward = put_forward
            self._by_digest[standing.digest].append(history)
        self._histories |= histories
        for id, history in histories.items():
            self._as_read[id] = standings.get(id), list(history.statements)


def in_pieces(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Yield slices that are small enough for one ledger each."""
    for start in range(0, len(items), MOST_IN_MEMORY):
        yield items[start : start + MOST_IN_MEMORY]


def _order_of_replies(reply: Statement) -> tuple[int, bool, str]:
    """Rank the replies on a text, so that the order in which they are read does not matter."""
    return reply.turn, not reply.copied, reply.document


def _losses(standing: Standing) -> tuple[Labels, list[tuple[str, Labels]]]:
    return standing.labels, [(label.category, label.options) for label in standing.lost]


def _read_statement(row: tuple[Any, ...]) -> Statement:
    statement = Statement(*row)
    return statement._replace(
        labels=tuple(statement.labels),
        lost=_read_lost(statement.lost),
        said=_tuple_or_none(statement.said),
        old_labels=_tuple_or_none(statement.old_labels),
    )


def _with_tuples(standing: Standing) -> Standing:
    return standing._replace(labels=tuple(standing.labels), lost=_read_lost(standing.lost))


def _read_lost(structs: Iterable[Any]) -> tuple[Lost, ...]:
    return tuple(Lost(**struct | {"options": tuple(struct["options"])}) for struct in structs)


def _tuple_or_none(ids: Iterable[str] | None) -> Labels | None:
    return None if ids is None else tuple(ids)


def _as_table(rows: Sequence[tuple[Any, ...]], names: Sequence[str]) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    arrays = {
        name: pa.array(values, _COLUMN_TYPES.get(name, pa.string()))
        for name, values in zip(names, columns, strict=True)
    }
    return pa.table(arrays)
