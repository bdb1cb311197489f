"""Classify one document or a stream of them, and hand the answers on."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from cosimdb.commands.access import Access
from cosimdb.model.classifier import Classifier
from cosimdb.model.conditions import Cells
from cosimdb.model.rule_answers import column_caveats
from cosimdb.options import DEFAULT_TOP, ClassifyOptions
from cosimdb.readers.columns import OriginalColumns
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.records import Answer, Document, Inputs, batches, text_id
from cosimdb.workers import rarely_collecting
from cosimdb.writers.answers import AnswerColumns, write_answers
from cosimdb.writers.outputs import choose_format

log = logging.getLogger("cosimdb")

# Larger batches are faster. Smaller ones need less memory, and give the first answer sooner.
FIRST_BATCH = 1000
LARGEST_BATCH = 8000
EXPLAINED_BATCH = 1000
ENCODED_BATCH = 200  # an encoder is so slow that even a small file must fill every core
BATCH_CHARACTERS = 4_000_000

# Of texts like the measured ones, a twentieth is unfamiliar. More than both of these is a warning.
MANY_UNFAMILIAR_SHARE = 0.15
MANY_UNFAMILIAR = 10


class _Job(NamedTuple):
    """One batch, as it is sent to a thread or a Dask worker."""

    ids: list[str]
    inputs: Inputs
    options: ClassifyOptions
    cells: Cells


@dataclass(frozen=True)
class Answerer:
    """Some options, and the model that answers for them, even if a newer one is published."""

    access: Access
    classifier: Classifier
    options: ClassifyOptions
    warn: bool = True  # log each field that the model has not learnt, and each that rules miss
    queue: bool = False  # put rows up for review

    @classmethod
    def start(
        cls, access: Access, options: ClassifyOptions, warn: bool, queue: bool = False
    ) -> "Answerer":
        """Load the current model, and warn of the options that it cannot meet."""
        if queue:
            access.require_writable("queued documents")
        classifier = access.classifier()
        if options.only:  # an unknown one is refused before any work, and workers get them ready
            classifier.branches(options)
        if warn:
            _warn(classifier.option_caveats(options))
        return cls(access, classifier, options, warn, queue)

    def answer_stream(self, documents: Iterable[Document]) -> Iterator[tuple[Document, Answer]]:
        """Yield each document with its answer, lazily and in order."""
        if not self.queue:
            return self._answers(documents)
        from cosimdb.commands.queue import queued  # plain answers do not wait for DuckDB

        return queued(self.access, self._answers(documents))

    def _answers(self, documents: Iterable[Document]) -> Iterator[tuple[Document, Answer]]:
        workers = self.access.workers
        under_way: deque[tuple[list[Document], _Job]] = deque()
        if self.options.precision:
            self.classifier.policy(self.options)  # found once here, and not on every worker
        done = 0
        unfamiliar = 0
        jobs = self._jobs(documents, under_way)
        for answers in workers.map_distributed(_answer_job, self.classifier, jobs, lambda job: job):
            batch, job = under_way.popleft()
            if self.options.explain:
                _explain(self.access, self.classifier, job, answers)
            if self.options.precision:
                unfamiliar += sum("unfamiliar" in answer for answer in answers)
            done += len(batch)
            workers.progress("Classifying", done, None)
            yield from zip(batch, answers, strict=True)
        if unfamiliar > max(MANY_UNFAMILIAR_SHARE * done, MANY_UNFAMILIAR):
            log.warning(
                "%.0f%% of these texts are unlike the documents that the model was measured on, so "
                "the precision may not hold. A sample of them, given to `ingest --gold`, would "
                "measure it.",
                100 * unfamiliar / done,
            )

    def answer_to_file(
        self, sources: Sequence[Any], layout: Layout, output: Any, format: str | None
    ) -> None:
        """Classify the sources, and write the answers beside their rows."""
        format = choose_format(format, output)
        originals = [OriginalColumns(typed=format == "parquet") for _ in sources]
        documents = chain.from_iterable(
            read_documents(source, layout, labelled=False, reading=Reading(original=original))
            for source, original in zip(sources, originals, strict=True)
        )
        write_answers(self.answer_stream(documents), format, output, self._columns(), originals)

    def answer_frame(self, frame: Any, layout: Layout) -> Any:
        """Return a copy of the frame with the answers beside its rows."""
        from cosimdb.writers.frames import with_answers  # files do not wait for Arrow

        def classify(rows: Any) -> Iterator[tuple[Document, Answer]]:
            return self.answer_stream(read_documents(rows, layout, labelled=False))

        return with_answers(frame, classify, self._columns(), with_ids=self.queue)

    def _jobs(
        self, documents: Iterable[Document], under_way: deque[tuple[list[Document], _Job]]
    ) -> Iterator[_Job]:
        """Yield a job for each batch of the documents, and add both to `under_way`."""
        first = FIRST_BATCH
        largest = EXPLAINED_BATCH if self.options.explain else LARGEST_BATCH
        if self.classifier.model.collection.settings.encoder:
            first = largest = ENCODED_BATCH
        seen_fields: set[str] = set()
        absent_columns = None  # that rules read, and that no row has had so far
        for batch in batches(documents, first, largest, BATCH_CHARACTERS):
            job = _job(self.classifier, batch, self.options)
            if absent_columns is None:
                absent_columns = set(self.classifier.model.rules.conditions.columns)
            absent_columns -= job.cells.columns
            if self.warn and job.inputs.fields:
                new_fields = set().union(*job.inputs.fields) - seen_fields
                seen_fields |= new_fields
                _warn(self.classifier.field_caveats(new_fields))
            under_way.append((batch, job))
            yield job
        if self.warn:
            _warn(column_caveats(absent_columns or ()))

    def _columns(self) -> AnswerColumns:
        """Return the columns for `top` candidates, less those of a large `top` that stay empty."""
        candidates = self.options.candidates
        if candidates > DEFAULT_TOP:
            most = self.classifier.most_candidates(self.options.level)
            candidates = min(candidates, max(most, DEFAULT_TOP))
        return AnswerColumns(candidates, self.options.explain, len(self.classifier.model.rules) > 0)


def answer_one(access: Access, document: Document, options: ClassifyOptions, warn: bool) -> Answer:
    """Answer one document on this thread, with the least delay."""
    classifier = access.classifier()
    if warn:
        classifier.warn_once(classifier.caveats(options, document.metadata or document.fields))
    job = _job(classifier, [document], options)
    answers = classifier.answer(*job)
    if options.explain:
        _explain(access, classifier, job, answers)
    return answers[0]


def read_all(
    sources: Sequence[Any], layout: Layout, labelled: bool, **options: Any
) -> Iterator[Document]:
    """Yield the documents of each source in turn."""
    for source in sources:
        yield from read_documents(source, layout, labelled=labelled, **options)


def _job(classifier: Classifier, documents: list[Document], options: ClassifyOptions) -> _Job:
    ids = [document.id or text_id(document.text, document.fields) for document in documents]
    inputs, cells = classifier.read(documents)
    return _Job(ids, inputs, options, cells)


def _answer_job(classifier: Classifier, job: _Job) -> list[Answer]:
    with rarely_collecting():
        return classifier.answer(*job)


def _explain(access: Access, classifier: Classifier, job: _Job, answers: list[Answer]) -> None:
    from cosimdb.model.explanations import explain  # plain answers do not wait for DuckDB

    allowed = classifier.rulings(job.inputs, job.cells).allowed
    level = classifier.levels[job.options.level]
    with access.reading(journal=False) as (_, database):
        explain(classifier.model, database, job.inputs, allowed, answers, level)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        log.warning("%s", message)
