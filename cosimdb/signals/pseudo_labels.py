"""Evidence from unlabelled documents: pseudo-labels.

A full build draws a sample of them, and each document of the sample gets a best guess. A clear
guess is its *pseudo-label*, and the document then counts a little for that category. The
co-similarity vectors learn from the same sample.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.allowed import ANYTHING, Allowed
from cosimdb.kernels.counts import Counts
from cosimdb.kernels.evidence import CLOSENESS, COSINE, PRECISION
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import top_k
from cosimdb.records import Contents, Inputs
from cosimdb.settings import Settings
from cosimdb.signals import counts as counting
from cosimdb.signals.counts import NO_CELLS, NO_COUNTS, NO_INDEX, Update
from cosimdb.signals.lexicon import Lexicon
from cosimdb.signals.signal import ChangeSet, Signal
from cosimdb.signals.words import WordSignal
from cosimdb.store.segments import Reader, Writer
from cosimdb.text.terms import Analyser
from cosimdb.workers import Workers

PRIOR = {
    "closeness": 0.0,
    "cosine": 12.0,  # what the pseudo-labels add to the words' feature of that name
    "precision": 8.0,
}

# A store has this signal from so many unlabelled documents, if they are this share of the labelled
# ones. Fewer would cost as much time, and teach little.
FEWEST_UNLABELLED = 100
LEAST_UNLABELLED_SHARE = 0.25

TRUSTED_TEXTS = 10
"""A sample with fewer texts for each category is trusted less, in proportion. The few categories
that it reaches would take the texts of all the others."""

# More of each of these teaches more, and is paid for again in every fold.
SAMPLE_DOCUMENTS = 10_000
SAMPLE_WORDS = 1_000_000
COUNTED_TERMS = 100  # the heaviest of each document
GUESS_CANDIDATES = 8
POSTINGS = 16

CLEAR_MARGIN = 0.5
"""A pseudo-label must lead the next guess by these log-odds. A lower margin gives more, and more
wrong ones."""
PSEUDO_LABEL_WEIGHT = 0.3
"""The share of a true label that one counts for. At 1, guesses would drown a few true labels."""

_NO_WORDS = WordSignal(Lexicon(Analyser()), postings=0)


@dataclass(frozen=True)
class PseudoLabelSignal(Signal):
    name: ClassVar[str] = "cosimilarity"  # as users know it, in the setting `without`

    counts: Counts = NO_COUNTS  # of labels and pseudo-labels together, over the words' base
    index: Lists = NO_INDEX.base  # of the pseudo-labels alone
    rows: np.ndarray | None = None  # the sample; None until a full build has drawn it
    pseudo_labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))  # or -1
    words: WordSignal = _NO_WORDS

    @property
    def features(self) -> Mapping[str, float]:
        return {name: self.trust * prior for name, prior in PRIOR.items()}

    @cached_property
    def trust(self) -> float:
        """How far a model relies on the sample until labels show what it is worth, from 0 to 1."""
        texts = 0 if self.rows is None else len(self.rows)
        categories = max(int(np.count_nonzero(self.words.counts.sizes)), 1)
        return min(texts / (TRUSTED_TEXTS * categories), 1)

    @classmethod
    def applies(cls, settings: Settings, contents: Contents) -> bool:
        enough = max(FEWEST_UNLABELLED, LEAST_UNLABELLED_SHARE * contents.labelled)
        return contents.unlabelled >= enough

    @classmethod
    def start(cls, settings: Settings, inputs: Inputs, earlier: Self | None) -> Self:
        return cls()

    @classmethod
    def load(cls, reader: Reader) -> Self:
        saved = counting.load_counts(reader)
        return cls(
            saved._replace(base=NO_CELLS, changes=saved.base),
            reader.table("index", NO_INDEX.base),
            reader.training.array("rows", np.int32),
            reader.training.array("guesses", np.int32),
        )

    def save(self, writer: Writer) -> None:
        assert self.rows is not None
        # The words save the base. Only the changes are this signal's, and must stay apart from it.
        own = self.counts._replace(base=self.counts.changes, changes=NO_CELLS)
        counting.save_counts(own, writer)
        writer.table("index", self.index)
        writer.training.array("rows", self.rows)
        writer.training.array("guesses", self.pseudo_labels)

    def with_words(self, words: WordSignal) -> Self:
        return replace(self, words=words)

    def learn(self, changes: ChangeSet, workers: Workers) -> Self:
        """A night keeps the sample, but for the documents that depart from it."""
        if self.rows is None:
            return self._built(changes.unlabelled_rows, workers)
        stays = np.isin(self.rows, changes.departed_rows, invert=True)
        if stays.all() and not len(changes.touched):
            frequency = ragged.widen(self.counts.document_frequency, len(self.words.lexicon.idf))
            return replace(self, counts=self.counts._replace(document_frequency=frequency))
        signal = replace(self, rows=self.rows[stays], pseudo_labels=self.pseudo_labels[stays])
        # A category that was redefined may have gone, or its id may now mean something else.
        outdated = np.flatnonzero(np.isin(signal.pseudo_labels, changes.redefined))
        return signal._counted(outdated, workers)

    def without(self, documents: Csr, labels: Lists) -> Self:
        """Take the documents out, and redo their categories' pseudo-labels, to avoid leakage."""
        assert self.rows is not None
        affected = np.flatnonzero(np.isin(self.pseudo_labels, labels.items))
        texts = self._texts(self.rows[affected])
        before = self.pseudo_labels[affected]
        after = self._guess(texts)
        is_same = before == after
        counts = counting.updated(self.augmented.counts, Update(documents, labels, -1))
        counts = counting.updated(counts, _update(texts, np.where(is_same, -1, before), -1))
        counts = counting.updated(counts, _update(texts, np.where(is_same, -1, after), 1))
        pseudo_labels = self.pseudo_labels.copy()
        pseudo_labels[affected] = after
        return replace(self, counts=counts, pseudo_labels=pseudo_labels)

    def encode(self, inputs: Inputs, terms: Csr) -> Csr:
        return terms

    def stored(self, rows: np.ndarray, terms: Csr) -> Csr:
        return terms

    def recognises(self, documents: Csr) -> np.ndarray:
        return self.augmented.recognises(documents)

    def propose(self, documents: Csr, labels: Lists, length: int, allowed: Allowed) -> np.ndarray:
        candidates = self.augmented.propose(documents, labels, length // 2, allowed)
        # The index is as old as the last guesses, and may list a category that has left.
        return np.where(self.counts.sizes[candidates] > 0, candidates, np.int32(-1))

    def evidence(self, documents: Csr, shortlist: np.ndarray) -> np.ndarray:
        plain = self.words.evidence(documents, shortlist)
        gains = self.augmented.evidence(documents, shortlist) - plain
        features = [plain[:, :, CLOSENESS], gains[:, :, COSINE], gains[:, :, PRECISION]]
        return np.stack(features, axis=2)

    @cached_property
    def augmented(self) -> WordSignal:
        """The words' signal as it would be if the pseudo-labels were labels."""
        counts = self.counts._replace(base=self.words.counts.base)
        return replace(self.words, counts=counts, index=Patched.of(self.index))

    def _built(self, unlabelled: np.ndarray, workers: Workers) -> Self:
        """Draw the sample, and learn from it. The rows come by id hash, so the first are random."""
        lexicon = self.words.lexicon
        rows = unlabelled[:SAMPLE_DOCUMENTS].astype(np.int32)
        words_before = ragged.starts_of(lexicon.word_counts(rows))[:-1]
        rows = rows[words_before < SAMPLE_WORDS]
        pseudo_labels = np.full(len(rows), -1, np.int32)
        signal = replace(self, rows=rows, pseudo_labels=pseudo_labels)
        return signal._counted(np.arange(len(rows)), workers)

    def _counted(self, to_guess: np.ndarray, workers: Workers) -> Self:
        """Guess anew for some places in the sample, and add all of it to the words' counts."""
        assert self.rows is not None
        texts = self._texts(self.rows)
        pseudo_labels = self.pseudo_labels.copy()
        pseudo_labels[to_guess] = self._guess(texts.take(to_guess))
        counts, cells = counting.applied(self.words.counts, _update(texts, pseudo_labels, 1))
        index = self.index
        if len(to_guess):
            index = counting.reindexed(NO_INDEX, counts, cells, POSTINGS, workers).merged()
        return replace(self, counts=counts, index=index, pseudo_labels=pseudo_labels)

    def _texts(self, rows: np.ndarray) -> Csr:
        return top_k(self.words.lexicon.stored(rows), COUNTED_TERMS)

    def _guess(self, texts: Csr) -> np.ndarray:
        """Return each text's pseudo-label, or -1.

        It goes by the prior weights. A fitted ranker would remember documents that are left out.
        """
        shortlist = self.words.propose(texts, Lists.empty(texts.height), GUESS_CANDIDATES, ANYTHING)
        priors = np.array(list(self.words.features.values()), np.float32)
        scores = self.words.evidence(texts, shortlist) @ priors
        scores[shortlist < 0] = 0
        ascending = np.sort(scores, axis=1)
        margins = ascending[:, -1] - ascending[:, -2]
        best = shortlist[np.arange(texts.height), scores.argmax(axis=1)]
        return np.where(margins >= CLEAR_MARGIN, best, np.int32(-1))


def _update(texts: Csr, pseudo_labels: np.ndarray, sign: int) -> Update:
    labels = Lists.singles(pseudo_labels).keep(pseudo_labels >= 0)
    return Update(texts._replace(values=PSEUDO_LABEL_WEIGHT * texts.values), labels, sign)
