"""Hold back a model that is clearly worse than the one before it, on the same documents."""

import numpy as np

from cosimdb.categories import Categories
from cosimdb.errors import CosimError
from cosimdb.kernels import ragged
from cosimdb.model.calibration import Sample

SMALLEST_LOSS, STANDARD_ERRORS = 0.03, 3


class WorseModelError(CosimError):
    """The new model was not published."""


def check_gate(old: Sample, before: Categories, new: Sample, now: Categories, which: str) -> None:
    """An answer is right by a document's old labels or by its new ones, so that honest
    corrections and revisions pass. One that goes to a category which is new is not judged."""
    _, earlier, later = np.intersect1d(old.draws, new.draws, return_indices=True)
    had_documents = {before.ids[n] for n in np.flatnonzero(before.documents).tolist()}
    outcomes = []
    for (was, first_labels), (answer, labels) in zip(
        _named(old, earlier, before), _named(new, later, now), strict=True
    ):
        truth = first_labels | labels
        if answer is None or answer in truth or answer in had_documents:
            outcomes.append((was in truth, answer in truth))
    lost, gained = outcomes.count((True, False)), outcomes.count((False, True))
    if lost - gained > max(SMALLEST_LOSS * len(outcomes), STANDARD_ERRORS * np.sqrt(lost + gained)):
        then, after = np.mean(outcomes, axis=0)
        raise WorseModelError(
            f"the new model is worse, and was not published: on the same {len(outcomes):,} {which} "
            f"documents its accuracy is {after:.1%}, and the current model's is {then:.1%}. Check "
            "the latest labels. `cosimdb rollback` undoes the latest change, and "
            "`cosimdb retrain --force` publishes the model all the same."
        )


def _named(
    sample: Sample, rows: np.ndarray, categories: Categories
) -> list[tuple[str | None, set[str | None]]]:
    """Each document's first answer and labels, by id."""
    ids, labels = [*categories.ids, None], ragged.as_lists(ragged.take(sample.labels, rows))
    firsts = sample.ranking.categories[rows, 0].tolist()
    return [(ids[first], {ids[n] for n in own}) for first, own in zip(firsts, labels, strict=True)]
