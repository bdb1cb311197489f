"""From texts to vectors of weighted terms. A stored text is split once, and kept as its words."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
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
_NO_TOKENS = Patched.of(Lists.empty(0))
_NO_AMOUNTS = Patched.of(Lists.empty(0, np.float32))
_no_terms = partial(np.empty, 0, np.float32)


class Encoded(NamedTuple):
    vectors: Csr
    fingerprints: np.ndarray


@dataclass(frozen=True)
class Lexicon:
    """The analyser and the idf stay as a full build left them."""

    analyser: Analyser
    vocabulary: Vocabulary = NO_TERMS
    idf: np.ndarray = field(default_factory=_no_terms)
    unseen_idf: float = 0.0
    # What only training needs:
    holders: np.ndarray = field(default_factory=_no_terms)  # the kept texts that have each term
    dictionary: Dictionary = NO_WORDS
    tokens: Patched = _NO_TOKENS  # for each stored document
    amounts: Patched = _NO_AMOUNTS

    def encode(self, texts: Sequence[str]) -> Encoded:
        words = split(texts)
        return Encoded(self._vectors(words), words.fingerprints)

    def stored(self, rows: np.ndarray) -> Csr:
        kept = self.tokens_of(rows), self.amounts.take(rows)
        return self._vectors(self.dictionary.restore(*kept))

    def tokens_of(self, rows: np.ndarray) -> Lists:
        return self.tokens.take(rows)

    def extended(
        self, texts: Sequence[str], unlabelled: int, names: Sequence[str], workers: Workers
    ) -> tuple[Self, Encoded, Csr]:
        """With the terms of more documents, which it keeps, and of names. Gives their vectors.

        The `unlabelled` texts come first.
        """
        vocabulary, dictionary = (
            GrowingVocabulary(self.vocabulary),
            GrowingDictionary(self.dictionary),
        )
        kept, fingerprints = [], []

        def analyse(chunk: Sequence[str]) -> tuple[Words, Terms]:
            words = split(chunk)
            return words, find_terms(words, self.analyser)

        def number(words: Words, terms: Terms) -> Csr:
            kept.append(dictionary.add(words))
            fingerprints.append(words.fingerprints)
            return Csr(terms.starts, vocabulary.add(terms.hashes), terms.strengths)

        analysed = workers.map(analyse, _chunks(texts), "Reading texts")
        strengths = ragged.stack(number(*chunk) for chunk in analysed)
        tokens, amounts = map(ragged.stack, zip(*kept, strict=True))
        marks = np.concatenate(fingerprints)
        name_strengths = ragged.stack(number(*analyse(chunk)) for chunk in _chunks(names))
        holders = ragged.widen(self.holders, len(vocabulary))
        for rows in (strengths, name_strengths):
            count_columns(rows.columns, 1, holders)
        pile = strengths.between(0, unlabelled)
        idf, unseen_idf = self._idf(holders, len(texts) + len(names), pile)
        lexicon = replace(
            self,
            vocabulary=vocabulary.finished(),
            idf=idf,
            unseen_idf=unseen_idf,
            holders=holders,
            dictionary=dictionary.finished(),
            tokens=self.tokens.append(tokens),
            amounts=self.amounts.append(amounts),
        )
        vectors = weigh(strengths, idf, unseen_idf)
        return lexicon, Encoded(vectors, marks), weigh(name_strengths, idf, unseen_idf)

    def without(self, rows: np.ndarray, terms: np.ndarray) -> Self:
        """With no trace of some documents. `terms` are theirs, and those of names that go."""
        if not len(rows) and not len(terms):
            return self
        holders = self.holders.copy()
        count_columns(terms, -1, holders)
        gone = np.unique(terms[holders[terms] == 0])
        words = self._words[gone[self.vocabulary.are_words(gone)]] if len(gone) else gone
        return replace(
            self,
            vocabulary=self.vocabulary.without(gone),
            holders=holders,
            dictionary=self.dictionary.without(words),
            tokens=self.tokens.clear(rows),
            amounts=self.amounts.clear(rows),
        )

    def spell(self, terms: np.ndarray) -> list[str]:
        """Terms that are whole words."""
        return self.dictionary.spell(self._words[terms])

    @classmethod
    def load(cls, reader: Reader) -> Self:
        kept = reader.training
        spellings = kept.patched("spellings", _NO_TOKENS.base)
        return cls(
            Analyser(*reader.value("analyser")),
            load_vocabulary(reader.part("terms")),
            reader.array("idf", np.float32),
            reader.value("unseen_idf"),
            kept.array("holders", np.float32),
            Dictionary(load_vocabulary(kept.part("words")), spellings, kept.array("single", bool)),
            kept.patched("tokens", _NO_TOKENS.base),
            kept.patched("amounts", _NO_AMOUNTS.base),
        )

    def save(self, writer: Writer) -> None:
        kept, analyser = writer.training, self.analyser
        writer.value("analyser", [analyser.pairs, analyser.pieces, analyser.raw])
        save_vocabulary(self.vocabulary, writer.part("terms"))
        writer.array("idf", self.idf.astype(np.float16) if writer.is_base else self.idf)
        writer.value("unseen_idf", self.unseen_idf)
        kept.array("holders", self.holders.astype(np.int32), narrow=True)
        save_vocabulary(self.dictionary.vocabulary, kept.part("words"))
        kept.patched("spellings", self.dictionary.spellings, narrow=True)
        kept.array("single", self.dictionary.single)
        kept.patched("tokens", self.tokens, narrow=True)
        kept.patched("amounts", self.amounts)

    def _vectors(self, words: Words) -> Csr:
        strengths = self.vocabulary.look_up(find_terms(words, self.analyser))
        return weigh(strengths, self.idf, self.unseen_idf)

    def _idf(self, holders: np.ndarray, texts: int, pile: Csr) -> tuple[np.ndarray, float]:
        """Halfway between that of all texts and that of the labelled ones and the names.

        A pile of unlabelled texts shows which words are common. But it would also make the words
        of its largest category seem so. The steps are those that half a float holds exactly.
        """
        if self.unseen_idf:
            unseen = np.full(len(holders) - len(self.idf), self.unseen_idf, np.float32)
            return np.append(self.idf, unseen), self.unseen_idf
        idf = _rarity(holders, texts)
        if pile.height:
            holders = holders.copy()
            count_columns(pile.columns, -1, holders)
            idf = (idf + _rarity(np.maximum(holders, 1), texts - pile.height)) / 2
        idf = np.rint(idf * 64) / 64
        return idf[:-1], float(idf[-1])

    @cached_property
    def _words(self) -> np.ndarray:
        """For each term that is a whole word, its number in the dictionary."""
        terms = self.vocabulary.numbers(word_terms(self.dictionary.vocabulary.hashes))
        words = np.zeros(len(self.idf) + 1, np.int32)
        words[terms] = np.arange(len(terms))
        return words


def _rarity(holders: np.ndarray, texts: int) -> np.ndarray:
    """The idf of each term, and last that of an unseen one."""
    return 1 + np.log((1 + max(texts, 1)) / (1 + np.append(holders, np.float32(1))))


def _chunks(texts: Sequence[str]) -> list[Sequence[str]]:
    starts = ragged.starts_of(np.fromiter(map(len, texts), np.int64, len(texts)))
    return [texts[first:stop] for first, stop in ragged.spans(starts, CHUNK_CHARACTERS)]


def load_vocabulary(reader: Reader) -> Vocabulary:
    return Vocabulary(reader.array("hashes", np.uint64), reader.array("slots", np.int32))


def save_vocabulary(vocabulary: Vocabulary, writer: Writer) -> None:
    writer.array("hashes", vocabulary.hashes)
    writer.array("slots", vocabulary.slots)
