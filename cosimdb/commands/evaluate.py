"""Measure a store's model on labelled files, on its gold sample, or on its held-out documents."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from cosimdb.categories import Categories
from cosimdb.commands.access import Access
from cosimdb.commands.classify import Answerer, read_all
from cosimdb.commands.gold import answer_gold
from cosimdb.errors import CosimError
from cosimdb.evaluate import Outcome, summarise
from cosimdb.evaluate.measures import at_level
from cosimdb.evaluate.rules import RuleTally
from cosimdb.model.calibration import RankedSample
from cosimdb.model.classifier import Classifier
from cosimdb.model.model import Model
from cosimdb.options import EVERY_CANDIDATE, ClassifyOptions
from cosimdb.readers.layout import Layout
from cosimdb.readers.resolver import Resolver
from cosimdb.records import Document
from cosimdb.store.documents import read_by_key, read_gold
from cosimdb.taxonomy import Taxonomy
from cosimdb.writers.answers import Pair

# An outcome keeps only what the measures and the report need, so that large files fit in memory.
KEPT_CANDIDATES = 10
KEPT_CHARACTERS = 400
TALLIED_TOGETHER = 1000


def evaluate(
    access: Access,
    sources: Sequence[Any],
    layout: Layout,
    options: ClassifyOptions,
    report: IO[bytes] | None,
) -> dict[str, Any]:
    """Return the measures, and write the page of HTML to `report` if there is one."""
    classifier = access.classifier()
    categories = classifier.model.collection.categories
    taxonomy = categories.taxonomy()
    documents: Iterable[Document]
    if sources:
        keeps_rows = bool(classifier.model.rules.conditions.columns)
        documents = read_all(
            sources, layout, labelled=True, known=taxonomy, allows_none=True, keeps_rows=keeps_rows
        )
        if report:
            documents = list(documents)  # the report has them answered several times
        tested = ", ".join(map(_name, sources))
    elif classifier.model.validation.gold_documents:
        tested = "the store's gold sample"
    else:
        tested = "the store's held-out documents"

    def answers_with(options: ClassifyOptions) -> Iterator[Pair]:
        answerer = Answerer(access, classifier, options)
        if sources:
            return answerer.answer_stream(documents)
        if not classifier.model.validation.gold_documents:
            return _answer_held_out(access, classifier, options)
        with access.reading(journal=False) as (_, database):
            return answer_gold(answerer, read_gold(database))

    def outcomes_with(options: ClassifyOptions) -> list[Outcome]:
        return to_outcomes(answers_with(options), taxonomy, options.level)

    # All the candidates tell whether the model so much as considered a true label.
    pairs = answers_with(replace(options, top=EVERY_CANDIDATE))
    rules = classifier.model.rules
    tally = RuleTally(rules, categories)
    if len(rules):
        pairs = _tallied(pairs, tally, taxonomy)
        if not sources and not classifier.model.validation.gold_documents:
            tally.add(_decided_held_out(access, classifier.model))
    outcomes = to_outcomes(pairs, taxonomy, options.level)
    counts = categories.documents_below if options.level else categories.documents
    sizes = dict(zip(categories.ids, counts.tolist(), strict=True))
    summary = summarise(outcomes, taxonomy, sizes, options.precision)
    if len(rules):
        summary |= {"rules": len(rules), "by_rule": tally.rows()}
    if report:
        from cosimdb.report import AUTOMATED, render_report  # plain figures do not wait for Jinja

        trials = {
            precision: outcomes_with(replace(options, top=1, precision=precision))
            for precision in AUTOMATED
        }
        title = access.folder.path.name
        page = render_report(outcomes, taxonomy, sizes, summary, title, tested, trials)
        report.write(page.encode())
    return summary


def to_outcomes(
    pairs: Iterable[Pair], taxonomy: Taxonomy, level: int | None = None
) -> list[Outcome]:
    """Put each answer beside its document's true labels, or their ancestors at a `level`."""
    resolver = Resolver(taxonomy, add_categories=True)
    outcomes = []
    for document, answer in pairs:
        truth = at_level(resolver.resolve(document), taxonomy, level)
        candidates = answer["candidates"]
        reached = any(candidate["category"] in truth for candidate in candidates)
        del candidates[KEPT_CANDIDATES:]
        excerpt = Document(answer["id"], document.text[:KEPT_CHARACTERS], truth)
        outcomes.append(Outcome(excerpt, truth, answer, reached))
    return outcomes


def _tallied(pairs: Iterator[Pair], tally: RuleTally, taxonomy: Taxonomy) -> Iterator[Pair]:
    """Yield the pairs, and count the rules of each in the tally."""
    resolver = Resolver(taxonomy, add_categories=True)
    while chunk := list(islice(pairs, TALLIED_TOGETHER)):
        ruled = [document for document, answer in chunk if "rule" in answer]
        tally.add([document._replace(labels=resolver.resolve(document)) for document in ruled])
        yield from chunk


def _name(source: Any) -> str:
    return Path(source).name if isinstance(source, str | Path) else "the given rows"


def _answer_held_out(
    access: Access, classifier: Classifier, options: ClassifyOptions
) -> Iterator[Pair]:
    """Answer from the rankings that the retrain made while these documents were held out."""
    model = classifier.model
    sample = model.validation.held_out
    categories = model.collection.categories
    if not sample.size:
        cause = "the store is too small to hold documents out"
        if len(model.rules):
            cause += ", or rules decide them all"
        raise CosimError(f"{cause}. Give a labelled file.")
    sample, documents = _still_stored(access, sample, categories)
    ids = [str(document.id) for document in documents]
    rulings = model.rules.apply_to(documents, categories)
    answers = classifier.answer_ranked(ids, sample.ranking, rulings, options)
    return zip(documents, answers, strict=True)


def _decided_held_out(access: Access, model: Model) -> list[Document]:
    """Return the held-out documents that rules decide, which count for those rules alone."""
    every = model.validation.model_alone
    decided = every.take(np.flatnonzero(~np.isin(every.keys, model.validation.held_out.keys)))
    _, documents = _still_stored(access, decided, model.collection.categories)
    return documents


def _still_stored(
    access: Access, sample: RankedSample, categories: Categories
) -> tuple[RankedSample, list[Document]]:
    """Return a sample without those deleted since, and its documents with the labels it has."""
    with access.reading(journal=False) as (_, database):
        stored = read_by_key(database, sample.keys)
    sample = sample.take(np.flatnonzero(np.isin(sample.keys, list(stored))))
    documents = [
        stored[key]._replace(labels=tuple(categories.ids[label] for label in labels))
        for key, labels in zip(sample.keys.tolist(), sample.labels.tolist(), strict=True)
    ]
    return sample, documents
