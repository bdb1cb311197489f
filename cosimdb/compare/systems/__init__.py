"""The systems of the first LSHTC challenge, and a flat SVM, to compare cosimdb with.

They are reconstructed from *The ECIR 2010 Large Scale Hierarchical Classification Workshop*
(Kosmopoulos, Gaussier, Paliouras and Aseervatham). Each docstring names its entry in that report,
and docs/compare.md says which gaps were filled here.

A system is a function that trains on a `Corpus` and returns a `Predictor`. Its keyword arguments
are its main settings.
"""

from collections.abc import Callable

from cosimdb.errors import needs_extra

with needs_extra("sklearn"):
    from cosimdb.compare.systems import online, similarity, svm
    from cosimdb.compare.systems.common import Corpus, Predictor

SYSTEMS: dict[str, Callable[[Corpus], Predictor]] = {
    "flat-svm": svm.flat_svm,
    "two-level-svm": svm.two_level_svm,
    "beam-svm": svm.beam_svm,
    "neighbour-bayes": similarity.neighbour_bayes,
    "parent-centroid": similarity.parent_centroid,
    "progressive-filtering": svm.progressive_filtering,
    "passive-aggressive": online.passive_aggressive,
    "ooz": online.ooz,
    "confweight-neighbours": similarity.confweight_neighbours,
    "spreading-activation": similarity.spreading_activation,
    "error-correcting-codes": svm.error_correcting_codes,
}

__all__ = ["SYSTEMS", "Corpus", "Predictor"]
