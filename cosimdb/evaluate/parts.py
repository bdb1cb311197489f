"""The main figures again, for new and known texts and for each top-level branch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from cosimdb.evaluate.outcome import Outcome
from cosimdb.evaluate.ranking import recalls_at
from cosimdb.evaluate.ratios import estimates
from cosimdb.taxonomy import Taxonomy


def by_familiarity(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """A known text is one that the store holds, and so gets its stored labels."""
    parts = {
        texts: [o for o in outcomes if bool(o.answer.get("known")) == known]
        for texts, known in (("new", False), ("known", True))
    }
    return [{"texts": texts, **_figures(part, part)} for texts, part in parts.items() if part]


def by_branch(outcomes: Sequence[Outcome], taxonomy: Taxonomy) -> list[dict[str, Any]]:
    """The least accurate first. Precision is that of the answers which were filed into it."""
    belonging, filed = defaultdict(list), defaultdict(list)
    for outcome in outcomes:
        for branch in _branches(outcome.truth, taxonomy):
            belonging[branch].append(outcome)
        for branch in _branches(outcome.answer["labels"][:1], taxonomy):
            filed[branch].append(outcome)
    rows = [
        {"branch": it, "name": taxonomy.name(it), **_figures(belonging[it], filed[it])}
        for it in sorted(belonging.keys() | filed.keys())
    ]
    # By the top of the interval, so that a branch is not called weak for one unlucky document.
    return sorted(rows, key=lambda row: row["intervals"].get("accuracy", (2, 2))[1])


def _figures(belonging: Sequence[Outcome], filed: Sequence[Outcome]) -> dict[str, Any]:
    answers = [o.answer["labels"][0] in o.truth for o in filed if o.answered]
    figures = estimates(
        accuracy=[o.right for o in belonging],
        recall_at_5=recalls_at(belonging, 5),
        precision=answers,
        coverage=[o.answered for o in belonging],
    )
    return {"documents": len(belonging), "answers": len(answers), **figures}


def _branches(categories: Iterable[str], taxonomy: Taxonomy) -> set[str]:
    lineages = (taxonomy.lineage(it) for it in categories if it in taxonomy)
    return {above for lineage in lineages for above in lineage if not taxonomy.parents(above)}
