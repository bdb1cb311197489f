"""Rank the contenders by accuracy, and test each against the next."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from cosimdb.compare.runner import Result
from cosimdb.evaluate import Outcome
from cosimdb.evaluate.hierarchical import Distances, tree_error
from cosimdb.evaluate.label_sets import macro
from cosimdb.evaluate.ranking import accuracy
from cosimdb.evaluate.significance import p_test, s_test
from cosimdb.records import Answer, Candidate, Document
from cosimdb.taxonomy import Taxonomy

TESTS = {"p_test": p_test, "s_test": s_test}


def standings(
    results: Mapping[str, Result], truths: Sequence[tuple[str, ...]], taxonomy: Taxonomy
) -> list[dict[str, Any]]:
    outcomes = {
        title: [_outcome(*pair) for pair in zip(truths, result.labels, strict=True)]
        for title, result in results.items()
    }
    ranked = sorted(outcomes, key=lambda title: -accuracy(outcomes[title]))
    distances = Distances(taxonomy)
    return [
        {
            "method": title,
            "accuracy": round(accuracy(outcomes[title]), 4),
            "macro_f1": round(macro(outcomes[title]).f1, 4),
            "tree_error": round(tree_error(outcomes[title], distances), 3),
            "train_seconds": results[title].train_seconds,
            "classify_seconds": results[title].classify_seconds,
            "peak_mb": results[title].peak_mb,
            **_p_values(outcomes[title], outcomes.get(following)),
        }
        for title, following in zip_longest(ranked, ranked[1:], fillvalue="")
    ]


def _p_values(first: list[Outcome], second: list[Outcome] | None) -> dict[str, float | None]:
    return {
        name: float(f"{test(first, second).p_value:.3g}") if second else None
        for name, test in TESTS.items()
    }


def _outcome(truth: tuple[str, ...], labels: list[str]) -> Outcome:
    candidates = [Candidate(category=id, name=id, path=[], probability=0.0) for id in labels[:1]]
    answer = Answer(id="", labels=labels, candidates=candidates, decision="answered")
    return Outcome(Document(None, ""), truth, answer, reached=True)
