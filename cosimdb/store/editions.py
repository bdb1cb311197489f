"""The editions of a taxonomy, by which a category's id is read as it was meant.

Each revision makes an edition from the present one. A rollback makes one from the edition that it
returns to. So they form a tree, and a way leads from any edition to the present one: back through
the revisions that were undone, and forward through the others.
"""

from collections.abc import Mapping
from typing import NamedTuple

import orjson

from cosimdb.store.database import Database
from cosimdb.store.history import Precedent, Statement, moved
from cosimdb.taxonomy import Moves

FIRST = 0
APPLIED_MOVES = "applied_moves"
"""In `Manifest.remembered`: the rows of earlier crosswalks whose old ids are still in use."""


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
        self._undone: dict[int, list[Edition]] = {}  # what `_undone_since` has returned

    @property
    def present(self) -> int:
        return max(self._editions, default=FIRST)

    def of_generation(self, number: int) -> int:
        """Return the edition that a generation had."""
        return max((run for run in self._editions if run <= number), default=FIRST)

    def add(self, run: int, parent: int, forward: Moves, back: Moves) -> None:
        """Make a new edition the present one, or give a known one its moves."""
        self._database.run("history/remove_edition", run=run)
        self._editions[run] = Edition(run, parent, forward, back)
        self._undone.clear()
        self._database.run(
            "history/add_edition",
            run=run,
            parent=parent,
            forward=orjson.dumps(forward).decode(),
            back=orjson.dumps(back).decode(),
        )

    def revisions_since(self, earlier: int) -> list[Edition]:
        """Return the editions from an earlier one to the present that may have moved an id."""
        shared = {edition.run for edition in self._line(earlier)}
        line = self._line(self.present)
        return [edition for edition in line if edition.run not in shared and edition.forward != {}]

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
        said = statement.labels if statement.said is None else statement.said
        for edition in self._undone_since(statement.edition):
            forward = edition.forward or {}
            if any(moves.get(old) == new for old, new in forward.items()):
                return statement.after(moves, names, Precedent(forward, said))
            said = moved(said, edition.back or {})
        return statement.after(moves, names)

    def _way_from(self, start: int) -> list[Moves] | None:
        """Return the moves that lead from an edition to the present one, if all are known."""
        if start != FIRST and start not in self._editions:
            return None
        steps = [edition.back for edition in self._undone_since(start)]
        steps += [edition.forward for edition in reversed(self.revisions_since(start))]
        known = [moves for moves in steps if moves is not None]
        return known if len(known) == len(steps) else None

    def _undone_since(self, start: int) -> list[Edition]:
        """Return those of an edition and its ancestors that were rolled back, the latest first."""
        if start not in self._undone:
            kept = {edition.run for edition in self._line(self.present)}
            line = self._line(start)
            self._undone[start] = [edition for edition in line if edition.run not in kept]
        return self._undone[start]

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
