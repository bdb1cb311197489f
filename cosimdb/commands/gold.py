"""Answer a store's gold sample as if it were new input."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cosimdb.commands.classify import Answerer
from cosimdb.records import Answer, Document
from cosimdb.store.documents import GoldDocument

GOLD_FOLDS = 10
"""With fewer, each fold is answered with fewer checks than real input is."""


def answer_gold(
    answerer: Answerer, gold: Iterable[GoldDocument]
) -> Iterator[tuple[Document, Answer]]:
    """Answer the gold sample in folds, so that no document is a check on its own text or rule."""
    validation = answerer.classifier.model.validation
    has_checks = len(validation.checks.id_hashes) or len(validation.rule_checks.id_hashes)
    fold_count = GOLD_FOLDS if has_checks else 1
    folds: list[list[GoldDocument]] = [[] for _ in range(fold_count)]
    for member in gold:
        folds[int(member.id_hash * fold_count)].append(member)
    for number, fold in enumerate(folds):
        others = answerer.classifier.without_checks([member.id_hash for member in fold])
        own = replace(answerer, classifier=others, warn=answerer.warn and number == 0)
        yield from own.answer_stream(member.document for member in fold)
