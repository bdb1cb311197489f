"""Word counts, scores and selections. They are tables, which the statements in sql/scores/ keep.

The default score is CP(word, category) = P(word | category) × P(category | word). A selection
keeps the best words, up to a share of the total score.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr, Lists, Ragged
from cosimdb.kernels.sparse import top_k
from cosimdb.settings import Settings

if TYPE_CHECKING:
    from cosimdb.store.database import Database

BATCH_DOCUMENTS = 2048
"""DuckDB gives each batch of a table to one thread, so a table in one piece would get only one."""
_NO_ADJUSTMENTS = Csr.empty(0, np.int32)


class _SelectionFields(NamedTuple):
    starts: np.ndarray
    words: np.ndarray
    documents: np.ndarray  # those of the cluster that have the word
    scores: np.ndarray


class Selection(_SelectionFields, Ragged):
    """A row of selected words for each cluster."""

    __slots__ = ()

    @property
    def vectors(self) -> Csr:
        return Csr(self.starts, self.words, self.scores)


@dataclass(frozen=True)
class WordScores:
    """The tables of a draft's database, with the numbers that their statements need."""

    database: "Database"
    settings: Settings
    categories: Categories
    documents: int  # labelled ones
    min_df_from_size: int  # a category of this size selects no word that only one document has
    sizes: np.ndarray  # of the categories
    adjustments: Csr = _NO_ADJUSTMENTS  # categories × terms: added to the counts when selecting

    def clear(self) -> None:
        for table in ("words", "document_words", "word_counts", "selected_words"):
            self.database.remove(table)

    def add_words(self, terms: np.ndarray, spellings: list[str]) -> None:
        self.database.append("words", {"term": terms, "word": spellings})

    def remove_words(self, terms: np.ndarray) -> None:
        self.database.remove("words", term=terms)

    def count(
        self, keys: np.ndarray, labels: Lists, words: Lists, departed_keys: np.ndarray
    ) -> None:
        """Count in some new documents, with their labels and distinct words, and count others out.

        This updates how many documents have each word, in each category and in the whole store.
        """
        import pyarrow as pa  # classifying imports this module, and does not wait for Arrow

        columns = {
            "key": keys,
            "categories": pa.LargeListArray.from_arrays(labels.starts, labels.items),
            "terms": pa.LargeListArray.from_arrays(words.starts, words.items),
        }
        table = pa.table(columns)
        arrived = pa.Table.from_batches(table.to_batches(BATCH_DOCUMENTS), table.schema)
        departed = {"key": departed_keys}
        self.database.run("scores/count_words", arrived=arrived, departed=departed)
        self.database.run("scores/count_holders", arrived=arrived, departed=departed)
        self.database.append("document_words", columns)

    def remove_documents(self, keys: np.ndarray) -> None:
        """Forget some documents' words, once they have been taken out of the counts."""
        self.database.remove("document_words", key=keys)

    def count_below(self, arrived_keys: np.ndarray, departed_keys: np.ndarray) -> None:
        """Update how many documents lie in or below each category."""
        self.database.run("scores/count_below", changed=_signed_keys(arrived_keys, departed_keys))

    def reset_taxonomy(self) -> None:
        """Take in the present taxonomy. `count_below` must then be given every document."""
        self.database.remove("lineage")
        self.database.remove("learnt_categories")
        self.database.run("scores/trace_lineage")
        self.database.run("scores/number_categories", numbering=numbering(self.categories.ids))

    def select_all(self) -> None:
        """Select every category's words, from the leaves up: a parent chooses from its children."""
        self.database.remove("selected_words")
        hierarchy = self.categories.hierarchy
        sizes = self.categories.documents_below
        for level in hierarchy.levels:
            categories = np.array(level, np.int32)
            categories = categories[sizes[categories] > 0]
            if len(categories):
                children = Lists.of([hierarchy.children(parent) for parent in categories.tolist()])
                self._select(categories, sizes[categories], children)

    def select_leaves(self, categories: np.ndarray) -> None:
        """Select the words again for those of the categories that are leaves."""
        leaves = np.setdiff1d(categories, self.categories.parents.items).astype(np.int32)
        if len(leaves):
            self.database.remove("selected_words", number=leaves)
            self._select(leaves, self.sizes[leaves], Lists.empty(len(leaves)))

    def selected(self, categories: np.ndarray) -> Csr:
        """Return each category's selected words, with their scores."""
        owners = {"place": np.arange(len(categories)), "number": categories}
        places, terms, scores = self.database.columns("scores/read_selected", owners=owners)
        return Csr(ragged.starts_of_rows(places, len(categories)), terms, scores)

    def best_words(self) -> np.ndarray:
        """Return the words that any category selects, falling by Σ documents × score over those.

        As within a cluster, a document counts once for each of its labels.
        """
        categories = np.flatnonzero(self.sizes).astype(np.int32)
        owners = {
            "number": categories,
            "documents": self.sizes[categories],
            "fewest": self._min_df(categories),
        }
        (terms,) = self.database.columns(
            "scores/rank_words",
            owners=owners,
            adjustments=self._adjustments_table(),
            kind=self.settings.word_score,
            share=self.settings.word_share,
            documents=int(self.sizes.sum()),
        )
        return terms

    def within_clusters(self, clusters: Lists, limit: int) -> Csr:
        """Return the words that tell each cluster's categories apart (W_S), sorted by term."""
        if not len(clusters.items):
            return Csr.empty(clusters.height)
        rows, words, scores = self.database.columns(
            "scores/select_cluster_words", **self._tables(clusters), share=self.settings.word_share
        )
        positive = scores + 1e-9  # or `top_k` would drop a score of 0
        best = top_k(Csr(ragged.starts_of_rows(rows, clusters.height), words, positive), limit)
        return Csr.from_scipy(best.to_scipy().sorted_indices())

    def between_clusters(
        self, clusters: Lists, document_frequency: np.ndarray, share: float
    ) -> Selection:
        """Return the words that tell each cluster from the rest of the store (W_C)."""
        support = {
            "term": np.arange(len(document_frequency)),
            "documents": document_frequency.astype(np.int32),
        }
        rows, *columns = self.database.columns(
            "scores/select_routing_words",
            **self._tables(clusters),
            support=support,
            documents=self.documents,
            share=share,
        )
        return Selection(ragged.starts_of_rows(rows, clusters.height), *columns)

    def _select(self, categories: np.ndarray, sizes: np.ndarray, children: Lists) -> None:
        self.database.run(
            "scores/select_words",
            owners={"number": categories, "documents": sizes, "fewest": self._min_df(categories)},
            families={"parent": categories[children.entry_rows], "child": children.items},
            kind=self.settings.word_score,
            share=self.settings.word_share,
            documents=self.documents,
        )

    def _tables(self, clusters: Lists) -> dict[str, Any]:
        """Return the arguments that both statements on clusters take."""
        homes = clusters.entry_rows
        sizes = self.sizes[clusters.items]
        members = {
            "cluster": homes,
            "place": np.arange(len(homes), dtype=np.int32),
            "number": clusters.items,
            "documents": sizes,
            "cluster_documents": np.bincount(homes, sizes).astype(np.int32)[homes],
            "fewest": self._min_df(clusters.items),
        }
        adjustments = self._adjustments_table()
        return {"members": members, "adjustments": adjustments, "kind": self.settings.word_score}

    def _adjustments_table(self) -> dict[str, np.ndarray]:
        return {
            "number": self.adjustments.entry_rows,
            "term": self.adjustments.columns,
            "documents": self.adjustments.values,
        }

    def _min_df(self, categories: np.ndarray) -> np.ndarray:
        """Return how many of each category's documents must have a word for it to be selected."""
        return np.where(self.sizes[categories] >= self.min_df_from_size, 2, 1).astype(np.int32)


def numbering(ids: list[str]) -> Any:
    """Return a table of the categories' ids and numbers, for a statement to join."""
    import pyarrow as pa  # classifying imports this module, and does not wait for Arrow

    numbers = np.arange(len(ids), dtype=np.int32)
    return pa.table({"id": pa.array(ids, pa.string()), "number": numbers})


def _signed_keys(arrived: np.ndarray, departed: np.ndarray) -> dict[str, np.ndarray]:
    signs = np.repeat(np.array([1, -1], np.int8), [len(arrived), len(departed)])
    return {"key": np.concatenate([arrived, departed]), "sign": signs}
