"""The methods and the signals that there are."""

import logging

from cosimdb.errors import CosimError
from cosimdb.model.cosim import Cosim
from cosimdb.model.method import Method
from cosimdb.paper.method import Paper
from cosimdb.records import Contents
from cosimdb.settings import CHISIM_START, VECTORS, Settings
from cosimdb.signals.combined import Signals
from cosimdb.signals.encoder.signal import EncoderSignal
from cosimdb.signals.fields import FieldSignal
from cosimdb.signals.names import NameSignal
from cosimdb.signals.pseudo_labels import PseudoLabelSignal
from cosimdb.signals.signal import Signal

log = logging.getLogger("cosimdb")
METHODS: dict[str, type[Method]] = {"cosim": Cosim, "paper": Paper}
SIGNALS: list[type[Signal]] = [FieldSignal, PseudoLabelSignal, EncoderSignal, NameSignal]
"""Those that a store may have beside its words."""


def signals_for(settings: Settings, contents: Contents) -> list[type[Signal]]:
    """Return the optional signals that a full build of this store gets."""
    if not METHODS[settings.method].takes_signals:
        return []
    return [
        kind
        for kind in SIGNALS
        if kind.applies(settings, contents) and not settings.leaves_out(kind.name)
    ]


def check_left_out(settings: Settings, signals: Signals) -> None:
    """Refuse a name in the setting `without` that is nothing which can be left out.

    Only a signal that the store has can list its features.
    """
    optional = [kind.name for kind in SIGNALS]
    absent = set(optional) - {signal.name for signal in signals}
    allowed = [*optional, VECTORS, CHISIM_START, *signals.features]
    for name in settings.left_out:
        signal, _, feature = name.partition(".")
        if feature and signal in absent:
            log.warning(f"Leaving out {name} has no effect, because the model has no {signal}.")
        elif name not in allowed:
            raise CosimError(
                f"{name!r} is nothing that can be left out. Choose from: {', '.join(allowed)}."
            )
