"""The summary of an evaluation: every measure, their breakdowns, and the lines that are printed."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import Any

from cosimdb.errors import CosimError
from cosimdb.evaluate import confidence, measures
from cosimdb.evaluate.measures import Distances, Outcome, PrecisionRecall, mean
from cosimdb.evaluate.significance import means_with_intervals, wilson_interval
from cosimdb.taxonomy import Taxonomy

RANKS = (1, 3, 5)
"""The values of k for precision and nDCG at k."""
SIZE_BANDS = (0, 1, 2, 5, 10, 30, 100, 300, 1000)
"""The fewest training documents of a category in each band."""
PRINTED_FIRST = ("model", "documents", "accuracy", "target_precision", "precision", "coverage")
PRINTED_BRANCHES = 10
PRINTED_RULES = 5
PRINTED_FOR_SUBSETS = ("accuracy", "precision", "coverage")
"""The figures that are printed for new texts, for known texts, and for each branch."""
CATEGORY_COLUMNS = {
    "category": str,
    "name": str,
    "documents": int,
    "answers": int,
    "right": int,
    "precision": float,
    "precision_low": float,
    "precision_high": float,
    "recall": float,
    "recall_low": float,
    "recall_high": float,
}
"""The keys of a row of `by_category`, and their types."""


def summarise(
    outcomes: Sequence[Outcome],
    taxonomy: Taxonomy,
    sizes: Mapping[str, int],
    precision: float | None = None,
) -> dict[str, Any]:
    """Return the figures that docs/measures.md defines, ready for JSON.

    `sizes` counts each category's training documents. `precision` is the one that the
    answers were asked to keep to, if any.
    """
    if not outcomes:
        raise CosimError("there is nothing to evaluate. Give a file of labelled documents.")
    distances = Distances(taxonomy)
    samples: dict[str, Sequence[float]] = {
        "accuracy": [outcome.right for outcome in outcomes],
        "recall_at_5": measures.recalls_at(outcomes, 5),
    }
    if precision is not None:
        samples.update(confidence.precision_and_coverage(outcomes, distances))
    estimates = means_with_intervals(**samples)

    # The keys are printed in the order in which they are added.
    summary = _what_was_tested(outcomes, taxonomy)
    summary["accuracy"] = estimates.pop("accuracy")
    summary["recall_at_5"] = estimates.pop("recall_at_5")
    summary |= _with_prefix("macro", measures.macro(outcomes))
    summary["tree_error"] = measures.tree_error(outcomes, distances)
    summary |= _with_prefix("micro", measures.micro(outcomes))
    for k in RANKS:
        summary[f"precision_at_{k}"] = measures.precision_at(outcomes, k)
    for k in RANKS:
        summary[f"ndcg_at_{k}"] = measures.ndcg_at(outcomes, k)
    summary["f1_at_5"] = measures.f1_at(outcomes, 5)
    summary |= _with_prefix("hierarchical", measures.hierarchical(outcomes, distances))
    summary["calibration_error"] = confidence.calibration_error(outcomes)
    summary["lost"] = mean(not outcome.reached for outcome in outcomes if outcome.truth)
    if precision is not None:
        summary["target_precision"] = precision
    summary |= estimates
    summary["by_familiarity"] = _by_familiarity(outcomes)
    summary["by_branch"] = _by_branch(outcomes, taxonomy)
    summary["by_level"] = _by_level(outcomes, distances)
    summary["by_size"] = _by_size(outcomes, sizes)
    summary["by_category"] = _by_category(outcomes, taxonomy)
    return summary


def _what_was_tested(outcomes: Sequence[Outcome], taxonomy: Taxonomy) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    model = outcomes[0].answer.get("model")
    if model is not None:
        figures["model"] = model
    figures["documents"] = len(outcomes)
    figures["known"] = sum(outcome.known for outcome in outcomes)
    figures["no_category"] = sum(not outcome.truth for outcome in outcomes)
    true_labels = [label for outcome in outcomes for label in set(outcome.truth)]
    figures["unknown_labels"] = sum(label not in taxonomy for label in true_labels)
    return figures


def _with_prefix(prefix: str, scores: PrecisionRecall) -> dict[str, float]:
    return {
        f"{prefix}_f1": scores.f1,
        f"{prefix}_precision": scores.precision,
        f"{prefix}_recall": scores.recall,
    }


# Breakdowns


def _by_familiarity(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """Return a row for the new texts and one for the known texts, if there are any."""
    subsets = {
        "new": [outcome for outcome in outcomes if not outcome.known],
        "known": [outcome for outcome in outcomes if outcome.known],
    }
    return [
        {"texts": name, **_subset_figures(subset, subset)}
        for name, subset in subsets.items()
        if subset
    ]


def _by_branch(outcomes: Sequence[Outcome], taxonomy: Taxonomy) -> list[dict[str, Any]]:
    """Return a row for each top-level branch, the most clearly weak first."""
    belonging = defaultdict(list)
    filed = defaultdict(list)
    for outcome in outcomes:
        for branch in _top_level_ancestors(outcome.truth, taxonomy):
            belonging[branch].append(outcome)
        for branch in _top_level_ancestors(outcome.answer["labels"][:1], taxonomy):
            filed[branch].append(outcome)
    rows = []
    for branch in sorted(belonging.keys() | filed.keys()):
        figures = _subset_figures(belonging[branch], filed[branch])
        rows.append({"branch": branch, "name": taxonomy.name(branch), **figures})
    # Sorting by the upper bound keeps a branch from being called weak for one unlucky document.
    return sorted(rows, key=_accuracy_upper_bound)


def _top_level_ancestors(categories: Iterable[str], taxonomy: Taxonomy) -> set[str]:
    """Return the top-level categories that are at or above any of these."""
    found = set()
    for category in categories:
        if category in taxonomy:
            for ancestor in taxonomy.lineage(category):
                if not taxonomy.parents(ancestor):
                    found.add(ancestor)
    return found


def _accuracy_upper_bound(row: Mapping[str, Any]) -> float:
    if row["accuracy"] is None:
        return inf
    _, high = row["intervals"]["accuracy"]
    return high


def _subset_figures(belonging: Sequence[Outcome], filed: Sequence[Outcome]) -> dict[str, Any]:
    """Return the main figures for a subset of the test.

    Precision counts the documents that were filed into it. The rest count those that belong in it.
    """
    answers_right = confidence.answers_right(filed)
    estimates = means_with_intervals(
        accuracy=[outcome.right for outcome in belonging],
        recall_at_5=measures.recalls_at(belonging, 5),
        precision=answers_right,
        coverage=[outcome.answered for outcome in belonging],
    )
    return {"documents": len(belonging), "answers": len(answers_right), **estimates}


def _by_level(outcomes: Sequence[Outcome], distances: Distances) -> list[dict[str, Any]]:
    """Return, for each level, how often the first candidate is on a true branch there.

    A level counts only the documents that are labelled at or below it.
    """
    hits = defaultdict(list)
    for outcome in outcomes:
        true = distances.with_ancestors(outcome.truth)
        predicted = distances.with_ancestors(outcome.top(1))
        true_levels = {distances.level(category) for category in true}
        right_levels = {distances.level(category) for category in true & predicted}
        for level in true_levels:
            hits[level].append(level in right_levels)
    return [{"level": level, **_hit_rate(hits[level])} for level in sorted(hits)]


def _by_size(outcomes: Sequence[Outcome], sizes: Mapping[str, int]) -> list[dict[str, Any]]:
    """Return how often a true label was found, by its category's number of training documents."""
    hits = defaultdict(list)
    for label, found in measures.label_hits(outcomes):
        band = bisect_right(SIZE_BANDS, sizes.get(label, 0)) - 1
        hits[band].append(found)
    return [{"size": _band_name(band), **_hit_rate(hits[band])} for band in sorted(hits)]


def _hit_rate(hits: list[bool]) -> dict[str, float]:
    return {"documents": len(hits), "accuracy": mean(hits)}


def _band_name(band: int) -> str:
    low = SIZE_BANDS[band]
    if low == SIZE_BANDS[-1]:
        return f"{low}+"
    high = SIZE_BANDS[band + 1] - 1
    return f"{low}-{high}" if high > low else str(low)


def _by_category(outcomes: Sequence[Outcome], taxonomy: Taxonomy) -> list[dict[str, Any]]:
    """Return a row for each category that is a true label or an answer, the largest first.

    An answer that abstained or backed off gives no label, so it lowers only the recall.
    """
    documents: Counter[str] = Counter()
    answers: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for outcome in outcomes:
        true = set(outcome.truth)
        given = set(outcome.answer["labels"] if outcome.answered else ())
        documents.update(true)
        answers.update(given)
        right.update(true & given)
    return [
        {
            "category": category,
            "name": taxonomy.name(category) if category in taxonomy else category,
            "documents": documents[category],
            "answers": answers[category],
            "right": right[category],
            **_share_columns("precision", right[category], answers[category]),
            **_share_columns("recall", right[category], documents[category]),
        }
        for category in sorted(documents | answers, key=lambda id: (-documents[id], id))
    ]


def _share_columns(name: str, part: int, whole: int) -> dict[str, float | None]:
    """Return a share and the two ends of its interval, which are None with nothing to count."""
    columns = (name, f"{name}_low", f"{name}_high")
    if not whole:
        return dict.fromkeys(columns)
    return dict(zip(columns, (part / whole, *wilson_interval(part / whole, whole)), strict=True))


# The lines that are printed


def for_people(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten a summary into one value for each line. A figure with an interval becomes text."""
    lines = {}
    for name in (*PRINTED_FIRST, *summary):
        if name == "no_category" and not summary[name]:
            continue
        if name in summary and not isinstance(summary[name], list | dict):
            lines[name] = _with_interval(summary, name)
    if summary["known"]:
        for row in summary["by_familiarity"]:
            for name in PRINTED_FOR_SUBSETS:
                if name in summary:
                    lines[f"{name} on {row['texts']} texts"] = _with_interval(row, name)
    for row in summary["by_level"]:
        lines[f"accuracy at level {row['level']}"] = row["accuracy"]
    for row in summary["by_size"]:
        lines[f"accuracy at size {row['size']}"] = row["accuracy"]
    branches = summary["by_branch"]
    if len(branches) > PRINTED_BRANCHES:
        lines["branches"] = f"the weakest {PRINTED_BRANCHES} of {len(branches):,}; --json has all"
    else:
        lines["branches"] = len(branches)
    for rank, row in enumerate(branches[:PRINTED_BRANCHES], 1):
        lines[f"  weakest {rank}"] = _describe_branch(row)
    if "by_rule" in summary:
        lines |= _rule_lines(lines.pop("rules"), summary["by_rule"])
    return lines


def _rule_lines(count: int, rows: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Return a line for all the rules, and one for each of those that were wrong most often."""
    overview = f"{len(rows):,} of {count:,} applied"
    if rows:
        applied = sum(row["applied"] for row in rows)
        right = sum(row["right"] for row in rows)
        overview += f", and were right {right:,} times of {applied:,}"
    if len(rows) > PRINTED_RULES:
        overview += "; --json has all"
    lines = {"rules": overview}
    for rank, row in enumerate(rows[:PRINTED_RULES], 1):
        lines[f"  rule {rank}"] = f"right {row['right']:,} of {row['applied']:,}: {row['rule']}"
    return lines


def _with_interval(figures: Mapping[str, Any], name: str) -> Any:
    """Return a figure as text with its interval, or unchanged if it has none."""
    if name not in figures["intervals"]:
        return figures[name]
    low, high = figures["intervals"][name]
    return f"{figures[name]:.4f}  ({low:.3f} to {high:.3f})"


def _describe_branch(row: Mapping[str, Any]) -> str:
    figures = []
    for name in PRINTED_FOR_SUBSETS:
        value = "-" if row[name] is None else f"{row[name]:.3f}"
        figures.append(f"{name} {value}")
    title = row["name"]
    if row["branch"] != row["name"]:
        title += f" ({row['branch']})"
    return f"{', '.join(figures)}: {title}"
