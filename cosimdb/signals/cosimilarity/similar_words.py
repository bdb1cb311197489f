"""One SC matrix for the whole store, from texts alone. No label enters it, so none can leak."""

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.chisim import Recurrence, column_similarities
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import product, restrict, strongest, unit
from cosimdb.store.similarities import WordSimilarities
from cosimdb.text.vocabulary import Vocabulary

WORDS, FEWEST_TEXTS, TEXT_WORDS = 6000, 2, 30
"""χ-Sim sees the commonest words that are in enough texts, and the heaviest of each text."""
NEIGHBOURS, REACH = 30, 40
NO_SIMILARITIES = WordSimilarities(np.empty(0, np.int32), ragged.empty(0))


def find_similar(texts: Rows, vocabulary: Vocabulary, steps: int) -> WordSimilarities:
    """SC without its diagonal."""
    holders = np.bincount(texts.columns[vocabulary.are_words(texts.columns)])
    terms = np.sort(np.argsort(-holders, kind="stable")[:WORDS]).astype(np.int32)
    terms = terms[holders[terms] >= FEWEST_TEXTS]
    if not steps or not len(terms):
        return NO_SIMILARITIES
    matrix = unit(strongest(restrict(texts, terms), TEXT_WORDS))
    sc = column_similarities(matrix, len(terms), Recurrence(1.0, 0.0, steps, NEIGHBOURS, 1.0))
    sc = sc._replace(values=sc.values.astype(np.float32))
    return WordSimilarities(terms, ragged.keep(sc, sc.columns != ragged.owners(sc)))


def paraphrases(documents: Rows, similar: WordSimilarities) -> Rows:
    """documents × SC: each document in other words."""
    terms, sc = similar
    found = unit(product(restrict(documents, terms), sc, len(terms), REACH))
    return found._replace(columns=terms[found.columns])
