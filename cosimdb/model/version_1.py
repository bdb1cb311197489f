"""Convert a model of version 1, which is what store format 2 holds, so that it goes on answering.

It has no co-similarity vectors, and its cluster weights include what its *bridges* added, so its
scores are the plain sum of the ranker and the weights. If it learnt from unlabelled texts, its
ranker also read a feature `cosimilarity.bridges`: the cosine of a paraphrase of the text with the
category's centroid. That is gone, and a share of the text's own cosine stands in for it.
"""

from dataclasses import replace

import numpy as np

from cosimdb.kernels.network import Network
from cosimdb.model.cosim import Cosim
from cosimdb.model.mix import PLAIN_SUM
from cosimdb.model.model import Model

BRIDGES_PER_COSINE = 0.6
"""The slope of the lost feature on `words.cosine`, among one document's candidates."""
LONG_TEXT_PRIOR_SHARE = 0.8
"""Version 1 did not save this number, and had a higher one than new models get."""


def converted(model: Model) -> Model:
    method = model.method
    if not isinstance(method, Cosim):
        return model
    features = list(model.collection.signals.features)
    ranker = method.ranker
    if len(ranker.prior) > len(features):
        bridges = features.index("cosimilarity.cosine")  # it stood just before this one
        ranker = _with_stand_in(ranker, bridges, features.index("words.cosine"))
    long_text = method.long_text._replace(prior_share=LONG_TEXT_PRIOR_SHARE)
    method = replace(method, ranker=ranker, long_text=long_text, mix=PLAIN_SUM)
    return replace(model, method=method)


def _with_stand_in(ranker: Network, lost: int, stand_in: int) -> Network:
    """Return the ranker without one feature, whose weights go to another."""

    def moved(weights: np.ndarray) -> np.ndarray:
        kept = np.delete(weights, lost, axis=-1)
        kept[..., stand_in] += BRIDGES_PER_COSINE * weights[..., lost]
        return kept

    return ranker._replace(
        low=np.delete(ranker.low, lost),
        high=np.delete(ranker.high, lost),
        inner=moved(ranker.inner),
        context=moved(ranker.context),
        prior=moved(ranker.prior),
    )
