"""The model's HDF5 file. Named tuples become groups, and their arrays are memory-mapped."""

import mmap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_type_hints

import h5py
import numpy as np
import orjson

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Rows

Record = TypeVar("Record", bound=tuple)
SC_ENTRY = np.dtype([("row", "<u2"), ("column", "<u2"), ("similarity", "<f4")])


class WordSimilarities(NamedTuple):
    """A cluster's SC matrix, and the term that each of its rows and columns stands for."""

    terms: np.ndarray
    sc: Rows


class ModelFile:
    """An open model. It stays readable after its generation is pruned."""

    def __init__(self, path: Path) -> None:
        # With other flags than the default, this process could not open it with plain h5py too.
        self.file = h5py.File(path, "r")
        with path.open("rb") as file:
            # Copy-on-write, because numba compiles everything again for read-only arrays.
            self._memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)

    def read(self, name: str, kind: type[Record]) -> Record:
        fields = []
        for field, hint in get_type_hints(kind).items():
            place = f"{name}/{field}"
            if hasattr(hint, "_fields"):
                fields.append(self.read(place, hint))
            else:
                array = self._array(place)
                fields.append(array if hint is np.ndarray else orjson.loads(array.data))
        return kind(*fields)

    def similarities(self, cluster: int) -> WordSimilarities:
        terms, sc = self._array(f"clusters/{cluster}/terms"), self._array(f"clusters/{cluster}/sc")
        starts = ragged.grouped(sc["row"], len(terms))
        return WordSimilarities(
            terms, Rows(starts, sc["column"].astype(np.int32), sc["similarity"].copy())
        )

    def words(self, cluster: int) -> list[str]:
        return [word.decode() for word in self._array(f"clusters/{cluster}/words").tolist()]

    def _array(self, name: str) -> np.ndarray:
        dataset = h5py.h5d.open(self.file.id, name.encode())
        return np.ndarray(dataset.shape, dataset.dtype, self._memory, dataset.get_offset() or 0)


def write_model(
    path: Path,
    records: Mapping[str, tuple],
    fitted: Mapping[int, WordSimilarities],
    spellings: Mapping[int, str],
    kept: Iterable[int],
    previous: ModelFile | None,
) -> None:
    """Write the records, the fitted clusters, and copies of the clusters that are kept.

    HDF5 writes through a Python file, because on a full disk its own driver crashes the process.
    """
    with (
        path.open("x+b") as stream,
        h5py.File(stream, "w", alignment_threshold=1, alignment_interval=64) as file,
    ):
        clusters = file.create_group("clusters")
        for cluster in kept:
            assert previous
            number = str(cluster).encode()
            h5py.h5o.copy(previous.file.id, b"clusters/" + number, clusters.id, number)
        for cluster, (terms, sc) in fitted.items():
            group = h5py.h5g.create(clusters.id, str(cluster).encode())
            words = np.array([spellings[term].encode() for term in terms.tolist()], bytes)
            entries = np.empty(len(sc.columns), SC_ENTRY)
            entries["row"], entries["column"], entries["similarity"] = ragged.owners(sc), *sc[1:]
            _write_array(group, "words", words.view(h5py.string_dtype("utf-8", words.itemsize)))
            _write_array(group, "terms", terms)
            _write_array(group, "sc", entries)
        for name, record in records.items():
            _write(file.id, name, record)


def _write(parent: Any, name: str, value: Any) -> None:
    if hasattr(value, "_fields"):
        group = h5py.h5g.create(parent, name.encode())
        for field, part in value._asdict().items():
            _write(group, field, part)
    elif isinstance(value, np.ndarray):
        _write_array(parent, name, value)
    else:
        _write_array(parent, name, np.frombuffer(orjson.dumps(value), np.uint8))


def _write_array(parent: Any, name: str, array: np.ndarray) -> None:
    """The low-level calls are several times faster, and there may be thousands of clusters."""
    kind, space = h5py.h5t.py_create(array.dtype, logical=True), h5py.h5s.create_simple(array.shape)
    dataset = h5py.h5d.create(parent, name.encode(), kind, space)
    if array.size:
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(array), kind)
