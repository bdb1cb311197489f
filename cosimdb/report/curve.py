"""The few points of the precision curve that a page has room for."""

from collections.abc import Sequence

from cosimdb.evaluate.confidence import Cut

POINTS = 200
TARGETS = (0.99, 0.95, 0.9, 0.8, 0.7)


def thin(cuts: Sequence[Cut]) -> list[Cut]:
    """The last cut in each step of coverage."""
    return list({int(cut.coverage * POINTS): cut for cut in cuts}.values())


def widest_cuts(cuts: Sequence[Cut]) -> dict[float, Cut | None]:
    """For each target precision, the cut that meets it with the most coverage."""
    return {
        target: next((cut for cut in reversed(cuts) if cut.precision >= target), None)
        for target in TARGETS
    }
