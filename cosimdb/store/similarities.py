"""Each cluster's SC matrix, in the segment that fitted it. `clusters.h5` links to them all."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr
from cosimdb.store import hdf5
from cosimdb.store.hdf5 import ArrayFile
from cosimdb.store.segments import Reader, Writer

SC_ENTRY = np.dtype([("row", "<u2"), ("column", "<u2"), ("similarity", "<f4")])


class WordSimilarities(NamedTuple):
    """A cluster's SC matrix, and the term that each of its rows and columns stands for."""

    terms: np.ndarray
    sc: Csr


@dataclass(frozen=True)
class Similarities:
    stored: Mapping[int, ArrayFile] = field(default_factory=dict)
    fitted: Mapping[int, WordSimilarities] = field(default_factory=dict)  # not yet saved

    @classmethod
    def load(cls, reader: Reader) -> Self:
        ages = reader.array("ages", np.int8).tolist()
        return cls(
            {cluster: reader.files[-1 - age] for cluster, age in enumerate(ages) if age >= 0}
        )

    def __getitem__(self, cluster: int) -> WordSimilarities:
        if cluster in self.fitted:
            return self.fitted[cluster]
        terms, sc = (
            self.stored[cluster].read(f"clusters/{cluster}/{it}") for it in ("terms", "sc")
        )
        starts = ragged.starts_of_rows(sc["row"], len(terms))
        return WordSimilarities(
            terms, Csr(starts, sc["column"].astype(np.int32), sc["similarity"].copy())
        )

    def __reduce__(self) -> tuple:
        """Open files cannot travel to another machine."""
        return Similarities, ({}, {it: self[it] for it in {*self.stored, *self.fitted}})

    def words(self, cluster: int) -> list[str]:
        words = self.stored[cluster].read(f"clusters/{cluster}/words")
        return [word.decode() for word in words.tolist()]

    def refitted(
        self, fitted: Mapping[int, WordSimilarities], live: Iterable[int]
    ) -> "Similarities":
        return Similarities({it: self.stored[it] for it in live if it not in fitted}, fitted)

    def save(
        self,
        writer: Writer,
        root: Any,
        segments: list[str],
        spell: Callable[[np.ndarray], list[str]],
    ) -> dict[int, str]:
        """Write into the last of the segments. Returns the segment that has each cluster."""
        clusters = hdf5.new_group(root, "clusters")
        homes = {cluster: file.name for cluster, file in self.stored.items()}
        for cluster, file in self.stored.items() if writer.is_base else ():
            hdf5.copy_group(file, f"clusters/{cluster}", root)
            homes[cluster] = segments[-1]
        wanted = np.unique(np.concatenate([[], *(it.terms for it in self.fitted.values())]))
        spelled = [word.encode() for word in spell(wanted.astype(np.int32))] if self.fitted else []
        for cluster, (terms, sc) in self.fitted.items():
            group, homes[cluster] = hdf5.new_group(clusters, str(cluster)), segments[-1]
            entries = np.empty(len(sc.columns), SC_ENTRY)
            entries["row"], entries["column"], entries["similarity"] = sc.entry_rows, *sc[1:]
            words = map(spelled.__getitem__, wanted.searchsorted(terms).tolist())
            hdf5.write(group, "words", np.array(list(words), bytes))
            hdf5.write(group, "terms", terms)
            hdf5.write(group, "sc", entries)
        ages = np.full(max(homes, default=-1) + 1, -1, np.int8)
        ages[list(homes)] = [segments[::-1].index(name) for name in homes.values()]
        writer.array("ages", ages)
        return homes


def link_clusters(path: Path, homes: Mapping[int, str]) -> None:
    """One small file through which a plain HDF5 client reads every cluster."""
    with hdf5.created(path) as root:
        group = hdf5.new_group(root, "clusters")
        for cluster, segment in sorted(homes.items()):
            group.links.create_external(
                b"%d" % cluster, segment.encode(), b"/clusters/%d" % cluster
            )
