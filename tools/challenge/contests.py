"""The stores and test documents that the methods are compared on."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cosimdb
from cosimdb.records import text_id
from tools.corpora import Corpus, find_corpora, read_examples

LSHTC, SHORT_TEXTS, MANY_CATEGORIES = "lshtc1-dryrun", "naics-index", "yso-finna-en"
SIZES = (100, 300, 1000, 3000)
TRAINING_DOCUMENTS, TEST_DOCUMENTS = 6, 2
"""For each category of the scalability test."""


class Contest(NamedTuple):
    name: str
    store: cosimdb.Store
    test: Any


def tasks(corpora: Path, scratch: Path) -> Iterator[Contest]:
    for corpus in find_corpora(corpora / LSHTC):
        descriptions = corpus.test.with_name("classDescr.txt")
        names = descriptions if descriptions.exists() else None
        name = corpus.test.parent.name.replace("task", "task ")
        yield _contest(name, corpus._replace(names=names), scratch)
    for corpus in find_corpora(corpora / SHORT_TEXTS):
        yield _contest(corpus.name, corpus, scratch)


def growing(corpora: Path, scratch: Path) -> Iterator[Contest]:
    """Ever more categories of one corpus, with as many documents each. Named by their number."""
    for corpus in find_corpora(corpora / MANY_CATEGORIES):
        documents = defaultdict(list)
        for example in read_examples(*corpus.train):
            if len(example.labels) == 1:
                documents[example.labels[0]].append(example._asdict())
        needed = TRAINING_DOCUMENTS + TEST_DOCUMENTS
        usable = sorted((c for c in documents if len(documents[c]) >= needed), key=text_id)
        edges = [line.split("\t") for line in corpus.hierarchy.read_text("utf-8").splitlines()]
        for size in (size for size in SIZES if size <= len(usable)):
            store, hierarchy = cosimdb.open(scratch / str(size)), scratch / f"{size}.tsv"
            hierarchy.write_text(_edges_above(set(usable[:size]), edges), "utf-8")
            chosen = [documents[category][:needed] for category in usable[:size]]
            rows = [d for some in chosen for d in some[TEST_DOCUMENTS:]]
            store.ingest(rows, hierarchy=hierarchy, add_categories=True)
            yield Contest(str(size), store, [d for some in chosen for d in some[:TEST_DOCUMENTS]])


def _contest(name: str, corpus: Corpus, scratch: Path) -> Contest:
    store = cosimdb.open(scratch / corpus.name)
    store.ingest(*corpus.train, **corpus.keywords)
    return Contest(name, store, corpus.test)


def _edges_above(categories: set[str], edges: list[list[str]]) -> str:
    while above := {parent for parent, child in edges if child in categories} - categories:
        categories = categories | above
    return "".join(f"{parent}\t{child}\n" for parent, child in edges if child in categories)
