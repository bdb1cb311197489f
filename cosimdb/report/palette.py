"""Accuracy as a colour, from red to blue so that it reads without telling red from green."""

import numpy as np

STOPS = np.array([(178, 47, 44), (232, 139, 92), (243, 232, 205), (125, 178, 208), (33, 98, 160)])


def fill(accuracy: float) -> str:
    places = np.linspace(0, 1, len(STOPS))
    return "#" + "".join(f"{round(np.interp(accuracy, places, part)):02x}" for part in STOPS.T)


def ink(accuracy: float) -> str:
    """A colour for text on that fill."""
    return "#17212b" if 0.13 < accuracy < 0.87 else "#fff"
