"""The model on disk: a base segment that has every array, and later ones that have what changed.

Each part of the model saves and loads its arrays under names of its own, and need not know which
kind of segment it writes. What only training needs is kept under `training`, and reads as empty
when a model is opened for answers alone.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import orjson

from cosimdb.kernels import ragged
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Table
from cosimdb.store import hdf5
from cosimdb.store.hdf5 import ArrayFile

TRAINING = "training."
SPARSE = 0.25
"""An array is saved as its changed places if they are under this share of it."""


class _Names:
    _prefix = ""

    def part(self, name: str) -> Self:
        return self._under(f"{self._prefix}{name}.")

    @property
    def training(self) -> Self:
        return self._under(TRAINING + self._prefix.removeprefix(TRAINING))

    def _under(self, prefix: str) -> Self:
        scoped = copy(self)
        scoped._prefix = prefix
        return scoped


class Reader(_Names):
    def __init__(self, files: Sequence[ArrayFile], for_training: bool) -> None:
        self.files, self._for_training = files, for_training
        self._contents = [orjson.loads(file.read("contents").data) for file in files]
        self.loaded: dict[str, Any] = {}  # for the next writer to compare with

    def value(self, name: str) -> Any:
        return self._contents[-1]["values"][self._prefix + name]

    def strings(self, name: str) -> list[str]:
        return orjson.loads(self.array(name, np.uint8).data)

    def array(self, name: str, dtype: Any) -> np.ndarray:
        name, array, steps = self._prefix + name, np.empty(0, dtype), []
        for file, contents in self._newest_first():
            if name in contents["whole"]:
                array = file.read(name).astype(dtype, copy=False)
                break
            if name in contents["patched"]:
                steps.append((file, contents["patched"][name]))
        if steps:
            array = ragged.widen(array, steps[0][1])
            for file, _ in reversed(steps):
                array[file.read(f"{name}.at")] = file.read(f"{name}.to")
        if self._for_training:
            self.loaded[name] = array
        return array

    def table(self, name: str, like: Table) -> Table:
        """A ragged table with the same kinds of fields as another."""
        fields = (
            self.array(f"{name}.{n}", field.dtype) for n, field in enumerate(like.entry_fields)
        )
        lengths = self.array(f"{name}.lengths", np.int32)
        return like.like(ragged.starts_of(lengths), list(fields))

    def patched(self, name: str, like: Any) -> Patched:
        name, found = self._prefix + name, Patched.of(like.between(0, 0))
        if segments := self._newest_first():
            *later, (base, _) = segments
            found, parts = Patched.of(_read_table(base, name, like)), []
            height, size = self._contents[-1]["heights"][name], 0
            places = np.zeros(height, np.int32)
            for file, contents in later:
                if f"{name}.at" in contents["whole"]:
                    rows = file.read(f"{name}.at")
                    latest = np.flatnonzero(places[rows] == 0)
                    targets, size = size + np.arange(len(latest)), size + len(latest)
                    places[rows[latest]] = 1 + targets
                    parts.append((_read_table(file, name, like), latest, targets))
            patch = ragged.assemble(size, parts) if parts else found.patch
            found = Patched(found.base, patch, places)
        self.loaded[name] = found
        return found

    def _newest_first(self) -> list[tuple[ArrayFile, dict[str, Any]]]:
        wanted = self._for_training or not self._prefix.startswith(TRAINING)
        return list(zip(self.files, self._contents, strict=True))[::-1] if wanted else []


def _read_table(file: ArrayFile, name: str, like: Table) -> Table:
    fields = [
        file.read(f"{name}.{n}").astype(it.dtype, copy=False)
        for n, it in enumerate(like.entry_fields)
    ]
    return like.like(ragged.starts_of(file.read(f"{name}.lengths")), fields)


class Writer(_Names):
    """Writes what differs from the model that a reader gave, or with no reader, a base."""

    def __init__(self, root: Any, since: Reader | None, for_training: bool = True) -> None:
        self.is_base, self._for_training = since is None, for_training
        self._root, self._earlier = root, since.loaded if since else {}
        self._contents: dict[str, Any] = {"values": {}, "heights": {}, "patched": {}, "whole": []}

    def value(self, name: str, value: Any) -> None:
        """Something small that JSON can hold."""
        self._contents["values"][self._prefix + name] = value

    def strings(self, name: str, strings: list[str]) -> None:
        self.array(name, np.frombuffer(orjson.dumps(strings), np.uint8))

    def array(self, name: str, array: np.ndarray, narrow: bool = False) -> None:
        """A `narrow` one is kept in the smallest type of whole numbers, and so is not mapped."""
        earlier = self._earlier.get(self._prefix + name)
        if array is earlier:
            return
        if earlier is not None and array.ndim == 1 and 0 < len(earlier) <= len(array):
            changed = np.flatnonzero(array[: len(earlier)] != earlier)
            changed = np.append(changed, np.arange(len(earlier), len(array)))
            if len(changed) < SPARSE * len(array):
                if len(changed):
                    self._contents["patched"][self._prefix + name] = len(array)
                    self._write(f"{name}.at", _narrowed(changed))
                    self._write(f"{name}.to", array[changed])
                return
        self._write(name, _narrowed(array) if narrow else array)

    def table(self, name: str, table: Table) -> None:
        self.array(f"{name}.lengths", table.lengths, narrow=True)
        for number, field in enumerate(table.entry_fields):
            self.array(f"{name}.{number}", field)

    def patched(self, name: str, table: Patched, narrow: bool = False) -> None:
        self._contents["heights"][self._prefix + name] = len(table.places)
        if self.is_base:
            rows = table.merged()
        else:
            earlier = self._earlier[self._prefix + name]
            # A table that had no rows at all takes its first ones as its base.
            floor = earlier.patch.height if len(earlier.places) else -1
            if not len(changed := np.flatnonzero(table.places > floor)):
                return
            rows = table.take(changed)
            self._write(f"{name}.at", _narrowed(changed))
        self._write(f"{name}.lengths", _narrowed(rows.lengths))
        for number, field in enumerate(rows.entry_fields):
            self._write(f"{name}.{number}", _narrowed(field) if narrow else field)

    def finish(self) -> None:
        hdf5.write(self._root, "contents", np.frombuffer(orjson.dumps(self._contents), np.uint8))

    def _write(self, name: str, array: np.ndarray) -> None:
        if self._for_training or not self._prefix.startswith(TRAINING):
            self._contents["whole"].append(self._prefix + name)
            hdf5.write(self._root, self._prefix + name, array)


def _narrowed(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind != "i" or array.min(initial=0) < 0:
        return array
    kind = np.min_scalar_type(array.max(initial=0))
    return array.astype(kind) if kind.itemsize < array.itemsize else array
