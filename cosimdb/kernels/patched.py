"""Large ragged tables of which a night replaces a few rows, without copying the others."""

from typing import Any, NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.jit import inline


class Patched(NamedTuple):
    """A ragged table, and a patch of rows that replace some of its own or follow them.

    The base can stay mapped from its file, and only the patch is saved again.

    >>> from cosimdb.kernels.ragged import Lists
    >>> table = Patched.of(Lists.of([[1], [2, 3]]))
    >>> table = table.with_rows(np.array([0, 2]), Lists.of([[], [4]]))
    >>> table.merged().tolist(), table.base.tolist()
    ([[], [2, 3], [4]], [[1], [2, 3]])
    """

    base: Any
    patch: Any  # only ever grows, so the latest rows are the last
    places: np.ndarray  # int32, for each row: 1 + its row in the patch, or 0

    @classmethod
    def of(cls, table: ragged.Ragged) -> "Patched":
        return cls(table, table.between(0, 0), np.zeros(table.height, np.int32))

    @property
    def height(self) -> int:
        return len(self.places)

    def with_rows(self, rows: np.ndarray, new: ragged.Ragged, height: int = 0) -> "Patched":
        """Return the table with the given rows replaced by those of `new`.

        It grows to hold them, and to the given height. A table with no rows takes them as its base.
        """
        height = max(height, self.height, int(rows.max(initial=-1)) + 1)
        in_order = np.arange(len(rows))
        if not self.height:
            if np.any(rows != in_order):
                new = ragged.assemble(height, [(new, in_order, rows)])
            return Patched.of(new.pad(height))
        places = ragged.widen(self.places, height)
        places[rows] = 1 + self.patch.height + in_order
        return Patched(self.base, ragged.stack([self.patch, new]), places)

    def append(self, new: ragged.Ragged) -> "Patched":
        """Return the table with more rows at its end."""
        return self.with_rows(self.height + np.arange(new.height), new)

    def clear(self, rows: np.ndarray) -> "Patched":
        """Return the table with the given rows empty."""
        if not len(rows):
            return self
        return self.with_rows(rows, self.patch.between(0, 0).pad(len(rows)))

    def take(self, rows: np.ndarray) -> Any:
        """Return the given rows as a plain table. A row past the end is empty."""
        inside = np.flatnonzero(rows < self.height)
        places = self.places[rows[inside]]
        from_patch = inside[places > 0]
        from_base = inside[places == 0]
        from_base = from_base[rows[from_base] < self.base.height]
        parts = [
            (self.base, rows[from_base], from_base),
            (self.patch, places[places > 0] - 1, from_patch),
        ]
        return ragged.assemble(len(rows), parts)

    def merged(self) -> Any:
        """Return all the rows as a plain table."""
        if not self.patch.height:
            return self.base.pad(self.height)
        return self.take(np.arange(self.height))


@inline
def locate(table: Patched, row: int) -> tuple[Any, int, int]:
    """Return the part that holds a row, and where the row's entries begin and end in it."""
    base = table.base
    patch = table.patch
    if len(patch.starts) > 1 and row < len(table.places) and table.places[row]:
        return patch, patch.starts[table.places[row] - 1], patch.starts[table.places[row]]
    if row + 1 < len(base.starts):
        return base, base.starts[row], base.starts[row + 1]
    return base, 0, 0
