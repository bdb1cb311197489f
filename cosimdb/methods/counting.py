"""Bring the lexicon and the counts up to date, from the documents that came and went.

A full build is the same update, applied to a basis that is empty.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import Counts, Tally, add, negative, squared_lengths
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import count_columns
from cosimdb.methods.catalogue import Catalogue, describe_categories, wording
from cosimdb.methods.model import Basis, Batch, Census, Clusters, Filed, Lexicon
from cosimdb.scores.counting import count_terms
from cosimdb.store.versions import Versions
from cosimdb.taxonomy import Taxonomy
from cosimdb.text.terms import Analyser, Terms, find_terms
from cosimdb.text.vocabulary import GrowingVocabulary, weigh
from cosimdb.text.words import Words, split
from cosimdb.workers import Workers

CHUNK_CHARACTERS = 300_000
HELD_OUT_SHARE, MOST_HELD_OUT, FEWEST_TO_HOLD_OUT = 0.1, 5000, 200


class Change(NamedTuple):
    """The difference between two bases."""

    arrived: Batch
    departed: Batch
    redefined: np.ndarray  # the categories that are new, renamed, moved or retired
    touched: np.ndarray  # those, and the categories of the documents that came or went
    spellings: dict[int, str]  # of the whole words that are new


def empty_basis(analyser: Analyser, documents: int) -> Basis:
    none, no_floats = np.empty(0, np.int32), np.empty(0, np.float32)
    no_hashes, no_lists = np.empty(0, np.uint64), ragged.lists([])
    counts = Counts(no_lists.starts, none, none, np.empty(0, np.int64), np.empty(0, np.int16))
    enough = documents >= FEWEST_TO_HOLD_OUT
    return Basis(
        Lexicon(analyser, GrowingVocabulary().finished(), np.empty(0, np.uint8), no_floats, 0.0),
        Catalogue([], [], no_lists, np.empty(0, bool), no_hashes),
        ragged.empty(0),
        Tally(counts, no_floats, no_floats, np.empty(0), none),
        Filed(no_hashes, none, none, np.empty(0)),
        Clusters(no_lists, none),
        Census(0, min(HELD_OUT_SHARE, MOST_HELD_OUT / documents) if enough else 0.0, 0, 0),
    )


def update_counts(
    old: Basis,
    taxonomy: Callable[[], Taxonomy],
    ids: list[str] | None,
    arrived: Versions,
    departed: Versions,
    workers: Workers,
) -> tuple[Basis, Change]:
    """`ids` numbers the categories, if the taxonomy has changed."""
    width = len(ids or old.catalogue.ids)
    documents = _widen(old.category_documents, width)
    documents += np.bincount(arrived.labels.items, minlength=width).astype(np.int32)
    documents -= np.bincount(departed.labels.items, minlength=width).astype(np.int32)
    catalogue, redefined, wordings = old.catalogue, np.empty(0, np.int64), []
    inner = old.catalogue.parents.items
    if ids or np.any(old.catalogue.answerable[inner] != (documents[inner] > 0)):
        ids, now = ids or catalogue.ids, taxonomy()
        catalogue = describe_categories(now, ids, {ids[n] for n in np.flatnonzero(documents)})
        redefined = np.flatnonzero(catalogue.digests != _widen(old.catalogue.digests, width))
        wordings = [wording(now[ids[n]]) if catalogue.answerable[n] else "" for n in redefined]

    vocabulary = GrowingVocabulary(old.lexicon.vocabulary)
    strengths, fingerprints = _number_terms(arrived.texts, old.lexicon, vocabulary, workers)
    name_strengths, _ = _number_terms(wordings, old.lexicon, vocabulary, workers)
    gone, old_names = as_batch(old.lexicon, departed, workers), ragged.pad(old.names, width)
    support = _widen(old.tally.support, len(vocabulary))
    for rows, sign in ((strengths, 1), (name_strengths, 1), (gone.vectors, -1)):
        count_columns(rows.columns, sign, support)
    count_columns(ragged.take(old_names, redefined).columns, -1, support)
    vocabulary.forget(np.flatnonzero(support == 0))

    total = old.census.documents + len(arrived.keys) - len(departed.keys)
    lexicon = _extend(old.lexicon, vocabulary, support, total + len(redefined))
    vectors = weigh(strengths, lexicon.idf, lexicon.unseen_idf)
    names = ragged.replace(old_names, redefined, weigh(name_strengths, *lexicon[-2:]))
    touched = np.unique(np.concatenate([redefined, arrived.labels.items, departed.labels.items]))
    new = Batch(vectors, arrived.labels, arrived.keys, fingerprints)
    change = Change(new, gone, redefined, touched, vocabulary.spellings)

    counts, squares = _recount(old.tally, change, names, workers)
    parents, first_parents = catalogue.parents, np.full(width, -1, np.int32)
    below = ragged.lengths(parents) > 0
    first_parents[below] = parents.items[parents.starts[:-1][below]]
    sizes = (documents + (ragged.lengths(names) > 0)).astype(np.float32)
    tally = Tally(counts, support, sizes, squares, first_parents)
    filed, census = _refile(old.filed, change, arrived.lots), old.census._replace(documents=total)
    return Basis(lexicon, catalogue, names, tally, filed, old.clusters, census), change


def as_batch(lexicon: Lexicon, versions: Versions, workers: Workers) -> Batch:
    """Vectors for documents whose terms the lexicon already has."""
    parts = list(workers.map(lexicon.read, _chunks(versions.texts)))
    fingerprints = np.concatenate([part.fingerprints for part in parts])
    vectors = ragged.stack([part.vectors for part in parts])
    return Batch(vectors, versions.labels, versions.keys, fingerprints)


def _number_terms(
    texts: Sequence[str], lexicon: Lexicon, vocabulary: GrowingVocabulary, workers: Workers
) -> tuple[Rows, np.ndarray]:
    def analyse(chunk: Sequence[str]) -> tuple[Words, Terms]:
        words = split(chunk)
        return words, find_terms(words, lexicon.analyser)

    fingerprints = []

    def number(words: Words, terms: Terms) -> Rows:
        fingerprints.append(words.fingerprints)
        return vocabulary.add(words, terms)

    analysed = workers.map(analyse, list(_chunks(texts)), "Reading texts")
    return ragged.stack(starmap(number, analysed)), np.concatenate(fingerprints)


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    starts = ragged.starts_of(np.fromiter(map(len, texts), np.int64, len(texts)))
    return (texts[first:stop] for first, stop in ragged.spans((starts,), CHUNK_CHARACTERS))


def _extend(old: Lexicon, growing: GrowingVocabulary, support: np.ndarray, texts: int) -> Lexicon:
    vocabulary = growing.finished()
    kinds = vocabulary.hashes.astype(np.uint8) & 3
    if old.unseen_idf:
        idf = np.pad(old.idf, (0, len(kinds) - len(old.idf)), constant_values=old.unseen_idf)
        return Lexicon(old.analyser, vocabulary, kinds, idf, old.unseen_idf)
    idf = 1 + np.log((1 + texts) / (1 + np.append(support, np.float32(1))))
    return Lexicon(old.analyser, vocabulary, kinds, idf[:-1], float(idf[-1]))


def _recount(
    old: Tally, change: Change, names: Rows, workers: Workers
) -> tuple[Counts, np.ndarray]:
    width, touched = ragged.height(names), change.touched

    def count(batch: Batch, names: Rows) -> Counts:
        members = ragged.take(ragged.invert(batch.labels, width), touched)
        return count_terms(batch.vectors, members, names, workers)

    rows = count(change.arrived, ragged.take(names, touched))
    counts = ragged.pad(old.counts, width)
    if len(old.counts.terms):
        before = ragged.take(counts, touched)
        before.names[:] = 0  # they were just counted afresh
        rows = add(add(before, rows), negative(count(change.departed, ragged.empty(len(touched)))))
    squares = _widen(old.squares, width)
    squares[touched] = squared_lengths(rows)
    return (rows if len(touched) == width else ragged.replace(counts, touched, rows)), squares


def _refile(old: Filed, change: Change, lots: np.ndarray) -> Filed:
    new, documents = change.arrived, ragged.owners(change.arrived.labels)
    added = new.fingerprints[documents], new.labels.items, new.keys[documents], lots[documents]
    kept = ~np.isin(old.keys, change.departed.keys)
    fields = [np.append(field[kept], more) for field, more in zip(old, added, strict=True)]
    order = np.argsort(fields[0], kind="stable")
    return Filed(*(field[order] for field in fields))


def _widen(array: np.ndarray, size: int) -> np.ndarray:
    return np.pad(array, (0, size - len(array)))
