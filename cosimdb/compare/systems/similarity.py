"""The systems that compare a document with its neighbours, or with each category's terms."""

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.common import (
    ROOT,
    Corpus,
    Predictor,
    Tree,
    Vectoriser,
    binary,
    column_counts,
    fit_tf_idf,
    keep_positive,
    keep_where,
    log_counts,
    make_predictor,
    reciprocal,
    scale_columns,
    scale_rows,
    top_k_mask,
    unit_rows,
)

SHORTLIST_SIZE = 10
"""The leaves that naive Bayes chooses among, as in the report."""
MIN_CONFWEIGHT = 0.001
"""In a tiny corpus no term is sure to mark a category. With no floor, every vector would be 0."""
ALWAYS_KEPT_DF = 20
"""Spreading activation keeps any term in at most so many documents, however small the corpus."""


def _joint_counts(counts: csr_array, labels: csr_array) -> csr_array:
    """Return terms × categories, with the number of documents that have both."""
    return csr_array(binary(counts).T @ binary(labels))


def _nearest(cosines: np.ndarray, neighbours: int) -> csr_array:
    """Return only each query's highest cosines."""
    return csr_array(cosines * top_k_mask(cosines, neighbours))


# neighbour-bayes


def neighbour_bayes(
    corpus: Corpus, neighbours: int = 10, family_weight: float = 0.3, smoothing: float = 0.35
) -> Predictor:
    """Shortlist leaves by the nearest documents, and rank them by naive Bayes (entry Turing).

    Each neighbour votes with its cosine. A leaf gets its own votes, and `family_weight` × all the
    votes under its parent. Bayes is multinomial on tf-idf, with equal priors.
    """
    vectorise = fit_tf_idf(corpus.counts)
    vectors = vectorise(corpus.counts)
    inverted_index = csr_array(vectors.T)
    tree = Tree(corpus)
    members = tree.members(corpus.labels)
    parents = tree.parents[: tree.leaf_count]
    log_likelihoods = _relative_log_likelihoods(vectors, corpus.labels, smoothing)

    def score(counts: csr_array) -> np.ndarray:
        queries = vectorise(counts)
        cosines = (queries @ inverted_index).toarray()
        votes = (_nearest(cosines, neighbours) @ members).toarray()
        family_votes = np.where(parents == ROOT, 0, votes[:, parents])
        leaf_votes = votes[:, : tree.leaf_count] + family_weight * family_votes
        shortlist = top_k_mask(keep_positive(leaf_votes), SHORTLIST_SIZE)
        return keep_where(shortlist, (queries @ log_likelihoods).toarray())

    return make_predictor(corpus, score, max(vectors.shape[0], tree.node_count))


def _relative_log_likelihoods(vectors: csr_array, labels: csr_array, smoothing: float) -> csr_array:
    """Return terms × categories, with each smoothed ln P(t | c) less what all categories share.

    With smoothing s, ln((1 − s) P(t | c) + s P(t)) = ln(s P(t)) + ln(1 + (1 − s) / s × lift),
    where lift = P(t | c) / P(t). Only the last term affects the ranking. It is 0 for a term that
    the category lacks, so the matrix stays sparse.
    """
    mass = csr_array(vectors.T @ binary(labels))
    term_given_category = scale_columns(mass, reciprocal(mass.sum(axis=0)))
    lift = scale_rows(term_given_category, mass.sum() * reciprocal(mass.sum(axis=1)))
    return (lift * ((1 - smoothing) / smoothing)).log1p()


# confweight-neighbours


def confweight_neighbours(
    corpus: Corpus,
    z: float = 1.0,
    neighbours: int = 10,
    key_terms: int = 100,
    shared_terms: int = 1,
    power: float = 3,
) -> Predictor:
    """Let the nearest documents vote, with ConfWeight in place of idf (entry NakaCristo).

    A neighbour must have `shared_terms` of the query's `key_terms` heaviest terms. Its
    pseudo-distance is 1 / cosine, and its vote is cosine ^ `power`.
    """
    vectorise = Vectoriser(confweights(corpus.counts, corpus.labels, z))
    inverted_index = csr_array(vectorise(corpus.counts).T)
    occurrences = binary(inverted_index)
    labels = binary(corpus.labels)

    def score(counts: csr_array) -> np.ndarray:
        queries = vectorise(counts)
        is_eligible = (_heaviest_terms(queries, key_terms) @ occurrences).toarray() >= shared_terms
        cosines = (queries @ inverted_index).toarray() * is_eligible
        votes = _nearest(cosines, neighbours).power(power)
        return keep_positive((votes @ labels).toarray())

    return make_predictor(corpus, score, labels.shape[0])


def confweights(counts: csr_array, labels: csr_array, z: float) -> np.ndarray:
    """Return each term's ConfWeight, which is the square of its greatest strength in any category.

    Strength is log₂(2 low / (low + high)), and at least 0. At z standard errors, low is the least
    that the term's rate in the category can be, and high is the most that it can be elsewhere.
    """
    joint = _joint_counts(counts, labels).tocoo()
    terms, categories = joint.coords
    document_frequencies = column_counts(counts)
    documents_inside = column_counts(labels)[categories]
    documents_outside = counts.shape[0] - documents_inside
    hits_inside = joint.data
    hits_outside = document_frequencies[terms] - hits_inside
    low = _agresti_coull_bound(hits_inside, documents_inside, -z)
    high = _agresti_coull_bound(hits_outside, documents_outside, z)
    strengths = np.log2(np.maximum(1, 2 * low / (low + high)))
    greatest = np.zeros(len(document_frequencies))
    np.maximum.at(greatest, terms, strengths)
    return np.where(document_frequencies > 0, np.maximum(greatest**2, MIN_CONFWEIGHT), 0)


def _agresti_coull_bound(hits: np.ndarray, trials: np.ndarray, z: float) -> np.ndarray:
    """Return the upper bound of a proportion, or the lower bound if z is negative.

    It is p + z √(p (1 − p) / n), where n = trials + z² and p = (hits + z² / 2) / n.
    """
    adjusted_trials = trials + z**2
    rate = (hits + z**2 / 2) / adjusted_trials
    return np.maximum(0, rate + z * np.sqrt(rate * (1 - rate) / adjusted_trials))


def _heaviest_terms(vectors: csr_array, k: int) -> csr_array:
    """Return ones at each row's k largest values."""
    entries = vectors.tocoo()
    rows, columns = entries.coords
    order = np.lexsort((columns, -entries.data, rows))  # by row, then the largest first
    rank_in_row = np.arange(len(order)) - vectors.indptr[rows[order]]
    kept = order[rank_in_row < k]
    return csr_array((np.ones(len(kept)), (rows[kept], columns[kept])), shape=vectors.shape)


# parent-centroid


def parent_centroid(corpus: Corpus, idf_share: float = 0.3) -> Predictor:
    """Score a leaf by the cosine to its centroid plus that to its parent's (entry XipengQiu).

    A centroid mixes its documents' mean term frequencies with the idf of their terms, each at
    unit length. The second has the weight `idf_share`.
    """
    vectorise = fit_tf_idf(corpus.counts)
    tree = Tree(corpus)
    members = tree.members(corpus.labels)
    frequencies = csr_array(members.T @ unit_rows(log_counts(corpus.counts)))
    mixed = (1 - idf_share) * unit_rows(frequencies) + idf_share * vectorise(binary(frequencies))
    centroids = csr_array(unit_rows(mixed).T)
    leaves = np.arange(tree.leaf_count)
    # A top-level category stands in for its own parent, or it would score half as much.
    parents = np.where(tree.parents[leaves] == ROOT, leaves, tree.parents[leaves])

    def score(counts: csr_array) -> np.ndarray:
        cosines = (vectorise(counts) @ centroids).toarray()
        return keep_positive(cosines[:, : tree.leaf_count] + cosines[:, parents])

    return make_predictor(corpus, score, tree.node_count)


# spreading-activation


def spreading_activation(
    corpus: Corpus, forward: float = 0.25, backward: float = 1.0, commonest: float = 0.3
) -> Predictor:
    """Spread activation from a document's terms to the categories and back (entry Brouard).

    The link between a term and a category is P(c | t) ^ `forward` × P(t | c) ^ `backward`.
    A term in more than the share `commonest` of the documents is dropped.
    """
    vectorise = fit_tf_idf(corpus.counts)
    document_frequencies = column_counts(corpus.counts)
    is_kept = document_frequencies <= max(ALWAYS_KEPT_DF, commonest * corpus.counts.shape[0])
    joint = _joint_counts(corpus.counts, corpus.labels)
    category_given_term = scale_rows(joint, is_kept * reciprocal(document_frequencies))
    term_given_category = scale_columns(joint, reciprocal(column_counts(corpus.labels)))
    links = category_given_term.power(forward) * term_given_category.power(backward)
    # Each category's links have unit length, or one with many terms would match everything.
    links = csr_array(unit_rows(links.T).T)

    def score(counts: csr_array) -> np.ndarray:
        return keep_positive((vectorise(counts) @ links).toarray())

    return make_predictor(corpus, score)
