"""The scoring kernels, each against a dense twin that recounts without the document."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cosimdb.kernels import counts, evidence, matching, ragged
from cosimdb.kernels.counts import PAIR, UNIT, WORD, Tally
from cosimdb.kernels.shortlist import SHARE_WEIGHT, shortlist
from cosimdb.cosim.index import POSTINGS, update_index
from cosimdb.scores.counting import count_terms
from cosimdb.workers import Workers
from tests.kernels.matrices import generators, keep_largest, random_matrix, to_dense, to_rows

WORKERS = Workers(1)


class World(NamedTuple):
    x: np.ndarray  # documents × terms
    y: np.ndarray  # documents × categories
    names: np.ndarray  # categories × terms
    parents: np.ndarray
    kinds: np.ndarray

    def without(self, document):
        return self._replace(x=np.delete(self.x, document, 0), y=np.delete(self.y, document, 0))

    @property
    def centroids(self):
        return self.y.T @ self.x.astype(float) + self.names

    @property
    def holders(self):
        return self.y.T @ (self.x > 0) + (self.names > 0)

    @property
    def support(self):
        return (self.x > 0).sum(axis=0) + (self.names > 0).sum(axis=0)

    @property
    def sizes(self):
        return self.y.sum(axis=0) + self.names.any(axis=1)

    def counts(self):
        members = ragged.lists([np.flatnonzero(column) for column in self.y.T])
        return count_terms(to_rows(self.x), members, to_rows(self.names), WORKERS)

    def tally(self):
        table, totals = self.counts(), (self.support, self.sizes)
        floats = (total.astype(np.float32) for total in totals)
        return Tally(table, *floats, counts.squared_lengths(table), self.parents)

    def labels(self, stored):
        return ragged.lists([np.flatnonzero(row) if stored else [] for row in self.y])


def vectors(random, rows, terms, density):
    values = (0.2 + random.random((rows, terms))) * (random.random((rows, terms)) < density)
    values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-12
    return (np.rint(values * UNIT) / UNIT).astype(np.float32)


def make_world(random, categories=7, documents=25, terms=40, density=0.15):
    y = (random.random((documents, categories)) < 0.7 / categories).astype(int)
    y[np.arange(documents), random.integers(0, categories, documents)] = 1
    parents = random.integers(-1, 2, categories).astype(np.int32)
    x, names = vectors(random, documents, terms, density), vectors(random, categories, terms, 0.03)
    return World(x, y, names, parents, random.integers(0, 3, terms).astype(np.uint8))


@given(generators)
def test_counts_add_and_subtract_exactly(random):
    world = make_world(random)
    part = world._replace(x=world.x[:9], y=world.y[:9], names=0 * world.names).counts()
    whole, rest = world.counts(), world.without(range(9)).counts()
    assert_array_equal(to_dense(whole, 40, 3), world.y.T @ world.x * UNIT)
    for found, wanted in (
        (counts.add(rest, part), whole),
        (counts.add(whole, counts.negative(part)), rest),
    ):
        assert all(map(np.array_equal, found, wanted))
    words = counts.word_counts(whole, world.kinds, np.full(7, 2))
    documents = world.y.T @ (world.x > 0)
    assert_array_equal(to_dense(words, 40), documents * (documents > 1) * (world.kinds == WORD))
    counts.shift(whole, part, -1)
    assert all(np.array_equal(to_dense(whole, 40, n), to_dense(rest, 40, n)) for n in (2, 3, 4))


def literal_postings(world):
    lengths = np.maximum(np.linalg.norm(world.centroids, axis=1, keepdims=True), 1)
    return world.centroids * (1 / lengths + SHARE_WEIGHT / (world.support + 1))


@given(generators)
def test_the_index_keeps_the_best_postings_of_each_term(random):
    world = make_world(random, categories=90, documents=300, terms=8, density=0.5)
    index = update_index(None, world.tally(), np.arange(90), WORKERS)
    wanted = keep_largest(literal_postings(world).T, POSTINGS)
    assert_allclose(np.sort(to_dense(index, 90)), np.sort(wanted), 1e-4)
    again = update_index(index, world.tally(), np.arange(0, 90, 3), WORKERS)
    assert_allclose(np.sort(to_dense(again, 90)), np.sort(wanted), 1e-4)


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(("categories", "terms"), [(7, 40), (60, 400)])
@given(random=generators)
def test_shortlist(random, categories, terms, stored):
    world = make_world(random, categories, terms=terms, density=5 / terms)
    tally = world.tally()
    index = update_index(None, tally, np.arange(categories), WORKERS)
    found = shortlist(to_rows(world.x), world.labels(stored), index, tally, 4)
    for document, (x, best) in enumerate(zip(world.x, found, strict=True)):
        scores = literal_postings(world) @ x
        if stored:
            own = world.y[document] > 0
            scores[own] = (literal_postings(world.without(document)) @ x)[own]
        assert_allclose(scores[best] * (best >= 0), np.sort(scores)[::-1][:4], 2e-3, 1e-6)


def literal_evidence(world, x, categories):
    n, centroids, known = world.holders, world.centroids, world.support > 0
    sizes, share = np.maximum(world.sizes, 1)[:, None], n / (world.support + 1)
    units = centroids / np.maximum(np.linalg.norm(centroids, axis=1, keepdims=True), 0.5)
    known_share = x[known] @ x[known] + 1e-6
    x = x / np.sqrt(known_share)
    matches = {
        "cosine": units @ x,
        "word_cosine": units @ (x * (world.kinds == WORD)),
        "name_cosine": world.names @ x,
        "precision": share @ x**2,
        "pair_precision": share @ (x**2 * (world.kinds == PAIR)),
        "recall": np.sqrt(n / sizes) @ x**2,
        "cp": np.sqrt(n / sizes * share) @ x**2,
        "seen": n / (n + 1) @ x**2,
        "best_precision": (share * (x > 0)).max(axis=1),
    }
    found = {name: np.sqrt(values[categories]) for name, values in matches.items()}
    parents = world.parents[categories]
    siblings = (parents[:, None] == parents) & (parents >= 0) & ~np.eye(len(parents), dtype=bool)
    found["siblings"] = (siblings @ found["cosine"] ** 4) ** 0.25
    found |= {f"{name}_gap": values - values.max() for name, values in found.items()}
    found["size"] = np.log(sizes[categories, 0])
    found["length"] = np.full(len(categories), np.log(1 + np.count_nonzero(x[known])))
    found["known_share"] = np.full(len(categories), known_share)
    return np.stack([found[name] for name in evidence.EVIDENCE], axis=1)


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(("batch", "terms"), [(25, 40), (1, 3000)], ids=["table", "search"])
@given(random=generators)
def test_evidence(random, batch, terms, stored):
    world = make_world(random, terms=terms, density=0.15 if batch > 1 else 0.003)
    candidates = np.array([random.permutation(7)[:4] for _ in range(batch)], np.int32)
    documents = to_rows(world.x[:batch]), ragged.between(world.labels(stored), 0, batch)
    found, tally = np.zeros((batch, 4, evidence.WIDTH), np.float32), world.tally()
    evidence.gather_evidence(
        *documents, matching.by_category(candidates), tally, world.kinds, found
    )
    evidence.add_context(*documents, candidates, tally, found)
    for document in range(batch):
        others = world.without(document) if stored else world
        wanted = literal_evidence(others, world.x[document], candidates[document])
        assert_allclose(found[document], wanted, atol=3e-3)


@given(generators, st.sampled_from([50, 10**6]))
def test_dots_by_table_and_by_search(random, terms):
    x, weights = random_matrix(random, width=50), random_matrix(random, 6, 50)
    candidates = random.integers(-1, 6, (len(x), 3), np.int32)
    found = matching.dots(to_rows(x), matching.by_category(candidates), 3, to_rows(weights), terms)
    wanted = np.take_along_axis(x @ weights.T, candidates, axis=1) * (candidates >= 0)
    assert_allclose(found, wanted, 1e-4)
