"""Rank the contenders by accuracy, and test each against the next."""

from collections.abc import Mapping, Sequence
from typing import Any

from cosimdb.compare.runner import Result
from cosimdb.evaluate.measures import Distances, Outcome, accuracy, macro, tree_error
from cosimdb.evaluate.significance import p_test, s_test
from cosimdb.records import Answer, Candidate, Document
from cosimdb.taxonomy import Taxonomy

SIGNIFICANCE_TESTS = {"p_test": p_test, "s_test": s_test}


def standings(
    results: Mapping[str, Result], truths: Sequence[tuple[str, ...]], taxonomy: Taxonomy
) -> list[dict[str, Any]]:
    """Return a row for each contender, the most accurate first.

    A row's p-values say whether it differs from the row below, so the last row has none.
    """
    outcomes = {title: _as_outcomes(result, truths) for title, result in results.items()}
    ranked = sorted(outcomes, key=lambda title: -accuracy(outcomes[title]))
    distances = Distances(taxonomy)
    rows = []
    for rank, title in enumerate(ranked):
        is_last = rank == len(ranked) - 1
        next_best = None if is_last else outcomes[ranked[rank + 1]]
        row = {
            "method": title,
            "accuracy": round(accuracy(outcomes[title]), 4),
            "macro_f1": round(macro(outcomes[title]).f1, 4),
            "tree_error": round(tree_error(outcomes[title], distances), 3),
            "train_seconds": results[title].train_seconds,
            "classify_seconds": results[title].classify_seconds,
            "peak_mb": results[title].peak_mb,
            **_p_values(outcomes[title], next_best),
        }
        rows.append(row)
    return rows


def _p_values(first: list[Outcome], second: list[Outcome] | None) -> dict[str, float | None]:
    """Return each test's p-value to three significant digits, or None with nothing to compare."""
    if not second:
        return dict.fromkeys(SIGNIFICANCE_TESTS)
    return {
        name: float(f"{test(first, second).p_value:.3g}")
        for name, test in SIGNIFICANCE_TESTS.items()
    }


def _as_outcomes(result: Result, truths: Sequence[tuple[str, ...]]) -> list[Outcome]:
    """Return a contender's bare labels as outcomes, with the first label as the only candidate."""
    outcomes = []
    for truth, labels in zip(truths, result.labels, strict=True):
        candidates = [
            Candidate(category=label, name=label, path=[], probability=0.0) for label in labels[:1]
        ]
        answer = Answer(id="", labels=labels, candidates=candidates, decision="answered")
        outcomes.append(Outcome(Document(None, ""), truth, answer, reached=True))
    return outcomes
