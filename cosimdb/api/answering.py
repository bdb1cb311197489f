"""Classify streams of documents in bounded memory, and evaluate the answers."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from cosimdb.api.access import Access
from cosimdb.classify.classifier import Classifier, Request
from cosimdb.errors import CosimError
from cosimdb.records import Answer, Document, batches, text_id

FIRST_BATCH, BATCH, EXPLAINED_BATCH, BATCH_CHARACTERS = 1000, 8000, 1000, 4_000_000


def checked_request(top: int, precision: float | None) -> Request:
    if top < 1:
        raise CosimError(f"--top must be at least 1, not {top}.")
    if precision is not None and not 0 < precision < 1:
        raise CosimError(f"the precision lies between 0 and 1, such as 0.95, not {precision}.")
    return Request(top, precision)


def answer_texts(
    access: Access, ids: Sequence[str], texts: Sequence[str], request: Request, explained: bool
) -> list[Answer]:
    classifier = access.classifier()
    answers = classifier.answer(ids, texts, request)
    if explained:
        _explain(access, classifier, texts, answers)
    return answers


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

    def jobs() -> Iterator[tuple[list[str], list[str], Request]]:
        for batch in batches(documents, *sizes):
            under_way.append(batch)
            texts = [document.text for document in batch]
            yield [document.id or text_id(document.text) for document in batch], texts, request

    if request.precision:
        classifier.policy(request.precision)
    shared = Classifier(classifier.model.detached()) if access.workers.client else classifier
    done = 0
    for answers in access.workers.spread(_answer, shared, jobs(), tuple):
        batch = under_way.popleft()
        if explained:
            _explain(access, classifier, [document.text for document in batch], answers)
        done += len(batch)
        access.workers.progress("Classifying", done, None)
        yield from zip(batch, answers, strict=True)


def read_all(sources: Sequence[Any], layout: Any, labelled: bool) -> Iterator[Document]:
    from cosimdb.readers import read_documents

    return chain.from_iterable(read_documents(it, layout, labelled=labelled) for it in sources)


def _answer(classifier: Classifier, job: Any) -> list[Answer]:
    return classifier.answer(*job)


def _explain(access: Access, classifier: Classifier, texts: Sequence[str], answers: list) -> None:
    from cosimdb.classify.explaining import explain

    with access.reading() as (_, database):
        explain(classifier.model, database, texts, answers)
