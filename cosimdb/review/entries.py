"""A decision, and what it does to a document. Recording it and folding it in share this rule."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from cosimdb.store.database import Database


class Entry(NamedTuple):
    """A decision, or the undoing of one. The fields are columns of the table `decision_log`."""

    id: int
    decided: str
    reviewer: str | None
    document: str
    digest: str
    generation: int
    kind: str
    old_labels: list[str]
    labels: list[str]
    undoes: int | None = None


class Stored(NamedTuple):
    """A document, gold or not. Its fields and metadata are JSON."""

    id: str
    text: str
    digest: str
    labels: list[str]
    gold: bool
    unfiled: bool
    fields: str | None
    metadata: str | None


class Categories(NamedTuple):
    """What a decision must know of the taxonomy."""

    ids: Collection[str]
    revised: int  # the generation that the last revision made, or 0

    @classmethod
    def read(cls, database: Database, wanted: Iterable[str]) -> "Categories":
        ((ids, revised),) = database.rows("review/check_categories", ids=sorted(set(wanted)))
        return cls(set(ids), revised)


def obstacle(entry: Entry, document: Stored | None, categories: Categories) -> str | None:
    """Why the entry no longer fits the document, if it does not."""
    if document is None:
        return "the document was deleted"
    if document.digest != entry.digest:
        return "the document's text has changed"
    if categories.revised > entry.generation:  # an id may now stand for another category
        return "the taxonomy was revised"
    if document.labels not in (entry.old_labels, entry.labels):
        return "the document's labels have changed"
    if document.gold and entry.kind != "gold":
        return "the document is in the gold sample"
    if missing := [label for label in entry.labels if label not in categories.ids]:
        return f"the category {missing[0]!r} is not in the taxonomy"
    return None


def replay(
    database: Database, stored: Iterable[Stored], entries: list[Entry]
) -> tuple[dict[str, Stored], list[str | None]]:
    """The documents after these entries, and for each entry the reason if it lapsed."""
    documents = {document.id: document for document in stored}
    if not entries:
        return documents, []
    categories = Categories.read(database, (label for it in entries for label in it.labels))
    reasons = []
    for entry in entries:
        id = entry.document
        reasons.append(reason := obstacle(entry, documents.get(id), categories))
        if not reason:
            gold = entry.kind == "gold" and not entry.undoes
            documents[id] = documents[id]._replace(labels=entry.labels, gold=gold)
    return documents, reasons
