"""Each cluster's SC matrix in the default method: the vectors' similarities between its words."""

import numpy as np

from cosimdb.cosim.vectors import CosimVectors
from cosimdb.kernels.ragged import Lists
from cosimdb.model.collection import Collection
from cosimdb.model.method import Links, Refit
from cosimdb.signals.pseudo_labels import PseudoLabelSignal
from cosimdb.store.similarities import Similarities, WordSimilarities
from cosimdb.workers import Workers

# The clusters share so many words for their SC matrices, within these limits for each. More words
# give `similar` more to show, and the time grows with their square. They have no effect on answers.
SC_WORDS = 30_000
FEWEST_SC_WORDS = 200
MOST_SC_WORDS = 1500


def refit_similarities(
    similarities: Similarities,
    vectors: CosimVectors,
    collection: Collection,
    refit: Refit,
    workers: Workers,
) -> Similarities:
    """Return the matrices, with new ones for the clusters that were fitted.

    A cluster has the words that SQL selects for it. In a store that learns from unlabelled texts,
    it also has those that lie nearest to its categories. Their texts belong to no cluster, so a
    cluster that was not fitted is then checked for words whose texts were all deleted.
    """
    members = collection.clusters.members_of(refit.clusters)
    limit = _most_words(collection)
    selected = refit.word_scores.within_clusters(members, limit).pattern
    words = {cluster: selected.row(row)[0] for row, cluster in enumerate(refit.clusters)}
    if vectors and collection.signals.find(PseudoLabelSignal) is not None:
        nearest = _nearest_words(vectors, collection, members)
        most = collection.settings.cluster_words or 2 * limit
        for row, cluster in enumerate(refit.clusters):
            more = np.setdiff1d(nearest.row(row)[0], words[cluster], assume_unique=True)
            words[cluster] = np.sort(np.append(words[cluster], more)[:most])
        for cluster in sorted(set(collection.clusters.live) - words.keys()):
            terms = similarities[cluster].terms
            if len(vectors.terms.having(terms)) < len(terms):
                words[cluster] = terms

    def relate(terms: np.ndarray) -> WordSimilarities:
        terms = vectors.terms.having(terms)
        return WordSimilarities(terms, vectors.terms.similarities(terms, terms))

    fitted = dict(zip(words, workers.map(relate, words.values()), strict=True))
    return similarities.refitted(fitted, collection.clusters.live)


def find_links(vectors: CosimVectors, category: int, terms: np.ndarray, words: np.ndarray) -> Links:
    """Return the similarities to some `words`, of those terms that point towards the category."""
    shortlist = np.full((len(terms), 1), category, np.int32)
    terms = terms[vectors.cosines(Lists.singles(terms).ones(), shortlist)[:, 0] > 0]
    sc = vectors.terms.similarities(terms, words)
    return Links(terms[sc.entry_rows], words[sc.columns], sc.values)


def _most_words(collection: Collection) -> int:
    """Return the most selected words in one cluster's SC."""
    share = SC_WORDS // max(len(collection.clusters.live), 1)
    return collection.settings.cluster_words or min(max(share, FEWEST_SC_WORDS), MOST_SC_WORDS)


def _nearest_words(vectors: CosimVectors, collection: Collection, members: Lists) -> Lists:
    """Return the words whose nearest category is in each of some clusters, the commonest first."""
    lexicon = collection.lexicon
    words = vectors.terms.terms
    words = words[lexicon.vocabulary.are_words(words)]
    words = words[np.argsort(-lexicon.text_frequency[words], kind="stable")]
    nearest = vectors.propose(Lists.singles(words).ones(), 1)[:, 0]
    cluster_rows = np.full(len(collection.categories) + 1, -1)  # the last is for a nearest of -1
    cluster_rows[members.items] = members.entry_rows
    (places,) = (cluster_rows[nearest] >= 0).nonzero()
    by_cluster = Lists.from_pairs(cluster_rows[nearest[places]], places, members.height)
    return by_cluster._replace(items=words[by_cluster.items])
