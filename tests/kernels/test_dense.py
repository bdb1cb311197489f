import numpy as np
import pytest

from cosimdb.kernels import dense
from cosimdb.kernels.allowed import Allowed, as_bits
from cosimdb.kernels.lookup import pairs_by_category
from cosimdb.kernels.patched import Patched


def vectors(count, seed):
    values = np.random.default_rng(seed).normal(size=(count, 24))
    return dense.one_each(dense.to_bytes(values), np.arange(count))


def test_compare_agrees_with_a_matrix_product():
    documents = vectors(5, 0)
    table = vectors(9, 1)._replace(starts=np.array([0, 4, 4, 9]))
    shortlist = np.tile(np.array([2, 1, 0, -1], np.int32), (5, 1))
    gone = np.arange(9) == 0
    best, pull = dense.compare(
        documents, pairs_by_category(shortlist, 3), Patched.of(table), gone, 4
    )
    cosines = documents.units @ table.units.T
    for rank, own in ((0, cosines[:, 4:]), (2, cosines[:, 1:4])):
        assert best[:, rank] == pytest.approx(own.max(axis=1), abs=1e-5)
        assert pull[:, rank] == pytest.approx(np.exp(dense.SHARPNESS * own).sum(axis=1), rel=1e-4)
    assert not best[:, 1::2].any() and not pull[:, 1::2].any()


def test_closest_keeps_to_each_documents_allowed_targets(monkeypatch):
    monkeypatch.setattr(dense, "MOST_COSINES", 50)
    documents = vectors(7, 0)
    targets = vectors(20, 1)
    masks = np.stack([np.arange(20) % 2 == 0, np.arange(20) == 5, np.ones(20, bool)])
    sets = np.array([0, -1, 1, 0, -1, 1, 0], np.int32)
    allowed = Allowed(sets, np.stack([as_bits(mask) for mask in masks[:2]]))
    numbers, _ = dense.closest(documents, targets, targets.values.T.astype(np.float32), 3, allowed)
    for found, cosines, mask in zip(
        numbers, documents.units @ targets.units.T, masks[sets], strict=True
    ):
        best = [target for target in np.argsort(-cosines) if mask[target]][:3]
        assert sorted(found[found >= 0]) == sorted(best)


def test_closest_agrees_with_a_sort_across_blocks(monkeypatch):
    monkeypatch.setattr(dense, "MOST_COSINES", 50)
    documents = vectors(7, 0)
    targets = vectors(20, 1)
    numbers, cosines = dense.closest(documents, targets, targets.values.T.astype(np.float32), 3)
    plain = documents.units @ targets.units.T
    assert np.array_equal(np.sort(numbers), np.sort(np.argsort(-plain)[:, :3]))
    assert cosines == pytest.approx(np.take_along_axis(plain, numbers, 1), abs=1e-5)
