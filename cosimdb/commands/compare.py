"""Train several methods on a store's documents and rank them. The store is only read."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from cosimdb.commands.access import Access
from cosimdb.commands.classify import read_all
from cosimdb.commands.ingest import Options, ingest
from cosimdb.compare.contenders import Contender, choose
from cosimdb.compare.runner import Task, run_in_subprocess
from cosimdb.compare.standings import standings
from cosimdb.errors import CosimError
from cosimdb.readers.layout import Layout
from cosimdb.readers.resolver import Resolver
from cosimdb.readers.taxonomies.reader import TaxonomySources
from cosimdb.settings import Settings
from cosimdb.store.generations import Folder
from cosimdb.store.tables import read_taxonomy
from cosimdb.workers import Workers
from cosimdb.writers.outputs import Output, check_kind, choose_format
from cosimdb.writers.rows import Records, rows_kind, write_records

log = logging.getLogger("cosimdb")
WARM_UP_DOCUMENTS = 240
"""Enough to take a method through all its steps. More would only lengthen the wait."""
STANDINGS_SCHEMA = pa.schema(
    {
        "method": pa.string(),
        "accuracy": pa.float64(),
        "macro_f1": pa.float64(),
        "tree_error": pa.float64(),
        "train_seconds": pa.float64(),
        "classify_seconds": pa.float64(),
        "peak_mb": pa.int64(),
        "p_test": pa.float64(),
        "s_test": pa.float64(),
    }
)


def compare(
    access: Access,
    sources: Sequence[Any],
    layout: Layout,
    methods: Sequence[str],
    output: Output,
    format: str | None,
) -> Records:
    """Return a row for each method, tested on the sources. Also write them to `output`, if any."""
    if output is not None:  # checked now, since the comparison may take hours
        check_kind(output, rows_kind(STANDINGS_SCHEMA.names, choose_format(format, output)))
    access.require_documents()
    titles = [methods] if isinstance(methods, str) else methods
    with TemporaryDirectory(prefix="cosimdb-") as scratch:
        # A comparison can outlast its generation, so the contenders read a copy.
        training_database = Path(scratch, "documents.duckdb")
        with access.reading(journal=False) as (generation, database):
            contenders = choose(titles, Settings.from_saved(generation.manifest.settings))
            taxonomy = read_taxonomy(database)
            documents = list(read_all(sources, layout, labelled=True, known=taxonomy))
            if not documents:
                raise CosimError(
                    "there is nothing to compare on. Give a file of labelled documents."
                )
            resolver = Resolver(taxonomy, add_categories=True)
            truths = [resolver.resolve(document) for document in documents]
            database.copy_to(training_database)
        task = Task(
            training_database=str(training_database),
            warm_up_database=str(_make_warm_up_database(Path(scratch, "warm-up"))),
            texts=[document.text for document in documents],
            fields=[dict(document.fields) for document in documents],
            threads=access.workers.threads,
            memory=access.workers.memory,
        )
        if any(task.fields):
            _warn_of_unread_fields(contenders)
        results = {}
        for done, contender in enumerate(contenders):
            access.workers.progress(f"Trying {contender.title}", done, len(contenders))
            results[contender.title] = run_in_subprocess(contender, task)
    rows = Records(standings(results, truths, taxonomy), STANDINGS_SCHEMA)
    if output is not None:
        write_records(rows, format, output)
    return rows


def _warn_of_unread_fields(contenders: Sequence[Contender]) -> None:
    titles = [contender.title for contender in contenders if not contender.takes_signals]
    if titles:
        log.warning("These methods read only the texts, and no fields: %s.", ", ".join(titles))


def _make_warm_up_database(folder: Path) -> Path:
    """Make a tiny store, of six categories in two groups, and return its database's path."""
    rows = [
        {"text": f"w{n % 2} w{n % 6} w{n % 7} w{n}", "labels": [f"g{n % 2} > c{n % 6}"]}
        for n in range(WARM_UP_DOCUMENTS)
    ]
    access = Access(Folder(folder), Workers(threads=1))
    ingest(access, [rows], TaxonomySources(), layout_options={}, options=Options(quiet=True))
    return access.folder.current().database
