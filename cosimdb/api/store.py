"""The store as Python sees it. Each command of the CLI is the method of the same name.

Methods import what they need when they are called, so that short commands start quickly.
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, overload

from cosimdb.commands.access import Access
from cosimdb.errors import CosimError, needs_extra
from cosimdb.options import DEFAULT_TOP
from cosimdb.readers.layout import Layout, warn_unused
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
    from cosimdb.commands.review import Desk
    from cosimdb.store.database import Result
    from cosimdb.writers.rows import Records

Place = str | os.PathLike[str]
Tables = Mapping[str, Any] | None
FINDINGS = ("labels", "confusions", "thin", "unfiled", "next")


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
    """A store, which need not exist before `ingest`. There is nothing to close.

    `memory` is in bytes, or like "4GB". A writer waits up to `wait` seconds for another to
    finish. `client` is a Dask client, on whose workers clusters are fitted and batches classified.
    Given the address of a `scheduler`, the store makes a client of its own. `on_publish` is called
    just before a change takes effect, when all the slow work is done.
    """
    if threads is not None and threads < 1:
        raise CosimError(f"--threads must be at least 1, not {threads}.")
    if scheduler and client:
        warn_unused(["scheduler"], "beside a client")
    own = _dask_client(scheduler) if scheduler and not client else None
    workers = Workers(threads, client or own, progress, parse_size(memory))
    access = Access(Folder(path), workers, wait, on_publish)
    if own:
        weakref.finalize(access, own.close)
    return Store(access)


class Store:
    """A source of documents is a path, a data frame, or an iterable of dicts.

    Further keywords are the options of docs/files.md, such as `text_columns=["title"]`. A method
    that gives rows writes them to `output`, if given, in the `format` or by the file's suffix.
    """

    def __init__(self, access: Access) -> None:
        self._access = access
        self.path = access.folder.path

    def __repr__(self) -> str:
        return f"cosimdb.open({str(self.path)!r})"

    @cached_property
    def review(self) -> Desk:
        """Look at a document, decide its labels, and undo a decision."""
        from cosimdb.commands.review import Desk

        return Desk(self._access)

    def ingest(
        self,
        *sources: Any,
        hierarchy: Any = None,
        names: Any = None,
        unlabelled: bool = False,
        gold: bool = False,
        sync: bool = False,
        force: bool = False,
        max_change: float | None = None,
        add_categories: bool = False,
        rejects: Place | None = None,
        dry_run: bool = False,
        **layout: Any,
    ) -> IngestReport:
        """Add or replace documents by id, and update the taxonomy. All or nothing is stored."""
        from cosimdb.commands import ingest
        from cosimdb.readers.remembered import given_layout

        if gold and unlabelled:
            raise CosimError("gold documents need labels. Give --gold or --unlabelled, not both.")
        if max_change is not None and not 0 <= max_change <= 1:
            raise CosimError(f"--max-change is a share from 0 to 1, such as 0.1, not {max_change}.")
        has_taxonomy = hierarchy is not None or names is not None
        reading = given_layout(
            layout, remembered=True, documents=bool(sources), taxonomy=has_taxonomy
        )
        if has_taxonomy and not sources:
            flags = {"--unlabelled": unlabelled, "--gold": gold, "--add-categories": add_categories}
            warn_unused(filter(flags.get, flags), "with no documents to read")
        elif unlabelled and add_categories:
            warn_unused(["--add-categories"], "on unlabelled documents")
        if rejects is not None:
            self._check_output(rejects, "jsonl")  # a file with rows in it is never replaced
        options = ingest.Options(
            kind="gold" if gold else "unlabelled" if unlabelled else "labelled",
            sync=sync,
            force=force,
            add_categories=add_categories,
            max_change=max_change,
            rejects=None if rejects is None else Path(rejects),
            dry_run=dry_run,
        )
        return ingest.ingest(self._access, sources, hierarchy, names, reading, options)

    def delete(self, *ids: str) -> DeleteReport:
        """Delete all of these documents, or none if an id is unknown."""
        from cosimdb.commands import ingest
        from cosimdb.readers.cells import checked

        return ingest.delete(self._access, [checked(str(id)) for id in ids])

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
        from cosimdb.readers.remembered import given_layout
        from cosimdb.writers.outputs import check_kind, choose_format, staged
        from cosimdb.writers.rows import rows_kind

        has_taxonomy = hierarchy is not None or names is not None
        reading = given_layout(layout, crosswalk=True, taxonomy=has_taxonomy)
        self._check_output(output, format, [crosswalk, hierarchy, names])
        moves, given = revise.read(
            crosswalk, hierarchy, names, reading, self._remembered(), dry_run
        )
        with ExitStack() as stack:
            # The list is written before the store changes, and takes its name after.
            place = stack.enter_context(staged(Path(output))) if output and not dry_run else None

            def deliver(unfiled: Records) -> None:
                if output:
                    chosen = choose_format(format, output)
                    check_kind(output, rows_kind(unfiled.schema.names, chosen))
                    _written(unfiled, place, chosen)

            return revise.revise(self._access, moves, given, force, dry_run, deliver)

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
        if method and (settings or {}).get("method", method) != method:
            warn_unused(["The setting method"], "beside --method")
        if full and tolerance:
            warn_unused(["--tolerance"], "with --full")
        values = {**(settings or {}), **({"method": method} if method else {})}
        report = retrain.retrain(
            self._access, values, retrain.Options(full, force, tolerance, dry_run)
        )
        return cast(RetrainReport, report)

    def rollback(self, *, dry_run: bool = False, force: bool = False) -> RollbackReport:
        """Undo the latest change: a pending one, or else the last retrain with all it took in."""
        from cosimdb.commands import rollback

        return cast(RollbackReport, rollback.rollback(self._access, dry_run, force))

    def classify(
        self,
        *sources: Any,
        texts: Sequence[str] = (),
        top: int = DEFAULT_TOP,
        precision: float | None = None,
        level: int | None = None,
        explain: bool = False,
        output: Place | None = None,
        format: str | None = None,
        **layout: Any,
    ) -> Iterator[Answer]:
        """An answer for each document, lazily and in order. A source may be a list of texts.

        With `output`, the answers go there instead.
        """
        from cosimdb.commands import classify

        if texts:
            sources = ([texts] if isinstance(texts, str) else texts, *sources)
        self._check_output(output, format, sources)
        if output is None:
            pairs = self.classify_rows(
                *sources, top=top, precision=precision, level=level, explain=explain, **layout
            )
            return (answer for _, answer in pairs)
        request = classify.checked_request(top, precision, level)
        reading = self._layout(layout, sources)
        classify.answer_to_file(self._access, sources, reading, request, explain, output, format)
        return iter(())

    def classify_rows(
        self,
        *sources: Any,
        top: int = DEFAULT_TOP,
        precision: float | None = None,
        level: int | None = None,
        explain: bool = False,
        **layout: Any,
    ) -> Iterator[tuple[Document, Answer]]:
        """As `classify`, with each input row beside its answer."""
        from cosimdb.commands import classify

        request = classify.checked_request(top, precision, level)
        documents = classify.read_all(sources, self._layout(layout, sources), labelled=False)
        classifier = self._access.classifier()
        return classify.answer_stream(self._access, classifier, documents, request, explain)

    def classify_frame(
        self,
        frame: Any,
        *,
        top: int = DEFAULT_TOP,
        precision: float | None = None,
        level: int | None = None,
        explain: bool = False,
        **layout: Any,
    ) -> Any:
        """A pandas, Polars or Arrow table like the given one, with the columns of CSV output."""
        from cosimdb.commands import classify

        request = classify.checked_request(top, precision, level)
        reading = self._layout(layout, [frame])
        return classify.answer_frame(self._access, frame, reading, request, explain)

    def classify_text(
        self,
        text: str | None,
        *,
        fields: Mapping[str, Any] | None = None,
        top: int = DEFAULT_TOP,
        precision: float | None = None,
        level: int | None = None,
        explain: bool = False,
    ) -> Answer:
        """The answer for one text, with the least delay. A missing text abstains."""
        from cosimdb.commands import classify

        request, document = (
            classify.checked_request(top, precision, level),
            _document(text, fields),
        )
        return classify.answer_one(self._access, document, request, explain)

    def caveats(
        self, *, top: int = DEFAULT_TOP, level: int | None = None, fields: Iterable[str] = ()
    ) -> list[str]:
        """The warnings that classifying with these options, and fields of these names, gives."""
        from cosimdb.commands import classify

        return classify.caveats(self._access.classifier(), top, level, fields)

    def evaluate(
        self,
        *sources: Any,
        precision: float | None = None,
        level: int | None = None,
        report: Place | None = None,
        **layout: Any,
    ) -> Evaluation:
        """The measures on labelled documents; with none, on the store's held-out ones."""
        from cosimdb.commands import classify, evaluate
        from cosimdb.writers.kinds import REPORT
        from cosimdb.writers.outputs import open_output

        request = classify.checked_request(1, precision, level)
        if report is not None:
            self._check_output(report, "table", sources)
        with ExitStack() as stack:
            page = None if report is None else stack.enter_context(open_output(report, REPORT))
            figures = evaluate.evaluate(
                self._access, sources, self._layout(layout, sources), request, page
            )
        return cast(Evaluation, figures)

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
        from cosimdb.writers.outputs import check_kind, choose_format
        from cosimdb.writers.rows import rows_kind

        self._check_output(output, format, sources)
        if output is not None:  # the comparison may take hours
            check_kind(output, rows_kind(compare.STANDINGS.names, choose_format(format, output)))
        self._require_documents()
        standings = compare.compare(self._access, sources, self._layout(layout, sources), methods)
        return _written(standings, output, format)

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
        """The rows of a read-only query: dicts, or a "pandas", "polars" or "arrow" `frame`.

        Parameters fill the query's ? or $name, and it knows the frames in `tables` by their keys.
        With `output`, the rows go there instead.
        """
        from cosimdb.commands import sql

        if frame is not None and output is not None:
            raise CosimError("the rows go to a frame or to an output. Give one of the two.")
        self._check_output(output, format, sql.files_named(query))
        if frame is not None:
            return sql.as_frame(self._access, query, parameters, tables, frame)
        if output is not None:
            sql.write_result(self._access, query, parameters, tables, output, format)
            return []
        with self.query(query, parameters, tables=tables) as result:
            return sql.as_records(result)

    @contextmanager
    def query(
        self, query: str, parameters: Any = None, *, tables: Tables = None
    ) -> Iterator[Result]:
        """As `sql`, for large results: the column names, and an iterator of tuples."""
        with self._access.reading() as (_, database):
            yield database.stream(query, parameters, tables)

    def similar(
        self, word: str, *, top: int = 10, output: Place | None = None, format: str | None = None
    ) -> list[Row]:
        """A word's co-similar words in each cluster."""
        from cosimdb.text.normalising import normalise

        self._check_output(output, format)
        rows = self._findings("inspect/similar_words", word=normalise(word).strip(), top=top)
        return _written(rows, output, format)

    def audit(
        self,
        kind: str = "labels",
        *,
        top: int | None = None,
        output: Place | None = None,
        format: str | None = None,
    ) -> list[Row]:
        """Doubtful `labels`, `confusions`, `thin` categories, `unfiled` ones, or what is `next`."""
        if kind not in FINDINGS:
            raise CosimError(f"{kind!r} is no kind of finding. Choose from: {', '.join(FINDINGS)}.")
        self._check_output(output, format)
        rows = self._findings(f"audit/{kind}", kind not in ("unfiled", "next"), top=top)
        return _written(rows, output, format)

    def status(self) -> Status:
        """What the store holds, what waits for a retrain, and the latest runs."""
        from cosimdb.commands import status

        return status.status(self._access)

    def export(self, folder: Place, *, model_only: bool = False) -> ExportReport:
        """Write all documents and the taxonomy, in a form that `ingest` reads back.

        With `model_only`, write a store that classifies, and holds no documents.
        """
        from cosimdb.commands import export, status
        from cosimdb.writers.outputs import check_outside

        if model_only:
            return cast(ExportReport, export.export_model(self._access, Path(folder)))
        self._require_documents()
        check_outside(folder, self.path)
        return status.export(self._access, Path(folder))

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

    def _findings(self, name: str, trained: bool = True, **parameters: Any) -> Records:
        from cosimdb.commands.status import Findings

        self._require_documents()
        with self._access.reading() as (generation, database):
            if trained:
                self._access.require_model(generation)
            return Findings(database, name, **parameters)

    def _remembered(self) -> Mapping[str, Any]:
        return self._access.with_current(lambda it: it.manifest.remembered)

    def _require_documents(self) -> None:
        if self._access.with_current(lambda it: it.manifest.model_only):
            raise CosimError(
                f"{self.path} is a model-only store, which holds no documents. "
                "Use the store that it came from."
            )

    def _layout(self, options: Mapping[str, Any], sources: Sequence[Any]) -> Layout:
        from cosimdb.readers.remembered import given_layout, recall

        return recall(given_layout(options, documents=bool(sources)), self._remembered())

    def _check_output(
        self, output: Place | None, format: str | None, inputs: Iterable[Any] = ()
    ) -> None:
        if output is not None:
            from cosimdb.writers.outputs import check_output, choose_format

            choose_format(format, output)
            check_output(output, self.path, inputs)
        elif format is not None:
            warn_unused(["format"], 'without an output. Give output="-" for stdout')


def _written(rows: Records, output: Place | None, format: str | None) -> list[Row]:
    if output is not None:
        from cosimdb.writers.rows import write_records

        write_records(rows, format, output)
    return rows


def _document(text: Any, fields: Mapping[str, Any] | None) -> Document:
    if isinstance(text, str) and not fields:
        return Document(None, text)
    from cosimdb.readers.cells import as_field, as_lines

    values = {name: as_field(value) for name, value in (fields or {}).items()}
    present = {name: value for name, value in values.items() if value is not None}
    return Document(None, text if isinstance(text, str) else as_lines(text), fields=present)


def _dask_client(address: str) -> Any:
    with needs_extra("dask"):
        from distributed import Client
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise CosimError(f"no Dask scheduler answers at {address}: {error}") from None
