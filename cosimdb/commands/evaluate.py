"""Measure a store's model on labelled files, on its gold sample, or on its held-out documents."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from cosimdb.commands.access import Access
from cosimdb.commands.classify import Answerer, read_all
from cosimdb.commands.gold import answer_gold, read_gold
from cosimdb.errors import CosimError
from cosimdb.evaluate import Outcome, summarise
from cosimdb.evaluate.measures import at_level
from cosimdb.model.classifier import Classifier
from cosimdb.options import ClassifyOptions
from cosimdb.readers.layout import Layout
from cosimdb.readers.resolver import Resolver
from cosimdb.records import Answer, Document
from cosimdb.taxonomy import Taxonomy

EVERY_CANDIDATE = 1000  # more than any method ranks, to tell whether it considered a true label
# An outcome keeps only what the measures and the report need, so that large files fit in memory.
KEPT_CANDIDATES = 10
KEPT_CHARACTERS = 400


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
        documents = read_all(sources, layout, labelled=True, known=taxonomy)
        if report:
            documents = list(documents)  # the report has them answered several times
        tested = ", ".join(map(_name, sources))
    elif classifier.model.validation.gold_documents:
        tested = "the store's gold sample"
    else:
        tested = "the store's held-out documents"

    def outcomes_with(options: ClassifyOptions) -> list[Outcome]:
        if sources:
            pairs = Answerer(access, classifier, options).answer_stream(documents)
        elif classifier.model.validation.gold_documents:
            with access.reading(journal=False) as (_, database):
                gold = read_gold(database)
            pairs = answer_gold(Answerer(access, classifier, options), gold)
        else:
            pairs = _answer_held_out(access, classifier, options)
        return to_outcomes(pairs, taxonomy, options.level)

    outcomes = outcomes_with(replace(options, top=EVERY_CANDIDATE))
    counts = categories.documents_below if options.level else categories.documents
    sizes = dict(zip(categories.ids, counts.tolist(), strict=True))
    summary = summarise(outcomes, taxonomy, sizes, options.precision)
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
    pairs: Iterable[tuple[Document, Answer]], taxonomy: Taxonomy, level: int | None = None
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


def _name(source: Any) -> str:
    return Path(source).name if isinstance(source, str | Path) else "the given rows"


def _answer_held_out(
    access: Access, classifier: Classifier, options: ClassifyOptions
) -> Iterator[tuple[Document, Answer]]:
    """Answer from the rankings that the retrain made while these documents were held out."""
    sample = classifier.model.validation.held_out
    category_ids = classifier.model.collection.categories.ids
    if not len(sample.keys):
        raise CosimError("the store is too small to hold documents out. Give a labelled file.")
    with access.reading(journal=False) as (_, database):
        rows = database.rows("inspect/read_documents", wanted={"key": sample.keys})
    stored = {key: (id, text) for key, id, text in rows}
    answers, _ = classifier.decide([""] * len(sample.keys), sample.ranking, options)
    for key, answer, labels in zip(
        sample.keys.tolist(), answers, sample.labels.tolist(), strict=True
    ):
        if key in stored:  # it may have been deleted since
            id, text = stored[key]
            answer["id"] = id
            yield Document(id, text, tuple(category_ids[label] for label in labels)), answer
