"""Measure a store's model on labelled files, or on its own held-out documents."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from cosimdb.api.access import Access
from cosimdb.api.answering import answer_stream, read_all
from cosimdb.classify.classifier import Classifier, Request, to_ranked
from cosimdb.errors import CosimError
from cosimdb.evaluate import Outcome, summarise
from cosimdb.kernels import ragged
from cosimdb.readers import Layout, Resolver
from cosimdb.records import Answer, Document
from cosimdb.taxonomy import Taxonomy

EVERY_CANDIDATE, KEPT_CANDIDATES, EXCERPT = 1000, 10, 400


def evaluate(
    access: Access,
    sources: Sequence[Any],
    layout: Layout,
    precision: float | None,
    report: Path | None,
) -> dict[str, Any]:
    classifier, request = access.classifier(), Request(EVERY_CANDIDATE, precision)
    basis = classifier.model.basis
    taxonomy = basis.catalogue.taxonomy()
    if sources:
        documents = read_all(sources, layout, labelled=True)
        pairs = answer_stream(access, classifier, documents, request, explained=False)
    else:
        pairs = _held_out(access, classifier, request)
    outcomes = judged(pairs, taxonomy)
    sizes = dict(zip(basis.catalogue.ids, basis.category_documents.tolist(), strict=True))
    summary = summarise(outcomes, taxonomy, sizes, precision)
    if report:
        from cosimdb.report import render_report

        page = render_report(outcomes, taxonomy, sizes, summary, access.folder.path.name)
        report.write_text(page, encoding="utf-8")
    return summary


def judged(pairs: Iterable[tuple[Document, Answer]], taxonomy: Taxonomy) -> list[Outcome]:
    """Each answer beside its true labels, with no more kept than the measures need."""
    resolver, outcomes = Resolver(taxonomy, add_categories=True), []
    for document, answer in pairs:
        truth, candidates = resolver.resolve(document), answer["candidates"]
        reached = any(candidate["category"] in truth for candidate in candidates)
        del candidates[KEPT_CANDIDATES:]
        excerpt = Document(answer["id"], document.text[:EXCERPT], truth)
        outcomes.append(Outcome(excerpt, truth, answer, reached))
    return outcomes


def _held_out(
    access: Access, classifier: Classifier, request: Request
) -> Iterator[tuple[Document, Answer]]:
    held_out, ids = classifier.model.calibration.held_out, classifier.model.basis.catalogue.ids
    if not len(held_out.keys):
        raise CosimError("the store is too small to hold documents out. Give a labelled file.")
    with access.reading() as (_, database):
        rows = database.rows("inspect/read_documents", wanted={"key": held_out.keys})
    stored = {key: (id, text) for key, id, text in rows}
    rankings = to_ranked(held_out.categories, held_out.probabilities, held_out.wanted)
    labels = ragged.as_lists(held_out.labels)
    for key, ranked, numbers in zip(held_out.keys.tolist(), rankings, labels, strict=True):
        if key in stored:
            id, text = stored[key]
            document = Document(id, text, tuple(ids[number] for number in numbers))
            yield document, classifier.decide(id, ranked, request)
