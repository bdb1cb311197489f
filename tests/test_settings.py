import pytest

from cosimdb import CosimError
from cosimdb.settings import Settings, parse_size, read_settings


def test_assignments_override_the_file(tmp_path):
    (file := tmp_path / "settings.toml").write_text('cost = 2\nterms = "pairs"\n')
    settings = Settings().changed(read_settings(file, ["cost = 1.5", "max-clusters=4"]))
    assert (settings.cost, settings.terms, settings.max_clusters) == (1.5, "pairs", 4)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("cost", "name=value"),
        ("cots=1", "Did you mean: cost"),
        ("cost=nan", "from 0 to 100"),
        ("cost=-1", "from 0 to 100"),
        ("shortlist=2.5", "whole number"),
        ("terms=all", "Choose from"),
    ],
)
def test_a_bad_setting_names_the_way_out(assignment, message):
    with pytest.raises(CosimError, match=message):
        Settings().changed(read_settings(None, [assignment]))


def test_only_the_fitted_settings_of_the_method_in_use_need_a_rebuild():
    changed = Settings().changed({"cost": 1, "iterations": 1, "drift": 1})
    assert changed.needs_rebuild(Settings()) == ["cost"]


def test_sizes_are_decimal_or_binary():
    assert [parse_size(size) for size in ("500mb", "2 GiB", 7)] == [500_000_000, 2 << 30, 7]


@pytest.mark.parametrize("name", ["feilds", "words", "words.sibling", "siblings", "feilds.values"])
def test_a_name_that_cannot_be_left_out_is_refused(store, name):
    before = store.status()["generation"]
    with pytest.raises(CosimError, match=rf"'{name}' is nothing.*fields.*words\.siblings"):
        store.retrain(settings={"without": f"words.size,{name}"})
    assert store.status()["generation"] == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"routes": 2}, "routes has no effect, because it belongs to the method paper"),
        ({"method": "paper", "cost": 1}, "cost has no effect"),
        ({"encoder_pooling": "cls"}, "this store has no encoder"),
        ({"without": "fields.values"}, "the model has no fields"),
    ],
)
def test_a_setting_with_no_effect_is_named_once(store, caplog, settings, message):
    store.retrain(settings=settings)
    store.retrain(settings=settings, full=True)
    (said,) = caplog.messages
    assert message in said


def test_settings_that_are_read_pass_quietly(store, caplog):
    store.retrain(settings={"without": "fields, words.siblings", "cost": 1})
    store.retrain(method="paper", settings={"routes": 2})
    assert not caplog.messages
