"""All the measures at once."""

from collections.abc import Mapping, Sequence
from typing import Any

from cosimdb.errors import CosimError
from cosimdb.evaluate import breakdown, confidence, label_sets, parts, ranking
from cosimdb.evaluate.hierarchical import Distances, hierarchical_overlap, tree_error
from cosimdb.evaluate.outcome import Outcome
from cosimdb.evaluate.ratios import Overlap, estimates, mean
from cosimdb.taxonomy import Taxonomy

RANKS = (1, 3, 5)


def summarise(
    outcomes: Sequence[Outcome],
    taxonomy: Taxonomy,
    sizes: Mapping[str, int],
    precision: float | None = None,
) -> dict[str, Any]:
    """The figures that docs/measures.md defines, ready for JSON.

    `sizes` counts each category's training documents. `precision` is the one that the
    answers were asked to keep to, if any.
    """
    if not outcomes:
        raise CosimError("there is nothing to evaluate. Give a file of labelled documents.")
    distances = Distances(taxonomy)
    model = outcomes[0].answer.get("model")
    main = estimates(
        accuracy=[o.right for o in outcomes],
        recall_at_5=ranking.recalls_at(outcomes, 5),
        **(confidence.delivered(outcomes, distances) if precision is not None else {}),
    )
    summary: dict[str, Any] = {
        **({} if model is None else {"model": model}),
        "documents": len(outcomes),
        "known": sum(bool(o.answer.get("known")) for o in outcomes),
        "unknown_labels": sum(label not in taxonomy for o in outcomes for label in set(o.truth)),
        "accuracy": main.pop("accuracy"),
        "recall_at_5": main.pop("recall_at_5"),
        **_named("macro", label_sets.macro(outcomes)),
        "tree_error": tree_error(outcomes, distances),
        **_named("micro", label_sets.micro(outcomes)),
        **{f"precision_at_{k}": ranking.precision_at(outcomes, k) for k in RANKS},
        **{f"ndcg_at_{k}": ranking.ndcg_at(outcomes, k) for k in RANKS},
        "f1_at_5": ranking.f1_at(outcomes, 5),
        **_named("hierarchical", hierarchical_overlap(outcomes, distances)),
        "calibration_error": confidence.calibration_error(outcomes),
        "lost": mean(not o.reached for o in outcomes),
    }
    if precision is not None:
        summary["target_precision"] = precision
    return summary | {
        **main,
        "by_familiarity": parts.by_familiarity(outcomes),
        "by_branch": parts.by_branch(outcomes, taxonomy),
        "by_level": breakdown.by_level(outcomes, distances),
        "by_size": breakdown.by_size(outcomes, sizes),
    }


def _named(kind: str, overlap: Overlap) -> dict[str, Any]:
    return {f"{kind}_{name}": getattr(overlap, name) for name in ("f1", "precision", "recall")}
