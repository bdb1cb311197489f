"""The model on disk: a base segment that has every array, and later ones that have what changed.

Each part of the model saves and loads its arrays under names of its own, such as `words.index`,
and need not know which kind of segment it writes. A name that starts with `training.` is needed
only for training, and reads as empty when a model is opened for answers alone.

A segment is an HDF5 file. Besides the group `clusters`, which `similarities.py` describes, it
holds these datasets.

The record `contents`
    The bytes of a JSON object with four keys.
    `values`   Small values by name. Every segment has them all.
    `whole`    The names of the other datasets below, including each `.at` and `.to`.
    `patched`  The new length of each array that is saved as changed places.
    `heights`  The number of rows in each patched table. Every segment has them all.

A whole array
    The dataset `NAME`. It replaces whatever earlier segments hold under that name.

An array's changed places
    `NAME.at` and `NAME.to`. The array of the earlier segments grows to its new length, and then
    `array[at] = to`. An array that has not changed is not in the segment at all.

A table
    The arrays `NAME.lengths`, with the length of each row, and `NAME.0`, `NAME.1` and so on, with
    each field of the entries. Each is saved like any array: whole, or as changed places.

A patched table
    The base has all its rows, as a table of whole arrays. A later segment has only the rows that
    were replaced or added, in the same form, and their numbers in `NAME.at`. The newest segment
    that has a row wins. Reading gives a `Patched`, whose base stays mapped from its file.

Lengths, places and arrays that were saved as `narrow` have the smallest integer type that fits.
"""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np
import orjson

from cosimdb.kernels import ragged
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Table
from cosimdb.store import hdf5
from cosimdb.store.hdf5 import ArrayFile

TRAINING_PREFIX = "training."
MOST_CHANGED_SHARE = 0.25
"""An array is saved as its changed places if they are under this share of it. A higher share makes
smaller segments, but more arrays must then be copied into memory and cannot stay mapped."""


class _Contents(TypedDict):
    """A segment's record `contents`, as the module's docstring describes it."""

    values: dict[str, Any]
    heights: dict[str, int]
    patched: dict[str, int]
    whole: list[str]


class _Segment(NamedTuple):
    file: ArrayFile
    contents: _Contents

    @classmethod
    def of(cls, file: ArrayFile) -> Self:
        return cls(file, orjson.loads(file.read("contents").data))

    def read(self, name: str, dtype: Any) -> np.ndarray:
        """Return a dataset. It stays mapped from the file if it was saved with this type."""
        return self.file.read(name).astype(dtype, copy=False)


class _Namespace:
    """Puts a prefix before the names that one part of the model uses."""

    def __init__(self, for_training: bool) -> None:
        self._for_training = for_training
        self._prefix = ""

    def part(self, name: str) -> Self:
        """Return a view of the same segments in which each name starts with this one and a dot."""
        return self._with_prefix(f"{self._prefix}{name}.")

    @property
    def training(self) -> Self:
        """A view of the same segments, for what only training needs."""
        return self._with_prefix(TRAINING_PREFIX + self._prefix.removeprefix(TRAINING_PREFIX))

    @property
    def _is_skipped(self) -> bool:
        """Whether these names are for training, while the model is for answers alone."""
        return self._prefix.startswith(TRAINING_PREFIX) and not self._for_training

    def _with_prefix(self, prefix: str) -> Self:
        view = copy(self)
        view._prefix = prefix
        return view


class Reader(_Namespace):
    """Reads a model from its segments, which are given oldest first."""

    def __init__(self, files: Sequence[ArrayFile], for_training: bool) -> None:
        super().__init__(for_training)
        self.files = files
        self._segments = [_Segment.of(file) for file in files]
        self.loaded: dict[str, Any] = {}  # by full name, for the next writer to compare with

    def value(self, name: str, missing: Any = None) -> Any:
        """Return a small value. Give `missing` for one that older models did not save."""
        values = self._segments[-1].contents["values"]
        name = self._prefix + name
        return values[name] if missing is None else values.get(name, missing)

    def strings(self, name: str) -> list[str]:
        return orjson.loads(self.array(name, np.uint8).data)

    def array(self, name: str, dtype: Any) -> np.ndarray:
        """Return the newest whole copy of an array with the later changes, or an empty array."""
        array = np.empty(0, dtype)
        if self._is_skipped:
            return array
        name = self._prefix + name
        with_changes = []  # newest first
        for segment in reversed(self._segments):
            if name in segment.contents["whole"]:
                array = segment.read(name, dtype)
                break
            if name in segment.contents["patched"]:
                with_changes.append(segment)
        if with_changes:
            array = ragged.widen(array, with_changes[0].contents["patched"][name])
            for segment in reversed(with_changes):
                array[segment.file.read(f"{name}.at")] = segment.file.read(f"{name}.to")
        if self._for_training:
            self.loaded[name] = array
        return array

    def table(self, name: str, like: Table) -> Table:
        """Return a ragged table, with the class and the types of fields that `like` has."""
        return _read_table(self.array, name, like)

    def patched(self, name: str, like: Any) -> Patched:
        """Return the base segment's table, patched with the rows of the later segments."""
        if self._is_skipped:
            return Patched.of(like.between(0, 0))
        name = self._prefix + name
        base_segment, *later_segments = self._segments
        base = _read_table(base_segment.read, name, like)
        places = np.zeros(self._segments[-1].contents["heights"][name], np.int32)
        parts = []
        patch_height = 0
        for segment in reversed(later_segments):
            if f"{name}.at" not in segment.contents["whole"]:
                continue
            rows = segment.file.read(f"{name}.at")
            sources = np.flatnonzero(places[rows] == 0)  # those that no newer segment has
            targets = patch_height + np.arange(len(sources))
            places[rows[sources]] = 1 + targets
            patch_height += len(sources)
            parts.append((_read_table(segment.read, name, like), sources, targets))
        patch = ragged.assemble(patch_height, parts) if parts else base.between(0, 0)
        table = Patched(base, patch, places)
        self.loaded[name] = table
        return table


class Writer(_Namespace):
    """Writes one segment: what differs from the model that `since` read, or without it, a base."""

    def __init__(self, root: Any, since: Reader | None, for_training: bool = True) -> None:
        super().__init__(for_training)
        self.is_base = since is None
        self._root = root
        self._earlier = since.loaded if since else {}
        self._contents = _Contents(values={}, heights={}, patched={}, whole=[])

    def value(self, name: str, value: Any) -> None:
        """Save something small that JSON can hold."""
        self._contents["values"][self._prefix + name] = value

    def strings(self, name: str, strings: list[str]) -> None:
        self.array(name, _json_bytes(strings))

    def array(self, name: str, array: np.ndarray, narrow: bool = False) -> None:
        """Save an array: whole, as its changed places, or not at all if it has not changed.

        A `narrow` one takes less room on disk, but is copied into memory when it is read.
        """
        earlier = self._earlier.get(self._prefix + name)
        if array is earlier:
            return
        changed = _few_changed_places(earlier, array)
        if changed is None:
            self._write_dataset(name, array, narrow)
        elif len(changed):
            self._contents["patched"][self._prefix + name] = len(array)
            self._write_dataset(f"{name}.at", changed, narrow=True)
            self._write_dataset(f"{name}.to", array[changed])

    def table(self, name: str, table: Table) -> None:
        _write_table(self.array, name, table, narrow=False)

    def patched(self, name: str, table: Patched, narrow: bool = False) -> None:
        """Save all of a table's rows in a base, or else those that changed since it was read."""
        self._contents["heights"][self._prefix + name] = table.height
        if self.is_base:
            _write_table(self._write_dataset, name, table.merged(), narrow)
            return
        changed = _changed_rows(self._earlier[self._prefix + name], table)
        if len(changed):
            self._write_dataset(f"{name}.at", changed, narrow=True)
            _write_table(self._write_dataset, name, table.take(changed), narrow)

    def finish(self) -> None:
        """Write the record `contents`, without which the segment cannot be read."""
        hdf5.write(self._root, "contents", _json_bytes(self._contents))

    def _write_dataset(self, name: str, array: np.ndarray, narrow: bool = False) -> None:
        if self._is_skipped:
            return
        self._contents["whole"].append(self._prefix + name)
        hdf5.write(self._root, self._prefix + name, _narrowed(array) if narrow else array)


def _read_table(read_array: Callable[[str, Any], np.ndarray], name: str, like: Table) -> Table:
    """Build a table from its arrays, each of which `read_array(name, dtype)` returns."""
    lengths = read_array(f"{name}.lengths", np.int32)
    fields = [
        read_array(f"{name}.{number}", field.dtype)
        for number, field in enumerate(like.entry_fields)
    ]
    return like.like(ragged.starts_of(lengths), fields)


def _write_table(write_array: Callable[..., None], name: str, table: Table, narrow: bool) -> None:
    """Pass each of a table's arrays to `write_array(name, array, narrow)`."""
    write_array(f"{name}.lengths", table.lengths, narrow=True)
    for number, field in enumerate(table.entry_fields):
        write_array(f"{name}.{number}", field, narrow=narrow)


def _few_changed_places(earlier: np.ndarray | None, array: np.ndarray) -> np.ndarray | None:
    """Return the places at which an array has changed or grown, or None to have it saved whole."""
    if earlier is None or array.ndim != 1 or not 0 < len(earlier) <= len(array):
        return None
    differing = np.flatnonzero(array[: len(earlier)] != earlier)
    added = np.arange(len(earlier), len(array))
    changed = np.append(differing, added)
    return changed if len(changed) < MOST_CHANGED_SHARE * len(array) else None


def _changed_rows(earlier: Patched, table: Patched) -> np.ndarray:
    """Return the rows of a table that were replaced or added since it was `earlier`."""
    if not earlier.height:
        return np.arange(table.height)  # an empty table takes its first rows as its base
    # A patch only grows, so the new rows stand after the end of the earlier patch.
    return np.flatnonzero(table.places > earlier.patch.height)


def _narrowed(array: np.ndarray) -> np.ndarray:
    """Return integers in the smallest unsigned type that holds them, and others as they are."""
    if array.dtype.kind != "i" or array.min(initial=0) < 0:
        return array
    smallest = np.min_scalar_type(array.max(initial=0))
    return array.astype(smallest) if smallest.itemsize < array.itemsize else array


def _json_bytes(value: Any) -> np.ndarray:
    return np.frombuffer(orjson.dumps(value), np.uint8)
