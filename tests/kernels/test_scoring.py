"""The scoring kernels, each against a dense twin that counts afresh."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cosimdb.kernels import evidence, lookup
from cosimdb.kernels.allowed import ANYTHING
from cosimdb.kernels.counts import DOCUMENTS_SHIFT, NAMED, WEIGHT_STEPS
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.shortlist import SHARE_WEIGHT, STRENGTHS, shortlist, unite
from cosimdb.signals.counts import (
    NO_COUNTS,
    NO_INDEX,
    Update,
    cells_of,
    merged,
    reindexed,
    updated,
    widened,
)
from cosimdb.workers import Workers
from tests.kernels.matrices import generators, keep_largest, random_matrix, to_dense, to_rows

ROUNDING = 0.03  # a posting has 16 steps to an octave


class World(NamedTuple):
    x: np.ndarray  # documents × terms
    y: np.ndarray  # documents × categories
    names: np.ndarray  # categories × terms
    parents: np.ndarray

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

    @property
    def labels(self):
        return Lists.of([np.flatnonzero(row) for row in self.y])

    def counts(self, without=0):
        """Return the counts, with the first few documents taken out again."""
        named = Lists.of([[n] if row.any() else [] for n, row in enumerate(self.names)])
        counts = widened(NO_COUNTS, *self.names.shape)
        counts = updated(counts, Update(to_rows(self.names), named, 1, are_names=True))
        counts = merged(updated(counts, Update(to_rows(self.x), self.labels, 1)))
        gone = Update(to_rows(self.x[:without]), self.labels.between(0, without), -1)
        return updated(counts, gone)

    def index(self, limit):
        counts = self.counts()
        return reindexed(NO_INDEX, counts, counts.base, limit, Workers(1))


def vectors(random, rows, terms, density):
    values = (0.2 + random.random((rows, terms))) * (random.random((rows, terms)) < density)
    return (values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-12)).astype(np.float32)


def make_world(random, categories=7, documents=25, terms=40, density=0.15):
    y = (random.random((documents, categories)) < 0.7 / categories).astype(int)
    y[np.arange(documents), random.integers(0, categories, documents)] = 1
    parents = random.integers(-1, 2, categories).astype(np.int32)
    x = vectors(random, documents, terms, density)
    names = vectors(random, categories, terms, 0.03)
    return World(x, y, names, parents)


@given(generators)
def test_counts_add_and_subtract(random):
    world = make_world(random)
    rest = world.without(range(9))
    counts = world.counts(without=9)
    for form in (counts, merged(counts)):
        cells = to_dense(cells_of(form, np.arange(7)), 40)
        assert_array_equal(cells >> DOCUMENTS_SHIFT, rest.holders)
        assert_array_equal(cells & NAMED > 0, rest.names > 0)
        assert_allclose(
            rest.holders * ((cells & WEIGHT_STEPS) / WEIGHT_STEPS) ** 2, rest.centroids, atol=0.01
        )
    assert_array_equal(counts.document_frequency, rest.support)
    assert_array_equal(counts.sizes, rest.sizes)
    assert_allclose(counts.squared_norms, (rest.centroids**2).sum(axis=1), 0.01, 1e-6)


def literal_postings(world):
    lengths = np.maximum(np.linalg.norm(world.centroids, axis=1, keepdims=True), 1)
    return world.centroids * (1 / lengths + SHARE_WEIGHT / (world.support + 1))


def strengths(index, categories):
    starts, postings = index.merged()
    return to_dense(Csr(starts, postings >> 8, STRENGTHS[postings & 255]), categories).T


@given(generators)
def test_the_index_keeps_the_best_postings_of_each_term(random):
    world = make_world(random, categories=90, documents=300, terms=8, density=0.5)
    index = world.index(20)
    counts = world.counts()
    wanted = np.sort(keep_largest(literal_postings(world).T, 20))
    assert_allclose(np.sort(strengths(index, 90).T), wanted, ROUNDING)
    some = counts.base.keep(counts.base.entry_rows % 3 == 0)
    again = reindexed(index, counts, some, 20, Workers(1))
    assert_allclose(np.sort(strengths(again, 90).T), wanted, 2 * ROUNDING)


@pytest.mark.parametrize("left_out", [False, True])
@pytest.mark.parametrize(("categories", "terms"), [(7, 40), (60, 400)])
@given(random=generators)
def test_shortlist(random, categories, terms, left_out):
    world = make_world(random, categories, terms=terms, density=5 / terms)
    index = world.index(64)
    count = 5 if left_out else 0
    own = world.labels.between(0, count).pad(5)
    found = shortlist(to_rows(world.x[:5]), own, index, world.counts(count), 4, ANYTHING)
    for x, y, best in zip(world.x, world.y, found, strict=False):
        scores = strengths(index, categories) @ x
        if left_out:
            scores[y > 0] = (literal_postings(world.without(range(5))) @ x)[y > 0]
        assert_allclose(scores[best] * (best >= 0), np.sort(scores)[::-1][:4], 0.02, 1e-6)


@given(st.lists(st.integers(-1, 5), min_size=1, max_size=8))
def test_proposals_are_united_in_order(row):
    distinct = [category for category in dict.fromkeys(row) if category >= 0]
    assert unite(np.int32([row])).tolist() == [distinct + [-1] * (len(row) - len(distinct))]


def literal_evidence(world, x, categories):
    n = world.holders
    centroids = world.centroids
    known = world.support > 0
    sizes = np.maximum(world.sizes, 1)[:, None]
    share = n / (world.support + 1)
    units = centroids / np.maximum(np.linalg.norm(centroids, axis=1, keepdims=True), 0.5)
    known_share = x[known] @ x[known] + 1e-6
    x = x / np.sqrt(known_share)
    named = 1.0 * (world.names > 0)
    matches = {
        "cosine": units @ x,
        "name_cosine": np.sqrt(named @ x**2 * (named @ (x > 0)) / named.sum(axis=1).clip(1)),
        "precision": share @ x**2,
        "recall": np.sqrt(n / sizes) @ x**2,
        "cp": np.sqrt(n / sizes * share) @ x**2,
        "seen": n / (n + 1) @ x**2,
        "best_precision": (share * (x > 0)).max(axis=1),
    }
    found = {name: np.sqrt(values[categories]) for name, values in matches.items()}
    parents = world.parents[categories]
    siblings = (parents[:, None] == parents) & (parents >= 0) & ~np.eye(len(parents), dtype=bool)
    found["siblings"] = (siblings @ found["cosine"] ** 4) ** 0.25
    found["closeness"] = np.full(len(categories), found["cosine"].max() * known_share**0.25)
    found["size"] = np.log(sizes[categories, 0])
    found["length"] = np.full(len(categories), np.log(1 + np.count_nonzero(x[known])))
    found["known_share"] = np.full(len(categories), known_share)
    return np.stack([found[name] for name in evidence.FEATURES], axis=1)


@pytest.mark.parametrize("left_out", [0, 5])
@pytest.mark.parametrize(("batch", "terms"), [(25, 40), (1, 3000)], ids=["table", "search"])
@given(random=generators)
def test_evidence(random, batch, terms, left_out):
    world = make_world(random, terms=terms, density=0.15 if batch > 1 else 0.003)
    candidates = np.array([random.permutation(7)[:4] for _ in range(batch)], np.int32)
    documents = to_rows(world.x[:batch])
    pairs = lookup.pairs_by_category(candidates, 7)
    found = np.zeros((batch, 4, evidence.WIDTH), np.float32)
    counts = world.counts(left_out)
    evidence.gather_evidence(documents, pairs, counts, to_rows(world.names).starts, found)
    evidence.add_context(documents, candidates, counts, world.parents, found)
    rest = world.without(range(left_out))
    for x, categories, features in zip(world.x, candidates, found, strict=False):
        assert_allclose(features, literal_evidence(rest, x, categories), atol=0.01)


@given(generators, st.sampled_from([50, 10**6]))
def test_dots_by_table_and_by_search(random, terms):
    x = random_matrix(random, width=50)
    weights = np.int8(99 * random_matrix(random, 6, 50))
    table = Patched.of(to_rows(weights[::-1])).with_rows(np.arange(3), to_rows(weights[:3]))
    weights[3:] = weights[2::-1]
    candidates = random.integers(-1, 6, (len(x), 3), np.int32)
    found = np.ones((len(x), 3), np.float32)
    lookup.add_dot_products(
        to_rows(x), lookup.pairs_by_category(candidates, 6), table, terms, 0.5, found
    )
    wanted = np.take_along_axis(x @ weights.T, candidates, axis=1) * (candidates >= 0)
    assert_allclose(found, 1 + wanted / 2, 1e-4)
