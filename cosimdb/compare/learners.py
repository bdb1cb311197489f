"""Train a contender on a store's documents, in memory, behind one interface."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cosimdb.categories import category_text
from cosimdb.compare.contenders import Contender
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.model.classifier import Classifier
from cosimdb.model.model import Model
from cosimdb.options import ClassifyOptions
from cosimdb.records import Answer, Inputs
from cosimdb.settings import Settings
from cosimdb.store.database import Database
from cosimdb.store.manifest import Manifest
from cosimdb.store.tables import read_taxonomy
from cosimdb.taxonomy import Taxonomy
from cosimdb.text.terms import Analyser, find_terms
from cosimdb.text.vocabulary import GrowingVocabulary
from cosimdb.text.words import split
from cosimdb.training.changes import read_changes
from cosimdb.training.pipeline import build_in_memory
from cosimdb.training.plan import make_plan
from cosimdb.workers import Workers

Labeller = Callable[[Inputs], list[list[str]]]
"""A trained contender. It returns the ids of each document's labels, the best first."""
Item = TypeVar("Item")

RAW_WORDS = Analyser(raw=True)
BATCH_SIZE = 2000
"""Larger batches of documents cost less overhead, and more memory."""


def learn(contender: Contender, database: Database, workers: Workers) -> Labeller:
    """Train the contender. This may write to the database, so that must be a copy."""
    if contender.settings is None:
        return _train_system(contender.title, database)
    model = build_in_memory(database, contender.settings, workers, contender.sets_without)
    return _model_labeller(model, workers)


def _model_labeller(model: Model, workers: Workers) -> Labeller:
    classifier = Classifier(model)
    options = ClassifyOptions(top=1)

    def label_batch(inputs: Inputs) -> list[list[str]]:
        ids = [""] * len(inputs.texts)
        answers = classifier.answer(ids, inputs, options, use_known=False)
        return [_labels_or_best_guess(answer) for answer in answers]

    def label(inputs: Inputs) -> list[list[str]]:
        batches = [inputs.take(rows) for rows in _batches(range(len(inputs.texts)))]
        return [labels for batch in workers.map(label_batch, batches) for labels in batch]

    return label


def _labels_or_best_guess(answer: Answer) -> list[str]:
    """Return an answer's labels. As in `evaluate`, its candidate stands in if it abstains."""
    return answer["labels"] or [candidate["category"] for candidate in answer["candidates"]]


class _Examples(NamedTuple):
    """What another system is trained on."""

    texts: list[str]
    labels: Lists  # each text's places in `category_ids`
    category_ids: list[str]  # the possible answers


def _read_examples(database: Database, taxonomy: Taxonomy) -> _Examples:
    """Return the labelled documents, and each category's name and description as one more."""
    plan = make_plan(database, Manifest(), None, Settings(), full=True)
    changes = read_changes(database, plan)
    answerable = np.flatnonzero(changes.categories.answerable)
    category_ids = [changes.categories.ids[number] for number in answerable]

    labelled = np.flatnonzero(changes.labels.lengths)
    texts = list(changes.inputs.take(labelled.tolist()).texts)
    described = []
    for number, id in zip(answerable.tolist(), category_ids, strict=True):
        text = category_text(taxonomy[id])
        if text:
            texts.append(text)
            described.append([number])
    numbers = ragged.stack([changes.labels.take(labelled), Lists.of(described)])
    places = Lists(numbers.starts, np.searchsorted(answerable, numbers.items))
    return _Examples(texts, places, category_ids)


def _train_system(name: str, database: Database) -> Labeller:
    """Train one of the other systems on plain counts of words."""
    from cosimdb.compare.systems import SYSTEMS, Corpus  # only these need scikit-learn

    taxonomy = read_taxonomy(database)
    texts, labels, category_ids = _read_examples(database, taxonomy)
    growing = GrowingVocabulary()
    counts = ragged.stack(_count_words(batch, growing) for batch in _batches(texts))
    vocabulary = growing.finished()
    width = len(growing) + 1  # never 0, even if no text has a word
    indicators = Csr(labels.starts, labels.items, np.ones(len(labels.items)))
    predict = SYSTEMS[name](
        Corpus(
            _to_scipy(counts, width),
            _to_scipy(indicators, len(category_ids)),
            category_ids,
            taxonomy,
        )
    )

    def label(inputs: Inputs) -> list[list[str]]:
        answers = []
        for batch in _batches(inputs.texts):
            terms = vocabulary.look_up(find_terms(split(batch), RAW_WORDS))
            known_terms = terms.keep(terms.columns >= 0)
            ranking = predict(_to_scipy(known_terms, width))
            for best in ranking[:, 0].tolist():
                answers.append([category_ids[best]] if best >= 0 else [])
        return answers

    return label


def _count_words(texts: Sequence[str], vocabulary: GrowingVocabulary) -> Csr:
    """Return the counts of the texts' words, and add the new words to the vocabulary."""
    terms = find_terms(split(texts), RAW_WORDS)
    return Csr(terms.starts, vocabulary.add(terms.hashes), terms.strengths)


def _batches(items: Sequence[Item]) -> list[Sequence[Item]]:
    """Return the items in batches. With no items, there is one empty batch."""
    starts = range(0, max(len(items), 1), BATCH_SIZE)
    return [items[start : start + BATCH_SIZE] for start in starts]


def _to_scipy(rows: Csr, width: int) -> Any:
    """Return the matrix as scikit-learn wants it: 64-bit values, and sorted 32-bit columns."""
    converted = Csr(rows.starts, rows.columns.astype(np.int32), rows.values.astype(np.float64))
    return converted.to_scipy(width).sorted_indices()
