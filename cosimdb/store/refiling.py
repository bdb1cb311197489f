"""Keep the history of labels in step with the taxonomy, and so the documents too."""

from collections.abc import Mapping
from typing import NamedTuple

import orjson

from cosimdb.store.editing import restating
from cosimdb.store.editions import Editions
from cosimdb.store.history import Labels, Standing
from cosimdb.store.ledger import Ledger, in_pieces
from cosimdb.store.tables import id_table
from cosimdb.store.transaction import Draft
from cosimdb.taxonomy import Crosswalk


class Loss(NamedTuple):
    """A label that a document has just lost."""

    document: str
    category: str
    options: Labels


class Refiled(NamedTuple):
    """What a crosswalk did to the documents."""

    moved: int  # the documents, gold ones apart, that got a new label and lost none
    unfiled: int  # those that lost a label
    gold_lost: int  # the gold documents that lost a label
    losses: list[Loss]


def refile(draft: Draft, crosswalk: Crosswalk) -> Refiled:
    """Make a new edition of the taxonomy, and put every statement into its ids."""
    if not crosswalk.moves:
        return Refiled(0, 0, 0, [])
    database = draft.database
    editions = Editions(database)
    editions.add(draft.manifest.number, editions.present, crosswalk.moves, crosswalk.reversed())
    names = crosswalk.old_names()
    ids = [id for (id,) in database.rows("history/find_revised", wanted=id_table(crosswalk.moves))]
    moved = 0
    unfiled = 0
    gold_lost = 0
    losses: list[Loss] = []
    with restating(database, draft.manifest):
        for some_ids in in_pieces(ids):
            ledger = Ledger(database)
            for history in ledger.load(some_ids):
                before = history.standing()
                history.statements = [
                    editions.follow(statement, crosswalk.moves, names)
                    for statement in history.statements
                ]
                after = history.standing()
                new_losses = _new_losses(before, after)
                losses += new_losses
                if after.gold:
                    gold_lost += bool(new_losses)
                elif new_losses:
                    unfiled += 1
                else:
                    moved += any(label in crosswalk.moves for label in before.labels)
            ledger.save()
    _move_guesses(draft, crosswalk)
    return Refiled(moved, unfiled, gold_lost, losses)


def add_suggestions(draft: Draft, suggestions: Mapping[Loss, str | None]) -> None:
    """Note beside each lost label the category that is suggested in its place."""
    with restating(draft.database, draft.manifest):
        for losses in in_pieces(list(suggestions)):
            ledger = Ledger(draft.database)
            for history in ledger.load(loss.document for loss in losses):
                for place, statement in enumerate(history.statements):
                    lost = []
                    for label in statement.lost:
                        loss = Loss(history.document, label.category, label.options)
                        suggestion = suggestions.get(loss, label.suggestion)
                        lost.append(label._replace(suggestion=suggestion))
                    history.statements[place] = statement._replace(lost=tuple(lost))
            ledger.save()


def settle(draft: Draft) -> None:
    """Finish a change to the documents or the taxonomy, once both are saved.

    Labels whose categories have returned hold again, and waiting copies take their texts' replies.
    """
    database = draft.database
    run = draft.manifest.number
    ids = [id for (id,) in database.rows("history/find_missing", run=run)]
    with restating(database, draft.manifest):
        for some_ids in in_pieces(ids):
            ledger = Ledger(database)
            histories = ledger.load(some_ids)
            statements = [statement for history in histories for statement in history.statements]
            categories = ledger.categories_among(statements)
            for history in histories:
                history.statements = [
                    statement.within(categories) for statement in history.statements
                ]
            ledger.save()
    with restating(database, draft.manifest):
        ledger = Ledger(database, run)
        ledger.spread_to_arrivals()
        ledger.save()


def _new_losses(before: Standing, after: Standing) -> list[Loss]:
    return [
        Loss(after.document, label.category, label.options)
        for label in after.lost
        if label.category in before.labels
    ]


def _move_guesses(draft: Draft, crosswalk: Crosswalk) -> None:
    """Put the model's verdicts and guesses into the new ids."""
    heirs = {old: crosswalk.sole_target(old) for old in crosswalk.moves}
    moves = orjson.dumps(heirs).decode()
    draft.database.run("ingest/move_verdicts", moves=moves)
    draft.database.run("ingest/move_guesses", moves=moves)
