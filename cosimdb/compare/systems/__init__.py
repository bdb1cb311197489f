"""The systems of the first LSHTC challenge. docs/compare.md says how closely each is followed."""

from collections.abc import Callable

from cosimdb.errors import needs_extra

with needs_extra("sklearn"):
    from cosimdb.compare.systems import (
        beam_svm,
        confweight_neighbours,
        error_correcting_codes,
        flat_svm,
        neighbour_bayes,
        ooz,
        parent_centroid,
        passive_aggressive,
        progressive_filtering,
        spreading_activation,
        two_level_svm,
    )
    from cosimdb.compare.systems.corpus import Corpus, Predictor

SYSTEMS: dict[str, Callable[[Corpus], Predictor]] = {
    "flat-svm": flat_svm.train,
    "two-level-svm": two_level_svm.train,
    "beam-svm": beam_svm.train,
    "neighbour-bayes": neighbour_bayes.train,
    "parent-centroid": parent_centroid.train,
    "progressive-filtering": progressive_filtering.train,
    "passive-aggressive": passive_aggressive.train,
    "ooz": ooz.train,
    "confweight-neighbours": confweight_neighbours.train,
    "spreading-activation": spreading_activation.train,
    "error-correcting-codes": error_correcting_codes.train,
}

__all__ = ["SYSTEMS", "Corpus", "Predictor"]
