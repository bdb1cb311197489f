"""Turn the rows of an ingest into statements, and work out the standings that they lead to.

SQL deals with most rows: those that repeat what holds, and those of documents with no history. The
others are *contested*, and `History.hear` weighs each against its document's history.
"""

from datetime import UTC, datetime
from typing import NamedTuple

import orjson

from cosimdb.store.database import Database
from cosimdb.store.exported_history import ExportedHistory, parse_history
from cosimdb.store.history import MACHINE, SOURCE, History, Statement
from cosimdb.store.ledger import Ledger, in_pieces
from cosimdb.store.tables import id_table


class _Row(NamedTuple):
    """A row of sql/ingest/read_contested.sql."""

    id: str
    digest: int | None  # None if an export has only the document's history
    labels: list[str]
    author: str | None  # None if it has no labels to give
    picked: bool
    asked: bool
    kind: str | None
    supplier: str | None
    queue: str | None
    history: str | None  # JSON, from an export


class Hearing:
    """Hears the table `incoming`. It writes statements, and fills the table `outcomes`."""

    def __init__(self, database: Database, run: int, kind: str, sync: bool) -> None:
        self.upheld = 0  # the rows whose labels gave way to a person's
        self.has_news = False  # some history or standing has changed

        self._database = database
        self._run = run
        self._kind = kind
        self._sync = sync
        self._made = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
        ledger = Ledger(database)
        self._turn = ledger.last_turn + 1
        self._edition = ledger.editions.present
        self._last_decision = ledger.last_decision
        self._decision_offset = 0

    def hear_all(self) -> None:
        database = self._database
        if not database.run("ingest/find_news", kind=self._kind, sync=self._sync):
            return
        if database.run("ingest/count_first_labels"):
            database.run("ingest/mark_picked")
        contested = [id for (id,) in database.rows("ingest/list_contested")]
        if self._last_decision and self._has_clashing_decisions():
            self._decision_offset = self._last_decision
        if database.run("ingest/simple_outcomes", turn=self._turn, gold=self._kind == "gold"):
            self.has_news = True
            database.run(
                "ingest/simple_statements", made=self._made, edition=self._edition, run=self._run
            )
        for ids in in_pieces(contested):
            ledger = Ledger(database, self._run)
            ledger.load(ids)
            for row in map(
                _Row._make, database.rows("ingest/read_contested", wanted=id_table(ids))
            ):
                self._hear(row, ledger[row.id])
            self.has_news |= ledger.save()

    def _hear(self, row: _Row, history: History) -> None:
        if row.digest is not None and row.digest != history.digest:
            history.digest = row.digest
            history.supplier = row.supplier
            history.queue = row.queue
        if row.history:
            self._hear_exported(row, parse_history(row.id, orjson.loads(row.history)), history)
        elif row.author:
            self._weigh(self._statement(row, row.author, history), history)

    def _weigh(self, statement: Statement, history: History) -> None:
        history.hear(statement, self._sync)
        standing = history.standing()
        gave_way = standing.asked or standing.author != statement.author
        if gave_way and standing.labels != statement.labels:
            self.upheld += 1

    def _statement(self, row: _Row, author: str, history: History) -> Statement:
        """Return the statement that a row would make. sql/ingest/simple_*.sql do the same."""
        gold = self._kind == "gold"
        later_turns = [statement.turn + 1 for statement in history.statements]
        return Statement(
            document=row.id,
            digest=row.digest,
            turn=max([self._turn, *later_turns]),  # a restored history brings its own turns
            made=self._made,
            author=author,
            labels=tuple(row.labels),
            edition=self._edition,
            run=self._run,
            gold=gold,
            picked=row.picked and author == SOURCE and not gold,
            asked=row.asked and author == SOURCE,
            kind=row.kind,
        )

    def _hear_exported(self, row: _Row, exported: ExportedHistory, history: History) -> None:
        """Restore an export's history, and hear only what its row adds, such as an edit."""
        is_restored = not history.statements
        if is_restored:
            self._restore(exported, history)
        if row.author is None:
            return
        statement = self._statement(row, row.author, history)
        original = History(row.id, exported.statements, exported.digest)
        holding = original.holding()
        if holding is None or statement.gold:  # the export has nothing to say of these labels
            self._weigh(statement, history)
            return
        statement = statement._replace(gold=original.standing().gold)
        if statement.labels == holding.labels:
            is_known = any(_is_same(holding, known) for known in history.statements)
            if not is_known or row.digest != exported.digest:
                author = MACHINE if holding.author == MACHINE else SOURCE
                self._weigh(statement._replace(author=author), history)
        elif is_restored:
            history.statements.append(statement)  # an edit holds, even if it repeats the source
        else:
            self._weigh(statement, history)

    def _restore(self, exported: ExportedHistory, history: History) -> None:
        history.statements += [self._as_own(statement) for statement in exported.statements]
        if not exported.absent:
            history.supplier = exported.supplier
            history.queue = exported.queue

    def _as_own(self, statement: Statement) -> Statement:
        """Return an exported statement as one of this store's."""
        return statement._replace(
            edition=self._edition,
            run=self._run,
            decision=statement.decision and statement.decision + self._decision_offset,
            undoes=statement.undoes and statement.undoes + self._decision_offset,
        )

    def _has_clashing_decisions(self) -> bool:
        """Return whether an exported decision has the number of another one in this store."""
        histories = self._database.rows("ingest/read_exported_decisions")
        if not histories:
            return False
        stored = {number: rest for number, *rest in self._database.rows("history/list_decisions")}
        for id, saved in histories:
            for statement in parse_history(id, orjson.loads(saved)).statements:
                identity = [statement.made, statement.digest]
                if stored.get(statement.decision, identity) != identity:
                    return True
        return False


def _is_same(one: Statement, other: Statement) -> bool:
    """Return whether two statements are one, though a revision may have changed the ids in it."""
    if (one.digest, one.author, one.made) != (other.digest, other.author, other.made):
        return False
    return (one.said or one.labels) == (other.said or other.labels)
