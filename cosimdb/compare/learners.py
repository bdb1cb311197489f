"""Train a contender on a store's documents, in memory, behind one interface."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cosimdb.categories import category_text
from cosimdb.compare.contenders import Contender
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.model.classifier import Classifier
from cosimdb.model.model import Model
from cosimdb.options import ClassifyOptions
from cosimdb.records import Inputs
from cosimdb.settings import Settings
from cosimdb.store.database import Database
from cosimdb.store.editing import read_taxonomy
from cosimdb.store.manifest import Manifest
from cosimdb.text.terms import Analyser, find_terms
from cosimdb.text.vocabulary import GrowingVocabulary
from cosimdb.text.words import split
from cosimdb.training.changes import read_changes
from cosimdb.training.pipeline import build_in_memory
from cosimdb.training.plan import make_plan
from cosimdb.workers import Workers

Labeller = Callable[[Inputs], list[list[str]]]
"""From documents to the ids of each one's labels, the best first."""

RAW_WORDS = Analyser(raw=True)
BATCH = 2000


def learn(contender: Contender, database: Database, workers: Workers) -> Labeller:
    if contender.settings:
        return _model_labeller(build_in_memory(database, contender.settings, workers), workers)
    return _system_labeller(contender.title, database)


def _model_labeller(model: Model, workers: Workers) -> Labeller:
    classifier = Classifier(model)
    options = ClassifyOptions(top=1)

    def label(inputs: Inputs) -> list[list[str]]:
        answers = classifier.answer([""] * len(inputs.texts), inputs, options, use_known=False)
        # As in `evaluate`, the best guess stands in where the model holds back.
        return [it["labels"] or [best["category"] for best in it["candidates"]] for it in answers]

    def label_all(inputs: Inputs) -> list[list[str]]:
        batches = [inputs.take(rows) for rows in _batches(range(len(inputs.texts)))]
        return [labels for batch in workers.map(label, batches) for labels in batch]

    return label_all


def _system_labeller(name: str, database: Database) -> Labeller:
    from cosimdb.compare.systems import SYSTEMS, Corpus

    taxonomy = read_taxonomy(database)
    change = read_changes(database, make_plan(database, Manifest(), None, Settings(), full=True))
    labelled = np.flatnonzero(change.labels.lengths)
    texts, labels = (
        change.inputs.take(labelled.tolist()).texts,
        change.labels.take(labelled),
    )
    ids, answers = change.categories.ids, np.flatnonzero(change.categories.answerable)
    # A category's name or description is one more example of it.
    described = {n: words for n in answers.tolist() if (words := category_text(taxonomy[ids[n]]))}
    labels = ragged.stack([labels, Lists.of([[number] for number in described])])
    growing, examples = GrowingVocabulary(), [*texts, *described.values()]
    found = (find_terms(split(batch), RAW_WORDS) for batch in _batches(examples))
    counts = ragged.stack(Csr(it.starts, growing.add(it.hashes), it.strengths) for it in found)
    vocabulary, width = growing.finished(), len(growing) + 1
    filed = _marks(Lists(labels.starts, np.searchsorted(answers, labels.items)), len(answers))
    categories = [ids[number] for number in answers]
    predict = SYSTEMS[name](Corpus(_matrix(counts, width), filed, categories, taxonomy))

    def label(texts: Sequence[str]) -> list[list[str]]:
        terms = vocabulary.look_up(find_terms(split(texts), RAW_WORDS))
        firsts = predict(_matrix(terms.keep(terms.columns >= 0), width))[:, 0]
        return [[categories[first]] if first >= 0 else [] for first in firsts.tolist()]

    return lambda inputs: [row for batch in _batches(inputs.texts) for row in label(batch)]


def _batches(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[first : first + BATCH] for first in range(0, len(items) or 1, BATCH)]


def _marks(lists: Lists, width: int) -> Any:
    return _matrix(Csr(*lists, np.ones(len(lists.items))), width)


def _matrix(rows: Csr, width: int) -> Any:
    from scipy.sparse import csr_array  # it comes with the systems' extra

    parts = rows.values.astype(float), rows.columns.astype(np.int32), rows.starts.astype(np.int32)
    return csr_array(parts, (rows.height, width)).sorted_indices()
