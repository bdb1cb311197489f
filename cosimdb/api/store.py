"""The store as Python sees it. Each command of the CLI is the method of the same name.

Methods import what they need when they are called, so that short commands start quickly.
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, overload

from cosimdb.commands.access import Access
from cosimdb.errors import CosimError, needs_extra
from cosimdb.options import CLASSIFY_OPTIONS, ClassifyOptions
from cosimdb.readers.layout import DOCUMENTS, Layout, warn_unused
from cosimdb.records import Answer, Document
from cosimdb.reports import (
    DeleteReport,
    Evaluation,
    ExportReport,
    IngestReport,
    RetrainReport,
    ReviseReport,
    RollbackReport,
    Row,
    Status,
)
from cosimdb.settings import parse_size, read_settings
from cosimdb.store.generations import Folder
from cosimdb.workers import Progress, Workers

if TYPE_CHECKING:
    from cosimdb.commands.classify import Answerer
    from cosimdb.commands.review import ReviewService
    from cosimdb.store.database import Result
    from cosimdb.writers.rows import Records

Place = str | os.PathLike[str]
Tables = Mapping[str, Any] | None


def open(
    path: Place,
    *,
    threads: int | None = None,
    memory: int | str | None = None,
    wait: float = 0,
    client: Any = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    on_publish: Callable[[], None] = lambda: None,
) -> Store:
    """Return the store at `path`, which need not exist before `ingest`. There is nothing to close.

    `memory` is in bytes, or like "4GB". A writer waits up to `wait` seconds for another to
    finish. `client` is a Dask client, on whose workers clusters are fitted and batches classified.
    Given the address of a `scheduler`, the store makes a client of its own. `on_publish` is called
    just before a change takes effect, when all the slow work is done.
    """
    if threads is not None and threads < 1:
        raise CosimError(f"--threads must be at least 1, not {threads}.")
    if scheduler and client:
        warn_unused(["scheduler"], "beside a client")
    own_client = _dask_client(scheduler) if scheduler and not client else None
    workers = Workers(threads, client or own_client, progress, parse_size(memory))
    access = Access(Folder(path), workers, wait, on_publish)
    if own_client:
        weakref.finalize(access, own_client.close)
    return Store(access)


class Store:
    """A folder with documents, a taxonomy and the model learnt from them. `open` returns one.

    A source of documents is a path, a data frame, or an iterable of dicts. Further keywords are the
    options of docs/files.md, such as `text_columns=["title"]`. A method that gives rows writes them
    to `output`, if given, in the `format` or by the file's suffix.
    """

    def __init__(self, access: Access) -> None:
        self._access = access
        self.path = access.folder.path

    def __repr__(self) -> str:
        return f"cosimdb.open({str(self.path)!r})"

    @cached_property
    def review(self) -> ReviewService:
        """Look at a document, decide its labels, and undo a decision."""
        from cosimdb.commands.review import ReviewService

        return ReviewService(self._access)

    def ingest(
        self,
        *sources: Any,
        hierarchy: Any = None,
        names: Any = None,
        rules: Any = None,
        unlabelled: bool = False,
        gold: bool = False,
        machine: bool = False,
        sync: bool = False,
        force: bool = False,
        max_change: float | None = None,
        add_categories: bool = False,
        rejects: Place | None = None,
        dry_run: bool = False,
        **layout: Any,
    ) -> IngestReport:
        """Add or replace documents by id, and update the taxonomy. All or nothing is stored.

        `rules` is a table that replaces the store's rules, as docs/rules.md describes.
        """
        from cosimdb.commands import ingest
        from cosimdb.readers.taxonomies.reader import TaxonomySources

        options = ingest.Options(
            rules=rules,
            unlabelled=unlabelled,
            gold=gold,
            machine=machine,
            sync=sync,
            force=force,
            add_categories=add_categories,
            max_change=max_change,
            rejects=rejects,
            dry_run=dry_run,
        )
        taxonomy = TaxonomySources(hierarchy, names)
        return ingest.ingest(self._access, sources, taxonomy, layout, options)

    def delete(self, *ids: str) -> DeleteReport:
        """Delete all of these documents, or none if an id is unknown."""
        from cosimdb.commands import ingest

        return ingest.delete(self._access, ids)

    def revise(
        self,
        crosswalk: Any,
        *,
        hierarchy: Any = None,
        names: Any = None,
        force: bool = False,
        dry_run: bool = False,
        output: Place | None = None,
        format: str | None = None,
        **layout: Any,
    ) -> ReviseReport:
        """Rename, merge, split and retire categories, by a file of old and new ids."""
        from cosimdb.commands import revise
        from cosimdb.readers.taxonomies.reader import TaxonomySources

        self._check_output(output, format, [crosswalk, hierarchy, names])
        options = revise.Options(force=force, dry_run=dry_run, output=output, format=format)
        taxonomy = TaxonomySources(hierarchy, names)
        return revise.revise(self._access, crosswalk, taxonomy, layout, options)

    def retrain(
        self,
        *,
        full: bool = False,
        method: str | None = None,
        tolerance: float = 0,
        settings: Mapping[str, Any] | Place | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> RetrainReport:
        """Learn what has changed. The method and the settings (or a TOML file's) are kept."""
        from cosimdb.commands import retrain

        if isinstance(settings, str | os.PathLike):
            settings = read_settings(Path(settings), [])
        values = dict(settings or {})
        if method:
            if values.get("method", method) != method:
                warn_unused(["The setting method"], "beside --method")
            values["method"] = method
        if full and tolerance:
            warn_unused(["--tolerance"], "with --full")
        return retrain.retrain(
            self._access, values, full=full, force=force, tolerance=tolerance, dry_run=dry_run
        )

    def rollback(self, *, dry_run: bool = False, force: bool = False) -> RollbackReport:
        """Undo the latest change: a pending one, or else the last retrain with all it took in."""
        from cosimdb.commands import rollback

        return rollback.rollback(self._access, dry_run, force)

    def classify(
        self,
        *sources: Any,
        texts: Sequence[str] = (),
        output: Place | None = None,
        format: str | None = None,
        warn: bool = True,
        queue: bool = False,
        **options: Any,
    ) -> Iterator[Answer]:
        """Return an answer for each document, lazily and in order. A source may list texts.

        The `options` are those of `ClassifyOptions`, such as `top`, `precision`, `level` and
        `explain`, and those for reading. With `output`, the answers go there instead. With `warn`,
        each of the request's `caveats` is logged. With `queue`, the rows that get no answer and a
        random sample of all are put up for review, and all the work is done before this returns.
        """
        if texts:
            sources = ([texts] if isinstance(texts, str) else texts, *sources)
        self._check_output(output, format, sources)
        if output is None:
            pairs = self.classify_rows(*sources, warn=warn, queue=queue, **options)
            return (answer for _, answer in pairs)
        answerer, layout = self._answerer(options, sources, warn, queue)
        answerer.answer_to_file(sources, layout, output, format)
        return iter(())

    def classify_rows(
        self, *sources: Any, warn: bool = True, queue: bool = False, **options: Any
    ) -> Iterator[tuple[Document, Answer]]:
        """Return each input row beside its answer, lazily. The options are as for `classify`."""
        from cosimdb.commands.classify import read_all

        answerer, layout = self._answerer(options, sources, warn, queue)
        pairs = answerer.answer_stream(read_all(sources, layout, labelled=False))
        return iter(list(pairs)) if queue else pairs

    def classify_frame(
        self, frame: Any, *, warn: bool = True, queue: bool = False, **options: Any
    ) -> Any:
        """Return a pandas, Polars or Arrow table with the answers' columns added.

        The options are as for `classify`.
        """
        answerer, layout = self._answerer(options, [frame], warn, queue)
        return answerer.answer_frame(frame, layout)

    def classify_text(
        self,
        text: str | None,
        *,
        fields: Mapping[str, Any] | None = None,
        warn: bool = True,
        queue: bool = False,
        **options: Any,
    ) -> Answer:
        """Return the answer for one text, with the least delay. A missing text abstains.

        The options are those of `ClassifyOptions`, and `queue` is as for `classify`.
        """
        from cosimdb.commands.classify import Answerer, answer_one

        document = _document(text, fields)
        chosen = ClassifyOptions(**options)
        if not queue:
            return answer_one(self._access, document, chosen, warn)
        ((_, answer),) = Answerer.start(self._access, chosen, warn, queue).answer_stream([document])
        return answer

    def caveats(self, *, fields: Iterable[str] = (), **options: Any) -> list[str]:
        """Return what the model cannot meet of these options, and of fields with these names."""
        chosen = ClassifyOptions(**options)
        return self._access.classifier().caveats(chosen, list(fields))

    def evaluate(
        self,
        *sources: Any,
        precision: float | None = None,
        level: int | None = None,
        report: Place | None = None,
        output: Place | None = None,
        format: str | None = None,
        **layout: Any,
    ) -> Evaluation:
        """Return the model's measures on labelled documents, and write an HTML `report` if asked.

        With no sources, it measures on the store's gold sample, or else its held-out documents.
        The rows of `by_category`, with each category's precision and recall, go to `output`.
        """
        from cosimdb.commands import evaluate
        from cosimdb.evaluate.summary import CATEGORY_COLUMNS
        from cosimdb.writers.kinds import REPORT
        from cosimdb.writers.outputs import open_output
        from cosimdb.writers.rows import Records

        options = ClassifyOptions(precision=precision, level=level)
        self._check_output(output, format, sources)
        self._check_columns(output, format, CATEGORY_COLUMNS)
        if report is not None:
            self._check_output(report, "table", sources)
            if output is not None and os.path.realpath(output) == os.path.realpath(report):
                raise CosimError(f"the report and the table cannot both go to {report}.")
        with nullcontext() if report is None else open_output(report, REPORT) as page:
            file_layout = self._layout(layout, sources)
            figures = evaluate.evaluate(self._access, sources, file_layout, options, page)
        if output is not None:
            _written(Records.of(figures["by_category"], CATEGORY_COLUMNS), output, format)
        return cast(Evaluation, figures)

    def totals(
        self,
        *sources: Any,
        level: int | None = None,
        weight_column: str | None = None,
        output: Place | None = None,
        format: str | None = None,
        **layout: Any,
    ) -> list[Row]:
        """Return each category's count of documents, with an estimate of its true total.

        The gold sample gives the `estimate`, and its 95% interval from `low` to `high`. Without
        one they are None, and a warning says why. `weight_column` holds survey weights.
        """
        from cosimdb.commands import totals

        options = ClassifyOptions(top=1, level=level)
        self._check_output(output, format, sources)
        self._check_columns(output, format, totals.COLUMNS)
        file_layout = self._layout(layout, sources)
        rows = totals.totals(self._access, sources, file_layout, options, weight_column)
        return _written(rows, output, format)

    def compare(
        self,
        *sources: Any,
        methods: Sequence[str] = (),
        output: Place | None = None,
        format: str | None = None,
        **layout: Any,
    ) -> list[Row]:
        """Train other methods on the store's documents, and rank them on labelled ones."""
        from cosimdb.commands import compare

        self._check_output(output, format, sources)
        file_layout = self._layout(layout, sources)
        return compare.compare(self._access, sources, file_layout, methods, output, format)

    @overload
    def sql(
        self, query: str, parameters: Any = None, *, frame: str, tables: Tables = None
    ) -> Any: ...

    @overload
    def sql(
        self,
        query: str,
        parameters: Any = None,
        *,
        tables: Tables = None,
        output: Place | None = None,
        format: str | None = None,
    ) -> list[Row]: ...

    def sql(
        self,
        query: str,
        parameters: Any = None,
        *,
        frame: str | None = None,
        tables: Tables = None,
        output: Place | None = None,
        format: str | None = None,
    ) -> Any:
        """Return a read-only query's rows: dicts, or a "pandas", "polars" or "arrow" `frame`.

        Parameters fill the query's ? or $name, and it knows the frames in `tables` by their keys.
        With `output`, the rows go there instead.
        """
        from cosimdb.commands import sql

        if frame is not None and output is not None:
            raise CosimError("the rows go to a frame or to an output. Give one of the two.")
        self._check_output(output, format, sql.files_named(query))
        request = sql.Query(query, parameters, tables)
        if frame is not None:
            return sql.as_frame(self._access, request, frame)
        if output is not None:
            sql.write_result(self._access, request, output, format)
            return []
        return sql.as_records(self._access, request)

    @contextmanager
    def query(
        self, query: str, parameters: Any = None, *, tables: Tables = None
    ) -> Iterator[Result]:
        """Stream a query's result, as column names and an iterator of tuples. See `sql`."""
        with self._access.reading() as (_, database):
            yield database.stream(query, parameters, tables)

    def similar(
        self, word: str, *, top: int = 10, output: Place | None = None, format: str | None = None
    ) -> list[Row]:
        """Return a word's most co-similar words in each cluster."""
        from cosimdb.commands import inspection

        self._check_output(output, format)
        return _written(inspection.similar(self._access, word, top), output, format)

    def audit(
        self,
        kind: str = "labels",
        *,
        top: int | None = None,
        output: Place | None = None,
        format: str | None = None,
    ) -> list[Row]:
        """Return a list of what needs a person's attention.

        The `kind` is "labels" for doubtful labels, "confusions" for categories that are mixed up,
        "thin" for those with few documents, "unfiled" for documents that lost a label, "next" for
        the unlabelled documents to label first, or "random" for those drawn for the gold sample.
        """
        from cosimdb.commands import inspection

        self._check_output(output, format)
        return _written(inspection.audit(self._access, kind, top), output, format)

    def status(self) -> Status:
        """Return what the store holds, what waits for a retrain, and the latest runs."""
        from cosimdb.commands import inspection

        return inspection.status(self._access)

    def export(self, folder: Place, *, model_only: bool = False) -> ExportReport:
        """Write all documents and the taxonomy, in a form that `ingest` reads back.

        With `model_only`, write a store that classifies, and holds no documents.
        """
        from cosimdb.commands import export

        if model_only:
            return export.export_model(self._access, Path(folder))
        return export.export_documents(self._access, Path(folder))

    def serve(
        self,
        *,
        host: str = "127.0.0.1",
        port: int = 8000,
        edit: bool = False,
        token: str | None = None,
    ) -> None:
        """Answer over HTTP until interrupted. With `edit`, the review page stores decisions."""
        from cosimdb.server import serve

        if token and not edit:
            warn_unused(["token"], "without edit: it guards decisions, and anyone may read")
        serve(self, host, port, edit, token)

    def _answerer(
        self, keywords: Mapping[str, Any], sources: Sequence[Any], warn: bool, queue: bool
    ) -> tuple[Answerer, Layout]:
        """Return an answerer for a call's options of classifying, and a layout for the rest."""
        from cosimdb.commands.classify import Answerer

        for_classifying = {}
        for_reading = {}
        for name, value in keywords.items():
            if name in CLASSIFY_OPTIONS:
                for_classifying[name] = value
            else:
                for_reading[name] = value
        options = ClassifyOptions(**for_classifying)
        layout = self._layout(for_reading, sources, others=CLASSIFY_OPTIONS)
        return Answerer.start(self._access, options, warn, queue), layout

    def _layout(
        self, options: Mapping[str, Any], sources: Sequence[Any], others: Iterable[str] = ()
    ) -> Layout:
        """Return the given options for reading documents, over those that the store remembers."""
        from cosimdb.readers.remembered import given_layout, recall

        given = given_layout(options, [DOCUMENTS] if sources else [], others)
        remembered = self._access.with_current(lambda generation: generation.manifest.remembered)
        return recall(given, remembered)

    def _check_output(
        self, output: Place | None, format: str | None, inputs: Iterable[Any] = ()
    ) -> None:
        """Raise before any work if the output cannot be written, or is one of the inputs."""
        if output is not None:
            from cosimdb.writers.outputs import check_output, choose_format

            choose_format(format, output)
            check_output(output, self.path, inputs)
        elif format is not None:
            warn_unused(["format"], 'without an output. Give output="-" for stdout')

    def _check_columns(
        self, output: Place | None, format: str | None, columns: Iterable[str]
    ) -> None:
        """Raise before any work if the output would replace a file that has other columns."""
        if output is not None:
            from cosimdb.writers.outputs import check_kind, choose_format
            from cosimdb.writers.rows import rows_kind

            check_kind(output, rows_kind(list(columns), choose_format(format, output)))


def _written(rows: Records, output: Place | None, format: str | None) -> list[Row]:
    """Return the rows, after writing them to the output if there is one."""
    if output is not None:
        from cosimdb.writers.rows import write_records

        write_records(rows, format, output)
    return rows


def _document(text: Any, fields: Mapping[str, Any] | None) -> Document:
    """Return a document whose text and fields are converted as the cells of a file would be."""
    if isinstance(text, str) and not fields:
        return Document(None, text)
    from cosimdb.readers.cells import as_field, as_json_value, as_lines

    values = {name: as_field(value) for name, value in (fields or {}).items()}
    present = {name: value for name, value in values.items() if value is not None}
    text = text if isinstance(text, str) else as_lines(text)
    # Rules read the values as they were given.
    typed = {name: as_json_value(value) for name, value in (fields or {}).items()}
    return Document(None, text, metadata=typed, fields=present)


def _dask_client(address: str) -> Any:
    with needs_extra("dask"):
        from distributed import Client
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise CosimError(f"no Dask scheduler answers at {address}: {error}") from None
