"""One SVM for each category, against all the rest. The hierarchy is not used."""

from cosimdb.compare.systems.corpus import Corpus, Predictor
from cosimdb.compare.systems.selection import predictor
from cosimdb.compare.systems.svm import one_against_rest, stack
from cosimdb.compare.systems.vectors import tf_idf


def train(corpus: Corpus, cost: float = 4.0) -> Predictor:
    weigh = tf_idf(corpus.counts)
    planes = stack(one_against_rest(weigh(corpus.counts), corpus.labels, cost))
    return predictor(corpus, lambda counts: planes.margins(weigh(counts)))
