"""Classify streams of documents in bounded memory, and evaluate the answers."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from cosimdb.commands.access import Access
from cosimdb.errors import CosimError
from cosimdb.model.classifier import Classifier, Request, field_caveats, top_caveats
from cosimdb.options import DEFAULT_TOP
from cosimdb.records import Answer, Document, Inputs, batches, text_id
from cosimdb.workers import rarely_collecting

if TYPE_CHECKING:
    from cosimdb.writers.answers import AnswerColumns

log = logging.getLogger("cosimdb")
FIRST_BATCH, BATCH, EXPLAINED_BATCH, BATCH_CHARACTERS = 1000, 8000, 1000, 4_000_000
ENCODED_BATCH = 200  # an encoder is so slow that even a small file must fill every core
MOST_WARNINGS = 100
MANY_UNFAMILIAR, FEWEST_UNFAMILIAR = 0.15, 10
"""Of texts like the measured ones, a twentieth is marked."""


def checked_request(top: int, precision: float | None, level: int | None) -> Request:
    if top < 1:
        raise CosimError(f"--top must be at least 1, not {top}.")
    if precision is not None and not 0 < precision < 1:
        raise CosimError(f"the precision lies between 0 and 1, such as 0.95, not {precision}.")
    if level is not None and level < 1:
        raise CosimError(f"--level counts from 1, the top of the hierarchy, and cannot be {level}.")
    return Request(top, precision, level)


def caveats(
    classifier: Classifier, top: int, level: int | None, fields: Iterable[str]
) -> list[str]:
    """Return a message for each part of a request that the model cannot meet."""
    return top_caveats(classifier, top, level) + field_caveats(classifier, fields)


def answer_one(access: Access, document: Document, request: Request, explained: bool) -> Answer:
    classifier = access.classifier()
    for caveat in caveats(classifier, request.top, request.level, document.fields):
        # Single texts come in loops, which would flood the log.
        if caveat not in classifier.warned and len(classifier.warned) < MOST_WARNINGS:
            classifier.warned.add(caveat)
            log.warning("%s", caveat)
    ids, inputs = _job([document])
    answers = classifier.answer(ids, inputs, request)
    if explained:
        _explain(access, classifier, inputs, answers, request)
    return answers[0]


def answer_stream(
    access: Access,
    classifier: Classifier,
    documents: Iterable[Document],
    request: Request,
    explained: bool,
) -> Iterator[tuple[Document, Answer]]:
    """One model answers the whole stream, even if another is published meanwhile."""
    under_way: deque[list[Document]] = deque()
    sizes = (FIRST_BATCH, EXPLAINED_BATCH if explained else BATCH, BATCH_CHARACTERS)
    if classifier.model.collection.settings.encoder:
        sizes = (ENCODED_BATCH, ENCODED_BATCH, BATCH_CHARACTERS)

    def jobs() -> Iterator[tuple[list[str], Inputs, Request]]:
        seen: set[str] = set()
        for batch in batches(documents, *sizes):
            ids, inputs = _job(batch)
            new_fields = set().union(*inputs.fields or ()) - seen
            seen |= new_fields
            for caveat in field_caveats(classifier, new_fields):
                log.warning("%s", caveat)
            under_way.append(batch)
            yield ids, inputs, request

    for caveat in top_caveats(classifier, request.top, request.level):
        log.warning("%s", caveat)
    if request.precision:
        classifier.policy(request)
    done = unfamiliar = 0
    for answers in access.workers.spread(_answer, classifier, jobs(), tuple):
        batch = under_way.popleft()
        if explained:
            _explain(access, classifier, Inputs.of(batch), answers, request)
        done += len(batch)
        unfamiliar += sum("unfamiliar" in answer for answer in answers) if request.precision else 0
        access.workers.progress("Classifying", done, None)
        yield from zip(batch, answers, strict=True)
    if unfamiliar > max(MANY_UNFAMILIAR * done, FEWEST_UNFAMILIAR):
        log.warning(
            "%.0f%% of these texts are unlike the documents that the model was measured on, so the "
            "precision may not hold. A sample of them, given to `ingest --gold`, would measure it.",
            100 * unfamiliar / done,
        )


def read_all(
    sources: Sequence[Any], layout: Any, labelled: bool, **options: Any
) -> Iterator[Document]:
    from cosimdb.readers.documents.sources import read_documents

    return chain.from_iterable(
        read_documents(source, layout, labelled=labelled, **options) for source in sources
    )


def answer_to_file(
    access: Access,
    sources: Sequence[Any],
    layout: Any,
    request: Request,
    explained: bool,
    output: Any,
    format: str | None,
) -> None:
    """Classify the sources, and write the answers to the output."""
    from cosimdb.readers.documents.sources import read_documents
    from cosimdb.readers.fields import OriginalColumns
    from cosimdb.readers.reading import Reading
    from cosimdb.writers.answers import write_answers
    from cosimdb.writers.outputs import choose_format

    format = choose_format(format, output)
    classifier = access.classifier()
    originals = [OriginalColumns(typed=format == "parquet") for _ in sources]
    documents = chain.from_iterable(
        read_documents(source, layout, labelled=False, reading=Reading(original=original))
        for source, original in zip(sources, originals, strict=True)
    )
    pairs = answer_stream(access, classifier, documents, request, explained)
    write_answers(pairs, format, output, answer_columns(classifier, request, explained), originals)


def answer_frame(access: Access, frame: Any, layout: Any, request: Request, explained: bool) -> Any:
    """Return a copy of the frame with the answers beside its rows."""
    from cosimdb.writers.frames import with_answers

    classifier = access.classifier()

    def classify(rows: Any) -> Iterator[Answer]:
        documents = read_all([rows], layout, labelled=False)
        pairs = answer_stream(access, classifier, documents, request, explained)
        return (answer for _, answer in pairs)

    return with_answers(frame, classify, answer_columns(classifier, request, explained))


def answer_columns(classifier: Classifier, request: Request, explained: bool) -> "AnswerColumns":
    """Return the columns for `top` candidates, less those of a large `top` that none can fill."""
    from cosimdb.writers.answers import AnswerColumns

    candidates = request.top
    if candidates > DEFAULT_TOP:
        candidates = min(candidates, max(classifier.most_candidates(request.level), DEFAULT_TOP))
    return AnswerColumns(candidates, explained)


def _job(documents: list[Document]) -> tuple[list[str], Inputs]:
    return [it.id or text_id(it.text, it.fields) for it in documents], Inputs.of(documents)


def _answer(classifier: Classifier, job: Any) -> list[Answer]:
    with rarely_collecting():
        return classifier.answer(*job)


def _explain(
    access: Access, classifier: Classifier, inputs: Inputs, answers: list, request: Request
) -> None:
    from cosimdb.model.explanations import explain

    with access.reading() as (_, database):
        explain(classifier.model, database, inputs, answers, classifier.levels[request.level])
