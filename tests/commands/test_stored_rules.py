import json
import random

import pytest

import cosimdb
from cosimdb import CosimError
from cosimdb.records import Category, Rule
from cosimdb.store import last_input
from cosimdb.store.manifest import Manifest, _checksum
from tests import shop

HEADER = "rule,category,text,contains,field,value\n"
RULES = [
    Rule("never", "music", contains="paddle"),
    Rule("always", "kayak", text="sit-on-top"),
    Rule("only", "boats", field="Shop", value="harbour"),
]


def rules_of(store):
    return [Rule(*row.values()) for row in store.sql("FROM rules")]


def names(rules):
    return list(map(str, rules))


@pytest.fixture
def file(tmp_path):
    def write(*rows):
        path = tmp_path / "rules.csv"
        path.write_text(HEADER + "".join(f"{row}\n" for row in rows))
        return path

    return write


def test_rules_are_a_pending_change_until_a_retrain(store):
    assert store.ingest(rules=RULES)["summary"] == "Documents: none changed. Rules: 3 added."
    status = store.status()
    assert (status["rules"], status["pending"]["rules"], status["behind"]) == (3, True, True)
    assert store.retrain()["summary"] != "Nothing has changed."
    status = store.status()
    assert (status["rules"], status["pending"]["rules"], status["behind"]) == (3, False, False)
    assert store.ingest(rules=RULES)["summary"].endswith("Rules: none changed.")
    assert store.status() == status


def test_a_file_replaces_the_rules_and_keeps_its_order(store, file):
    store.ingest(rules=RULES)
    other = [Rule("never", "fruit", contains="oar"), *RULES[:0:-1]]
    report = store.ingest(rules=other)
    assert (report["rules_added"], report["rules_removed"], rules_of(store)) == (1, 1, other)
    assert "another order" in store.ingest(rules=other[::-1])["summary"]
    store.ingest(shop.documents(1, seed=1))
    assert rules_of(store) == other[::-1]
    assert "all 3 removed" in store.ingest(rules=file())["summary"]
    assert rules_of(store) == []


def test_a_category_is_found_as_a_label_is_also_among_those_of_the_same_call(empty, file):
    hierarchy = [Category("1", "Men"), Category("2/a", "Shoes", ("1",))]
    rules = file("only,Men,a,,,", "only,Men/Shoes,b,,,", "only,2/a,c,,,", "only,Hats,d,,,")
    rows = [shop.row("d", "cap", "Hats")]
    empty.ingest(rows, hierarchy=hierarchy, rules=rules, add_categories=True, path_separator="/")
    assert [rule.category for rule in rules_of(empty)] == ["1", "2/a", "2/a", "Hats"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("never,Kayak,,oar,,", "'Kayak' is not in the taxonomy. Is it 'kayak'"),
        ("never,cello,,oar,,", "'cello' is retired"),
        ("never,music,?!,,,", "has no word"),
        ("never,music,,--,,", "has no word"),
        ("never,music,sea kayak,kayak sea,,", "could never apply"),
        ("always,canoe,SIT - on - top,,shop_name,5.0", "contradicts .*kayak.* on line 2"),
        ("always,canoe,,Sea-Boat,,", "contradicts .*yacht.* on line 3"),
    ],
)
def test_a_bad_rule_stores_nothing(store, file, row, cause):
    store.revise([("cello", None)])
    before = shop.generation(store)
    rules = file("always,kayak,sit-on-top,,Shop Name,5", "always,yacht,,sea boat,,", row)
    with pytest.raises(CosimError, match=f"rules.csv, line 4: .*{cause}"):
        store.ingest([shop.row("new", "oar", "canoe")], rules=rules, add_categories=True)
    assert shop.generation(store) == before


def test_repeats_are_dropped_and_rules_that_differ_are_not(store, file):
    distinct = [
        *("always,kayak,sea boat,,,", "always,canoe,boat sea,,,", "always,yacht,,sea boat,,"),
        *("only,kayak,sea boat,,,", "only,canoe,sea boat,,,"),
        *("always,kayak,,,size,5", "always,canoe,,,size,05"),
    ]
    store.ingest(rules=file(*distinct, "ALWAYS,kayak,Sea  Boat,,,", *distinct))
    assert len(rules_of(store)) == len(distinct)


def test_a_dry_run_says_how_the_file_was_read(store, file, cli):
    ran = cli("ingest", store.path, "--rules", file("never,music,,oar,,"), "--dry-run")
    assert "rules.csv as csv" in ran.err and 'never music if the text contains "oar"' in ran.err
    assert "Rules: 1 added" in ran.err and rules_of(store) == []


def test_a_sheet_is_the_rules_only_when_no_documents_come(store, tmp_path):
    import pandas as pd

    book = tmp_path / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        for name in ("boats", "music"):
            rows = [{"rule": "never", "category": name, "text": "x"}]
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, index=False)
    with pytest.raises(CosimError, match="without documents, and --sheet"):
        store.ingest(book, rules=book, sheet="music")
    store.ingest(rules=book, sheet="music")
    assert rules_of(store) == [Rule("never", "music", "x")]


def test_the_same_documents_again_do_not_hide_other_rules(store, file, tmp_path, monkeypatch):
    monkeypatch.setattr(last_input, "FEWEST_BYTES", 0)
    documents = tmp_path / "documents.csv"
    documents.write_text("id,text,label\nnew,oar,canoe\n")
    store.ingest(documents)
    assert store.ingest(documents, rules=file("never,music,,oar,,"))["rules_added"] == 1
    again = store.ingest(documents, rules=tmp_path / "rules.csv")
    assert (again["rules_added"], again["understood"]) == (0, [])
    assert store.ingest(documents, rules=file("never,fruit,,oar,,"))["rules_added"] == 1
    assert store.ingest(rules=RULES)["rules_added"] == 3
    assert store.ingest(documents, rules=tmp_path / "rules.csv")["rules_added"] == 1


def test_an_export_restores_them_and_a_later_one_leaves_none_behind(store, tmp_path):
    backup = tmp_path / "backup"
    for number, rules in enumerate([RULES, RULES[:1], []]):
        store.ingest(rules=rules)
        store.export(backup)
        restored = cosimdb.open(tmp_path / f"restored-{number}")
        restored.ingest(backup, hierarchy=backup)
        assert rules_of(restored) == rules
    assert (backup / "rules.jsonl").read_text() == ""


def test_an_export_replaces_the_rules_of_a_store_in_use_only_if_asked(store, tmp_path, caplog):
    store.ingest(rules=RULES)
    store.export(tmp_path / "backup")
    store.ingest(rules=RULES[:1])
    store.ingest(tmp_path / "backup")
    assert rules_of(store) == RULES[:1] and f"--rules {tmp_path / 'backup'}" in caplog.text
    store.ingest(rules=tmp_path / "backup")
    assert rules_of(store) == RULES


def test_a_model_only_store_has_them(store, tmp_path):
    store.ingest(rules=RULES)
    store.retrain()
    store.export(tmp_path / "model", model_only=True)
    assert rules_of(cosimdb.open(tmp_path / "model")) == RULES


def test_a_rollback_undoes_them_pending_learnt_or_revised(store):
    store.ingest(rules=RULES)
    store.retrain()
    for retrains in (False, True):
        for change in (lambda: store.ingest(rules=[]), lambda: store.revise([("kayak", "k")])):
            change()
            if retrains:
                store.retrain()
            assert rules_of(store) != RULES
            assert not store.rollback()["behind"]
            assert rules_of(store) == RULES


def test_a_repair_keeps_them(store):
    store.ingest(rules=RULES)
    (store.path / "current/manifest.json").write_text("{")
    store.retrain(full=True)
    assert rules_of(store) == RULES


def test_a_manifest_without_the_key_is_read(tmp_path):
    path = tmp_path / "manifest.json"
    Manifest().write(path)
    saved = json.loads(path.read_text())
    del saved["rules_changed"], saved["checksum"]
    path.write_text(json.dumps(saved | {"checksum": _checksum(saved)}))
    assert not Manifest.read(path).behind


def test_a_revision_moves_all_rules_at_once(store):
    store.ingest(rules=[Rule("always", "kayak", "a"), Rule("never", "canoe", "b")])
    store.retrain()
    report = store.revise([("kayak", "canoe"), ("canoe", "kayak")])
    assert rules_of(store) == [Rule("always", "canoe", "a"), Rule("never", "kayak", "b")]
    assert "Rules" not in report["summary"] and store.status()["pending"]["rules"]


def test_a_split_shares_restrictions_and_drops_answers(store):
    answers = [Rule("always", "kayak", f"text {number}") for number in range(5)]
    store.ingest(rules=[*answers, Rule("only", "kayak", "b")])
    report = store.revise([("kayak", "kayak"), ("kayak", "k2")])
    assert rules_of(store) == [Rule("only", "kayak", "b"), Rule("only", "k2", "b")]
    assert report["revised_rules"] == {"removed": names(answers), "widened": [], "narrowed": []}
    assert str(answers[0]) in report["summary"] and str(answers[4]) not in report["summary"]


def test_the_rules_of_retired_emptied_and_deprecated_categories_go(store):
    rules = [Rule("never", category, "a") for category in ("piano", "music", "melon", "boats")]
    store.ingest(rules=rules)
    report = store.revise([(leaf, None) for leaf in shop.DEPARTMENTS["music"]])
    assert report["revised_rules"]["removed"] == names(rules[:2])
    report = store.ingest(hierarchy=[Category("melon", retired=True)])
    assert report["revised_rules"]["removed"] == [str(rules[2])]
    assert str(rules[2]) in report["summary"] and rules_of(store) == rules[3:]


def test_a_change_in_what_a_restriction_covers_is_reported(store):
    rules = [Rule("never", category, "a") for category in ("kayak", "boats", "fruit", "music")]
    store.ingest(rules=[*rules, Rule("never", "canoe", "A"), Rule("always", "kayak", "b")])
    report = store.revise([("canoe", "kayak"), ("apple", "piano")])
    assert report["revised_rules"] == {
        "removed": [],
        "widened": names([rules[0], rules[3], Rule("never", "canoe", "A")]),
        "narrowed": [str(rules[2])],
    }
    assert "now cover more categories: 3" in report["summary"]
    assert rules_of(store) == [*rules, Rule("always", "kayak", "b")]


@pytest.mark.parametrize("seed", range(3))
def test_after_any_revisions_the_rules_would_be_ingested_unchanged(empty, seed):
    draw = random.Random(seed)
    ids = [*shop.DEPARTMENTS, *(leaf for _, leaf in shop.EDGES)]
    rules = [Rule(draw.choice(["never", "only"]), id, draw.choice("ab")) for id in ids]
    empty.ingest(hierarchy=shop.EDGES, rules=rules + [Rule("always", id, id) for id in ids])
    for _ in range(2):
        leaves = shop.column(empty, "SELECT id FROM categories WHERE level = 2 ORDER BY id")
        moves = {old: draw.sample([*leaves, "x"], draw.randrange(3)) for old in leaves[::2]}
        empty.revise(moves, force=True)
        assert empty.ingest(rules=rules_of(empty))["summary"].endswith("Rules: none changed.")
