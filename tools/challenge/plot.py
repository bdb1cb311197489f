"""Time and memory against the number of categories."""

from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from tools.challenge.tables import Results

PANELS = {
    "train_seconds": "training, seconds",
    "classify_seconds": "classifying, seconds",
    "peak_mb": "peak memory, MB",
}
OURS = {"cosim": "#d55e00", "paper": "#000000"}
COLOURS, MARKERS = ("#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"), "os^Dv<>PXph"


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    methods = sorted({method for rows in results.values() for method in rows} - set(OURS))
    styles = {
        method: {"color": colour, "marker": marker, "markersize": 4, "linewidth": 1}
        for method, colour, marker in zip(methods, cycle(COLOURS), cycle(MARKERS))
    }
    styles |= {name: {"color": colour, "linewidth": 3} for name, colour in OURS.items()}
    for axes, (measure, title) in zip(figure.subplots(1, 3), PANELS.items(), strict=True):
        for method, style in styles.items():
            points = {
                int(n): rows[method][measure] for n, rows in results.items() if method in rows
            }
            axes.plot(list(points), list(points.values()), label=method, **style)
        axes.set(title=title, xlabel="categories", xscale="log")
        axes.set_yscale("linear" if measure == "peak_mb" else "log")
        axes.set_xticks([int(size) for size in results], list(results))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    keys = axes.get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, dpi=110)
