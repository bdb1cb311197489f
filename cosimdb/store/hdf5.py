"""Plain arrays in HDF5 files that are written once, and memory-mapped after that."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np


class ArrayFile:
    """An open file. It stays readable after its generation is pruned."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        # The file never changes, so it needs no lock. HDF5 lets one driver open a file with only
        # one kind of locking at a time, so the default driver is left to the user's own h5py.
        self.handle = h5py.File(path, "r", driver="stdio", locking=False)
        with path.open("rb") as file:
            # Copy-on-write, because numba compiles everything again for read-only arrays.
            self._memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)

    def __len__(self) -> int:
        return len(self._memory)

    def read(self, name: str) -> np.ndarray:
        dataset = h5py.h5d.open(self.handle.id, name.encode())
        return np.ndarray(dataset.shape, dataset.dtype, self._memory, dataset.get_offset() or 0)


@contextmanager
def created(path: Path) -> Iterator[Any]:
    """The root group of a new file.

    HDF5 writes through a Python file, because on a full disk its own driver crashes the process.
    """
    with (
        path.open("x+b") as stream,
        h5py.File(stream, "w", alignment_threshold=1, alignment_interval=64) as file,
    ):
        yield file.id


def new_group(parent: Any, name: str) -> Any:
    return h5py.h5g.create(parent, name.encode())


def copy_group(source: ArrayFile, name: str, root: Any) -> None:
    h5py.h5o.copy(source.handle.id, name.encode(), root, name.encode())


def write(parent: Any, name: str, array: np.ndarray) -> None:
    """The low-level calls are several times faster, and there may be thousands of clusters."""
    if array.dtype.kind == "S":
        array = array.view(h5py.string_dtype("utf-8", array.itemsize))
    kind, space = h5py.h5t.py_create(array.dtype, logical=True), h5py.h5s.create_simple(array.shape)
    dataset = h5py.h5d.create(parent, name.encode(), kind, space)
    if array.size:
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(array), kind)
