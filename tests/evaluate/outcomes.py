"""Outcomes and taxonomies written in a line."""

from cosimdb.evaluate import Outcome
from cosimdb.records import Category, Document
from cosimdb.taxonomy import Taxonomy


def outcome(truth, ranked, probability=0.5, *, text="", reached=True, **answer):
    """`truth` and `ranked` are category ids with spaces between them."""
    candidates = [
        {"category": category, "name": category, "path": [], "probability": probability / rank}
        for rank, category in enumerate(ranked.split(), 1)
    ]
    decision = "answered" if candidates else "abstained"
    defaults = {"id": "", "labels": ranked.split()[:1], "decision": decision}
    answer = defaults | {"candidates": candidates} | answer
    return Outcome(Document(None, text), tuple(truth.split()), answer, reached)


def taxonomy(**parents):
    return Taxonomy(Category(child, None, tuple(above.split())) for child, above in parents.items())
