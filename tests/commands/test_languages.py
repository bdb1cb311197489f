import random

import pytest

import cosimdb
from cosimdb import CosimError
from tests import shop
from tests.shop import row

ENGLISH = {"1": "Boats", "2": "Boats > Kayaks", "3": "Boats > Oars", "4": "Tents", "5": "Golf"}
GERMAN = {"1": "Boote", "2": "Boote > Kajaks", "3": "Boote > Ruder", "4": "Zelte", "5": "Golf"}
UNCHANGED = "Documents: none changed."
SKOS = "@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n"


def write_paths(path, paths):
    path.write_text("".join(f"{id} - {steps}\n" for id, steps in paths.items()))
    return path


@pytest.fixture
def english(tmp_path):
    return write_paths(tmp_path / "first.txt", ENGLISH)


@pytest.fixture
def german(tmp_path):
    return write_paths(tmp_path / "second.txt", GERMAN)


@pytest.fixture
def both(empty, english, german):
    empty.ingest(hierarchy=english, language="en")
    empty.ingest(names=german, language="de")
    return empty


def called(store, id):
    """The shown name, and then the others."""
    (found,) = store.sql("SELECT name, synonyms FROM categories WHERE id = ?", [id])
    return [found["name"], *found["synonyms"]]


def everything(store):
    return [store.sql(f"FROM {table} ORDER BY ALL") for table in ("categories", "wordings")]


@pytest.mark.parametrize("first_language", [None, "en"])
@pytest.mark.parametrize("option", ["names", "hierarchy"])
def test_a_second_language_adds_to_the_first(empty, english, german, option, first_language):
    empty.ingest(hierarchy=english, language=first_language)
    with pytest.raises(CosimError, match=r"replace 4 names.*'Boats' by 'Boote'.*--language"):
        empty.ingest(**{option: german})
    empty.ingest(**{option: german}, language="de")
    assert called(empty, "4") == ["Zelte", "Tents"]
    for source in (english, german):
        assert empty.ingest(**{option: source})["summary"] == UNCHANGED


def test_a_tag_with_a_region_and_one_without_are_one_language(empty, english, tmp_path):
    empty.ingest(hierarchy=english, language="en-US")
    renamed = write_paths(tmp_path / "renamed.txt", ENGLISH | {"4": "Shelters"})
    empty.ingest(hierarchy=renamed, language="en")
    assert called(empty, "4") == ["Shelters"]


def test_the_model_and_labels_know_both(both):
    labels = ["Kayaks", "Kajaks", "Boats > Kayaks", "Boote > Kajaks"]
    both.ingest([row(label, "x", label) for label in labels])
    assert list(shop.labels_of(both).values()) == [["2"]] * 4
    both.retrain()
    assert [shop.first(both, text) for text in ("tents", "zelte")] == ["4", "4"]


def test_evaluate_and_only_take_names_in_any_language(both):
    both.retrain()
    assert both.evaluate([row("a", "kayaks", "Boats > Kayaks")])["accuracy"] == 1
    assert both.classify_text("kayaks tents", only=["Boats"])["labels"] == ["2"]


def test_an_answer_is_still_the_models_after_a_switch_of_language(both, tmp_path, cli):
    both.retrain()
    cli("classify", both.path, "--text", "kayaks", "-o", tmp_path / "answers.csv")
    both.ingest(language="en")
    assert both.ingest(tmp_path / "answers.csv", label_columns=["category"])["own_answers"] == 1


def test_a_name_that_means_two_things_is_no_label(both):
    both.ingest(names={"3": "Tents"}, language="de")
    with pytest.raises(CosimError, match="fits 2 categories"):
        both.ingest([row("a", "x", "Tents")])


def test_the_shown_language_is_switched_alone_or_with_any_file(both, english, german):
    both.ingest(language="EN")
    assert shop.column(both, "SELECT path FROM categories WHERE id = '2'") == [["Boats", "Kayaks"]]
    assert both.ingest(names=german)["summary"] == UNCHANGED
    both.ingest(hierarchy=english, language="de")
    assert called(both, "4") == ["Zelte", "Tents"]
    both.ingest([row("a", "x", "4")], gold=True, language="en-GB")
    assert both.ingest(names=german)["summary"] == UNCHANGED
    assert called(both, "4") == ["Tents", "Zelte"]


def test_names_that_came_with_no_language_can_be_shown_again(empty, english, german):
    empty.ingest(hierarchy=english)
    empty.ingest(names=german, language="de")
    with pytest.raises(CosimError, match=r"no names in 'en', only in 'de' and 'und'.*--names"):
        empty.ingest(language="en")
    empty.ingest(language="und")
    assert called(empty, "4") == ["Tents", "Zelte"]
    empty.ingest(names=english, language="en")
    assert shop.column(empty, "SELECT DISTINCT language FROM wordings ORDER BY 1") == ["de", "en"]


def test_a_rename_replaces_the_name_in_its_own_language(both, english):
    report = both.ingest(hierarchy=write_paths(english, ENGLISH | {"4": "Shelters"}))
    assert called(both, "4") == ["Zelte", "Shelters"]
    assert "Renamed: 1, such as 'Tents' to 'Shelters'." in report["understood"]
    with pytest.raises(CosimError, match=r"'de' and 'en'.*Name it with --language"):
        both.ingest(names={"4": "Tipis"})
    both.ingest(names={"4": "Tipis"}, language="de")
    assert called(both, "4") == ["Tipis", "Shelters"]


def test_names_that_both_languages_share_do_not_say_which_is_renamed(both):
    for language in ("en", "de"):
        both.ingest(names={"6": "Tennis"}, language=language)
    assert both.ingest(names={"5": "Golf", "6": "Tennis"})["summary"] == UNCHANGED
    with pytest.raises(CosimError, match="cannot be told"):
        both.ingest(names={"4": "Shelters", "5": "Golf", "6": "Tennis"})


def test_in_one_language_a_few_are_renamed_freely_and_most_by_force(empty, english, german):
    empty.ingest(hierarchy=english)
    empty.ingest(names={"4": "Shelters"})
    empty.ingest(names={id: path.split()[-1].upper() for id, path in ENGLISH.items()})
    assert called(empty, "4") == ["TENTS"]
    empty.ingest(names=german, force=True)
    assert called(empty, "4") == ["Zelte"] and not empty.sql("FROM wordings")


def test_a_translation_under_the_first_languages_tag_is_refused(empty, english, german):
    empty.ingest(hierarchy=english, language="en")
    with pytest.raises(CosimError, match="replace 4 names in 'en'"):
        empty.ingest(names=german, language="en")


@pytest.mark.parametrize("language", [None, "de"])
def test_names_beside_a_hierarchy_are_shown_and_its_own_are_kept(empty, english, german, language):
    empty.ingest(hierarchy=english, names=german, language=language)
    assert called(empty, "4") == ["Zelte", "Tents"]
    assert empty.ingest(hierarchy=english, names=german, language=language)["summary"] == UNCHANGED
    assert empty.ingest(hierarchy=english)["summary"] == UNCHANGED
    empty.ingest(hierarchy=english, language="en")
    assert called(empty, "4") == ["Tents", "Zelte"]


def test_each_language_has_its_own_synonyms_and_description(empty):
    first = [{"id": "4", "name": "Tents", "synonyms": "tipis", "description": "For camping."}]
    second = [{"id": "4", "name": "Zelte", "synonyms": "Jurten", "description": "Zum Zelten."}]
    empty.ingest(names=first)
    empty.ingest(names=second, language="de")
    assert empty.ingest(names=first)["summary"] == UNCHANGED
    empty.ingest(names=[first[0] | {"synonyms": "yurts"}])
    assert called(empty, "4") == ["Zelte", "Jurten", "Tents", "yurts"]
    descriptions = shop.column(empty, "SELECT description FROM categories")
    assert descriptions == ["Zum Zelten.\nFor camping."]


@pytest.mark.parametrize(
    ("suffix", "template"),
    [
        ("ttl", SKOS + '<u:4> a s:Concept; s:prefLabel "{1}"@{0} .'),
        ("csv", "id,label_{0}\nu:4,{1}\n"),
    ],
)
def test_a_file_may_say_its_own_language(empty, tmp_path, suffix, template):
    files = {language: tmp_path / f"{language}.{suffix}" for language in ("fi", "de")}
    for language, name in (("fi", "teltat"), ("de", "Zelte")):
        files[language].write_text(template.format(language, name))
        empty.ingest(names=files[language])
    assert called(empty, "u:4") == ["teltat", "Zelte"]
    empty.ingest(language="de")
    assert empty.ingest(names=files["fi"])["summary"] == UNCHANGED


def test_a_category_that_a_label_adds_is_named_in_the_shown_language(both):
    both.ingest([row("a", "x", "Boote > Segel")], add_categories=True)
    both.ingest(names={"Boote > Segel": "Segelboote"}, language="de")
    assert called(both, "Boote > Segel") == ["Segelboote"]


def test_an_export_and_a_rollback_keep_every_language(both, english, tmp_path):
    both.ingest([row("a", "x", "2")], names={"4": "Tentes"}, language="fr")
    both.revise([("3", None)])
    both.export(tmp_path / "backup")
    restored = cosimdb.open(tmp_path / "restored")
    restored.ingest(hierarchy=tmp_path / "backup")
    restored.ingest(tmp_path / "backup")
    before = everything(both)
    assert everything(restored) == before
    assert restored.ingest(hierarchy=english)["summary"] == UNCHANGED
    both.ingest(language="de")
    both.rollback()
    assert both.ingest(hierarchy=english)["summary"] == UNCHANGED
    assert everything(both) == before


def test_a_model_only_export_has_every_language(both, tmp_path):
    both.retrain()
    both.export(tmp_path / "model", model_only=True)
    assert everything(cosimdb.open(tmp_path / "model")) == everything(both)


def test_a_revision_takes_every_language_along(both, english):
    edition = {"1": "Boats", "20": "Boats > Sea kayaks", "5": "Golf"}
    both.revise([("2", "20"), ("3", None), ("4", None)], hierarchy=write_paths(english, edition))
    assert called(both, "20") == ["Kajaks", "Sea kayaks"]
    with pytest.raises(CosimError, match="retired"):
        both.ingest([row("a", "x", "Tents")], add_categories=True)
    both.revise([("4", "4")])
    assert called(both, "4") == ["Zelte", "Tents"]


def test_only_another_name_in_the_same_language_brings_a_retired_id_back(empty, english, german):
    empty.ingest(hierarchy=english)
    empty.revise([("4", None)])
    empty.revise([("5", "6")], names=german, language="de")
    assert not empty.sql("FROM categories WHERE id = '4'")
    empty.ingest(hierarchy=english, language="en")
    empty.revise([("6", "7")], names={"4": "Stoves"}, language="en")
    assert called(empty, "4") == ["Stoves"]


def test_a_new_edition_renames_what_it_moves_but_does_not_translate_the_rest(
    empty, english, german
):
    empty.ingest(hierarchy=english)
    with pytest.raises(CosimError, match="replace 4 names"):
        empty.revise([("5", "6")], names=german)
    empty.revise([("2", "3"), ("3", "4"), ("4", "2")], names={id: f"New {id}" for id in "234"})
    assert called(empty, "4") == ["New 4"]


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_each_language_has_the_names_of_its_last_file(empty, seed):
    draw = random.Random(seed)
    files = {tag: {str(id): f"{tag} {id}" for id in range(6)} for tag in ("en", "de", "fr")}
    seen = set()
    for night in range(8):
        tag = draw.choice(list(files))
        files[tag][draw.choice("012345")] = f"{tag} night {night}"
        if tag not in seen or draw.random() < 0.3:
            shown = language = tag
        else:
            language = None
        seen.add(tag)
        empty.ingest(names=files[tag], language=language)
        name, *others = called(empty, "3")
        assert name == files[shown]["3"]
        assert {name, *others} == {files[tag]["3"] for tag in seen}
