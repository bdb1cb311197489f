"""Read the history that `export` wrote beside a document, by sql/inspect/export_documents.sql."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from cosimdb.store.history import AUTHORS, Labels, Lost, Statement

_MOST_TURNS = 2**30
"""Numbers must leave room for more in an INTEGER column."""
_TEXTS = ("reviewer", "kind", "seen", "lapsed")
_FLAGS = ("gold", "picked", "asked", "copied")
_NUMBERS = ("decision", "undoes")
_LISTS = ("said", "old_labels")


class ExportedHistory(NamedTuple):
    statements: list[Statement]
    supplier: str | None
    queue: str | None
    absent: bool  # only the statements were exported, since the document was not in the store


def parse_history(id: str, saved: Any) -> ExportedHistory:
    """Return a document's history from its JSON. Raise a ValueError if that has been damaged."""
    try:
        return ExportedHistory(
            statements=[_statement(id, statement) for statement in saved["statements"]],
            supplier=_one_of(
                saved.get("supplier"), None, "labelled", "unlabelled", "gold", "machine"
            ),
            queue=_one_of(saved.get("queue"), None, "unanswered", "drawn"),
            absent=bool(saved.get("absent")),
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(error) from None


def _statement(id: str, saved: Mapping[str, Any]) -> Statement:
    optional: dict[str, Any] = {}
    for name, value in saved.items():
        if name in _TEXTS:
            optional[name] = _text(value)
        elif name in _FLAGS:
            optional[name] = bool(value)
        elif name in _NUMBERS:
            optional[name] = _number(value, _MOST_TURNS)
        elif name in _LISTS:
            optional[name] = _labels(value)
    made = saved.get("made")
    digest = saved.get("digest")  # a text, since many programs round a JSON number this large
    return Statement(
        document=id,
        digest=digest and _number(digest, 2**64),
        turn=_number(saved["turn"], _MOST_TURNS),
        made=made and datetime.fromisoformat(made).replace(tzinfo=None),
        author=_one_of(saved["author"], *AUTHORS),
        labels=_labels(saved["labels"]),
        lost=tuple(map(_lost, saved.get("lost", ()))),
        **optional,
    )


def _lost(saved: Mapping[str, Any]) -> Lost:
    name = saved.get("name")
    suggestion = saved.get("suggestion")
    return Lost(
        category=_text(saved["category"]),
        name=name and _text(name),
        options=_labels(saved["options"]),
        complete=bool(saved["complete"]),
        suggestion=suggestion and _text(suggestion),
    )


def _labels(values: Any) -> Labels:
    if not isinstance(values, list):
        raise TypeError(values)
    return tuple(sorted(set(map(_text, values))))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def _number(value: Any, limit: int) -> int:
    number = int(value)
    if not 0 <= number < limit:
        raise ValueError(value)
    return number


def _one_of(value: Any, *allowed: str | None) -> Any:
    if value not in allowed:
        raise ValueError(value)
    return value
