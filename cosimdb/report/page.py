"""Fills the page's template. The drawing is in templates/, the geometry in the modules beside."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cosimdb.evaluate import Outcome
from cosimdb.evaluate.confidence import calibration, precision_curve
from cosimdb.report import curve, treemap
from cosimdb.report.automation import automation
from cosimdb.report.branches import branches
from cosimdb.report.confusions import worst_confusions
from cosimdb.report.lettering import shorten, wrap
from cosimdb.report.palette import fill, ink
from cosimdb.taxonomy import Taxonomy

BRANCHES = 10


def render_report(
    outcomes: Sequence[Outcome],
    taxonomy: Taxonomy,
    sizes: Mapping[str, int],
    summary: Mapping[str, Any],
    title: str,
    tested: str = "",
    trials: Mapping[float, Sequence[Outcome]] | None = None,
) -> str:
    """`summary` is what `summarise` gave for these outcomes. The page's size is bounded.

    `tested` says which documents they are. `trials` has their outcomes again, as answered for each
    precision of `AUTOMATED`.
    """
    cuts = precision_curve(outcomes)
    template = _environment().get_template("report.html")
    return template.render(
        title=title,
        tested=tested,
        time=f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC",
        summary=summary,
        automation=automation(outcomes, trials or {}),
        weakest=summary["by_branch"][:BRANCHES],
        categories=len({label for outcome in outcomes for label in outcome.truth}),
        multi_label=any(len(outcome.truth) > 1 for outcome in outcomes),
        curve=curve.thin(cuts),
        widest_cuts=curve.widest_cuts(cuts),
        calibration=calibration(outcomes),
        canvas=treemap.CANVAS,
        tiles=treemap.lay_out(branches(outcomes, taxonomy, sizes)),
        confusions=worst_confusions(outcomes, taxonomy),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("cosimdb.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # A tenth of a pixel is fine enough. Figures go through filters, as text.
        finalize=lambda value: round(value, 1) if isinstance(value, float) else value,
    )
    environment.filters |= {
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "thousands": "{:,}".format,
        "shorten": shorten,
        "wrap": wrap,
        "fill": fill,
        "ink": ink,
    }
    return environment
