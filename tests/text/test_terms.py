"""The tokeniser, against a twin that works on strings."""

import re
import unicodedata
from collections import Counter
from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosimdb.kernels.ragged import Csr
from cosimdb.text import terms as module
from cosimdb.text.normalisation import normalise
from cosimdb.text.terms import PAIR, PIECE, WORD, Analyser, find_terms
from cosimdb.text.tokens import NO_WORDS, GrowingDictionary
from cosimdb.text.vocabulary import GrowingVocabulary, weigh
from cosimdb.text.words import split

texts = st.lists(st.text("absyÉe\u0301ß1 ,+#\n红色किता", max_size=40), max_size=5)
analysers = st.builds(
    Analyser, st.sampled_from([0, 3, 99]), st.booleans(), st.just(False), st.booleans()
)
LETTER = r"[a-z0-9\u00e0-\u01ff\u0300-\u036f\u0900-\u097f\u1e00-\u1eff]"


def words_of(text):
    words = split([text])
    return words.spell(np.arange(len(words.hashes)))


def terms_of(found, text):
    """Return the hashes, the strengths and the origins of one text's terms."""
    row = slice(found.starts[text], found.starts[text + 1])
    return found.hashes[row], found.strengths[row], found.origins[row]


def literal_words(text):
    return re.findall(rf"[红色]|{LETTER}+(?:[+#]{{1,2}}+(?!{LETTER}))?", normalise(text))


def stem(word):
    for ending in ("(?<!s)s", "e", "[iy]"):
        word = re.sub(f"(?<=...){ending}$", "", word)
    return word


def literal_terms(text, analyser):
    """Return the strengths by (kind, spelling), in order of first occurrence."""
    words = literal_words(text)
    counts = Counter()
    first = {}
    for place, word in enumerate(words):
        found = [(WORD, stem(word) if analyser.stems else word)]
        if place and (place < analyser.pairs or {word, words[place - 1]} <= set("红色")):
            found.append((PAIR, f"{stem(words[place - 1])} {stem(word)}"))
        size = len(stem(word))
        if analyser.pieces and size > 2:
            found += [(PIECE, f" {stem(word)} "[start : start + 4]) for start in range(size - 1)]
        counts.update(found)
        first = dict.fromkeys(found, place) | first
    return {
        term: module.KIND_WEIGHTS[term[0]]
        * (1 + log(count))
        * (1 + module.LEAD_BONUS * module.LEAD_HALVING / (module.LEAD_HALVING + first[term]))
        for term, count in counts.items()
    }


@given(texts, analysers)
def test_terms(batch, analyser):
    found = find_terms(split(batch), analyser)
    hashes = {}
    for row, text in enumerate(batch):
        assert words_of(text) == literal_words(text)
        wanted = literal_terms(text, analyser)
        own, strengths, _ = terms_of(found, row)
        assert strengths.tolist() == pytest.approx(list(wanted.values()), 1e-5)
        for term, number in zip(wanted, own.tolist(), strict=True):
            assert hashes.setdefault(term, number) == number
            assert number & 3 == term[0]
    assert len(set(hashes.values())) == len(hashes)


@given(st.text())
def test_any_text_has_the_same_words_in_any_normal_form(text):
    assert words_of(unicodedata.normalize("NFD", text)) == words_of(text)


def test_a_plural_has_the_pieces_of_its_singular():
    found = find_terms(split(["dress berry", "dresses berries"]), Analyser(9, pieces=True))
    one, many = (set(terms_of(found, row)[0].tolist()) for row in range(2))
    assert [term & 3 for term in one ^ many] == [WORD] * 4


def test_features_keep_their_values_and_give_no_pairs_or_pieces():
    words = split(["libsvm: 1234:2 7:0.5 1234:1e0 9:0", "libsvm: is a library"])
    found = find_terms(words, Analyser(99, pieces=True, raw=True))
    _, strengths, origins = terms_of(found, 0)
    assert (words.spell(origins), strengths.tolist()) == (["1234", "7"], [3, 0.5])
    assert words.prose.tolist() == [False, True]


def test_fingerprints_ignore_case_and_spacing_and_their_high_half_word_order():
    batch = ["Red kayak", " red  KAYAK", "kayak, red", "red canoe", "libsvm: 1:1", "libsvm: 1:2"]
    first, same, turned, other, one, two = split(batch).fingerprints.tolist()
    assert first == same != turned
    assert first >> 32 == turned >> 32 != other >> 32
    assert one != two


def test_the_vocabulary_keeps_its_numbers_as_it_grows_and_forgets():
    def add(vocabulary, text):
        words = split([text])
        return vocabulary.add(find_terms(words, Analyser()).hashes).tolist()

    first = GrowingVocabulary()
    assert add(first, "a b a c") == [0, 1, 2]
    second = GrowingVocabulary(first.finished().without(np.array([1])))
    assert add(second, " ".join(f"w{n}" for n in range(3000))) == list(range(3, 3003))
    assert add(second, "c b a") == [2, 3003, 0]
    assert (len(first), len(second)) == (3, 3004)


@given(texts, texts, analysers)
def test_a_kept_text_gives_the_terms_that_it_first_gave(earlier, batch, analyser):
    dictionary = GrowingDictionary(NO_WORDS)
    words = split([*batch, "libsvm: 12:0.5 7:2"])
    dictionary.add(split(earlier))
    kept = dictionary.add(words)
    restored = dictionary.finished().restore(*kept)
    np.testing.assert_equal(find_terms(restored, analyser), find_terms(words, analyser))


def test_an_unknown_term_counts_in_the_length_and_then_goes():
    strengths = Csr(np.array([0, 3]), np.array([1, -1, 0], np.int32), np.ones(3, np.float32))
    vector = weigh(strengths, np.array([2, 3], np.float32), 6.0)
    assert vector.columns.tolist() == [1, 0]
    assert vector.values.tolist() == pytest.approx([3 / 7, 2 / 7])
