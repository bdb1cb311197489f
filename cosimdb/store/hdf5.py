"""Plain arrays in HDF5 files that are written once, and memory-mapped after that."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np


class ArrayFile:
    """An HDF5 file that is open for reading. It stays readable after its generation is removed."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        # The file never changes, so it needs no lock. HDF5 lets one driver open a file with only
        # one kind of locking at a time, so the default driver is left to the user's own h5py.
        self.handle = h5py.File(path, "r", driver="stdio", locking=False)
        with path.open("rb") as file:
            # Copy-on-write, because numba compiles everything again for read-only arrays.
            self._memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)

    def __len__(self) -> int:
        """Return the file's size in bytes."""
        return len(self._memory)

    def read(self, name: str) -> np.ndarray:
        """Return a dataset as a view of the mapped file, without copying it."""
        dataset = h5py.h5d.open(self.handle.id, name.encode())
        offset = dataset.get_offset() or 0  # an empty dataset has none
        return np.ndarray(dataset.shape, dataset.dtype, self._memory, offset)


@contextmanager
def created(path: Path) -> Iterator[Any]:
    """Create a file, and yield its root group.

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
    """Copy a group to the same name under another file's root."""
    h5py.h5o.copy(source.handle.id, name.encode(), root, name.encode())


def link(parent: Any, name: str, file_name: str, target: str) -> None:
    """Add a link to the object `target` in another file of the same folder."""
    parent.links.create_external(name.encode(), file_name.encode(), target.encode())


def write(parent: Any, name: str, array: np.ndarray) -> None:
    """Write an array as one contiguous dataset, which `ArrayFile` can map.

    h5py's low-level calls are several times faster, and there may be thousands of clusters.
    """
    if array.dtype.kind == "S":
        array = array.view(h5py.string_dtype("utf-8", array.itemsize))
    datatype = h5py.h5t.py_create(array.dtype, logical=True)
    dataspace = h5py.h5s.create_simple(array.shape)
    dataset = h5py.h5d.create(parent, name.encode(), datatype, dataspace)
    if array.size:
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(array), datatype)
