"""Work out what the report shows, and fill in templates/report.html."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from cosimdb.evaluate import Outcome
from cosimdb.evaluate.confidence import Cut, calibration_bins, precision_curve, with_candidates
from cosimdb.evaluate.significance import means_with_intervals
from cosimdb.report import charts
from cosimdb.taxonomy import Taxonomy

AUTOMATED = (0.9, 0.95)
"""The precisions for which the page opens with the share that is filed without a person."""
CURVE_TARGETS = (0.99, 0.95, 0.9, 0.8, 0.7)
"""The precisions in the table under the precision curve."""
SHOWN_BRANCHES = 10
SHOWN_CONFUSIONS = 15
EXAMPLES_PER_CONFUSION = 3


def render_report(
    outcomes: Sequence[Outcome],
    taxonomy: Taxonomy,
    sizes: Mapping[str, int],
    summary: Mapping[str, Any],
    title: str,
    tested: str = "",
    trials: Mapping[float, Sequence[Outcome]] | None = None,
) -> str:
    """Return the report as HTML. Its size is bounded, however large the test or the taxonomy.

    `summary` is what `summarise` gave for these outcomes, and `tested` says which documents they
    are. `trials` has their outcomes again, as answered for each precision of `AUTOMATED`.
    """
    cuts = precision_curve(outcomes)
    template = _environment().get_template("report.html")
    return template.render(
        title=title,
        tested=tested,
        time=f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC",
        summary=summary,
        automation=[_automation(target, outcomes, trials or {}) for target in AUTOMATED],
        weakest=summary["by_branch"][:SHOWN_BRANCHES],
        categories=len({label for outcome in outcomes for label in outcome.truth}),
        multi_label=any(len(outcome.truth) > 1 for outcome in outcomes),
        curve=charts.thin_curve(cuts),
        widest_cuts={target: _widest_cut(cuts, target) for target in CURVE_TARGETS},
        calibration=calibration_bins(outcomes),
        canvas=charts.CANVAS,
        tiles=charts.lay_out(charts.build_tree(outcomes, taxonomy, sizes)),
        confusions=_worst_confusions(outcomes, taxonomy),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("cosimdb.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_round_coordinate,
    )
    environment.filters |= {
        "percent": _percent,
        "thousands": "{:,}".format,
        "shorten": charts.shorten,
        "wrap": charts.wrap,
        "fill_colour": charts.fill_colour,
        "text_colour": charts.text_colour,
    }
    return environment


def _round_coordinate(value: Any) -> Any:
    """Round a float to a tenth of a pixel. Figures are not affected: filters make them text."""
    return round(value, 1) if isinstance(value, float) else value


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


# How much can be filed without a person


def _automation(
    target: float, outcomes: Sequence[Outcome], trials: Mapping[float, Sequence[Outcome]]
) -> dict[str, Any]:
    """Return the coverage and the precision reached when the target precision is asked for.

    With no trial for the target, the threshold is chosen in hindsight. All the documents count,
    as they do in the promise. If some texts are known, the new ones are also given apart.
    """
    counted = trials.get(target, outcomes)
    if target in trials:
        answered = [outcome for outcome in counted if outcome.answered]
    else:
        answered = _answered_in_hindsight(counted, target)
    new_count = sum(not outcome.known for outcome in counted)
    new_answered = [outcome for outcome in answered if not outcome.known]
    return {
        "target": target,
        "tried": target in trials,
        "new": _filed(new_answered, new_count) if 0 < new_count < len(counted) else None,
        **_filed(answered, len(counted)),
    }


def _filed(answered: Sequence[Outcome], documents: int) -> dict[str, Any]:
    """Return the coverage and the precision of these answers to so many documents."""
    right = [outcome.first_is_true for outcome in answered]
    return {"coverage": len(answered) / documents, **means_with_intervals(precision=right)}


def _answered_in_hindsight(outcomes: Sequence[Outcome], target: float) -> list[Outcome]:
    """Return the outcomes that pass the lowest threshold which meets the target precision."""
    cut = _widest_cut(precision_curve(outcomes), target)
    if cut is None:
        return []
    return [
        outcome for outcome in with_candidates(outcomes) if outcome.probability >= cut.probability
    ]


def _widest_cut(cuts: Sequence[Cut], target: float) -> Cut | None:
    """Return the cut with the most coverage among those that meet the target precision."""
    for cut in reversed(cuts):
        if cut.precision >= target:
            return cut
    return None


# The commonest mistakes


class CategoryPath(NamedTuple):
    id: str
    path: list[str]  # the names from the top level down


class Confusion(NamedTuple):
    """A true label, and a wrong first candidate that its documents got."""

    truth: CategoryPath
    answer: CategoryPath
    mistakes: int
    documents: int  # all those with that true label
    examples: list[Outcome]  # the most confident mistakes, where a wrong label is likeliest


def _worst_confusions(outcomes: Sequence[Outcome], taxonomy: Taxonomy) -> list[Confusion]:
    """Return the commonest confusions, the most frequent first."""
    documents = Counter(label for outcome in outcomes for label in set(outcome.truth))
    mistakes = defaultdict(list)
    for outcome in outcomes:
        if outcome.first is not None and not outcome.first_is_true:
            for label in set(outcome.truth):
                mistakes[label, outcome.first].append(outcome)
    # Ties go by the ids, so that the page does not depend on the order of the documents.
    commonest = heapq.nsmallest(
        SHOWN_CONFUSIONS, mistakes, key=lambda pair: (-len(mistakes[pair]), pair)
    )
    confusions = []
    for truth, answer in commonest:
        wrong = mistakes[truth, answer]
        confusion = Confusion(
            truth=_category_path(truth, taxonomy),
            answer=_category_path(answer, taxonomy),
            mistakes=len(wrong),
            documents=documents[truth],
            examples=heapq.nlargest(EXAMPLES_PER_CONFUSION, wrong, key=attrgetter("probability")),
        )
        confusions.append(confusion)
    return confusions


def _category_path(category: str, taxonomy: Taxonomy) -> CategoryPath:
    path = taxonomy.named_path(category) if category in taxonomy else [category]
    return CategoryPath(category, path)
