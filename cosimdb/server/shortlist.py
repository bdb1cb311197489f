"""The categories that a reviewer is offered for a document."""

from collections.abc import Mapping, Sequence
from typing import Any

from cosimdb.server.served import Store
from cosimdb.store.schema import statement


def shortlist(store: Store, document: Mapping[str, Any], offer: Sequence[str]) -> dict[str, Any]:
    """Its labels, the offered ids and the model's candidates, as far as they are categories now."""
    answer = store.classify_text(document["text"], fields=document["fields"], warn=False)
    candidates = answer["candidates"] if answer["labels"] else []
    guessed = {it["category"]: it["probability"] for it in candidates}
    ids = list(dict.fromkeys([*document["labels"], *offer, *guessed]))
    if document["labels"]:  # the model has learnt them, so its figures would only repeat them
        guessed = {}
    named = {row["id"]: row for row in store.sql(statement("review/names"), {"ids": ids})}
    options = [named[id] | {"probability": guessed.get(id)} for id in ids if id in named]
    options.sort(key=lambda option: -(option["probability"] or 0))
    return {"options": options, "calibrated": answer.get("calibrated", True)}
