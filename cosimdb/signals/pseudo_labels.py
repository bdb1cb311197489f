"""Evidence from a sample of the unlabelled documents, which a full build draws.

χ-Sim finds co-similar words in it. With their help each of its documents gets a best guess, and if
that is clear, counts a little for that category.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cosimdb.cosim.chisim import Recurrence, column_similarities
from cosimdb.kernels import ragged
from cosimdb.kernels.counts import Counts
from cosimdb.kernels.evidence import CLOSENESS, COSINE, KNOWN, PRECISION
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import top_k, top_k_product
from cosimdb.records import Contents, Inputs
from cosimdb.settings import Settings
from cosimdb.signals.counts import (
    NO_COUNTS,
    NO_INDEX,
    load_counts,
    recounted,
    reindexed,
    save_counts,
)
from cosimdb.signals.lexicon import Lexicon
from cosimdb.signals.signal import ChangeSet
from cosimdb.signals.words import WordSignal
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import WordSimilarities
from cosimdb.text.terms import Analyser
from cosimdb.text.vocabulary import Vocabulary
from cosimdb.workers import Workers

PRIOR = {
    "closeness": 0.0,
    "bridges": 3.0,  # the cosine of the text's paraphrase with the category's centroid
    "cosine": 12.0,  # what the guesses add to the words' feature of that name
    "precision": 8.0,
}
FEWEST, LEAST_SHARE = 100, 0.25
"""A store has this signal from so many unlabelled documents, if they are that share of the rest."""
SAMPLE, SAMPLE_WORDS, TERMS = 10_000, 1_000_000, 100
"""The sample's limits in documents and in words, and the heaviest terms that count of each."""
CANDIDATES, CLEAR, WEIGHT = 8, 0.5, 0.3
"""A guess is clear if it leads the next by such log-odds. It weighs so much of a label."""
BRIDGES_IN_GUESS, POSTINGS = 5.0, 16


NO_SIMILARITIES = WordSimilarities(np.empty(0, np.int32), Csr.empty(0))


class Sample(NamedTuple):
    rows: np.ndarray
    guesses: np.ndarray  # a category, or -1


@dataclass(frozen=True)
class CosimilaritySignal:
    name: ClassVar[str] = "cosimilarity"
    version: ClassVar[int] = 1

    steps: int  # of χ-Sim
    similar: WordSimilarities = NO_SIMILARITIES
    counts: Counts = NO_COUNTS  # the words' and the guesses together; its base is the words'
    index: Lists = NO_INDEX.base
    sample: Sample | None = None
    words: WordSignal = field(default_factory=lambda: WordSignal(Lexicon(Analyser()), 0))

    @property
    def features(self) -> Mapping[str, float]:
        return PRIOR

    @classmethod
    def applies(cls, settings: Settings, contents: Contents) -> bool:
        return contents.unlabelled >= max(FEWEST, LEAST_SHARE * contents.labelled)

    @classmethod
    def start(cls, settings: Settings, inputs: Inputs, earlier: Self | None) -> Self:
        return cls(0 if settings.leaves_out(f"{cls.name}.bridges") else settings.bridge_steps)

    @classmethod
    def load(cls, reader: Reader) -> Self:
        terms, sc = reader.array("terms", np.int32), reader.table("sc", Csr.empty(0))
        counts = load_counts(reader)
        return cls(
            reader.value("steps"),
            WordSimilarities(terms, sc),
            counts._replace(changes=counts.base),
            reader.table("index", NO_INDEX.base),
            Sample(*(reader.training.array(name, np.int32) for name in Sample._fields)),
        )

    def save(self, writer: Writer) -> None:
        assert self.sample
        writer.value("steps", self.steps)
        writer.array("terms", self.similar.terms)
        writer.table("sc", self.similar.sc)
        # The words save the base, and the changes must not be merged into it.
        save_counts(self.counts._replace(base=self.counts.changes, changes=NO_COUNTS.base), writer)
        writer.table("index", self.index)
        for name, array in self.sample._asdict().items():
            writer.training.array(name, array)

    def read(self, change: ChangeSet, workers: Workers) -> Self:
        counts = self.words.counts
        support = ragged.widen(self.counts.document_frequency, len(counts.document_frequency))
        return replace(self, counts=self.counts._replace(document_frequency=support))

    def learn(self, change: ChangeSet, workers: Workers) -> Self:
        """A night keeps SC and the guesses, but for those whose document or category has gone."""
        if self.sample is None:
            return self._built(change.arrived[change.labels.lengths == 0], workers)
        rows, guesses = self.sample
        kept = np.isin(rows, change.departed, invert=True)
        if kept.all() and not len(change.touched):
            return self
        guesses = np.where(np.isin(guesses, change.redefined), np.int32(-1), guesses)
        night = replace(self, sample=Sample(rows[kept], guesses[kept]))
        return replace(night, counts=_count(self.words.counts, night._texts, guesses[kept], 1)[0])

    def without(self, documents: Csr, labels: Lists) -> Self:
        """What was guessed with their help is guessed again, or it would flatter them."""
        assert self.sample
        rows, guesses = self.sample
        doubted = np.flatnonzero(np.isin(guesses, labels.items))
        texts, before = self.words.stored(rows[doubted]), guesses[doubted]
        texts = top_k(texts, TERMS)
        now, counts = self._guess(texts), recounted(self.taught.counts, documents, labels, -1)[0]
        for categories, sign in ((before, -1), (now, 1)):
            counts = _count(counts, texts, np.where(now == before, -1, categories), sign)[0]
        guesses = guesses.copy()
        guesses[doubted] = now
        return replace(self, counts=counts, sample=Sample(rows, guesses))

    def encode(self, inputs: Inputs) -> Csr:
        return self.words.encode(inputs)

    def stored(self, rows: np.ndarray) -> Csr:
        return self.words.stored(rows)

    def recognises(self, documents: Csr) -> np.ndarray:
        return self.taught.recognises(documents)

    def propose(self, documents: Csr, labels: Lists, length: int) -> np.ndarray:
        """The index is as old as the last full build, and may list a category that has left."""
        found = self.taught.propose(documents, labels, length // 2)
        return np.where(self.counts.sizes[found] > 0, found, np.int32(-1))

    def evidence(self, documents: Csr, shortlist: np.ndarray) -> np.ndarray:
        plain = self.words.evidence(documents, shortlist)
        gains = self.taught.evidence(documents, shortlist) - plain
        found = plain[:, :, CLOSENESS], self._bridges(documents, shortlist)
        return np.stack([*found, gains[:, :, COSINE], gains[:, :, PRECISION]], axis=2)

    def vectors(self, documents: Csr) -> None:
        return None

    @cached_property
    def taught(self) -> WordSignal:
        """The words, as if the guesses were labels."""
        counts = self.counts._replace(base=self.words.counts.base)
        return replace(self.words, counts=counts, index=Patched.of(self.index))

    @property
    def _texts(self) -> Csr:
        assert self.sample
        return top_k(self.words.stored(self.sample.rows), TERMS)

    def _built(self, unlabelled: np.ndarray, workers: Workers) -> Self:
        """They come in the order of their draws, so the first are a random sample."""
        words, rows = self.words, unlabelled[:SAMPLE].astype(np.int32)
        rows = rows[words.lexicon.tokens_of(rows).starts[:-1] < SAMPLE_WORDS]
        texts = words.stored(rows)
        new = replace(self, similar=find_similar(texts, words.lexicon.vocabulary, self.steps))
        texts = top_k(texts, TERMS)
        guesses = new._guess(texts)
        counts, cells = _count(words.counts, texts, guesses, 1)
        index = reindexed(NO_INDEX, counts, cells, POSTINGS, workers).merged()
        return replace(new, counts=counts, index=index, sample=Sample(rows, guesses))

    def _guess(self, texts: Csr) -> np.ndarray:
        """By the prior weights: a fitted ranker would remember the documents that are left out."""
        words, count = self.words, texts.height
        shortlist = words.propose(texts, Lists.empty(count), CANDIDATES)
        scores = words.evidence(texts, shortlist) @ np.array([*words.features.values()], np.float32)
        scores += BRIDGES_IN_GUESS * self._bridges(texts, shortlist)
        scores[shortlist < 0] = 0
        second, first = np.sort(scores, axis=1)[:, -2:].T
        best = shortlist[np.arange(count), scores.argmax(axis=1)]
        return np.where(first - second >= CLEAR, best, np.int32(-1))

    def _bridges(self, documents: Csr, shortlist: np.ndarray) -> np.ndarray:
        """The words' cosine is a root, and overlooks unknown terms. Here they count."""
        found = self.words.evidence(paraphrases(documents, self.similar), shortlist)
        return found[:, :, COSINE] * found[:, :, KNOWN] ** 0.25


def _count(counts: Counts, texts: Csr, guesses: np.ndarray, sign: int) -> tuple[Counts, Csr]:
    labels = Lists.singles(guesses).keep(guesses >= 0)
    return recounted(counts, texts._replace(values=WEIGHT * texts.values), labels, sign)


MOST_WORDS, FEWEST_TEXTS, TEXT_WORDS = 6000, 2, 30
"""χ-Sim sees the commonest words that are in enough texts, and the heaviest of each text."""
NEIGHBOURS, REACH = 30, 40


def find_similar(texts: Csr, vocabulary: Vocabulary, steps: int) -> WordSimilarities:
    """SC without its diagonal."""
    holders = np.bincount(texts.columns[vocabulary.are_words(texts.columns)])
    terms = np.sort(np.argsort(-holders, kind="stable")[:MOST_WORDS]).astype(np.int32)
    terms = terms[holders[terms] >= FEWEST_TEXTS]
    if not steps or not len(terms):
        return NO_SIMILARITIES
    matrix = top_k(texts.select_columns(terms), TEXT_WORDS).normalised()
    sc = column_similarities(matrix, len(terms), Recurrence(1.0, 0.0, steps, NEIGHBOURS, 1.0))
    sc = sc._replace(values=sc.values.astype(np.float32))
    return WordSimilarities(terms, sc.keep(sc.columns != sc.entry_rows))


def paraphrases(documents: Csr, similar: WordSimilarities) -> Csr:
    """documents × SC: each document in other words."""
    terms, sc = similar
    found = top_k_product(documents.select_columns(terms), sc, len(terms), REACH).normalised()
    return found._replace(columns=terms[found.columns])
