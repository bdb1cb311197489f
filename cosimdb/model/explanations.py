"""Why a candidate was given. The effect of a word or a field is measured by taking it out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import DOCUMENTS_SHIFT, WEIGHT_STEPS
from cosimdb.kernels.ragged import Lists
from cosimdb.kernels.sparse import compact_columns, top_k_product
from cosimdb.model.collection import Collection
from cosimdb.model.levels import Level
from cosimdb.model.model import Model
from cosimdb.records import (
    FEATURES,
    Answer,
    Bridge,
    Explanation,
    FieldEffect,
    Fields,
    Inputs,
    Neighbour,
    WordEffect,
)
from cosimdb.signals.counts import cells_of
from cosimdb.signals.pseudo_labels import CosimilaritySignal
from cosimdb.store.database import Database
from cosimdb.store.versions import positions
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
            named = set(collection.signals.words.names.row(category)[0].tolist())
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
    pieces = lexicon.vocabulary.look_up(found).keep(found.hashes & 3 == PIECE)
    rows = Lists(*pieces[:2]).tolist()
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


COMMON_SHARE, COMMON_CATEGORIES, COMMON_DOCUMENTS = 0.02, 3, 20
"""A common word is in more than this share, average categories' worth and number of documents."""

Link = tuple[int, int, float]
"""A term of the text, another term, and their similarity."""


def find_bridges(model: Model, category: int, terms: Mapping[str, int]) -> list[Bridge]:
    """For the text's words, given with their terms. The strongest bridge comes first."""
    _, own, cells = cells_of(model.collection.signals.words.counts, np.array([category]))
    weights = np.where(
        are_common(model, own), 0, (cells >> DOCUMENTS_SHIFT) * (cells & WEIGHT_STEPS) ** 2.0
    )
    weight_of = dict(zip(own.tolist(), weights.tolist(), strict=True))
    words = {term: word for word, term in terms.items() if term >= 0 and term not in weight_of}
    new = np.array(list(words), np.int32)
    links = [*_from_clusters(model, category, new), *_from_unlabelled(model, new)]
    similarities, spelled = model.method.similarities, dict[int, str]()
    for cluster in model.collection.clusters.of(category) if links else ():
        spelled |= zip(
            similarities[cluster].terms.tolist(), similarities.words(cluster), strict=True
        )
    best: dict[int, Link] = {}
    for term, other, similarity in sorted(links, key=lambda it: -weight_of.get(it[1], 0) * it[2]):
        if weight_of.get(other) and other in spelled:
            best.setdefault(term, (term, other, similarity))
    return [
        Bridge(word=words[term], similar_to=spelled[other], similarity=round(similarity, 3))
        for term, other, similarity in best.values()
    ]


def are_common(model: Model, terms: np.ndarray) -> np.ndarray:
    """Which terms, like "and", are spread too widely to be a reason. It holds in any language."""
    collection = model.collection
    share = max(COMMON_SHARE, COMMON_CATEGORIES / collection.categories.answerable.sum())
    support = collection.signals.words.counts.document_frequency[terms]
    return support > max(share * collection.documents.labelled, COMMON_DOCUMENTS)


def _from_clusters(model: Model, category: int, terms: np.ndarray) -> Iterator[Link]:
    used = model.method.bridged(model.collection, category, terms)
    for cluster in model.collection.clusters.of(category) if len(used) else ():
        words, sc = model.method.similarities[cluster]
        yield from _similar_pairs(words[sc.columns], words[sc.entry_rows], sc.values, used)


def _from_unlabelled(model: Model, terms: np.ndarray) -> Iterator[Link]:
    if signal := model.collection.signals.find(CosimilaritySignal):
        words, sc = signal.similar
        rows = np.flatnonzero(np.isin(words, terms))
        sc = sc.take(rows)
        yield from _similar_pairs(words[rows[sc.entry_rows]], words[sc.columns], sc.values, terms)


def _similar_pairs(
    terms: np.ndarray, others: np.ndarray, similarities: np.ndarray, wanted: np.ndarray
) -> Iterator[Link]:
    kept = np.isin(terms, wanted)
    return zip(
        terms[kept].tolist(), others[kept].tolist(), similarities[kept].tolist(), strict=True
    )


NEAREST, EXCERPT = 3, 300


def nearest_documents(
    collection: Collection, database: Database, texts: Sequence[str], asked: Mapping[int, list[int]]
) -> dict[tuple[int, int], list[Neighbour]]:
    """By (category, row), for the rows of the texts that each category is asked about."""
    lexicon, categories = collection.signals.words.lexicon, np.array(list(asked), np.int64)
    members = collection.documents.members(categories, len(collection.categories))
    members = members._replace(items=collection.documents.keys[members.items])
    keys, ids, stored = database.columns("inspect/read_documents", wanted={"key": members.items})
    members = members.keep(np.isin(members.items, keys))  # some may have been deleted
    places = positions(keys, members.items)
    queries, pool = lexicon.encode(texts).vectors, lexicon.encode(stored.tolist()).vectors
    found = {}
    for number, (category, rows) in enumerate(asked.items()):
        documents = places[members.starts[number] : members.starts[number + 1]]
        both = ragged.stack([queries.take(np.array(rows)), pool.take(documents)])
        width = len(compact_columns(both.columns))
        by_term = both.between(len(rows), both.height).transpose(width)
        nearest = top_k_product(both.between(0, len(rows)), by_term, len(documents), NEAREST)
        for place, row in enumerate(rows):
            others, cosines = nearest.row(place)
            found[category, row] = [
                Neighbour(id=ids[other], text=stored[other][:EXCERPT], similarity=round(cosine, 3))
                for other, cosine in zip(documents[others], cosines.tolist(), strict=True)
            ]
    return found
