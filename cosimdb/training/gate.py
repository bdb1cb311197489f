"""The gate: refuse labels that have slipped, and a model that is clearly worse than the last."""

import numpy as np

from cosimdb.errors import CosimError
from cosimdb.kernels import ragged
from cosimdb.model.calibration import RankedSample
from cosimdb.model.documents import Documents
from cosimdb.model.method import is_label
from cosimdb.model.model import Model
from cosimdb.store.database import Database
from cosimdb.store.documents import read_gold
from cosimdb.training.changes import Succession
from cosimdb.training.prequential import PrequentialTest
from cosimdb.training.validation import MOST_GOLD, rank_gold
from cosimdb.workers import Workers

# A model is clearly worse if it loses more accuracy than both of these. Lower values stop smaller
# mistakes, and more honest nights.
SMALLEST_LOSS = 0.03
STANDARD_ERRORS = 3

WAYS_OUT = (
    "`cosimdb rollback` undoes the latest change, and `cosimdb retrain --force` publishes the "
    "model all the same."
)


class WorseModelError(CosimError):
    """The new model was not published."""


def check_labels(test: PrequentialTest, database: Database) -> None:
    """Raise if the test of the old model showed that the new labels have slipped."""
    slip = test.slip
    if slip is None:
        return
    ((first,),) = database.rows("learn/read_id", key=int(test.keys[slip.first]))
    ((last,),) = database.rows("learn/read_id", key=int(test.keys[slip.last]))
    distance = "one row" if abs(slip.shift) == 1 else f"{abs(slip.shift)} rows"
    side = "below" if slip.shift > 0 else "above"
    raise WorseModelError(
        f"the labels of about {slip.last - slip.first + 1:,} new documents seem to have slipped: "
        f"from the id {first!r} to the id {last!r}, they fit the text {distance} {side} and not "
        "their own. They would make the model worse, so it was not published. Correct the file "
        f"and ingest it again, with --force if need be. {WAYS_OUT}"
    )


def check_model(
    old: Model,
    new: Model,
    new_gold: RankedSample,
    succession: Succession,
    database: Database,
    workers: Workers,
) -> None:
    """Raise if the new model is clearly worse on the held-out documents or on the gold sample.

    Both models are judged without their rules. Those are the user's word, whatever the labels say.
    """
    spared = _categories_of_new_practices(old.collection.documents, new.collection.documents)
    _compare(old.validation.model_alone, new.validation.model_alone, succession, spared, "held-out")
    if new_gold.size:
        gold = read_gold(database, MOST_GOLD)
        _, old_gold = rank_gold(old.collection, old.method, gold, workers)
        _compare(old_gold, new_gold, succession, spared, "gold")


def _categories_of_new_practices(before: Documents, now: Documents) -> np.ndarray:
    """Return the categories that have just taken over a text by a change of practice.

    Its copies can swamp a small category's other documents. People decided that, so it must pass.
    """
    rows = now.outdated[np.isin(now.keys[now.outdated], before.keys[before.outdated], invert=True)]
    if not len(rows):
        return rows
    new_copies = now.voters[np.isin(now.sorted_fingerprints, now.fingerprints[rows])]
    return now.labels.take(new_copies).items


def _compare(
    old: RankedSample, new: RankedSample, succession: Succession, spared: np.ndarray, which: str
) -> None:
    """Apply McNemar's test to the first answers for the documents that both samples have.

    If the models are as good, lost − gained has a mean of 0 and a variance of lost + gained.
    An answer is right by a document's old labels or by its new ones, so that honest corrections
    and revisions pass. A wrong answer with a category that had no documents before is not judged,
    and nor is a document of a `spared` category.
    """
    _, old_rows, new_rows = np.intersect1d(old.id_hashes, new.id_hashes, return_indices=True)
    old = old.take(old_rows)
    new = new.take(new_rows)
    labels = ragged.side_by_side([succession.of_labels(old.labels), new.labels])
    old_answers = succession.successors[old.ranking.categories[:, 0]]
    new_answers = new.ranking.categories[:, 0]
    was_right = is_label(old_answers, labels)
    is_right = is_label(new_answers, labels)
    is_judged = is_right | (new_answers < 0) | np.isin(new_answers, succession.had_documents)
    is_judged &= labels.keep(np.isin(labels.items, spared)).lengths == 0
    was_right = was_right[is_judged]
    is_right = is_right[is_judged]
    lost = np.count_nonzero(was_right & ~is_right)
    gained = np.count_nonzero(is_right & ~was_right)
    if lost - gained > max(SMALLEST_LOSS * len(is_right), STANDARD_ERRORS * np.sqrt(lost + gained)):
        raise WorseModelError(
            f"the new model is worse, and was not published: on the same {len(is_right):,} {which} "
            f"documents its accuracy is {is_right.mean():.1%}, and the current model's is "
            f"{was_right.mean():.1%}. Check the latest labels. {WAYS_OUT}"
        )
