"""Score whole words, select the best by their share of the total, and pass them up."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import strongest
from cosimdb.scores import BATCH_ROWS, group_spans
from cosimdb.store.database import Database
from cosimdb.workers import Workers

BATCH_WORDS = BATCH_ROWS // 4


class Selection(NamedTuple):
    """A row of selected words for each category or cluster."""

    starts: np.ndarray
    words: np.ndarray
    documents: np.ndarray
    scores: np.ndarray

    @property
    def counts(self) -> Rows:
        return Rows(self.starts, self.words, self.documents)

    @property
    def vectors(self) -> Rows:
        return Rows(self.starts, self.words, self.scores)


class Selector(NamedTuple):
    kind: str  # cp, mi or bns
    share: float
    word_documents: np.ndarray  # for each term
    documents: int
    workers: Workers

    def best_words(self, counts: Rows, sizes: np.ndarray) -> Selection:
        """The words that mark each row, of `sizes` documents, against the whole store."""

        def select(span: tuple[int, int]) -> Selection:
            part = ragged.between(counts, *span)
            owner, holders = ragged.owners(part), self.word_documents[part.columns]
            size = sizes[span[0] :][owner]
            owners, *columns = Database.scratch().columns(
                "scores/select_words",
                word_counts={
                    "owner": owner,
                    "word": part.columns,
                    # A sum over categories counts a document once for each of its labels.
                    "documents": np.minimum(part.values, np.minimum(holders, size)).astype(
                        np.int32
                    ),
                    "owner_documents": size,
                    "word_documents": holders,
                },
                kind=self.kind,
                share=self.share,
                documents=self.documents,
            )
            return Selection(ragged.grouped(owners, ragged.height(part)), *columns)

        return ragged.stack(self.workers.map(select, ragged.spans(counts, BATCH_WORDS)))

    def roll_up(self, counts: Rows, groups: Lists) -> Rows:
        """For each group, the sum of its members' rows."""

        def total(span: tuple[int, int]) -> Rows:
            part = ragged.between(groups, *span)
            rows = ragged.take(counts, part.items)
            owner = np.repeat(ragged.owners(part), ragged.lengths(rows))
            owners, words, documents = Database.scratch().columns(
                "scores/roll_up",
                word_counts={"owner": owner, "word": rows.columns, "documents": rows.values},
            )
            return Rows(ragged.grouped(owners, ragged.height(part)), words, documents)

        return ragged.stack(self.workers.map(total, group_spans(counts, groups, BATCH_WORDS)))

    def cluster_words(self, counts: Rows, sizes: np.ndarray, clusters: Lists, limit: int) -> Rows:
        """The words that tell each cluster's categories apart, with their best scores."""

        def select(span: tuple[int, int]) -> Rows:
            part = ragged.between(clusters, *span)
            rows, home = ragged.take(counts, part.items), ragged.owners(part)
            owner, size = ragged.owners(rows), sizes[part.items]
            owners, words, scores = Database.scratch().columns(
                "scores/select_cluster_words",
                word_counts={
                    "cluster": home[owner],
                    "owner": owner,
                    "word": rows.columns,
                    "documents": rows.values,
                    "owner_documents": size[owner],
                    "all_documents": np.bincount(home, size)[home][owner],
                },
                kind=self.kind,
                share=self.share,
            )
            selected = Rows(ragged.grouped(owners, ragged.height(part)), words, scores + 1e-9)
            return strongest(selected, limit)

        return ragged.stack(self.workers.map(select, group_spans(counts, clusters, BATCH_WORDS)))
