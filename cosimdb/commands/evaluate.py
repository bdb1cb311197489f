"""Measure a store's model on labelled files, on its gold sample, or on its held-out documents."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

from cosimdb.commands.access import Access
from cosimdb.commands.classify import answer_stream, read_all
from cosimdb.errors import CosimError
from cosimdb.evaluate import Outcome, summarise
from cosimdb.model.classifier import Classifier, Request
from cosimdb.options import AtMost
from cosimdb.readers.layout import Layout
from cosimdb.readers.resolver import Resolver
from cosimdb.records import Answer, Document
from cosimdb.store.versions import parse_fields
from cosimdb.taxonomy import Taxonomy

EVERY_CANDIDATE, KEPT_CANDIDATES, EXCERPT = 1000, 10, 400

Pairs = Iterable[tuple[Document, Answer]]


def evaluate(
    access: Access,
    sources: Sequence[Any],
    layout: Layout,
    request: Request,
    report: IO[bytes] | None,
) -> dict[str, Any]:
    classifier, request = access.classifier(), request._replace(top=AtMost(EVERY_CANDIDATE))
    categories = classifier.model.collection.categories
    taxonomy = categories.taxonomy()
    answering: Callable[[Request], Pairs] = partial(_held_out, access, classifier)
    tested = "the store's held-out documents"
    if sources or classifier.model.measures.gold_documents:
        documents: Iterable[Document] = (
            read_all(sources, layout, labelled=True, known=taxonomy) if sources else _gold(access)
        )
        documents = list(documents) if report else documents
        answering = partial(answer_stream, access, classifier, documents, explained=False)
        files = (
            Path(it).name if isinstance(it, str | Path) else "the given rows" for it in sources
        )
        tested = ", ".join(files) or "the store's gold sample"
    outcomes = judged(answering(request), taxonomy, request.level)
    counts = categories.documents_below if request.level else categories.documents
    sizes = dict(zip(categories.ids, counts.tolist(), strict=True))
    summary = summarise(outcomes, taxonomy, sizes, request.precision)
    if report:
        from cosimdb.report import AUTOMATED, render_report

        asked = (request._replace(top=1, precision=precision) for precision in AUTOMATED)
        trials = {it.precision or 0: judged(answering(it), taxonomy, it.level) for it in asked}
        page = render_report(
            outcomes, taxonomy, sizes, summary, access.folder.path.name, tested, trials
        )
        report.write(page.encode())
    return summary


def judged(pairs: Pairs, taxonomy: Taxonomy, level: int | None = None) -> list[Outcome]:
    """Each answer beside its true labels, with no more kept than the measures need."""
    resolver, outcomes = Resolver(taxonomy, add_categories=True), []
    for document, answer in pairs:
        truth, candidates = resolver.resolve(document), answer["candidates"]
        if level:
            lifted = (taxonomy.path(it)[:level][-1] if it in taxonomy else it for it in truth)
            truth = tuple(dict.fromkeys(lifted))
        reached = any(candidate["category"] in truth for candidate in candidates)
        del candidates[KEPT_CANDIDATES:]
        excerpt = Document(answer["id"], document.text[:EXCERPT], truth)
        outcomes.append(Outcome(excerpt, truth, answer, reached))
    return outcomes


def _gold(access: Access) -> list[Document]:
    with access.reading() as (_, database):
        rows = database.rows("learn/read_gold", most=None)
    return [
        Document(id, text, tuple(labels), fields=parse_fields(fields))
        for id, text, labels, fields, _ in rows
    ]


def _held_out(
    access: Access, classifier: Classifier, request: Request
) -> Iterator[tuple[Document, Answer]]:
    sample, ids = classifier.model.measures.held_out, classifier.model.collection.categories.ids
    if not len(sample.keys):
        raise CosimError("the store is too small to hold documents out. Give a labelled file.")
    with access.reading() as (_, database):
        rows = database.rows("inspect/read_documents", wanted={"key": sample.keys})
    stored = {key: (id, text) for key, id, text in rows}
    answers, _ = classifier.decide([""] * len(sample.keys), sample.ranking, request)
    for key, answer, labels in zip(
        sample.keys.tolist(), answers, sample.labels.tolist(), strict=True
    ):
        if key in stored:
            answer["id"], text = stored[key]
            yield Document(answer["id"], text, tuple(ids[number] for number in labels)), answer
