"""Read a store's gold sample, and answer it as if it were new input."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from cosimdb.commands.classify import Answerer
from cosimdb.records import Answer, Document, parse_fields

if TYPE_CHECKING:
    from cosimdb.store.database import Database

GOLD_FOLDS = 10
"""With fewer, each fold is answered with fewer checks than real input is."""


class GoldDocument(NamedTuple):
    document: Document  # its labels are category ids
    id_hash: float


def read_gold(database: Database) -> list[GoldDocument]:
    """Return the gold documents that can measure a model, with their fields and metadata."""
    gold = []
    for row in database.records("learn/read_gold", most=None):
        metadata = parse_fields(row["metadata"])
        fields = parse_fields(row["fields"])
        document = Document(row["id"], row["text"], tuple(row["labels"]), metadata, fields=fields)
        gold.append(GoldDocument(document, row["draw"]))
    return gold


def answer_gold(
    answerer: Answerer, gold: Iterable[GoldDocument]
) -> Iterator[tuple[Document, Answer]]:
    """Answer the gold sample in folds, so that no document is a check on its own text."""
    classifier = answerer.classifier
    checks = classifier.model.validation.checks
    fold_count = GOLD_FOLDS if len(checks.id_hashes) else 1
    folds: list[list[Document]] = [[] for _ in range(fold_count)]
    for document, id_hash in gold:
        folds[int(id_hash * fold_count)].append(document)
    check_folds = (checks.id_hashes * fold_count).astype(int)
    for fold, documents in enumerate(folds):
        others = classifier.with_checks(check_folds != fold)
        warn = answerer.warn and fold == 0
        yield from replace(answerer, classifier=others, warn=warn).answer_stream(documents)
