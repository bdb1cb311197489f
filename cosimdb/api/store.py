"""The store as Python sees it. Each command of the CLI is the method of the same name.

Methods import what they need when they are called, so that short commands start quickly.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosimdb.api.access import Access
from cosimdb.errors import CosimError
from cosimdb.records import Answer, Document, text_id
from cosimdb.settings import parse_size
from cosimdb.store.generations import Folder
from cosimdb.workers import Progress, Workers

if TYPE_CHECKING:
    from cosimdb.readers import Layout
    from cosimdb.store.database import Result

Place = str | os.PathLike[str]
Report = dict[str, Any]
FINDINGS = ("labels", "confusions", "thin", "unfiled")


def open(
    path: Place,
    *,
    threads: int | None = None,
    memory: int | str | None = None,
    wait: float = 0,
    client: Any = None,
    progress: Progress | None = None,
) -> Store:
    """A store, which need not exist before `ingest`. There is nothing to close.

    `memory` is in bytes, or like "4GB". A writer waits up to `wait` seconds for another to
    finish. `client` is a Dask client, on whose workers clusters are fitted and batches classified.
    """
    if threads is not None and threads < 1:
        raise CosimError(f"--threads must be at least 1, not {threads}.")
    return Store(Access(Folder(path), Workers(threads, client, progress, parse_size(memory)), wait))


class Store:
    """A source of documents is a path, a data frame, or an iterable of dicts.

    Further keywords are the options of docs/files.md, such as `text_columns=["title"]`.
    """

    def __init__(self, access: Access) -> None:
        self._access = access
        self.path = access.folder.path

    def __repr__(self) -> str:
        return f"cosimdb.open({str(self.path)!r})"

    def ingest(
        self,
        *sources: Any,
        hierarchy: Any = None,
        names: Any = None,
        unlabelled: bool = False,
        gold: bool = False,
        sync: bool = False,
        force: bool = False,
        add_categories: bool = False,
        rejects: Place | None = None,
        dry_run: bool = False,
        **layout: Any,
    ) -> Report:
        """Add or replace documents by id, and update the taxonomy. All or nothing is stored."""
        from cosimdb.api import ingesting

        if gold and unlabelled:
            raise CosimError("gold documents need labels. Give --gold or --unlabelled, not both.")
        kind: Any = "gold" if gold else "unlabelled" if unlabelled else "labelled"
        options = ingesting.Options(sync, force, add_categories, _path(rejects), dry_run, kind)
        return ingesting.ingest(self._access, sources, hierarchy, names, _layout(layout), options)

    def delete(self, *ids: str) -> Report:
        """Delete all of these documents, or none if an id is unknown."""
        from cosimdb.api import ingesting
        from cosimdb.readers.cells import checked

        return ingesting.delete(self._access, [checked(str(id)) for id in ids])

    def revise(
        self,
        crosswalk: Any,
        *,
        hierarchy: Any = None,
        names: Any = None,
        dry_run: bool = False,
        **layout: Any,
    ) -> Report:
        """Rename, merge, split and retire categories, by a file of old and new ids."""
        from cosimdb.api import ingesting, revising
        from cosimdb.readers import read_crosswalk

        given = ingesting.read_categories(hierarchy, names, _layout(layout))
        moves = read_crosswalk(crosswalk, _layout(layout))
        return revising.revise(self._access, moves, given, dry_run)

    def retrain(
        self,
        *,
        full: bool = False,
        method: str | None = None,
        tolerance: float = 0,
        settings: Mapping[str, Any] | None = None,
        dry_run: bool = False,
    ) -> Report:
        """Learn what has changed. The method and the settings are remembered."""
        from cosimdb.api import retraining

        values = {**(settings or {}), **({"method": method} if method else {})}
        return retraining.retrain(self._access, full, values, tolerance, dry_run)

    def rollback(self) -> Report:
        """Undo the last retrain together with the changes that it took in."""
        from cosimdb.api import rolling_back

        return rolling_back.rollback(self._access)

    def classify(self, *sources: Any, **options: Any) -> Iterator[Answer]:
        """An answer for each document, lazily and in order. A source may be a list of texts."""
        return (answer for _, answer in self.classify_rows(*sources, **options))

    def classify_rows(
        self,
        *sources: Any,
        top: int = 5,
        precision: float | None = None,
        explain: bool = False,
        **layout: Any,
    ) -> Iterator[tuple[Document, Answer]]:
        """As `classify`, with each input row beside its answer."""
        from cosimdb.api import answering

        request, classifier = answering.checked_request(top, precision), self._access.classifier()
        documents = answering.read_all(sources, _layout(layout), labelled=False)
        return answering.answer_stream(self._access, classifier, documents, request, explain)

    def classify_text(
        self, text: str, *, top: int = 5, precision: float | None = None, explain: bool = False
    ) -> Answer:
        """The answer for one text, with the least delay."""
        from cosimdb.api import answering

        request = answering.checked_request(top, precision)
        return answering.answer_texts(self._access, [text_id(text)], [text], request, explain)[0]

    def evaluate(
        self,
        *sources: Any,
        precision: float | None = None,
        report: Place | None = None,
        **layout: Any,
    ) -> Report:
        """The measures on labelled documents; with none, on the store's held-out ones."""
        from cosimdb.api import answering, evaluating

        answering.checked_request(1, precision)
        return evaluating.evaluate(self._access, sources, _layout(layout), precision, _path(report))

    def compare(self, *sources: Any, methods: Sequence[str] = (), **layout: Any) -> list[Report]:
        """Train other methods on the store's documents, and rank them on labelled ones."""
        from cosimdb.api import comparing

        return comparing.compare(self._access, sources, _layout(layout), methods)

    def sql(self, query: str, parameters: Any = None) -> list[Report]:
        """The rows of a read-only query. Parameters fill its ? or $name."""
        with self.query(query, parameters) as (columns, rows):
            return [dict(zip(columns, row, strict=True)) for row in rows]

    @contextmanager
    def query(self, query: str, parameters: Any = None) -> Iterator[Result]:
        """As `sql`, for large results: the column names, and an iterator of tuples."""
        with self._access.reading() as (_, database):
            yield database.stream(query, parameters)

    def similar(self, word: str, *, top: int = 10) -> list[Report]:
        """A word's co-similar words in each cluster."""
        from cosimdb.text.normalising import normalise

        return self._findings("inspect/similar_words", word=normalise(word).strip(), top=top)

    def audit(self, kind: str = "labels", *, top: int | None = None) -> list[Report]:
        """Doubtful `labels`, `confusions`, `thin` categories, or documents left `unfiled`."""
        if kind not in FINDINGS:
            raise CosimError(f"{kind!r} is no kind of finding. Choose from: {', '.join(FINDINGS)}.")
        return self._findings(f"audit/{kind}", kind != "unfiled", top=top)

    def status(self) -> Report:
        """What the store holds, what waits for a retrain, and the latest runs."""
        from cosimdb.api import inspecting

        return inspecting.status(self._access)

    def export(self, folder: Place) -> Report:
        """Write all documents and the taxonomy, in a form that `ingest` reads back."""
        from cosimdb.api import inspecting

        return inspecting.export(self._access, Path(folder))

    def serve(self, *, host: str = "127.0.0.1", port: int = 8000) -> None:
        """Answer over HTTP until interrupted."""
        from importlib import import_module

        import_module("cosimdb.server").serve(self, host, port)

    def _findings(self, name: str, trained: bool = True, **parameters: Any) -> list[Report]:
        from cosimdb.api.inspecting import Findings

        with self._access.reading() as (generation, database):
            if trained:
                self._access.require_model(generation)
            return Findings(database, name, **parameters)


def _layout(options: Mapping[str, Any]) -> Layout:
    from cosimdb.readers import Layout

    return Layout(**options)


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)
