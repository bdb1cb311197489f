import numpy as np
import pytest

from cosimdb import CosimError
from tests import shop, topics

DEPARTMENT = {leaf: above for above, leaf in shop.EDGES}
ROWS = shop.vague_documents(3000, seed=1)


def test_a_higher_level_has_true_probabilities_of_its_own(vague):
    best = [answer["candidates"][0] for answer in vague.classify(ROWS, level=1)]
    right = [it["category"] == DEPARTMENT[r["labels"][0]] for it, r in zip(best, ROWS, strict=True)]
    assert np.mean([it["probability"] for it in best]) == pytest.approx(np.mean(right), abs=0.03)
    assert vague.evaluate(ROWS, level=1)["accuracy"] == pytest.approx(np.mean(right), abs=1e-3)


def test_a_higher_level_answers_more_at_the_same_precision(vague):
    top, leaves = (vague.evaluate(ROWS, precision=0.95, level=level) for level in (1, None))
    assert top["precision"] > 0.94 and top["coverage"] > leaves["coverage"] + 0.2


def test_a_level_below_the_leaves_gives_the_leaves(vague):
    assert vague.classify_text("kayak1 boats2", level=9) == vague.classify_text("kayak1 boats2")
    with pytest.raises(CosimError, match="counts from 1"):
        vague.classify_text("kayak1", level=0)


def test_a_root_that_holds_everything_is_never_backed_off_to(library):
    tops = [{"id": id, "parents": ["all"]} for id in set(topics.PARENTS.values())]
    library.ingest(hierarchy=tops, force=True)
    library.retrain()
    answers = library.classify(topics.documents(1000, seed=1), precision=0.9)
    given = {it["labels"][0] for it in answers if it["decision"] == "backed_off"}
    assert given and given <= set(topics.PARENTS.values())
