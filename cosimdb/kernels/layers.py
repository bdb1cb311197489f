"""Large tables of which a night replaces a few rows, without copying the others."""

from typing import Any, NamedTuple

import numpy as np

from cosimdb.kernels import ragged, tight


class Layers(NamedTuple):
    """A ragged table, and rows that stand in for some of its own.

    >>> table = replace(of(ragged.lists([[1], [2, 3]])), np.array([0, 2]), ragged.lists([[], [4]]))
    >>> ragged.as_lists(merged(table)), ragged.as_lists(table.base)
    ([[], [2, 3], [4]], [[1], [2, 3]])
    """

    base: Any
    patch: Any  # only ever grows, so the latest rows are the last
    places: np.ndarray  # int32, for each row: 1 + its row in the patch, or 0


def of(table: Any) -> Layers:
    return Layers(table, ragged.between(table, 0, 0), np.zeros(ragged.height(table), np.int32))


def replace(layers: Layers, rows: np.ndarray, new: Any, height: int = 0) -> Layers:
    """With other contents for some rows, which may lie past the end. `height` adds empty ones."""
    height = max(height, len(layers.places), int(rows.max(initial=-1)) + 1)
    if not len(layers.places):
        if len(rows) and np.any(rows != np.arange(len(rows))):
            new = ragged.assemble(height, [(new, np.arange(len(rows)), rows)])
        return of(ragged.pad(new, height))
    places = ragged.widen(layers.places, height)
    places[rows] = 1 + ragged.height(layers.patch) + np.arange(len(rows))
    return Layers(layers.base, ragged.stack([layers.patch, new]), places)


def append(layers: Layers, new: Any) -> Layers:
    return replace(layers, len(layers.places) + np.arange(ragged.height(new)), new)


def clear(layers: Layers, rows: np.ndarray) -> Layers:
    if not len(rows):
        return layers
    return replace(layers, rows, ragged.pad(ragged.between(layers.patch, 0, 0), len(rows)))


def take(layers: Layers, rows: np.ndarray) -> Any:
    """A plain table of some rows. One past the end is empty."""
    inside = np.flatnonzero(rows < len(layers.places))
    places = layers.places[rows[inside]]
    patched, kept = inside[places > 0], inside[places == 0]
    kept = kept[rows[kept] < ragged.height(layers.base)]
    parts = (layers.base, rows[kept], kept), (layers.patch, places[places > 0] - 1, patched)
    return ragged.assemble(len(rows), parts)


def merged(layers: Layers) -> Any:
    if not ragged.height(layers.patch):
        return ragged.pad(layers.base, len(layers.places))
    return take(layers, np.arange(len(layers.places)))


@tight
def locate(layers: Layers, row: int) -> tuple[Any, int, int]:
    """The table that holds a row, and where the row begins and ends in it."""
    base, patch = layers.base, layers.patch
    if len(patch.starts) > 1 and row < len(layers.places) and layers.places[row]:
        return patch, patch.starts[layers.places[row] - 1], patch.starts[layers.places[row]]
    if row + 1 < len(base.starts):
        return base, base.starts[row], base.starts[row + 1]
    return base, 0, 0
