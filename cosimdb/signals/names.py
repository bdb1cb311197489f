"""Evidence from the taxonomy alone: how nearly a text is a category's name, or its whole path.

The words' signal counts a name as one more document, which finds a category from a few of its
words. But a text such as "Pets > Dogs > Dog Food" has the names of three categories, and only the
path says which is meant. So this signal compares the text with both, by the cosine of their tf-idf
vectors. Its terms are stems, so that "laptop" is the name "Laptops". Its idf is that of the paths,
in which the names of high categories are common.

    path = the cosine with the path
    match = MATCH_SCALE × max(path, the cosine with the name) ^ MATCH_POWER

A category may have several *variants*: its name in each language, and its synonyms. Each cosine is
that with the nearest one. Variant v of category c is row v × stride + c of the counts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels import evidence
from cosimdb.kernels.allowed import Allowed
from cosimdb.kernels.counts import Counts
from cosimdb.kernels.lookup import pairs_by_category
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.shortlist import MOST_CATEGORIES, shortlist
from cosimdb.records import Contents, Inputs
from cosimdb.settings import Settings
from cosimdb.signals import counts as counting
from cosimdb.signals.counts import NO_COUNTS, NO_INDEX, POSTINGS, Update
from cosimdb.signals.lexicon import Lexicon, load_vocabulary, save_vocabulary
from cosimdb.signals.signal import ChangeSet, Signal
from cosimdb.signals.words import ALL_WORDS, WordSignal
from cosimdb.store.segments import Reader, Writer
from cosimdb.text.exclusions import without_exclusions
from cosimdb.text.terms import Analyser
from cosimdb.text.words import split
from cosimdb.workers import Workers

PRIOR = {"path": 17.0, "match": 17.0}
"""As much as the words' cosine has."""
MATCH_POWER = 4
MATCH_SCALE = 3
"""With these, a text that is nearly a name or a path outvotes the words' signal, and a loose
likeness counts for little. Powers from 3 to 4 and scales from 2.5 to 12 map paths equally well."""
MOST_LABELS_A_CATEGORY = 2
"""A store with more, on average, lacks this signal. At 3 it gained under 0.2 points, and it reads
every text a second time."""
PROPOSED_SHARE = 0.25
"""The paths propose this share of a shortlist's length."""
LEAST_PROPOSED_COSINE = 0.3
"""Proposing looser paths cost 1.5 points on long texts, with one label a category."""
MOST_VARIANTS = 8
"""Each costs one more pass over the candidates. Further synonyms count only among the words."""
LONGEST_NAME = 1000
"""A text of more characters is no name or path, and is not searched for exclusions."""

_NO_LEXICON = Lexicon(Analyser(pairs=ALL_WORDS, pieces=True, stems=True))
_NO_WORDS = WordSignal(_NO_LEXICON, postings=0)
_NO_TOKENS = Patched.of(Lists.empty(0))


@dataclass(frozen=True)
class NameSignal(Signal):
    name: ClassVar[str] = "names"

    lexicon: Lexicon = _NO_LEXICON  # of the paths
    names: Counts = NO_COUNTS
    paths: Counts = NO_COUNTS
    index: Lists = NO_INDEX.base  # of the paths
    stride: int = 8  # the number of categories, rounded up to whole bytes of `Allowed.bits`
    shortened: Patched = _NO_TOKENS
    """For each stored text that has an exclusion, its other tokens. Training only."""
    words: WordSignal = _NO_WORDS

    @property
    def features(self) -> Mapping[str, float]:
        """A loose likeness to a path counts only as far as the categories still lack documents."""
        sizes = self.words.counts.sizes  # a name counts as one
        bare_share = np.count_nonzero(sizes == 1) / max(int(np.count_nonzero(sizes)), 1)
        return PRIOR | {"path": float(bare_share * PRIOR["path"])}

    @classmethod
    def applies(cls, settings: Settings, contents: Contents) -> bool:
        return contents.labelled < MOST_LABELS_A_CATEGORY * contents.categories

    @classmethod
    def start(cls, settings: Settings, inputs: Inputs, earlier: Self | None) -> Self:
        return cls()

    @classmethod
    def load(cls, reader: Reader) -> Self:
        lexicon = replace(
            _NO_LEXICON,
            vocabulary=load_vocabulary(reader.part("terms")),
            idf=reader.array("idf", np.float32),
            unseen_idf=reader.value("unseen_idf"),
        )
        return cls(
            lexicon,
            counting.load_counts(reader.part("names")),
            counting.load_counts(reader.part("paths")),
            reader.table("index", NO_INDEX.base),
            reader.value("stride"),
            reader.training.patched("shortened", _NO_TOKENS.base),
        )

    def save(self, writer: Writer) -> None:
        save_vocabulary(self.lexicon.vocabulary, writer.part("terms"))
        writer.array("idf", self.lexicon.idf)
        writer.value("unseen_idf", self.lexicon.unseen_idf)
        counting.save_counts(self.names, writer.part("names"))
        counting.save_counts(self.paths, writer.part("paths"))
        writer.table("index", self.index)
        writer.value("stride", self.stride)
        writer.training.patched("shortened", self.shortened, narrow=True)

    def with_words(self, words: WordSignal) -> Self:
        return replace(self, words=words)

    def learn(self, changes: ChangeSet, workers: Workers) -> Self:
        """Read all the paths afresh if any category has changed, since it may be part of many."""
        shortened = self.shortened.append(self._shortened_tokens(changes.inputs.texts))
        signal = replace(self, shortened=shortened.clear(changes.departed_rows))
        if len(changes.redefined):
            return signal._with_categories(changes.categories, workers)
        return signal

    def without(self, documents: Csr, labels: Lists) -> Self:
        return self

    def encode(self, inputs: Inputs, terms: Csr) -> Csr:
        """A text loses its exclusions as the names do, or it would not match its own name."""
        return self.lexicon.encode(list(map(_as_name, inputs.texts))).vectors

    def stored(self, rows: np.ndarray, terms: Csr) -> Csr:
        texts = self.words.lexicon
        shortened = self.shortened.take(rows)
        places = np.flatnonzero(shortened.lengths)
        tokens = texts.tokens.take(rows).with_rows(places, shortened.take(places))
        return self.lexicon.vectors(texts.dictionary.restore(tokens, texts.amounts.take(rows)))

    def propose(self, documents: Csr, labels: Lists, length: int, allowed: Allowed) -> np.ndarray:
        no_labels = Lists.empty(documents.height)
        count = max(int(PROPOSED_SHARE * length), 1)
        rows_allowed = allowed._replace(bits=np.tile(allowed.bits, self._variant_count))
        index = Patched.of(self.index)
        rows = shortlist(documents, no_labels, index, self.paths, count, rows_allowed)
        is_near = _cosines(documents, rows, self.paths) >= LEAST_PROPOSED_COSINE
        return np.where(is_near, rows % self.stride, np.int32(-1))

    def evidence(self, documents: Csr, shortlist: np.ndarray) -> np.ndarray:
        name = np.zeros(shortlist.shape, np.float32)
        path = np.zeros(shortlist.shape, np.float32)
        for variant in range(self._variant_count):
            rows = np.where(shortlist >= 0, shortlist + variant * self.stride, np.int32(-1))
            name = np.maximum(name, _cosines(documents, rows, self.names))
            path = np.maximum(path, _cosines(documents, rows, self.paths))
        match = MATCH_SCALE * np.maximum(name, path) ** MATCH_POWER
        return np.stack([path, match], axis=2)

    @property
    def _variant_count(self) -> int:
        return len(self.paths.sizes) // self.stride

    def _with_categories(self, categories: Categories, workers: Workers) -> Self:
        """Return the signal with the names and paths of the categories that can be answers."""
        stride = 8 * -(-len(categories) // 8)
        variants = _variants(categories)
        answers = np.flatnonzero(categories.answerable).tolist()
        rows = []
        names = []
        paths = []
        for answer in answers:
            own = variants[answer][: min(MOST_VARIANTS, MOST_CATEGORIES // stride)]
            for variant, (name, path) in enumerate(own):
                rows.append(variant * stride + answer)
                names.append(name)
                paths.append(path)
        lexicon, path_vectors = _NO_LEXICON.extended([], 0, paths, workers)
        name_vectors = lexicon.encode(names).vectors

        height = stride * (max(rows, default=0) // stride + 1)
        empty = counting.widened(NO_COUNTS, height, len(lexicon.idf))
        labels = Lists.singles(np.array(rows))
        name_counts, _ = counting.learn(empty, [Update(name_vectors, labels, 1)], workers)
        path_counts, cells = counting.learn(empty, [Update(path_vectors, labels, 1)], workers)
        index = counting.reindexed(NO_INDEX, path_counts, cells, POSTINGS, workers).merged()
        return replace(
            self, lexicon=lexicon, names=name_counts, paths=path_counts, index=index, stride=stride
        )

    def _shortened_tokens(self, texts: Sequence[str]) -> Lists:
        """Return each text's tokens outside its exclusions, or no tokens if it has no exclusion."""
        words = split([name if (name := _as_name(text)) != text else "" for text in texts])
        tokens = Lists(words.starts, self.words.lexicon.dictionary.vocabulary.numbers(words.hashes))
        return tokens.keep(tokens.items >= 0)


def _as_name(text: str) -> str:
    """Return a document's text without its exclusions, if it is short enough to be a name."""
    return without_exclusions(text) if len(text) <= LONGEST_NAME else text


def _searchable(name: str) -> str:
    """Return a category's name without its exclusions, or nothing if it is only a code."""
    return without_exclusions(name) if any(map(str.isalpha, name)) else ""


def _variants(categories: Categories) -> list[list[tuple[str, str]]]:
    """Return each category's variants, as names and as paths by way of first parents.

    A translation stands below its parent's own, and a synonym below its parent's shown name.
    """
    parents = categories.first_parents.tolist()
    by_language: list[list[str]] = [[] for _ in parents]  # each category's paths
    variants: list[list[tuple[str, str]]] = [[] for _ in parents]
    for category in np.argsort(categories.depths).tolist():
        parent = parents[category]
        openings = [f"{path} > " for path in by_language[parent]] if parent >= 0 else [""]
        names = [
            categories.names[category],
            *filter(None, categories.translations[category].split("\0")),
        ]
        synonyms = [synonym for synonym in categories.synonyms[category] if synonym not in names]
        # A name that is the same in several languages is listed once, so the first one fills in.
        for language in range(max(len(names), len(openings))):
            name = _searchable(names[language if language < len(names) else 0])
            path = openings[language if language < len(openings) else 0] + name
            by_language[category].append(path)
            variants[category].append((name, path))
        variants[category] += [(name, openings[0] + name) for name in map(_searchable, synonyms)]
    return variants


def _cosines(documents: Csr, shortlist: np.ndarray, counts: Counts) -> np.ndarray:
    """Return each document's cosine with the one text that each of its candidates has."""
    features = np.zeros((*shortlist.shape, evidence.WIDTH), np.float32)
    pairs = pairs_by_category(shortlist, len(counts.sizes))
    evidence.gather_evidence(documents, pairs, counts, counts.base.starts, features)
    return features[:, :, evidence.COSINE]
