"""The second pass: what the counts say about each shortlisted category."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import kernel, tight
from cosimdb.kernels.counts import PAIR, UNIT, WORD, Tally
from cosimdb.kernels.matching import Matcher, end_of_run, found_at, match, new_matcher, open_row
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import entries

MATCHES = (
    "cosine",  # with the centroid
    "word_cosine",  # the part of it that whole words give
    "name_cosine",
    "precision",  # Σ x² P(category | term)
    "pair_precision",  # the part of it that word pairs give
    "recall",  # Σ x² √P(term | category)
    "cp",  # Σ x² √CP
    "seen",  # Σ x² n / (n + 1)
    "best_precision",  # the largest P(category | term)
    "siblings",  # the cosines of the other shortlisted categories with the same parent
)
EVIDENCE = (*MATCHES, *(f"{name}_gap" for name in MATCHES), "size", "length", "known_share")
COMPARED, WIDTH = len(MATCHES), len(EVIDENCE)
COSINE, SIBLINGS, SIZE, LENGTH, KNOWN = map(
    EVIDENCE.index, ("cosine", "siblings", "size", "length", "known_share")
)
# Matches up to the first place grow with the weights, and up to the second with their squares.
LINEAR, SQUARED = MATCHES.index("precision"), MATCHES.index("best_precision")
ZERO, ONE, PER_UNIT = np.float32(0), np.float32(1), np.float32(1 / UNIT)


class Terms(NamedTuple):
    """For each entry of a batch's vectors: what need not be looked up again for each candidate."""

    weights: np.ndarray
    rarities: np.ndarray  # 1 / (the other documents that have the term + 1)
    kinds: np.ndarray


@kernel
def gather_evidence(
    documents: Rows, own: Lists, pairs: np.ndarray, tally: Tally, kinds: np.ndarray, out: np.ndarray
) -> None:
    """Fill in the matches and the size. A document with `own` categories is left out first."""
    matcher = new_matcher(documents, len(tally.support))
    matched = np.empty((3, len(matcher.places)), np.float32)
    _gather(
        documents, own, pairs, tally, _look_up(documents, own, tally, kinds), matcher, matched, out
    )


@tight
def _gather(
    documents: Rows,
    own: Lists,
    pairs: np.ndarray,
    tally: Tally,
    terms: Terms,
    matcher: Matcher,
    matched: np.ndarray,
    out: np.ndarray,
) -> None:
    counts, length, first = tally.counts, out.shape[1], 0
    while first < len(pairs):
        category, stop = pairs[first] >> 32, end_of_run(pairs, first)
        begin, end = counts.starts[category], counts.starts[category + 1]
        opened = open_row(matcher, counts.terms, begin, end, (stop - first) * matcher.mean_length)
        for pair in range(first, stop if end > begin else first):
            document, rank = divmod(np.uint32(pairs[pair]), np.uint32(length))
            mine = ZERO
            for label in entries(own.starts, document):
                mine += np.float32(own.items[label] == category)
            row = slice(documents.starts[document], documents.starts[document + 1])
            match(matcher, counts.terms, begin, end, opened, documents.columns[row])
            for term in range(row.stop - row.start):
                place, hit = found_at(matcher, term, begin)
                matched[0, term] = hit * np.float32(counts.documents[place])
                matched[1, term] = hit * np.float32(counts.weights[place])
                matched[2, term] = hit * np.float32(counts.names[place])
            size = max(tally.sizes[category] - mine, ONE)
            own_terms = Terms(terms.weights[row], terms.rarities[row], terms.kinds[row])
            found = _sum_matches(own_terms, matched, mine, size, tally.squares[category])
            for place in range(len(found)):
                out[document, rank, place] = found[place]
            out[document, rank, SIZE] = np.log(size)
        first = stop


@kernel
def _look_up(documents: Rows, own: Lists, tally: Tally, kinds: np.ndarray) -> Terms:
    rarities, kind = np.empty_like(documents.values), np.empty(len(documents.values), np.uint8)
    for document in range(len(own.starts) - 1):
        stored = np.float32(own.starts[document + 1] > own.starts[document])
        for entry in entries(documents.starts, document):
            term = np.uint32(documents.columns[entry])
            rarities[entry], kind[entry] = ONE / (tally.support[term] - stored + ONE), kinds[term]
    return Terms(documents.values, rarities, kind)


@tight
def _sum_matches(
    terms: Terms, matched: np.ndarray, mine: float, size: float, square: float
) -> tuple:
    """The first MATCHES. `matched` has the counts for each term, side by side for SIMD."""
    dot = word_dot = name_dot = precision = pair_precision = recall = cp = seen = own = ZERO
    best = np.int32(0)
    for term in range(len(terms.weights)):
        x, kind, name = terms.weights[term], terms.kinds[term], matched[2, term] * PER_UNIT
        n = matched[0, term] + np.float32(name > ZERO) - mine
        part, share = x * (matched[1, term] * PER_UNIT + name - mine * x), n * terms.rarities[term]
        dot += part
        word_dot += part * np.float32(kind == WORD)
        name_dot += x * name
        precision += x * x * share
        pair_precision += x * x * share * np.float32(kind == PAIR)
        recall += x * x * np.sqrt(n)
        cp += x * x * np.sqrt(n * share)
        seen += x * x * n / (n + ONE)
        own += x * x
        best = max(best, np.int32(share * np.float32(UNIT)))
    scale = np.float32(1 / np.sqrt(max(square - mine * (2 * dot + own), 0.25)))
    cosines, per_size = (dot * scale, word_dot * scale, name_dot), ONE / np.sqrt(size)
    sums = precision, pair_precision, recall * per_size, cp * per_size, seen
    return cosines + sums + (np.float32(best) * PER_UNIT,)


@kernel
def add_context(
    documents: Rows, own: Lists, shortlist: np.ndarray, tally: Tally, out: np.ndarray
) -> None:
    """Fill in what depends on the whole document and on the other candidates.

    Matches are scaled as if the document had only its known terms. Their square roots are kept,
    which spread the many small values apart.
    """
    length = shortlist.shape[1]
    scales, best = np.ones(COMPARED, np.float32), np.empty(COMPARED, np.float32)
    parents, powers = np.empty(length, np.int32), np.empty(length, np.float32)
    for document in range(len(out)):
        stored, known, terms = own.starts[document + 1] > own.starts[document], 1e-6, 1
        for entry in entries(documents.starts, document):
            is_known = tally.support[np.uint32(documents.columns[entry])] > stored
            known += is_known * documents.values[entry] ** 2
            terms += is_known
        scales[:LINEAR], scales[LINEAR:SQUARED], best[:] = 1 / np.sqrt(known), 1 / known, 0
        rows = out[document]
        for rank in range(length):
            for place in range(COMPARED):
                rows[rank, place] = np.sqrt(max(rows[rank, place] * scales[place], ZERO))
            category = shortlist[document, rank]
            parents[rank] = tally.parents[category] if category >= 0 else -1
            powers[rank] = rows[rank, COSINE] ** 4 if parents[rank] >= 0 else 0
        for rank in range(length):
            siblings = ZERO
            for other in range(length):
                siblings += powers[other] * np.float32(
                    (other != rank) & (parents[other] == parents[rank])
                )
            rows[rank, SIBLINGS] = np.sqrt(np.sqrt(siblings))
            for place in range(COMPARED):
                best[place] = max(best[place], rows[rank, place])
        log_length = np.log(terms)
        for rank in range(length):
            for place in range(COMPARED):
                rows[rank, COMPARED + place] = rows[rank, place] - best[place]
            rows[rank, LENGTH], rows[rank, KNOWN] = log_length, known
