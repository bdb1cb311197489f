"""Which categories can be answers."""

import numpy as np
import pytest

from cosimdb.categories import Categories
from cosimdb.records import Category
from cosimdb.taxonomy import Taxonomy

BRANCHES = [f"b{number}" for number in range(40)]
LEAVES = [f"{branch}-{number}" for number in range(5) for branch in BRANCHES]
EVEN = [Category(leaf, parents=(leaf.split("-")[0],)) for leaf in LEAVES]
UNEVEN = EVEN + [Category(f"top{number}") for number in range(40)]


def answers(records, used=(), setting="auto", each=1):
    taxonomy = Taxonomy(records)
    ids = sorted(category.id for category in taxonomy)
    documents = np.array([each * (id in used) for id in ids], np.int32)
    categories = Categories.of(taxonomy, ids, documents, setting)
    return {ids[number] for number in np.flatnonzero(categories.answerable)}


@pytest.mark.parametrize(
    ("records", "used", "is_offered"),
    [
        (EVEN, [], False),
        ([*EVEN, Category("other")], [], False),
        (UNEVEN, [], True),
        (UNEVEN, LEAVES[:20], True),
        (UNEVEN, LEAVES[:60], False),
        (UNEVEN, LEAVES[:60] + BRANCHES[:1], False),
        (UNEVEN, LEAVES[:60] + BRANCHES[:6], True),
        (EVEN, LEAVES[:3] + BRANCHES[:2], False),
        (EVEN, LEAVES[:10] + BRANCHES[:3], True),
        (EVEN, LEAVES + BRANCHES[:4], False),
    ],
)
def test_auto_goes_by_the_shape_until_the_labels_say_more(records, used, is_offered):
    found = answers(records, used)
    assert (BRANCHES[-1] in found) == is_offered
    assert found >= {*LEAVES, *used}


def test_many_documents_in_a_few_leaves_do_not_decide():
    assert BRANCHES[-1] in answers(UNEVEN, LEAVES[:5], each=1000)


def test_labels_in_most_leaves_of_a_small_taxonomy_decide():
    small = [*EVEN[::40], Category("top1"), Category("top2")]
    assert "b0" in answers(small, ["b0-0", "top1"])
    assert "b0" not in answers(small, ["b0-0", "b0-1", "b0-2", "top1"])


def test_the_setting_overrules_the_shape_and_the_labels():
    assert answers(EVEN, LEAVES, "any") == {*LEAVES, *BRANCHES}
    assert answers(UNEVEN, BRANCHES[:9], "leaves") & set(BRANCHES) == set(BRANCHES[:9])


def test_a_root_that_holds_everything_is_no_answer():
    rooted = EVEN + [Category(branch, parents=("all",)) for branch in BRANCHES]
    assert answers(rooted, setting="any") == {*LEAVES, *BRANCHES}


def test_a_retired_category_is_no_answer():
    categories = Categories.of(Taxonomy(EVEN[:1]), ["b0", "b0-0", "gone"], np.zeros(3), "any")
    assert categories.answerable.tolist() == [False, True, False]
