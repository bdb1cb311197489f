"""Why a candidate was given. The effect of a word or a field is measured by taking it out."""

from collections import defaultdict

import numpy as np

from cosimdb.classify.bridges import are_common, find_bridges
from cosimdb.classify.levels import Level
from cosimdb.classify.neighbours import nearest_documents
from cosimdb.kernels import ragged
from cosimdb.model.model import Model
from cosimdb.records import (
    FEATURES,
    Answer,
    Explanation,
    FieldEffect,
    Fields,
    Inputs,
    WordEffect,
)
from cosimdb.store.database import Database
from cosimdb.text.terms import PIECE, WORD, find_terms
from cosimdb.text.words import split

SHOWN, SLIGHT = 8, 0.02
MOST_WORDS, MOST_CHARACTERS = 200, 10_000_000
"""The heaviest words of a text are tried, as many as keep within both limits."""


def explain(
    model: Model, database: Database, inputs: Inputs, answers: list[Answer], level: Level
) -> None:
    """Add an explanation to every candidate."""
    collection, texts = model.collection, inputs.texts
    numbers = collection.categories.numbers
    asked = defaultdict(list)
    for row, answer in enumerate(answers):
        for candidate in answer["candidates"]:
            asked[numbers[candidate["category"]]].append(row)
    if not asked:
        return
    neighbours = nearest_documents(collection, database, texts, asked)
    for row, (text, answer) in enumerate(zip(texts, answers, strict=True)):
        categories = [numbers[candidate["category"]] for candidate in answer["candidates"]]
        if not categories:
            continue
        terms = _whole_words(model, text)
        words = list(terms)[: min(MOST_WORDS, MOST_CHARACTERS // (len(text) + 1) + 1)]
        fields = inputs.fields[row] if inputs.fields else {}
        effects = _effects(model, text, fields, words, categories, level).tolist()
        telling = _telling(model, terms)
        pieces = _pieces(model, list(telling))
        for candidate, category, lost in zip(
            answer["candidates"], categories, effects, strict=True
        ):
            named = set(ragged.row(collection.signals.words.names, category)[0].tolist())
            by_word = (WordEffect(word=w, effect=e) for w, e in zip(words, lost, strict=False))
            ordered = sorted(by_word, key=_strength, reverse=True)
            candidate["explanation"] = Explanation(
                words_for=[found for found in ordered if found["effect"] > SLIGHT][:SHOWN],
                words_against=[found for found in ordered if found["effect"] < -SLIGHT][:SHOWN],
                bridges=find_bridges(model, category, telling)[:SHOWN],
                name_matches=[
                    word for word in telling if terms[word] in named or pieces[word] <= named
                ],
                neighbours=neighbours[category, row],
            )
            if fields:
                candidate["explanation"]["fields"] = _field_effects(fields, lost[len(words) :])


def _field_effects(fields: Fields, effects: list[float]) -> list[FieldEffect]:
    pairs = zip(fields.items(), effects, strict=True)
    found = (FieldEffect(field=name, value=value, effect=effect) for (name, value), effect in pairs)
    return sorted(found, key=_strength, reverse=True)


def _whole_words(model: Model, text: str) -> dict[str, int]:
    """The text's distinct words, the heaviest first, each with its term number or -1."""
    lexicon, words = model.collection.signals.words.lexicon, split([text])
    found = find_terms(words, lexicon.analyser)
    whole = np.flatnonzero(found.hashes & 3 == WORD)
    terms = lexicon.vocabulary.look_up(found).columns[whole]
    weights = found.strengths[whole]
    weights[terms >= 0] *= lexicon.idf[terms[terms >= 0]]
    weights[terms < 0] *= lexicon.unseen_idf * lexicon.analyser.pieces
    order = np.argsort(-weights, kind="stable")
    return dict(zip(words.spell(found.origins[whole[order]]), terms[order].tolist(), strict=True))


def _effects(
    model: Model, text: str, fields: Fields, words: list[str], categories: list[int], level: Level
) -> np.ndarray:
    """For each category, the log-odds that it loses without each word, and then each field.

    All variants keep the document's shortlist: off it, a candidate would have no odds to compare.
    """
    texts = [text, *_without_each(text, words), *[text] * len(fields)]
    fewer = [{name: fields[name] for name in fields if name != gone} for gone in fields]
    variants = Inputs(texts, [fields] * (1 + len(words)) + [*fewer] if fields else None)
    ranking = model.rank(model.collection.signals.encode(variants), alike=True)
    ranking = level.lift(ranking)
    probabilities = (
        level.calibration.probabilities(ranking).astype(np.float64) / level.calibration.most
    )
    chances = np.array(
        [(probabilities * (ranking.categories == it)).sum(axis=1) for it in categories]
    ).clip(1e-5, 1 - 1e-5)
    odds = np.log(chances / (1 - chances))
    return (odds[:, :1] - odds[:, 1:]).round(2) + 0.0  # no "-0.0"


def _strength(found: WordEffect | FieldEffect) -> float:
    return abs(found["effect"])


def _telling(model: Model, terms: dict[str, int]) -> dict[str, int]:
    """The words that are not common."""
    common = are_common(model, np.array(list(terms.values()), np.int64)).tolist()
    pairs = zip(terms.items(), common, strict=True)
    return {word: term for (word, term), is_common in pairs if term < 0 or not is_common}


def _pieces(model: Model, words: list[str]) -> dict[str, set[int]]:
    """Those of "kayak" are those of "kayaks". A word without any gets -1, which no name has."""
    lexicon = model.collection.signals.words.lexicon
    found = find_terms(split(words), lexicon.analyser)
    pieces = ragged.keep(lexicon.vocabulary.look_up(found), found.hashes & 3 == PIECE)
    rows = ragged.as_lists(ragged.Lists(*pieces[:2]))
    return {word: set(row or [-1]) for word, row in zip(words, rows, strict=True)}


def _without_each(text: str, removed: list[str]) -> list[str]:
    words = split([text])
    spelled = words.spell(np.arange(len(words.hashes)))
    opening, parts = "", spelled
    if not words.prose[0]:
        pairs = zip(spelled, words.amounts.tolist(), strict=True)
        opening, parts = FEATURES + " ", [f"{feature}:{value}" for feature, value in pairs]
    both = list(zip(spelled, parts, strict=True))
    return [opening + " ".join([part for word, part in both if word != gone]) for gone in removed]
