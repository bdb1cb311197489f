"""The benchmark's rows: kept in a JSON file, and shown as one Markdown table."""

import json
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tools.benchmark.systems import SYSTEMS
from tools.markdown import percent
from tools.markdown import table as plain_table

BASELINE = "pecos"
TITLES = {
    "cosimdb": "cosimdb",
    "pecos": "PECOS",
    "omikuji": "Omikuji",
    "fasttext": "fastText",
    "svm": "flat SVM",
}


class Column(NamedTuple):
    key: str
    heading: str
    share: bool = False  # shown in percent, and better when higher
    ratio: bool = False  # also shown as a multiple of the baseline's figure


COLUMNS = (
    Column("accuracy", "accuracy %", share=True),
    Column("macro_f1", "macro-F1 %", share=True),
    Column("coverage_at_90", "coverage %", share=True),
    Column("train_wall", "train s", ratio=True),
    Column("train_inside", "in-process", ratio=True),
    Column("classify_wall", "classify s", ratio=True),
    Column("classify_inside", "in-process", ratio=True),
    Column("peak_mb", "peak MB", ratio=True),
    Column("size_mb", "disk MB"),
    Column("latency_ms", "latency ms"),
)
LEGEND = (
    "Bold is the best on its corpus. In brackets: the multiple of PECOS's figure; under 1 is "
    "better. Coverage is the share of documents answered at 90% precision."
)


def load(path: Path | None) -> list[dict]:
    return json.loads(path.read_text()) if path and path.exists() else []


def save(rows: list[dict], path: Path) -> None:
    path.write_text(json.dumps(rows, indent=1) + "\n")


def merge(rows: list[dict], new: dict) -> list[dict]:
    """The rows, in the table's order, with `new` in place of an earlier run of the same thing."""
    placed = {(row["corpus"], SYSTEMS.index(row["system"])): row for row in [*rows, new]}
    return [placed[place] for place in sorted(placed)]


def medians(runs: list[dict]) -> dict:
    """One row for several runs of the same thing."""
    if failed := [run for run in runs if "did_not_finish" in run]:
        return failed[0]
    figures = [key for key, value in runs[0].items() if isinstance(value, float)]
    return (
        runs[0] | {key: median(run[key] for run in runs) for key in figures} | {"runs": len(runs)}
    )


def finished(rows: list[dict], corpus: str) -> dict[str, dict]:
    """The corpus's rows that have figures, by system."""
    rows = [row for row in rows if row["corpus"] == corpus and "did_not_finish" not in row]
    return {row["system"]: row for row in rows}


def table(rows: list[dict]) -> str:
    lines = [
        ["corpus", "system", *(column.heading for column in COLUMNS)],
        ["---", "---", *["--:"] * len(COLUMNS)],
        *([row["corpus"], TITLES[row["system"]], *_cells(row, rows)] for row in rows),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n" + LEGEND


def tuned_table(rows: list[dict], choices: list[dict]) -> str:
    """Each system's accuracy, and after a tuned peer's, its terms and its C."""

    def cell(row: dict | None) -> str:
        if not row or "cost" not in row:
            return percent(row["accuracy"]) if row else ""
        terms = "pieces" if row["pieces"] else "pairs" if row["pairs"] else "words"
        return f"{percent(row['accuracy'])} ({terms}, {row['cost']:.2g})"

    lines = []
    for corpus in sorted({row["corpus"] for row in [*rows, *choices]}):
        found = finished(rows, corpus) | finished(choices, corpus)
        lines.append([corpus, *(cell(found.get(system)) for system in SYSTEMS)])
    return plain_table(["corpus", *map(TITLES.get, SYSTEMS)], lines)


def _cells(row: dict, rows: list[dict]) -> list[str]:
    if "did_not_finish" in row:
        reason = row["did_not_finish"].replace("|", "/")
        return [f"did not finish: {reason}", *[""] * (len(COLUMNS) - 1)]
    rivals = finished(rows, row["corpus"])
    return [
        _cell(column, row["system"], {system: r[column.key] for system, r in rivals.items()})
        for column in COLUMNS
    ]


def _cell(column: Column, system: str, figures: dict[str, float]) -> str:
    figure = figures[system]
    text = f"{100 * figure:.1f}" if column.share else _rounded(figure)
    if figure == (max if column.share else min)(figures.values()):
        text = f"**{text}**"
    if column.ratio and system != BASELINE and BASELINE in figures:
        text += f" ({_rounded(figure / figures[BASELINE])}×)"
    return text


def _rounded(figure: float) -> str:
    decimals = 2 if figure < 1 else 1 if figure < 10 else 0
    return f"{figure:,.{decimals}f}"
