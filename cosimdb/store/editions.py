"""The editions of a taxonomy, by which a category's id is read as it was meant.

Each revision makes an edition from the present one. A rollback makes one from the edition that it
returns to. So they form a tree, and a way leads from any edition to the present one: back through
the revisions that were undone, and forward through the others.
"""

from collections.abc import Mapping
from typing import NamedTuple

import orjson

from cosimdb.store.database import Database
from cosimdb.store.history import Statement
from cosimdb.taxonomy import Moves

FIRST = 0


class Edition(NamedTuple):
    """A row of the table `editions`. Stores of formats 1 and 2 did not keep the moves."""

    run: int
    parent: int
    forward: Moves | None
    back: Moves | None


class Editions:
    """A store's editions, each known by the run that made it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._editions = {
            run: Edition(run, parent, _parse(forward), _parse(back))
            for run, parent, forward, back in database.rows("history/read_editions")
        }
        self._undone_moves: dict[int, Moves] = {}  # by edition, as `follow` has needed them

    @property
    def present(self) -> int:
        return max(self._editions, default=FIRST)

    def of_generation(self, number: int) -> int:
        """Return the edition that a generation had."""
        return max((run for run in self._editions if run <= number), default=FIRST)

    def add(self, run: int, parent: int, forward: Moves, back: Moves) -> None:
        """Make a new edition the present one."""
        self._editions[run] = Edition(run, parent, forward, back)
        self._undone_moves.clear()
        self._database.run(
            "history/add_edition",
            run=run,
            parent=parent,
            forward=orjson.dumps(forward).decode(),
            back=orjson.dumps(back).decode(),
        )

    def brought_up_to_date(self, statement: Statement) -> Statement:
        """Return a statement that has the ids of its own edition, in those of the present one."""
        if statement.edition == self.present:
            return statement
        way = self._way_from(statement.edition)
        if way is None:
            return statement._replace(lapsed="the taxonomy was revised")
        for moves in way:
            statement = self.follow(statement, moves, names={})
        return statement

    def follow(self, statement: Statement, moves: Moves, names: Mapping[str, str]) -> Statement:
        """Return a statement after one step on the way to the present edition."""
        if statement.edition not in self._undone_moves:
            undone: dict[str, tuple[str, ...]] = {}
            for edition in self._undone_since(statement.edition):
                undone |= edition.forward or {}
            self._undone_moves[statement.edition] = undone
        return statement.after(moves, names, self._undone_moves[statement.edition])

    def _way_from(self, start: int) -> list[Moves] | None:
        """Return the moves that lead from an edition to the present one, if all are known."""
        if start != FIRST and start not in self._editions:
            return None
        shared = {edition.run for edition in self._line(start)}
        ahead = [edition for edition in self._line(self.present) if edition.run not in shared]
        steps = [edition.back for edition in self._undone_since(start)]
        steps += [edition.forward for edition in reversed(ahead)]
        known = [moves for moves in steps if moves is not None]
        return known if len(known) == len(steps) else None

    def _undone_since(self, start: int) -> list[Edition]:
        """Return those of an edition and its ancestors that were rolled back, the latest first."""
        kept = {edition.run for edition in self._line(self.present)}
        return [edition for edition in self._line(start) if edition.run not in kept]

    def _line(self, run: int) -> list[Edition]:
        """Return an edition and its ancestors, the latest first."""
        line = []
        while run in self._editions:
            line.append(self._editions[run])
            run = self._editions[run].parent
        return line


def _parse(stored: str | None) -> Moves | None:
    if stored is None:
        return None
    return {old: tuple(new) for old, new in orjson.loads(stored).items()}
