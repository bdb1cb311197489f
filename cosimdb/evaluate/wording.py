"""A summary as lines for people."""

from collections.abc import Mapping
from typing import Any

BRANCHES = 10
FIRST = "model", "documents", "accuracy", "target_precision", "precision", "coverage"


def for_people(summary: Mapping[str, Any]) -> dict[str, Any]:
    """One figure for each name. A figure with an interval is already text."""
    lines = {
        name: _with_interval(summary, name)
        for name in (*FIRST, *summary)
        if name in summary and not isinstance(summary[name], list | dict)
    }
    if summary["known"]:
        for row in summary["by_familiarity"]:
            for name in ("accuracy", "precision", "coverage"):
                if name in summary:
                    lines[f"{name} on {row['texts']} texts"] = _with_interval(row, name)
    lines |= {f"accuracy at level {row['level']}": row["accuracy"] for row in summary["by_level"]}
    lines |= {f"accuracy at size {row['size']}": row["accuracy"] for row in summary["by_size"]}
    branches = summary["by_branch"]
    some = f"the weakest {BRANCHES} of {len(branches):,}; --json has all"
    lines["branches"] = some if len(branches) > BRANCHES else len(branches)
    for place, row in enumerate(branches[:BRANCHES], 1):
        shares = (f"{it} {_share(row[it])}" for it in ("accuracy", "precision", "coverage"))
        name = row["name"] + f" ({row['branch']})" * (row["branch"] != row["name"])
        lines[f"  weakest {place}"] = f"{', '.join(shares)}: {name}"
    return lines


def _with_interval(figures: Mapping[str, Any], name: str) -> Any:
    if name not in figures["intervals"]:
        return figures[name]
    low, high = figures["intervals"][name]
    return f"{figures[name]:.4f}  ({low:.3f} to {high:.3f})"


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.3f}"
