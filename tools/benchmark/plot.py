"""Accuracy against training time, in one panel for each corpus."""

from math import ceil
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from tools.benchmark.results import TITLES, finished

PANELS_IN_A_ROW = 3
# Okabe and Ito's colours, and a shape each, so that the plot reads without colour too.
STYLES = {
    "cosimdb": {"color": "#d55e00", "marker": "*", "markersize": 16, "zorder": 3},
    "pecos": {"color": "#0072b2", "marker": "o", "markersize": 8},
    "omikuji": {"color": "#009e73", "marker": "s", "markersize": 8},
    "fasttext": {"color": "#cc79a7", "marker": "^", "markersize": 8},
    "svm": {"color": "#555555", "marker": "D", "markersize": 7},
}


def draw(rows: list[dict], path: Path) -> None:
    corpora = sorted({row["corpus"] for row in rows})
    across = min(PANELS_IN_A_ROW, len(corpora))
    down = ceil(len(corpora) / across)
    figure = Figure(figsize=(max(7, 3.6 * across), 2.7 * down + 1), layout="constrained")
    for number, corpus in enumerate(corpora, start=1):
        _draw_panel(figure.add_subplot(down, across, number), corpus, rows)
    keys = [Line2D([], [], linestyle="", label=TITLES[name], **STYLES[name]) for name in STYLES]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    figure.supxlabel("seconds from the raw file to a saved model (up and left is better)")
    figure.supylabel("accuracy, %")
    figure.savefig(path, dpi=120)


def _draw_panel(axes: Axes, corpus: str, rows: list[dict]) -> None:
    points = finished(rows, corpus)
    for system, row in points.items():
        point = (row["train_wall"], 100 * row["accuracy"])
        axes.plot(*point, **STYLES[system])
        axes.annotate(f"{point[1]:.1f}", point, (8, -3), textcoords="offset points", fontsize=8)
    tried = [row["system"] for row in rows if row["corpus"] == corpus]
    if missing := [TITLES[system] for system in tried if system not in points]:
        axes.set_xlabel(f"did not finish: {', '.join(missing)}", fontsize=8)
    axes.set(title=corpus, xscale="log")
    axes.margins(0.2)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
