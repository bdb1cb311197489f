"""The methods and the signals that there are."""

from cosimdb.cosim.method import Cosim
from cosimdb.model.method import Method
from cosimdb.paper.method import Paper
from cosimdb.records import Contents
from cosimdb.settings import Settings
from cosimdb.signals.cosimilarity.signal import CosimilaritySignal
from cosimdb.signals.encoder.signal import EncoderSignal
from cosimdb.signals.fields.signal import FieldSignal
from cosimdb.signals.signal import Signal

METHODS: dict[str, type[Method]] = {"cosim": Cosim, "paper": Paper}
SIGNALS: list[type[Signal]] = [FieldSignal, CosimilaritySignal, EncoderSignal]
"""Those that a store may have beside its words."""


def signals_for(settings: Settings, contents: Contents) -> list[type[Signal]]:
    kinds = SIGNALS if METHODS[settings.method].takes_signals else []
    return [
        it for it in kinds if it.applies(settings, contents) and not settings.leaves_out(it.name)
    ]
