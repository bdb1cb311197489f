"""Why a candidate was given: the effects of words and fields, bridges, and the nearest documents.

The effect of a word or a field is measured by taking it out, and classifying the document again.
That is the model's opinion: the rules that held for the whole document stay as they were.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.allowed import Allowed
from cosimdb.kernels.counts import DOCUMENTS_SHIFT, WEIGHT_STEPS
from cosimdb.kernels.sparse import compact_columns, top_k_product
from cosimdb.model.collection import Collection
from cosimdb.model.levels import Level
from cosimdb.model.method import Ranking
from cosimdb.model.model import Model
from cosimdb.records import (
    LIBSVM_PREFIX,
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
from cosimdb.signals.lexicon import Lexicon
from cosimdb.store.database import Database
from cosimdb.text.terms import PIECE, WORD, find_terms
from cosimdb.text.words import decode, split

MOST_SHOWN = 8  # of each kind of word
SMALLEST_EFFECT = 0.02  # in log-odds
NEIGHBOURS = 3
NEIGHBOUR_CHARACTERS = 300

# Each word that is tried costs one more classification of the text. So only the heaviest are, as
# many as keep within both of these.
MOST_WORDS_TRIED = 200
MOST_CHARACTERS_TRIED = 10_000_000

# A word like "and" is too common to be a reason, in any language, if it passes all of these.
COMMON_SHARE = 0.02  # of the documents
COMMON_CATEGORIES = 3  # as many documents as so many average categories have
COMMON_DOCUMENTS = 20


def explain(
    model: Model,
    database: Database,
    inputs: Inputs,
    allowed: Allowed,
    answers: list[Answer],
    level: Level,
) -> None:
    """Add an explanation to every candidate of the answers."""
    numbers = model.collection.categories.numbers
    asking = defaultdict(list)  # the rows that have each category as a candidate
    for row, answer in enumerate(answers):
        for candidate in answer["candidates"]:
            asking[numbers[candidate["category"]]].append(row)
    if not asking:
        return
    neighbours = _nearest_documents(model.collection, database, inputs.texts, asking)
    for row, answer in enumerate(answers):
        categories = [numbers[candidate["category"]] for candidate in answer["candidates"]]
        if categories:
            fields = inputs.fields[row] if inputs.fields else {}
            nearest = {category: neighbours[category, row] for category in categories}
            own = allowed.take(np.array([row]))
            explanations = _explanations(model, inputs.texts[row], fields, own, nearest, level)
            for candidate, explanation in zip(answer["candidates"], explanations, strict=True):
                if "rule" in answer:
                    explanation["rule"] = answer["rule"]
                candidate["explanation"] = explanation


def _explanations(
    model: Model,
    text: str,
    fields: Fields,
    allowed: Allowed,
    neighbours: Mapping[int, list[Neighbour]],
    level: Level,
) -> Iterator[Explanation]:
    """Yield one document's explanation for each category that has an entry in `neighbours`."""
    collection = model.collection
    terms = _whole_words(collection.lexicon, text)
    tried = list(terms)[: min(MOST_WORDS_TRIED, MOST_CHARACTERS_TRIED // (len(text) + 1) + 1)]
    effects = _effects(model, text, fields, allowed, tried, list(neighbours), level).tolist()
    uncommon = _uncommon_words(collection, terms)
    pieces = _pieces(collection.lexicon, list(uncommon))
    for category, own_effects in zip(neighbours, effects, strict=True):
        by_word = [
            WordEffect(word=word, effect=effect)
            for word, effect in zip(tried, own_effects[: len(tried)], strict=True)
        ]
        by_word.sort(key=_strength, reverse=True)
        name_terms = set(collection.name_vectors.row(category)[0].tolist())
        explanation = Explanation(
            words_for=[word for word in by_word if word["effect"] > SMALLEST_EFFECT][:MOST_SHOWN],
            words_against=[word for word in by_word if word["effect"] < -SMALLEST_EFFECT][
                :MOST_SHOWN
            ],
            bridges=_bridges(model, category, uncommon)[:MOST_SHOWN],
            name_matches=[
                word for word in uncommon if terms[word] in name_terms or pieces[word] <= name_terms
            ],
            neighbours=neighbours[category],
        )
        if fields:
            explanation["fields"] = _field_effects(fields, own_effects[len(tried) :])
        yield explanation


def _whole_words(lexicon: Lexicon, text: str) -> dict[str, int]:
    """Return the text's distinct words, the heaviest first, each with its term number or -1."""
    words = split([text])
    found = find_terms(words, lexicon.analyser)
    whole = np.flatnonzero(found.hashes & 3 == WORD)
    terms = lexicon.vocabulary.look_up(found).columns[whole]
    is_known = terms >= 0
    weights = found.strengths[whole]
    weights[is_known] *= lexicon.idf[terms[is_known]]
    # An unknown word can have an effect only by way of its pieces.
    weights[~is_known] *= lexicon.unseen_idf if lexicon.analyser.pieces else 0
    order = np.argsort(-weights, kind="stable")
    return dict(zip(words.spell(found.origins[whole[order]]), terms[order].tolist(), strict=True))


def _uncommon_words(collection: Collection, terms: dict[str, int]) -> dict[str, int]:
    are_common = _are_common(collection, np.array(list(terms.values()), np.int64)).tolist()
    return {
        word: term
        for (word, term), is_common in zip(terms.items(), are_common, strict=True)
        if term < 0 or not is_common
    }


def _are_common(collection: Collection, terms: np.ndarray) -> np.ndarray:
    share = max(COMMON_SHARE, COMMON_CATEGORIES / collection.categories.answerable.sum())
    frequency = collection.term_counts.document_frequency[terms]
    return frequency > max(share * collection.documents.labelled, COMMON_DOCUMENTS)


def _pieces(lexicon: Lexicon, words: list[str]) -> dict[str, set[int]]:
    """Return each word's pieces, which "kayak" shares with "kayaks".

    A word without any gets -1, which no name has.
    """
    found = find_terms(split(words), lexicon.analyser)
    pieces = lexicon.vocabulary.look_up(found).keep(found.hashes & 3 == PIECE)
    return {
        word: set(row or [-1]) for word, row in zip(words, pieces.pattern.tolist(), strict=True)
    }


def _effects(
    model: Model,
    text: str,
    fields: Fields,
    allowed: Allowed,
    words: list[str],
    categories: list[int],
    level: Level,
) -> np.ndarray:
    """Return the log-odds that each category loses without each word, and then each field."""
    texts = [text, *_without_each(text, words), *[text] * len(fields)]
    fewer_fields = [{name: fields[name] for name in fields if name != gone} for gone in fields]
    all_fields = [fields] * (1 + len(words)) + [*fewer_fields]
    variants = Inputs(texts, all_fields if fields else None)
    ranking = level.lift(_rank_variants(model, variants, allowed))
    calibration = level.calibration
    by_rank = calibration.probabilities(ranking).astype(np.float64) / calibration.ceiling
    by_category = [(by_rank * (ranking.categories == number)).sum(axis=1) for number in categories]
    probabilities = np.array(by_category).clip(1e-5, 1 - 1e-5)
    log_odds = np.log(probabilities / (1 - probabilities))
    return (log_odds[:, :1] - log_odds[:, 1:]).round(2) + 0.0  # which turns -0.0 into 0.0


def _rank_variants(model: Model, variants: Inputs, allowed: Allowed) -> Ranking:
    """Rank variants of a document on the shortlist of the first, which is the document itself.

    A candidate that fell off the shortlist would have no odds to compare. A method that routes to
    clusters routes each variant anew, since that choice is most of what a word does there.
    """
    collection = model.collection
    batch = collection.signals.encode(variants)
    if model.method.routes_to_clusters:
        return model.rank(batch, allowed.take(np.zeros(batch.size, np.int64)))
    shortlist = model.method.candidates(collection, batch.take(np.arange(1)), allowed)
    return model.method.score(collection, batch, shortlist.repeat(batch.size, axis=0))


def _without_each(text: str, removed: list[str]) -> list[str]:
    """Return a copy of the text for each word, with every occurrence of that word taken out.

    >>> _without_each("Oilseed (except soy) farming", ["soy"])
    ['oilseed (except  ) farming']
    """
    words = split([text])
    spellings = words.spell(np.arange(len(words.hashes)))
    if words.prose[0]:
        # The rest of the text stays, since its brackets show where an exclusion ends.
        normalised = decode(words.codes)
        edges = [*words.begins.tolist(), len(normalised)]
        opening = normalised[: edges[0]]
        parts = [normalised[begin:end] for begin, end in pairwise(edges)]
        gaps = [" " + part[len(word) :] for word, part in zip(spellings, parts, strict=True)]
    else:
        opening = LIBSVM_PREFIX
        amounts = words.amounts.tolist()
        parts = [f" {name}:{amount}" for name, amount in zip(spellings, amounts, strict=True)]
        gaps = [""] * len(parts)
    choices = list(zip(spellings, parts, gaps, strict=True))
    return [
        opening + "".join([gap if word == gone else part for word, part, gap in choices])
        for gone in removed
    ]


def _field_effects(fields: Fields, effects: list[float]) -> list[FieldEffect]:
    by_field = [
        FieldEffect(field=name, value=value, effect=effect)
        for (name, value), effect in zip(fields.items(), effects, strict=True)
    ]
    return sorted(by_field, key=_strength, reverse=True)


def _strength(cause: WordEffect | FieldEffect) -> float:
    return abs(cause["effect"])


def _bridges(model: Model, category: int, terms: Mapping[str, int]) -> list[Bridge]:
    """Return the words that a category never had, each with the own word that SC links it to.

    The strongest comes first, by the similarity × the own word's weight in the centroid.
    """
    collection = model.collection
    cells = cells_of(collection.term_counts, np.array([category]))
    weights = (cells.values >> DOCUMENTS_SHIFT) * (cells.values & WEIGHT_STEPS) ** 2.0
    weights[_are_common(collection, cells.columns)] = 0
    own_weights = dict(zip(cells.columns.tolist(), weights.tolist(), strict=True))
    new_words = {
        term: word for word, term in terms.items() if term >= 0 and term not in own_weights
    }
    new_terms = np.array(list(new_words), np.int32)
    links = model.method.links(collection, category, new_terms)
    if not len(links.terms):
        return []

    similarities = model.method.similarities
    spellings: dict[int, str] = {}
    for cluster in collection.clusters.of(category):
        cluster_terms = similarities[cluster].terms.tolist()
        spellings.update(zip(cluster_terms, similarities.words(cluster), strict=True))
    pairs = list(zip(*(field.tolist() for field in links), strict=True))
    pairs.sort(key=lambda pair: -own_weights.get(pair[1], 0) * pair[2])
    bridges: dict[int, Bridge] = {}
    for term, other, similarity in pairs:
        if term not in bridges and own_weights.get(other):
            bridges[term] = Bridge(
                word=new_words[term], similar_to=spellings[other], similarity=round(similarity, 3)
            )
    return list(bridges.values())


def _nearest_documents(
    collection: Collection,
    database: Database,
    texts: Sequence[str],
    asking: Mapping[int, list[int]],
) -> dict[tuple[int, int], list[Neighbour]]:
    """Return a category's stored documents that are nearest to a text, by (category, row).

    `asking` has the rows of the texts that each category is wanted for.
    """
    categories = np.array(list(asking), np.int64)
    members = collection.documents.members(categories, len(collection.categories))
    wanted = collection.documents.keys[members.items]
    keys, ids, stored_texts = database.columns("inspect/read_documents", wanted={"key": wanted})
    is_stored = np.isin(wanted, keys)  # some may have been deleted since the retrain
    members = members.keep(is_stored)._replace(items=ragged.positions(keys, wanted[is_stored]))
    queries = collection.lexicon.encode(texts).vectors
    stored = collection.lexicon.encode(stored_texts.tolist()).vectors

    neighbours = {}
    for number, (category, rows) in enumerate(asking.items()):
        (documents,) = members.row(number)
        both = ragged.stack([queries.take(np.array(rows)), stored.take(documents)])
        width = len(compact_columns(both.columns))
        by_term = both.between(len(rows), both.height).transpose(width)
        nearest = top_k_product(both.between(0, len(rows)), by_term, len(documents), NEIGHBOURS)
        for place, row in enumerate(rows):
            others, cosines = nearest.row(place)
            neighbours[category, row] = [
                Neighbour(
                    id=ids[document],
                    text=stored_texts[document][:NEIGHBOUR_CHARACTERS],
                    similarity=round(cosine, 3),
                )
                for document, cosine in zip(documents[others], cosines.tolist(), strict=True)
            ]
    return neighbours
