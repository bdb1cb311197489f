"""Tables with rows of unequal length.

A table is a named tuple. Its first field says where each row starts, and each of the
others holds one value for each entry. A sparse matrix in CSR form is the usual example.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cosimdb.kernels import kernel

Table = TypeVar("Table", bound=tuple[Any, ...])


class Rows(NamedTuple):
    """A sparse matrix."""

    starts: np.ndarray
    columns: np.ndarray  # int32
    values: np.ndarray


class Lists(NamedTuple):
    """A list of numbers for each row."""

    starts: np.ndarray
    items: np.ndarray  # int32


def height(table: tuple[Any, ...]) -> int:
    return len(table[0]) - 1


def lengths(table: tuple[Any, ...]) -> np.ndarray:
    return table[0][1:] - table[0][:-1]


def starts_of(row_lengths: Any) -> np.ndarray:
    starts = np.zeros(len(row_lengths) + 1, np.int64)
    np.cumsum(row_lengths, out=starts[1:])
    return starts


def lists(rows: Sequence[Sequence[int]]) -> Lists:
    starts = starts_of([len(items) for items in rows])
    return Lists(starts, np.fromiter(chain.from_iterable(rows), np.int32, starts[-1]))


def as_lists(table: Lists) -> list[list[int]]:
    items = table.items.tolist()
    return [items[first:stop] for first, stop in pairwise(table.starts.tolist())]


def singles(items: np.ndarray) -> Lists:
    return Lists(np.arange(len(items) + 1), items.astype(np.int32))


def no_lists(rows: int) -> Lists:
    return Lists(np.zeros(rows + 1, np.int64), np.empty(0, np.int32))


def firsts(table: Lists) -> np.ndarray:
    """Each row's first item, or -1."""
    return np.where(lengths(table) > 0, np.append(table.items, np.int32(-1))[table.starts[:-1]], -1)


def invert(table: Lists, count: int) -> Lists:
    """For each of `count` items, the rows that list it."""
    pairs = np.sort(table.items.astype(np.int64) << 32 | owners(table))
    return Lists(grouped(pairs >> 32, count), pairs.astype(np.int32))


def empty(rows: int, dtype: Any = np.float32) -> Rows:
    return Rows(np.zeros(rows + 1, np.int64), np.empty(0, np.int32), np.empty(0, dtype))


def owners(table: tuple[Any, ...]) -> np.ndarray:
    """The row of each entry."""
    return np.repeat(np.arange(height(table), dtype=np.int32), lengths(table))


def row(table: tuple[Any, ...], number: int) -> list[np.ndarray]:
    return [field[table[0][number] : table[0][number + 1]] for field in table[1:]]


def between(table: Table, first: int, stop: int) -> Table:
    """Consecutive rows, without a copy."""
    starts = table[0][first : stop + 1]
    return like(table, starts - starts[0], [field[starts[0] : starts[-1]] for field in table[1:]])


def take(table: Table, rows: np.ndarray) -> Table:
    return assemble(len(rows), [(table, rows, np.arange(len(rows)))])


def stack(tables: Iterable[Table]) -> Table:
    """One table below another. Each can be freed as soon as it is copied."""
    stream = iter(tables)
    first, second = next(stream), next(stream, None)
    if second is None:
        return first
    sizes, fields = [lengths(first)], [field.copy() for field in first[1:]]
    for table in chain([second], stream):
        sizes.append(lengths(table))
        for field, more in zip(fields, table[1:], strict=True):
            size = len(field)
            field.resize((size + len(more), *more.shape[1:]), refcheck=False)  # moves no data
            field[size:] = more
    return like(first, starts_of(np.concatenate(sizes)), fields)


def pad(table: Table, rows: int) -> Table:
    """The table with empty rows added, up to the given number."""
    if rows == height(table):
        return table
    return like(table, np.append(table[0], np.full(rows - height(table), table[0][-1])), table[1:])


def widen(array: np.ndarray, size: int) -> np.ndarray:
    """A copy of a plain array, with zeros added up to the given size."""
    wider = np.zeros(size, array.dtype)
    wider[: len(array)] = array
    return wider


def replace(table: Table, rows: np.ndarray, new: Table) -> Table:
    """The table with some rows exchanged for those of `new`."""
    kept = np.delete(np.arange(height(table)), rows)
    return assemble(height(table), [(table, kept, kept), (new, np.arange(len(rows)), rows)])


def keep(table: Table, wanted: np.ndarray) -> Table:
    """The table with only the entries that a mask marks."""
    return like(table, _count_before(table[0], wanted), [field[wanted] for field in table[1:]])


def head(table: Table, most: int) -> Table:
    """The first entries of each row."""
    return keep(table, np.arange(table[0][-1]) - table[0][owners(table)] < most)


def side_by_side(tables: Sequence[Table]) -> Table:
    """Each row of the result holds that row of every table."""
    rows = np.arange(height(tables[0]))
    return assemble(len(rows), [(table, rows, rows) for table in tables])


def assemble(rows: int, parts: Sequence[tuple[Table, np.ndarray, np.ndarray]]) -> Table:
    """Build a table from (table, rows to read, distinct rows to append them to)."""
    sizes, moves = np.zeros(rows, np.int64), []
    for table, sources, targets in parts:
        first = table[0][sources]
        moves.append((first, table[0][sources + 1] - first, sizes[targets]))
        sizes[targets] += moves[-1][1]
    starts = starts_of(sizes)
    fields = [np.empty((starts[-1], *old.shape[1:]), old.dtype) for old in parts[0][0][1:]]
    for (table, _, targets), (first, length, taken) in zip(parts, moves, strict=True):
        places = starts[targets] + taken
        for old, new in zip(table[1:], fields, strict=True):
            _copy(_bytes(old), first, length, _bytes(new), places, new[:1].nbytes)
    return like(parts[0][0], starts, fields)


def grouped(rows: np.ndarray, count: int) -> np.ndarray:
    """Row starts for entries that are sorted by row."""
    return np.searchsorted(rows, np.arange(count + 1, dtype=rows.dtype))


def spans(table: tuple[Any, ...], entries: int) -> list[tuple[int, int]]:
    """Cut the rows into runs of about so many entries; at least one run."""
    runs = -(-int(table[0][-1]) // entries)
    cuts = np.searchsorted(table[0], np.linspace(0, table[0][-1], runs + 1)[1:-1])
    edges = [0, *np.unique(cuts[cuts < height(table)]).tolist(), height(table)]
    return list(pairwise(edges))


def group_spans(rows: tuple[Any, ...], groups: Lists, entries: int) -> list[tuple[int, int]]:
    """Cut groups of rows into runs of about so many entries. A group counts as 16 entries more."""
    before = starts_of(lengths(rows)[groups.items])[groups.starts]
    return spans((before + 16 * np.arange(len(before)),), entries)


def like(table: Table, starts: np.ndarray, fields: Sequence[np.ndarray]) -> Table:
    kind: Any = type(table)
    return kind(starts, *fields)


def _bytes(array: np.ndarray) -> np.ndarray:
    """One compiled copy loop serves every type of field."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


@kernel
def _copy(
    old: np.ndarray,
    first: np.ndarray,
    length: np.ndarray,
    new: np.ndarray,
    places: np.ndarray,
    width: int,
) -> None:
    run = 0
    while run < len(first):
        source, target, size = first[run], places[run], length[run]
        run += 1
        while run < len(first) and first[run] == source + size and places[run] == target + size:
            size += length[run]
            run += 1
        read, write = np.uint64(source * width), np.uint64(target * width)
        for byte in range(np.uint64(size * width)):
            new[write + np.uint64(byte)] = old[read + np.uint64(byte)]


@kernel
def _count_before(starts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    kept = np.zeros(len(starts), np.int64)
    count = 0
    for number in range(len(starts) - 1):
        for entry in range(np.uint64(starts[number]), np.uint64(starts[number + 1])):
            count += wanted[entry]
        kept[number + 1] = count
    return kept
