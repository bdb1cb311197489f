"""Word counts, scores and selections. They are tables, which SQL updates and training reads."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr, Lists, Ragged
from cosimdb.kernels.sparse import top_k
from cosimdb.settings import Settings
from cosimdb.store.versions import as_lists, numbering

if TYPE_CHECKING:
    from cosimdb.store.database import Database

_NO_ADJUSTMENTS = Csr.empty(0, np.int32)


class _SelectionFields(NamedTuple):
    starts: np.ndarray
    words: np.ndarray
    documents: np.ndarray
    scores: np.ndarray


class Selection(_SelectionFields, Ragged):
    """A row of selected words for each cluster."""

    __slots__ = ()

    @property
    def vectors(self) -> Csr:
        return Csr(self.starts, self.words, self.scores)


class WordChange(NamedTuple):
    arrived: np.ndarray  # the keys of the labelled documents
    labels: Lists
    words: Lists  # the distinct ones of each
    departed: np.ndarray  # keys
    new_words: np.ndarray
    spellings: list[str]
    forgotten_words: np.ndarray


@dataclass(frozen=True)
class WordScores:
    database: "Database"
    settings: Settings
    categories: Categories
    documents: int  # labelled ones
    min_df_from_size: int  # from this size, a category ignores the words of a single document
    sizes: np.ndarray  # of the categories
    adjustments: Csr = _NO_ADJUSTMENTS  # for each category: what to add to its word counts

    def clear(self) -> None:
        for table in ("words", "document_words", "word_counts", "selected_words"):
            self.database.remove(table)

    def count(self, change: WordChange) -> None:
        """Update the counts from the documents that came and went."""
        database, words = self.database, {"term": change.new_words, "word": change.spellings}
        if len(change.new_words):
            database.append("words", words)
        if len(change.arrived):
            database.append(
                "document_words",
                {
                    "key": change.arrived,
                    "categories": as_lists(change.labels),
                    "terms": as_lists(change.words),
                },
            )
        if len(change.arrived) or len(change.departed):
            for statement in ("count_words", "count_holders"):
                database.run(
                    f"scores/{statement}", changed=_signed(change.arrived, change.departed)
                )

    def count_below(self, change: WordChange, every_key: np.ndarray | None) -> None:
        """Finish the update. If the taxonomy changed, `every_key` is that of every document."""
        database, changed = self.database, _signed(change.arrived, change.departed)
        if every_key is not None:
            database.remove("lineage")
            database.remove("learnt_categories")
            database.run("scores/trace_lineage")
            database.run("scores/number_categories", numbering=numbering(self.categories.ids))
            changed = _signed(every_key, every_key[:0])
        database.run("scores/count_below", changed=changed)
        if len(change.departed):
            database.remove("document_words", key=change.departed)
        if len(change.forgotten_words):
            database.remove("words", term=change.forgotten_words)

    def select_all(self) -> None:
        """From the leaves up, since each parent chooses among its children's words."""
        self.database.remove("selected_words")
        hierarchy, below = self.categories.hierarchy, self.categories.documents_below
        for level in hierarchy.levels:
            owners = np.array(level, np.int32)
            if len(owners := owners[below[owners] > 0]):
                children = Lists.of([hierarchy.children(it) for it in owners.tolist()])
                self._select(owners, below[owners], children)

    def select_leaves(self, touched: np.ndarray) -> None:
        if len(leaves := np.setdiff1d(touched, self.categories.parents.items).astype(np.int32)):
            self.database.remove("selected_words", number=leaves)
            self._select(leaves, self.sizes[leaves], Lists.empty(len(leaves)))

    def selected(self, categories: np.ndarray) -> Csr:
        owners = {"place": np.arange(len(categories)), "number": categories}
        places, terms, scores = self.database.columns("scores/read_selected", owners=owners)
        return Csr(ragged.starts_of_rows(places, len(categories)), terms, scores)

    def adjusted(self, adjustments: Csr, sizes: np.ndarray, documents: int) -> Self:
        """As if the categories had other documents besides, or lacked some."""
        return replace(self, adjustments=adjustments, sizes=sizes, documents=documents)

    def within_clusters(self, clusters: Lists, limit: int) -> Csr:
        """W_S: the words that tell each cluster's categories apart, in order, with their scores."""
        if not len(clusters.items):
            return Csr.empty(clusters.height)
        owners, words, scores = self.database.columns(
            "scores/select_cluster_words", **self._tables(clusters), share=self.settings.word_share
        )
        best = top_k(
            Csr(ragged.starts_of_rows(owners, clusters.height), words, scores + 1e-9), limit
        )
        order = np.argsort(best.entry_rows.astype(np.int64) << 32 | best.columns)
        return Csr(best.starts, best.columns[order], best.values[order])

    def between_clusters(self, clusters: Lists, support: np.ndarray, share: float) -> Selection:
        """W_C: the words that tell each cluster from the rest of the store."""
        terms = {"term": np.arange(len(support)), "documents": support.astype(np.int32)}
        arguments = self._tables(clusters) | {"documents": self.documents, "share": share}
        owners, *columns = self.database.columns(
            "scores/select_routing_words", support=terms, **arguments
        )
        return Selection(ragged.starts_of_rows(owners, clusters.height), *columns)

    def _select(self, owners: np.ndarray, sizes: np.ndarray, children: Lists) -> None:
        self.database.run(
            "scores/select_words",
            owners={"number": owners, "documents": sizes, "fewest": self._fewest(owners)},
            families={"parent": owners[children.entry_rows], "child": children.items},
            kind=self.settings.word_score,
            share=self.settings.word_share,
            documents=self.documents,
        )

    def _tables(self, clusters: Lists) -> dict[str, Any]:
        homes, sizes, extra = clusters.entry_rows, self.sizes[clusters.items], self.adjustments
        members = {
            "cluster": homes,
            "place": np.arange(len(homes), dtype=np.int32),
            "number": clusters.items,
            "documents": sizes,
            "cluster_documents": np.bincount(homes, sizes).astype(np.int32)[homes],
            "fewest": self._fewest(clusters.items),
        }
        adjustments = {
            "number": extra.entry_rows,
            "term": extra.columns,
            "documents": extra.values,
        }
        return {"members": members, "adjustments": adjustments, "kind": self.settings.word_score}

    def _fewest(self, categories: np.ndarray) -> np.ndarray:
        return 1 + (self.sizes[categories] >= self.min_df_from_size).astype(np.int32)


def _signed(arrived: np.ndarray, departed: np.ndarray) -> dict[str, np.ndarray]:
    signs = np.repeat(np.array([1, -1], np.int8), [len(arrived), len(departed)])
    return {"key": np.concatenate([arrived, departed]), "sign": signs}
