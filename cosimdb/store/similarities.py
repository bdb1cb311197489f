"""Each cluster's matrix of word similarities, SC, on disk.

A cluster is saved in the segment of the retrain that fitted it, or in a later base, as the group
`clusters/NUMBER` with three datasets:

`terms`  The term that each row and column stands for.
`words`  The same terms spelled out, in UTF-8.
`sc`     The entries, sorted by row, each a record of `row`, `column` and `similarity`.

The array `ages` says which segment has each cluster: 0 for the newest, 1 for the one before it,
and so on, or -1 for none. The file `clusters.h5` links to all the groups, for other programs.
"""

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
    """Every cluster's `WordSimilarities`, by its number. A saved one is read when asked for."""

    stored: Mapping[int, ArrayFile] = field(default_factory=dict)  # the segment that has each
    fitted: Mapping[int, WordSimilarities] = field(default_factory=dict)  # not yet saved

    @classmethod
    def load(cls, reader: Reader) -> Self:
        newest_first = reader.files[::-1]
        ages = reader.array("ages", np.int8).tolist()
        return cls({cluster: newest_first[age] for cluster, age in enumerate(ages) if age >= 0})

    def __getitem__(self, cluster: int) -> WordSimilarities:
        if cluster in self.fitted:
            return self.fitted[cluster]
        file = self.stored[cluster]
        terms = file.read(f"clusters/{cluster}/terms")
        entries = file.read(f"clusters/{cluster}/sc")
        starts = ragged.starts_of_rows(entries["row"], len(terms))
        sc = Csr(starts, entries["column"].astype(np.int32), entries["similarity"].copy())
        return WordSimilarities(terms, sc)

    def __reduce__(self) -> tuple:
        """Pickle the matrices themselves, because open files cannot go to another machine."""
        in_memory = {cluster: self[cluster] for cluster in {*self.stored, *self.fitted}}
        return Similarities, ({}, in_memory)

    def words(self, cluster: int) -> list[str]:
        """Return the spelling of each of a saved cluster's terms."""
        words = self.stored[cluster].read(f"clusters/{cluster}/words")
        return [word.decode() for word in words.tolist()]

    def refitted(
        self, fitted: Mapping[int, WordSimilarities], live: Iterable[int]
    ) -> "Similarities":
        """Return the newly `fitted` matrices, with the saved ones of the other `live` clusters."""
        kept = {cluster: self.stored[cluster] for cluster in live if cluster not in fitted}
        return Similarities(kept, fitted)

    def save(
        self,
        writer: Writer,
        root: Any,
        segments: list[str],
        spell: Callable[[np.ndarray], list[str]],
    ) -> dict[int, str]:
        """Write to the last of the segments, and return the name of each cluster's segment.

        `root` is that segment's root group, and `spell` gives the words for some terms.
        """
        group = hdf5.new_group(root, "clusters")
        segment_of = {}
        for cluster, file in self.stored.items():
            if writer.is_base:
                hdf5.copy_group(file, f"clusters/{cluster}", root)
                segment_of[cluster] = segments[-1]
            else:
                segment_of[cluster] = file.name
        if self.fitted:
            _write_clusters(group, self.fitted, spell)
            segment_of |= dict.fromkeys(self.fitted, segments[-1])
        writer.array("ages", _ages(segment_of, segments))
        return segment_of


def link_clusters(path: Path, segment_of: Mapping[int, str]) -> None:
    """Write one small file of links, through which a plain HDF5 client reads every cluster."""
    with hdf5.created(path) as root:
        group = hdf5.new_group(root, "clusters")
        for cluster, segment in sorted(segment_of.items()):
            hdf5.link(group, str(cluster), segment, f"/clusters/{cluster}")


def _write_clusters(
    parent: Any, clusters: Mapping[int, WordSimilarities], spell: Callable[[np.ndarray], list[str]]
) -> None:
    # Clusters share many terms, so each term is spelled once for them all.
    all_terms = np.unique(np.concatenate([cluster.terms for cluster in clusters.values()]))
    all_words = [word.encode() for word in spell(all_terms.astype(np.int32))]
    for cluster, (terms, sc) in clusters.items():
        words = [all_words[place] for place in all_terms.searchsorted(terms).tolist()]
        entries = np.empty(len(sc.columns), SC_ENTRY)
        entries["row"] = sc.entry_rows
        entries["column"] = sc.columns
        entries["similarity"] = sc.values
        group = hdf5.new_group(parent, str(cluster))
        hdf5.write(group, "words", np.array(words, bytes))
        hdf5.write(group, "terms", terms)
        hdf5.write(group, "sc", entries)


def _ages(segment_of: Mapping[int, str], segments: list[str]) -> np.ndarray:
    """Return how many segments are newer than each cluster's, or -1 for a number not in use.

    >>> _ages({0: "old", 2: "new"}, ["old", "new"]).tolist()
    [1, -1, 0]
    """
    newest_first = segments[::-1]
    ages = np.full(max(segment_of, default=-1) + 1, -1, np.int8)
    for cluster, segment in segment_of.items():
        ages[cluster] = newest_first.index(segment)
    return ages
