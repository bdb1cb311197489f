"""The second pass: what the counts say about each shortlisted category."""

import numpy as np

from cosimdb.kernels import kernel
from cosimdb.kernels.counts import UNIT, Tally
from cosimdb.kernels.matching import close_row, end_of_run, match, new_matcher, open_row
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import entries

MATCHES = (
    "cosine",  # with the centroid
    "precision",  # Σ x² P(category | term)
    "recall",  # Σ x² √P(term | category)
    "cp",  # Σ x² √CP
    "seen",  # Σ x² n / (n + 1)
    "name_cosine",
    "name_share",  # of the name's squared weight, how much the document has
    "best_precision",  # the largest P(category | term)
    "word_cosine",  # the part of the cosine that whole words give
    "pair_precision",  # the part of the precision that word pairs give
    "lift",
    "noisy",
    "siblings",  # the cosines of the other shortlisted categories with the same parent
)
EVIDENCE = (*MATCHES, *(f"{name}_gap" for name in MATCHES), "size", "length", "known_share")
COMPARED, WIDTH = len(MATCHES), len(EVIDENCE)
COSINE, SIBLINGS, SIZE, LENGTH, KNOWN = map(
    EVIDENCE.index, ("cosine", "siblings", "size", "length", "known_share")
)
ONE = np.float32(1)


@kernel
def gather_evidence(
    documents: Rows, own: Lists, pairs: np.ndarray, tally: Tally, kinds: np.ndarray, out: np.ndarray
) -> None:
    """Fill in the matches and the size. A document with `own` categories is left out first."""
    counts, length = tally.counts, out.shape[1]
    matcher, first = new_matcher(documents, len(tally.support)), 0
    rarity, kind = np.empty_like(documents.values), np.empty(len(documents.values), np.uint8)
    for document in range(len(out)):
        stored = np.float32(own.starts[document + 1] > own.starts[document])
        for entry in entries(documents.starts, document):
            rarity[entry] = ONE / (tally.support[documents.columns[entry]] - stored + ONE)
            kind[entry] = kinds[documents.columns[entry]]
    total = np.float32(tally.sizes.sum())
    while first < len(pairs):
        category, stop = pairs[first] >> 32, end_of_run(pairs, first)
        row = slice(counts.starts[category], counts.starts[category + 1])
        terms, holders = counts.terms[row], counts.documents[row]
        weights, names = counts.weights[row], counts.names[row]
        opened = open_row(matcher, terms, documents, stop - first)
        for pair in pairs[first:stop]:
            document, rank = divmod(pair & 0xFFFFFFFF, length)
            mine = np.float32(0)
            for label in entries(own.starts, document):
                mine += np.float32(own.items[label] == category)
            size = max(tally.sizes[category] - mine, ONE)
            dot = square = precision = recall = cp = seen = np.float32(0)
            name_dot = name_share = best = word_dot = pair_precision = np.float32(0)
            lift = noisy = np.float32(0)
            for hit in range(match(matcher, terms, opened, documents, document)):
                here, there = matcher.here[hit], matcher.there[hit]
                x, name = documents.values[here], np.float32(names[there]) * np.float32(1 / UNIT)
                n = np.float32(holders[there] + (names[there] > 0)) - mine
                part = x * (np.float32(weights[there]) * np.float32(1 / UNIT) + name - mine * x)
                share, root = n * rarity[here], np.sqrt(n)
                dot += part
                square += x * x
                precision += x * x * share
                recall += x * x * root
                cp += x * x * root * np.sqrt(share)
                seen += x * x * n / (n + ONE)
                name_dot += x * name
                name_share += name * name
                best = max(best, share)
                word_dot += part * np.float32(kind[here] == 0)
                pair_precision += x * x * share * np.float32(kind[here] == 1)
                lift += x * np.log(ONE + share * total / size * np.float32(0.1))
                noisy += x * share * share
            scale = 1 / np.sqrt(max(tally.squares[category] - mine * (2 * dot + square), 0.25))
            found = (
                np.float32(dot * scale),
                precision,
                recall / np.sqrt(size),
                cp / np.sqrt(size),
                seen,
                name_dot,
                name_share,
                best,
                np.float32(word_dot * scale),
                pair_precision,
                lift,
                noisy,
            )
            for place in range(len(found)):
                out[document, rank, place] = found[place]
            out[document, rank, SIZE] = np.log(size)
        close_row(matcher, terms, opened)
        first = stop


@kernel
def add_context(
    documents: Rows, own: Lists, shortlist: np.ndarray, tally: Tally, out: np.ndarray
) -> None:
    """Fill in what depends on the whole document and on the other candidates."""
    length = shortlist.shape[1]
    best, parents = np.empty(COMPARED, np.float32), np.empty(length, np.int32)
    for document in range(len(out)):
        stored = own.starts[document + 1] > own.starts[document]
        known, terms = 1e-6, 1
        for entry in entries(documents.starts, document):
            if tally.support[documents.columns[entry]] > stored:
                known += documents.values[entry] ** 2
                terms += 1
        for rank in range(length):
            category = shortlist[document, rank]
            parents[rank] = tally.parents[category] if category >= 0 else -1
        best[:] = 0
        linear, squared = np.float32(1 / np.sqrt(known)), np.float32(1 / known)
        scales = (
            linear,
            squared,
            squared,
            squared,
            squared,
            linear,
            ONE,
            ONE,
            linear,
            squared,
            linear,
            linear,
        )
        for rank in range(length):
            for place in range(len(scales)):
                out[document, rank, place] = np.sqrt(
                    max(out[document, rank, place] * scales[place], np.float32(0))
                )
        for rank in range(length):
            if parents[rank] >= 0:
                siblings = np.float32(0)
                for other in range(length):
                    if other != rank and parents[other] == parents[rank]:
                        siblings += out[document, other, COSINE] ** 4
                out[document, rank, SIBLINGS] = np.sqrt(np.sqrt(siblings))
            for place in range(COMPARED):
                best[place] = max(best[place], out[document, rank, place])
        log_length = np.log(terms)
        for rank in range(length):
            for place in range(COMPARED):
                out[document, rank, COMPARED + place] = out[document, rank, place] - best[place]
            out[document, rank, LENGTH], out[document, rank, KNOWN] = log_length, known
