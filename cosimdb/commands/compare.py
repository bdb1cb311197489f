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
from cosimdb.compare.contenders import choose
from cosimdb.compare.runner import Course, run_apart
from cosimdb.compare.standings import standings
from cosimdb.errors import CosimError
from cosimdb.readers.layout import Layout
from cosimdb.readers.resolver import Resolver
from cosimdb.settings import Settings
from cosimdb.store.editing import read_taxonomy
from cosimdb.store.generations import Folder
from cosimdb.workers import Workers
from cosimdb.writers.rows import Records

log = logging.getLogger("cosimdb")
REHEARSAL_DOCUMENTS = 240
STANDINGS = pa.schema(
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
    access: Access, sources: Sequence[Any], layout: Layout, methods: Sequence[str]
) -> Records:
    access.require_documents()
    with TemporaryDirectory(prefix="cosimdb-") as scratch:
        # A comparison can outlast its generation, so the contenders read a copy.
        copy = Path(scratch, "documents.duckdb")
        with access.reading() as (generation, database):
            titles = [methods] if isinstance(methods, str) else methods
            contenders = choose(titles, Settings.from_saved(generation.manifest.settings))
            taxonomy = read_taxonomy(database)
            documents = list(read_all(sources, layout, labelled=True, known=taxonomy))
            if not documents:
                raise CosimError(
                    "there is nothing to compare on. Give a file of labelled documents."
                )
            truths = list(map(Resolver(taxonomy, add_categories=True).resolve, documents))
            database.copy_to(copy)
        texts = [document.text for document in documents]
        fields = [dict(document.fields) for document in documents]
        rehearsal = _rehearsal(Path(scratch))
        course = Course(
            str(copy), texts, fields, str(rehearsal), access.workers.threads, access.workers.memory
        )
        blind = [contender.title for contender in contenders if not contender.reads_fields]
        if any(fields) and blind:
            log.warning("These methods read only the texts, and no fields: %s.", ", ".join(blind))
        results = {}
        for done, contender in enumerate(contenders):
            access.workers.progress(f"Trying {contender.title}", done, len(contenders))
            results[contender.title] = run_apart(contender, course)
    return Records(standings(results, truths, taxonomy), STANDINGS)


def _rehearsal(scratch: Path) -> Path:
    """The database of a store just large enough to take a method through all its steps."""
    rows = [
        {"text": f"w{n % 2} w{n % 6} w{n % 7} w{n}", "labels": [f"g{n % 2} > c{n % 6}"]}
        for n in range(REHEARSAL_DOCUMENTS)
    ]
    access = Access(Folder(scratch / "rehearsal"), Workers(1))
    ingest(access, [rows], None, None, Layout(), Options(quiet=True))
    return access.folder.current().database
