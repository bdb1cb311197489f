"""The report's first figures: how much can be filed without a person."""

from collections.abc import Mapping, Sequence
from typing import Any

from cosimdb.evaluate import Outcome
from cosimdb.evaluate.confidence import precision_curve
from cosimdb.evaluate.ratios import estimates
from cosimdb.report.curve import widest_cuts

AUTOMATED = (0.9, 0.95)


def automation(
    outcomes: Sequence[Outcome], trials: Mapping[float, Sequence[Outcome]]
) -> list[dict[str, Any]]:
    """Known texts would flatter it, so they count only if there are no others."""
    found = []
    for target in AUTOMATED:
        everything = trials.get(target, outcomes)
        tested = [o for o in everything if not o.answer.get("known")] or everything
        filed = [o for o in tested if o.answered] if target in trials else _surest(tested, target)
        found.append(
            {
                "target": target,
                "tried": target in trials,
                "new_only": len(tested) < len(everything),
                "coverage": len(filed) / len(tested),
                **estimates(precision=[o.right for o in filed]),
            }
        )
    return found


def _surest(outcomes: Sequence[Outcome], target: float) -> list[Outcome]:
    cut = widest_cuts(precision_curve(outcomes))[target]
    guessed = (o for o in outcomes if o.answer["candidates"])
    return [
        o for o in guessed if cut and o.answer["candidates"][0]["probability"] >= cut.probability
    ]
