"""Tables whose rows differ in length: sparse matrices, and lists of numbers.

A ragged table is a named tuple of arrays, because kernels can take those. Its first field,
`starts`, says where each row begins. Each other field has one value for every entry.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from cosimdb.kernels.jit import kernel


class Ragged:
    """The methods of every ragged table. None of them changes the table."""

    __slots__ = ()
    starts: np.ndarray

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> np.ndarray:
        """The number of entries in each row."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def entry_rows(self) -> np.ndarray:
        """The row that each entry is in."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.lengths)

    @property
    def entry_fields(self) -> tuple[np.ndarray, ...]:
        """All the fields but `starts`."""
        return cast(tuple, self)[1:]

    def like(self, starts: np.ndarray, entry_fields: Iterable[np.ndarray]) -> Self:
        """Return a table of the same class with other contents."""
        return cast(Any, type(self))(starts, *entry_fields)

    def row(self, number: int) -> list[np.ndarray]:
        """Return one row's part of each entry field."""
        entries = slice(self.starts[number], self.starts[number + 1])
        return [field[entries] for field in self.entry_fields]

    def between(self, first: int, stop: int) -> Self:
        """Return consecutive rows, without copying their entries."""
        starts = self.starts[first : stop + 1]
        entries = slice(starts[0], starts[-1])
        return self.like(starts - starts[0], [field[entries] for field in self.entry_fields])

    def take(self, rows: np.ndarray) -> Self:
        """Return the given rows, in that order."""
        return assemble(len(rows), [(self, rows, np.arange(len(rows)))])

    def keep(self, mask: np.ndarray) -> Self:
        """Return every row, with only the entries that the mask marks."""
        starts = _count_before(self.starts, mask)
        return self.like(starts, [field[mask] for field in self.entry_fields])

    def head(self, most: int) -> Self:
        """Return every row, cut to its first entries."""
        ranks = np.arange(self.starts[-1]) - self.starts[self.entry_rows]
        return self.keep(ranks < most)

    def pad(self, height: int) -> Self:
        """Return the table with empty rows added, up to the given height."""
        if height == self.height:
            return self
        more = np.full(height - self.height, self.starts[-1])
        return self.like(np.append(self.starts, more), self.entry_fields)

    def with_rows(self, rows: np.ndarray, new: Self) -> Self:
        """Return the table with the given rows replaced by those of `new`."""
        kept = np.delete(np.arange(self.height), rows)
        return assemble(self.height, [(self, kept, kept), (new, np.arange(len(rows)), rows)])

    def spans(self, entries: int) -> list[tuple[int, int]]:
        """Cut the rows into runs of about so many entries, and return each (first, stop)."""
        return spans(self.starts, entries)


Table = TypeVar("Table", bound=Ragged)


class _CsrFields(NamedTuple):
    starts: np.ndarray  # int64
    columns: np.ndarray  # int32
    values: np.ndarray


class Csr(_CsrFields, Ragged):
    """A sparse matrix in compressed sparse row form. It does not know its own width.

    `to_scipy` and `transpose` load scipy, which takes a tenth of a second. So the code that
    classifies with the default method keeps to the other methods.

    >>> matrix = Csr(np.array([0, 1, 2]), np.array([2, 0], np.int32), np.array([3.0, 4.0]))
    >>> matrix.transpose(3).to_scipy(2).toarray().tolist()
    [[0.0, 4.0], [0.0, 0.0], [3.0, 0.0]]
    """

    __slots__ = ()

    @classmethod
    def empty(cls, height: int, dtype: Any = np.float32) -> Self:
        return cls(np.zeros(height + 1, np.int64), np.empty(0, np.int32), np.empty(0, dtype))

    @classmethod
    def identity(cls, size: int, dtype: Any = np.float32) -> Self:
        return cls(np.arange(size + 1), np.arange(size, dtype=np.int32), np.ones(size, dtype))

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        matrix = matrix.tocsr()
        columns = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.int64), columns, matrix.data)

    def to_scipy(self, width: int | None = None) -> Any:
        """Return a `csr_array` that shares the entries. By default it ends at its last column."""
        from scipy.sparse import csr_array

        if width is None:
            width = int(self.columns.max(initial=0)) + 1
        # With 64-bit starts, scipy would copy the columns to match.
        starts = self.starts.astype(np.int32) if self.starts[-1] < 2**31 else self.starts
        return csr_array((self.values, self.columns, starts), shape=(self.height, width))

    @property
    def pattern(self) -> "Lists":
        """Each row's columns, without their values."""
        return Lists(self.starts, self.columns)

    def transpose(self, width: int) -> "Csr":
        """Return the transpose, which has `width` rows. Each is sorted by column."""
        return Csr.from_scipy(self.to_scipy(width).tocsc().T)

    def select_columns(self, columns: np.ndarray) -> "Csr":
        """Return only the given columns, which must be sorted, renumbered from 0."""
        places = np.searchsorted(columns, self.columns).astype(np.int32)
        is_selected = np.append(columns, -1)[places] == self.columns
        return self._replace(columns=places).keep(is_selected)

    def normalised(self) -> "Csr":
        """Return the matrix with each row scaled to a Euclidean length of 1."""
        rows = self.entry_rows
        norms = np.sqrt(np.bincount(rows, self.values**2)).astype(np.float32)
        return self._replace(values=self.values / norms[rows])

    def astype(self, dtype: Any) -> "Csr":
        return self._replace(values=self.values.astype(dtype))

    def without_diagonal(self) -> "Csr":
        return self.keep(self.columns != self.entry_rows)


class _ListsFields(NamedTuple):
    starts: np.ndarray  # int64
    items: np.ndarray  # usually int32


class Lists(_ListsFields, Ragged):
    """A list of numbers for each row, such as each document's labels.

    >>> labels = Lists.of([[2], [], [0, 2]])
    >>> labels.invert(3).tolist(), labels.firsts.tolist()
    ([[2], [], [0, 2]], [2, -1, 0])
    """

    __slots__ = ()

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        starts = starts_of([len(row) for row in rows])
        return cls(starts, np.fromiter(chain.from_iterable(rows), np.int32, starts[-1]))

    @classmethod
    def empty(cls, height: int, dtype: Any = np.int32) -> Self:
        return cls(np.zeros(height + 1, np.int64), np.empty(0, dtype))

    @classmethod
    def singles(cls, items: np.ndarray) -> Self:
        """Return a row for each item."""
        return cls(np.arange(len(items) + 1), items.astype(np.int32))

    @classmethod
    def from_pairs(cls, rows: np.ndarray, items: np.ndarray, height: int) -> Self:
        """Return sorted lists that hold each item in the row beside it. None may be negative."""
        keys = np.sort(_pair_keys(rows, items))
        return cls(starts_of_rows(keys >> 32, height), keys.astype(np.int32))

    @property
    def firsts(self) -> np.ndarray:
        """Each row's first item, or -1."""
        padded = np.append(self.items, np.int32(-1))
        return np.where(self.lengths > 0, padded[self.starts[:-1]], -1)

    def tolist(self) -> list[list[int]]:
        items = self.items.tolist()
        return [items[first:stop] for first, stop in pairwise(self.starts.tolist())]

    def invert(self, count: int) -> "Lists":
        """Return the rows that list each of the items from 0 to `count`."""
        return Lists.from_pairs(self.items, self.entry_rows, count)

    def distinct(self) -> tuple["Lists", np.ndarray]:
        """Return the rows sorted and without repeats, and the place that each entry went to."""
        keys, places = np.unique(_pair_keys(self.entry_rows, self.items), return_inverse=True)
        return Lists(starts_of_rows(keys >> 32, self.height), keys.astype(np.int32)), places

    def contains(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return whether each item is in the row beside it. This table's rows must be sorted."""
        keys = _pair_keys(self.entry_rows, self.items)
        wanted = _pair_keys(rows, items)
        return np.append(keys, -1)[keys.searchsorted(wanted)] == wanted

    def ones(self, dtype: Any = np.float32) -> Csr:
        """Return the matrix that has a 1 in the column of each item."""
        return Csr(self.starts, self.items, np.ones(len(self.items), dtype))


def stack(tables: Iterable[Table]) -> Table:
    """Return the tables one below another. Given a generator, only one is in memory at a time."""
    stream = iter(tables)
    first = next(stream)
    second = next(stream, None)
    if second is None:
        return first
    lengths = [first.lengths]
    fields = [field.copy() for field in first.entry_fields]
    for table in chain([second], stream):
        lengths.append(table.lengths)
        for field, more in zip(fields, table.entry_fields, strict=True):
            size = len(field)
            field.resize((size + len(more), *more.shape[1:]), refcheck=False)  # moves no data
            field[size:] = more
    return first.like(starts_of(np.concatenate(lengths)), fields)


def side_by_side(tables: Sequence[Table]) -> Table:
    """Return a table in which each row holds the entries of that row of every table."""
    rows = np.arange(tables[0].height)
    return assemble(len(rows), [(table, rows, rows) for table in tables])


def assemble(height: int, parts: Sequence[tuple[Table, np.ndarray, np.ndarray]]) -> Table:
    """Build a table from parts, each of (table, rows to read, distinct rows to append them to)."""
    lengths = np.zeros(height, np.int64)
    moves = []
    for table, sources, targets in parts:
        source_starts = table.starts[sources]
        sizes = table.starts[sources + 1] - source_starts
        moves.append((table, source_starts, sizes, targets, lengths[targets]))
        lengths[targets] += sizes
    starts = starts_of(lengths)
    first = parts[0][0]
    fields = [np.empty((starts[-1], *old.shape[1:]), old.dtype) for old in first.entry_fields]
    for table, source_starts, sizes, targets, offsets in moves:
        target_starts = starts[targets] + offsets
        for old, new in zip(table.entry_fields, fields, strict=True):
            entry_bytes = new[:1].nbytes
            _copy_runs(_bytes(old), source_starts, sizes, _bytes(new), target_starts, entry_bytes)
    return first.like(starts, fields)


def starts_of(lengths: Any) -> np.ndarray:
    """Return the `starts` of rows that have these lengths."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def starts_of_rows(entry_rows: np.ndarray, height: int) -> np.ndarray:
    """Return the `starts` of a table, given each entry's row in ascending order."""
    return np.searchsorted(entry_rows, np.arange(height + 1, dtype=entry_rows.dtype))


def spans(starts: np.ndarray, entries: int) -> list[tuple[int, int]]:
    """Cut rows into at least one run of about so many entries, and return each (first, stop)."""
    height = len(starts) - 1
    runs = -(-int(starts[-1]) // entries)
    cuts = np.searchsorted(starts, np.linspace(0, starts[-1], runs + 1)[1:-1])
    return list(pairwise([0, *np.unique(cuts[cuts < height]).tolist(), height]))


def widen(array: np.ndarray, size: int) -> np.ndarray:
    """Return a copy of a plain array, with zeros added up to the given size."""
    wider = np.zeros(size, array.dtype)
    wider[: len(array)] = array
    return wider


def positions(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return where each wanted key stands among some distinct keys, which must include it."""
    lowest = keys.min() if len(keys) else 0
    places = np.empty(keys.max(initial=0) + 1 - lowest, np.int32)
    places[keys - lowest] = np.arange(len(keys))
    return places[wanted - lowest]


def _pair_keys(rows: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return one number for each pair of a row and an item. They sort by row, then by item."""
    return rows.astype(np.int64) << 32 | items


def _bytes(array: np.ndarray) -> np.ndarray:
    """View an array as bytes, so that one compiled loop copies every type of field."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


@kernel
def _copy_runs(
    old: np.ndarray,
    sources: np.ndarray,
    sizes: np.ndarray,
    new: np.ndarray,
    targets: np.ndarray,
    entry_bytes: int,
) -> None:
    """Copy runs of entries from `old` to `new`. Runs that follow each other go as one."""
    run = 0
    while run < len(sources):
        source = sources[run]
        target = targets[run]
        size = sizes[run]
        run += 1
        while run < len(sizes) and sources[run] == source + size and targets[run] == target + size:
            size += sizes[run]
            run += 1
        read = np.uint64(source * entry_bytes)
        write = np.uint64(target * entry_bytes)
        for byte in range(np.uint64(size * entry_bytes)):
            new[write + np.uint64(byte)] = old[read + np.uint64(byte)]


@kernel
def _count_before(starts: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return how many of the marked entries come before each row."""
    counts = np.zeros(len(starts), np.int64)
    count = 0
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            count += mask[entry]
        counts[row + 1] = count
    return counts
