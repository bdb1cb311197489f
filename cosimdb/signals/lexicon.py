"""From texts to tf-idf vectors of terms. A stored text is split once, and kept as its words."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import count_columns
from cosimdb.store.segments import Reader, Writer
from cosimdb.text.terms import Analyser, Terms, find_terms, word_terms
from cosimdb.text.tokens import NO_WORDS, Dictionary, GrowingDictionary
from cosimdb.text.vocabulary import NO_TERMS, GrowingVocabulary, Vocabulary, weigh
from cosimdb.text.words import Words, split
from cosimdb.workers import Workers

CHUNK_CHARACTERS = 200_000
"""What one thread splits at a time. Larger chunks cost fewer calls, and leave the cache."""
IDF_STEPS = 64
"""An idf is rounded to a multiple of 1 / IDF_STEPS, which a float16 on disk holds exactly."""
_NO_TOKENS = Patched.of(Lists.empty(0))
_NO_AMOUNTS = Patched.of(Lists.empty(0, np.float32))


class Encoded(NamedTuple):
    vectors: Csr
    fingerprints: np.ndarray  # of the texts


@dataclass(frozen=True)
class Lexicon:
    """The terms and their idf, and the stored texts. The idf stays as a full build left it."""

    analyser: Analyser
    vocabulary: Vocabulary = NO_TERMS
    idf: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    unseen_idf: float = 0.0  # 0 until the full build has read its texts
    # What only training needs:
    text_frequency: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    """For each term: the stored texts that have it, labelled or not. At 0 it is forgotten."""
    dictionary: Dictionary = NO_WORDS
    tokens: Patched = _NO_TOKENS  # for each stored document: its words, by number
    amounts: Patched = _NO_AMOUNTS  # their values, if the document is ready-made features
    arrivals: Encoded | None = None  # the last documents; not saved, but a retrain reuses them

    def encode(self, texts: Sequence[str]) -> Encoded:
        words = split(texts)
        return Encoded(self.vectors(words), words.fingerprints)

    def stored(self, rows: np.ndarray) -> Csr:
        """Return the vectors of stored documents."""
        if self.arrivals and len(rows):
            first_arrival = self.tokens.height - self.arrivals.vectors.height
            if rows.min() >= first_arrival:
                return self.arrivals.vectors.take(rows - first_arrival)
        words = self.dictionary.restore(self.tokens.take(rows), self.amounts.take(rows))
        return self.vectors(words)

    def vectors(self, words: Words) -> Csr:
        """Return the tf-idf vectors of texts that are split already."""
        strengths = self.vocabulary.look_up(find_terms(words, self.analyser))
        return weigh(strengths, self.idf, self.unseen_idf)

    def word_counts(self, rows: np.ndarray) -> np.ndarray:
        """Return how many words each of some stored documents has."""
        return self.tokens.take(rows).lengths

    def extended(
        self, texts: Sequence[str], unlabelled: int, names: Sequence[str], workers: Workers
    ) -> tuple[Self, Csr]:
        """Return the lexicon with more documents and the terms of some names, and their vectors.

        The documents' vectors are its `arrivals`. So many of the first texts are `unlabelled`.
        """
        vocabulary = GrowingVocabulary(self.vocabulary)
        dictionary = GrowingDictionary(self.dictionary)
        tokens = []
        amounts = []
        fingerprints = []

        def analyse(chunk: Sequence[str]) -> tuple[Words, Terms]:
            words = split(chunk)
            return words, find_terms(words, self.analyser)

        def number_terms(terms: Terms) -> Csr:
            return Csr(terms.starts, vocabulary.add(terms.hashes), terms.strengths)

        def add_documents(words: Words, terms: Terms) -> Csr:
            chunk_tokens, chunk_amounts = dictionary.add(words)
            tokens.append(chunk_tokens)
            amounts.append(chunk_amounts)
            fingerprints.append(words.fingerprints)
            return number_terms(terms)

        def add_names(words: Words, terms: Terms) -> Csr:
            dictionary.add(words)
            return number_terms(terms)

        # Threads analyse the chunks, but they are numbered in order, so a build is repeatable.
        analysed = workers.map(analyse, _chunks(texts), "Reading texts")
        strengths = ragged.stack(add_documents(*chunk) for chunk in analysed)
        name_strengths = ragged.stack(add_names(*analyse(chunk)) for chunk in _chunks(names))

        text_frequency = ragged.widen(self.text_frequency, len(vocabulary))
        count_columns(strengths.columns, 1, text_frequency)
        count_columns(name_strengths.columns, 1, text_frequency)
        if self.unseen_idf:
            unseen_idf = self.unseen_idf
            new_terms = len(vocabulary) - len(self.idf)
            idf = np.append(self.idf, np.full(new_terms, unseen_idf, np.float32))
        else:
            count = len(texts) + len(names)
            idf, unseen_idf = _fit_idf(text_frequency, count, strengths.between(0, unlabelled))
        lexicon = replace(
            self,
            vocabulary=vocabulary.finished(),
            idf=idf,
            unseen_idf=unseen_idf,
            text_frequency=text_frequency,
            dictionary=dictionary.finished(),
            tokens=self.tokens.append(ragged.stack(tokens)),
            amounts=self.amounts.append(ragged.stack(amounts)),
            arrivals=Encoded(weigh(strengths, idf, unseen_idf), np.concatenate(fingerprints)),
        )
        return lexicon, weigh(name_strengths, idf, unseen_idf)

    def without(self, rows: np.ndarray, terms: np.ndarray) -> Self:
        """Return the lexicon with no trace of some documents and names, which had these terms."""
        if not len(rows) and not len(terms):
            return self
        text_frequency = self.text_frequency.copy()
        count_columns(terms, -1, text_frequency)
        gone = np.unique(terms[text_frequency[terms] == 0])
        gone_words = gone[self.vocabulary.are_words(gone)]
        if len(gone_words):
            gone_words = self._word_numbers[gone_words]
        return replace(
            self,
            vocabulary=self.vocabulary.without(gone),
            text_frequency=text_frequency,
            dictionary=self.dictionary.without(gone_words),
            tokens=self.tokens.clear(rows),
            amounts=self.amounts.clear(rows),
        )

    def spell(self, terms: np.ndarray) -> list[str]:
        """Return the spellings of terms that are whole words."""
        return self.dictionary.spell(self._word_numbers[terms])

    @classmethod
    def load(cls, reader: Reader) -> Self:
        training = reader.training
        dictionary = Dictionary(
            load_vocabulary(training.part("words")),
            training.patched("spellings", _NO_TOKENS.base),
            training.array("single", bool),
        )
        return cls(
            Analyser(*reader.value("analyser")),
            load_vocabulary(reader.part("terms")),
            reader.array("idf", np.float32),
            reader.value("unseen_idf"),
            training.array("holders", np.float32),
            dictionary,
            training.patched("tokens", _NO_TOKENS.base),
            training.patched("amounts", _NO_AMOUNTS.base),
        )

    def save(self, writer: Writer) -> None:
        writer.value("analyser", [self.analyser.pairs, self.analyser.pieces, self.analyser.raw])
        save_vocabulary(self.vocabulary, writer.part("terms"))
        writer.array("idf", self.idf.astype(np.float16) if writer.is_base else self.idf)
        writer.value("unseen_idf", self.unseen_idf)
        training = writer.training
        training.array("holders", self.text_frequency.astype(np.int32), narrow=True)
        save_vocabulary(self.dictionary.vocabulary, training.part("words"))
        training.patched("spellings", self.dictionary.spellings, narrow=True)
        training.array("single", self.dictionary.single)
        training.patched("tokens", self.tokens, narrow=True)
        training.patched("amounts", self.amounts)

    @cached_property
    def _word_numbers(self) -> np.ndarray:
        """For each term that is a whole word, its number in the dictionary."""
        terms = self.vocabulary.numbers(word_terms(self.dictionary.vocabulary.hashes))
        numbers = np.zeros(len(self.idf) + 1, np.int32)  # the last takes the forgotten words' -1
        numbers[terms] = np.arange(len(terms))
        return numbers


def load_vocabulary(reader: Reader) -> Vocabulary:
    return Vocabulary(reader.array("hashes", np.uint64), reader.array("slots", np.int32))


def save_vocabulary(vocabulary: Vocabulary, writer: Writer) -> None:
    writer.array("hashes", vocabulary.hashes)
    writer.array("slots", vocabulary.slots)


def _fit_idf(text_frequency: np.ndarray, texts: int, unlabelled: Csr) -> tuple[np.ndarray, float]:
    """Return each term's idf, and that of an unseen term.

    Unlabelled texts show which words are common, but would also make the words of their largest
    category seem so. So the idf lies halfway between that with them and that without.
    """
    idf = _smooth_idf(text_frequency, texts)
    if unlabelled.height:
        labelled_frequency = text_frequency.copy()
        count_columns(unlabelled.columns, -1, labelled_frequency)
        labelled_idf = _smooth_idf(np.maximum(labelled_frequency, 1), texts - unlabelled.height)
        idf = (idf + labelled_idf) / 2
    idf = np.rint(idf * IDF_STEPS) / IDF_STEPS
    return idf[:-1], float(idf[-1])


def _smooth_idf(frequency: np.ndarray, texts: int) -> np.ndarray:
    """Return 1 + ln((1 + texts) / (1 + frequency)) for each term, and last for a frequency of 1."""
    return 1 + np.log((1 + max(texts, 1)) / (1 + np.append(frequency, np.float32(1))))


def _chunks(texts: Sequence[str]) -> list[Sequence[str]]:
    starts = ragged.starts_of(np.fromiter(map(len, texts), np.int64, len(texts)))
    return [texts[first:stop] for first, stop in ragged.spans(starts, CHUNK_CHARACTERS)]
