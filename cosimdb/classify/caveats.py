"""What a request asks for that a model cannot give, in words for the user."""

from collections.abc import Iterable

import numpy as np

from cosimdb.classify.classifier import Classifier
from cosimdb.classify.top import AtMost
from cosimdb.readers.cells import listed
from cosimdb.records import Inputs
from cosimdb.signals.fields.signal import FieldSignal
from cosimdb.signals.fields.terms import find_terms


def top_caveats(classifier: Classifier, top: int, level: int | None) -> list[str]:
    """Return a message if the model's shortlist leaves out categories that `top` asks for."""
    if isinstance(top, AtMost) or top <= (most := classifier.most_candidates(level)):
        return []
    answerable = classifier.model.collection.categories.answerable
    ancestors = classifier.levels[level].ancestors
    categories = answerable.sum() if ancestors is None else len(np.unique(ancestors[answerable]))
    if categories <= most:
        return []
    message = f"--top is {top}, but the model ranks at most {most} candidates for a document."
    if classifier.model.collection.settings.method == "cosim" and ancestors is None:
        message += " For more, raise the setting shortlist and retrain."
    return [message]


def field_caveats(classifier: Classifier, names: Iterable[str]) -> list[str]:
    """Return a message if the model has learnt no field of one of these names."""
    unknown = sorted(name for name in names if not _is_learnt(classifier, name))
    if not unknown or classifier.model.collection.settings.leaves_out(FieldSignal.name):
        return []
    return [f"The model has learnt no field {listed(unknown, 5)}, so it is not used as evidence."]


def _is_learnt(classifier: Classifier, name: str) -> bool:
    """A model keeps only hashes of the names, which differ for texts and for numbers."""
    if name in classifier.learnt_fields:
        return True
    for signal in classifier.model.collection.signals.others:
        if isinstance(signal, FieldSignal):
            probes = find_terms(Inputs(["", ""], [{name: "text"}, {name: 0}]))
            if (signal.readings.numbers(probes.readings) >= 0).any():
                classifier.learnt_fields.add(name)
                return True
    return False
