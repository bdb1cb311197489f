"""Train the default method, from nothing or from the previous model."""

from collections.abc import Iterable, Sequence

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.logistic import Examples
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import renumber
from cosimdb.methods.cosim.cluster_fit import ClusterData, fit_cluster
from cosimdb.methods.cosim.index import update_index
from cosimdb.methods.cosim.left_out import Scorer, first_pass, next_pass
from cosimdb.methods.cosim.ranking import Parts
from cosimdb.methods.lesson import Learnt, Lesson
from cosimdb.settings import Settings
from cosimdb.store.arrays import WordSimilarities
from cosimdb.store.versions import positions
from cosimdb.text.terms import Analyser
from cosimdb.text.words import split

SHARED_CUSTODY, LONE_WORDS = False, 20
SHORT_TEXT = 40
MOST_WITH_PIECES = 2_000_000  # documents; pieces are two thirds of the terms, and of the memory
OPENING, EVERY = 30, 1 << 30
ANALYSERS = {
    "words": Analyser(OPENING),  # the first words are often a title, and give pairs too
    "pairs": Analyser(EVERY),
    "pieces": Analyser(EVERY, pieces=True),
}


def choose_analyser(settings: Settings, texts: Sequence[str]) -> Analyser:
    """Short texts have too few words, so they also get pairs, and pieces while those fit."""
    terms = settings.terms
    if terms == "auto":
        lengths = ragged.lengths(split([text[:2000] for text in texts[:: len(texts) // 1000 + 1]]))
        short = not len(texts) or np.median(lengths) < SHORT_TEXT
        terms = "words" if not short else "pieces" if len(texts) <= MOST_WITH_PIECES else "pairs"
    return ANALYSERS[terms]


def max_clusters(lesson: Lesson) -> int:
    return lesson.settings.max_clusters


def learn(lesson: Lesson, clusters: np.ndarray) -> Learnt:
    basis, old = lesson.basis, lesson.previous.parts if lesson.previous else None
    index = update_index(old and old.postings, basis.tally, lesson.change.touched, lesson.workers)
    with lesson.without_held_out() as rest:
        score = next_pass if old else first_pass
        ranker, own, rivals, verdicts = score(Scorer(lesson, rest, index))
    width = len(basis.catalogue.ids)
    kept = np.flatnonzero(basis.catalogue.answerable)
    members = ragged.take(basis.clusters.members, clusters)
    pieces, fitted = [], {}
    for number, (rows, sc) in enumerate(_fit_clusters(lesson, clusters, own, rivals)):
        (categories,) = ragged.row(members, number)
        pieces.append((rows, np.arange(len(categories)), categories))
        fitted[int(clusters[number])] = sc
    if old:
        kept = np.setdiff1d(kept, members.items)
        pieces.append((old.weights, kept, kept))
    parts = Parts(index, ranker, ragged.assemble(width, pieces), own, rivals)
    return Learnt(parts, fitted, verdicts)


def _fit_clusters(
    lesson: Lesson, clusters: np.ndarray, own: Rows, rivals: Rows
) -> Iterable[tuple[Rows, WordSimilarities]]:
    members = ragged.take(lesson.basis.clusters.members, clusters)
    examples = ragged.side_by_side(
        [_examples(ragged.take(rows, members.items), rows is own) for rows in (own, rivals)]
    )
    batch = lesson.documents(examples.documents)
    examples = examples._replace(documents=positions(batch.keys, examples.documents))
    words = lesson.cluster_words(clusters, lesson.settings.cluster_words)

    def gather(number: int) -> ClusterData:
        part = ragged.between(examples, *members.starts[number : number + 2])
        local = part.documents.copy()
        vectors = ragged.take(batch.vectors, renumber(local))
        selected = np.sort(ragged.row(words, number)[0])
        return ClusterData(vectors, part._replace(documents=local), selected)

    numbers = range(len(clusters))
    return lesson.workers.spread(fit_cluster, lesson.settings, numbers, gather, "Fitting clusters")


def _examples(rows: Rows, positive: bool) -> Examples:
    offsets = np.log(rows.values / (1 - rows.values))
    return Examples(rows.starts, rows.columns, offsets, np.full(len(offsets), positive))
