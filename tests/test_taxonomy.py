import pytest

from cosimdb import InputError
from cosimdb.records import Category
from cosimdb.taxonomy import MAX_DEPTH, Taxonomy


def test_a_later_record_changes_only_the_fields_that_it_gives():
    taxonomy = Taxonomy([Category("k", "Kayaks", ("a",)), Category("k", parents=("b",))])
    assert (taxonomy.name("k"), taxonomy.parents("k")) == ("Kayaks", ("b",))
    assert "a" in taxonomy and taxonomy.children("a") == []


def test_a_lineage_takes_every_parent_and_a_path_the_first():
    taxonomy = Taxonomy(
        [Category("shoes", parents=("women", "men")), Category("men", None, ("all",))]
    )
    assert taxonomy.lineage("shoes") == {"shoes", "men", "women", "all"}
    assert taxonomy.path("shoes") == ["all", "men", "shoes"]


def test_a_category_cannot_be_its_own_parent():
    with pytest.raises(InputError, match="cycle: a > a"):
        Taxonomy([Category("a", parents=("a",))])


def test_a_chain_that_is_too_deep_is_refused():
    with pytest.raises(InputError, match="levels deep"):
        Taxonomy(Category(str(n + 1), parents=(str(n),)) for n in range(MAX_DEPTH))
