"""The gate: refuse labels that have slipped, and a model that is clearly worse than the last."""

import numpy as np

from cosimdb.errors import CosimError
from cosimdb.kernels import ragged
from cosimdb.model.calibration import Sample
from cosimdb.model.method import hits
from cosimdb.model.model import Model
from cosimdb.store.database import Database
from cosimdb.training import validation
from cosimdb.training.pipeline import Fitted
from cosimdb.training.prequential import Trial
from cosimdb.workers import Workers

SMALLEST_LOSS, STANDARD_ERRORS = 0.03, 3
"""A model is clearly worse if it loses more accuracy than both of these."""
WAYS_OUT = (
    "`cosimdb rollback` undoes the latest change, and `cosimdb retrain --force` publishes the "
    "model all the same."
)


class WorseModelError(CosimError):
    """The new model was not published."""


def check_labels(trial: Trial, database: Database) -> None:
    """Refuse the new labels if the old model's trial showed that they have slipped."""
    if (slip := trial.slip) is None:
        return
    ((first,),) = database.rows("learn/read_id", key=int(trial.keys[slip.first]))
    ((last,),) = database.rows("learn/read_id", key=int(trial.keys[slip.last]))
    distance = "one row" if abs(slip.shift) == 1 else f"{abs(slip.shift)} rows"
    side = "below" if slip.shift > 0 else "above"
    raise WorseModelError(
        f"the labels of about {slip.last - slip.first + 1:,} new documents seem to have slipped: "
        f"from the id {first!r} to the id {last!r}, they fit the text {distance} {side} and not "
        "their own. They would make the model worse, so it was not published. Correct the file "
        f"and ingest it again, with --force if need be. {WAYS_OUT}"
    )


def check_model(
    old: Model, new: Fitted, successors: np.ndarray, database: Database, workers: Workers
) -> None:
    """Refuse the new model if it is clearly worse on the held-out documents or the gold sample.

    `successors` has each old category's number in the new model.
    """
    had_documents = successors[np.flatnonzero(old.collection.categories.documents)]
    held_out = _renumbered(old.measures.held_out, successors)
    _compare(held_out, new.model.measures.held_out, had_documents, "held-out")
    gold = validation.read_gold(database)
    if gold.labels:
        _, before = validation.rank_gold(old.collection, old.method, gold, workers)
        _compare(_renumbered(before, successors), new.gold, had_documents, "gold")


def _renumbered(sample: Sample, successors: np.ndarray) -> Sample:
    """Return an old model's sample with the new model's category numbers."""
    labels = sample.labels._replace(items=successors[sample.labels.items])
    labels = labels.keep(labels.items >= 0)
    ranking = sample.ranking._replace(categories=successors[sample.ranking.categories])
    return sample._replace(labels=labels, ranking=ranking)


def _compare(old: Sample, new: Sample, had_documents: np.ndarray, which: str) -> None:
    """Apply McNemar's test to the first answers for the documents that both samples have.

    An answer is right by a document's old labels or by its new ones, so that honest corrections
    and revisions pass. A wrong answer with a category that had no documents before is not judged.
    """
    _, old_rows, new_rows = np.intersect1d(old.draws, new.draws, return_indices=True)
    old = old.take(old_rows)
    new = new.take(new_rows)
    labels = ragged.side_by_side([old.labels, new.labels])
    answers = new.ranking.categories[:, 0]
    was_right = hits(old.ranking.categories[:, :1], labels)[:, 0]
    is_right = hits(answers[:, None], labels)[:, 0]
    judged = is_right | (answers < 0) | np.isin(answers, had_documents)
    was_right = was_right[judged]
    is_right = is_right[judged]
    lost = np.count_nonzero(was_right & ~is_right)
    gained = np.count_nonzero(is_right & ~was_right)
    if lost - gained > max(SMALLEST_LOSS * len(is_right), STANDARD_ERRORS * np.sqrt(lost + gained)):
        raise WorseModelError(
            f"the new model is worse, and was not published: on the same {len(is_right):,} {which} "
            f"documents its accuracy is {is_right.mean():.1%}, and the current model's is "
            f"{was_right.mean():.1%}. Check the latest labels. {WAYS_OUT}"
        )
