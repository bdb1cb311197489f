import csv
import json
import tracemalloc
from collections import Counter

import pyarrow.parquet
import pytest

import cosimdb
from cosimdb import CosimError
from cosimdb.commands import classify
from tests import shop, topics

COLUMNS = ["category", "name", "count", "estimate", "low", "high"]


def survey(count, seed=1):
    """Real input, in which what the store files under 100 to 104 is now coded 139."""
    rows = topics.documents(count, seed=seed)
    for number, row in enumerate(rows):
        row["weight"] = 1 + number % 5
        if row["labels"][0] < "105":
            row["labels"] = ["139"]
    return rows


def column(totals, name):
    return {row["category"]: row[name] for row in totals}


def nonzero(totals, name):
    return {category: value for category, value in column(totals, name).items() if value}


def true_totals(rows, weighted=False):
    sums = Counter()
    for row in rows:
        for label in row["labels"] or [None]:
            sums[label] += row["weight"] if weighted else 1
    return sums


def assert_counts_alone(totals, reason, caplog):
    assert sum(column(totals, "count").values()) > 0
    assert {(row["estimate"], row["low"], row["high"]) for row in totals} == {(None, None, None)}
    assert "plain counts" in caplog.text and reason in caplog.text


def test_with_no_gold_the_answers_are_counted(library, caplog):
    rows = [*survey(30), {"id": "blank", "text": ""}]
    totals = library.totals(rows)
    answered = Counter((answer["labels"] or [None])[0] for answer in library.classify(rows))
    assert nonzero(totals, "count") == answered
    assert set(column(totals, "count")) == {*topics.IDS, None}
    assert list(totals[-1].values())[:3] == [None, "(none)", 1]
    assert totals[0]["count"] == max(answered.values())
    assert_counts_alone(totals, "the store has none", caplog)


@pytest.mark.parametrize("weight_column", [None, "weight"])
def test_the_gold_sample_corrects_the_counts(library, caplog, weight_column):
    rows = survey(3000)
    library.ingest(survey(500, seed=2), gold=True)
    truth = true_totals(rows, weighted=bool(weight_column))
    for _ in ("before", "after"):
        totals = library.totals(rows, weight_column=weight_column)
        largest = totals[0]
        assert largest["category"] == "139"
        assert largest["count"] < 0.3 * truth["139"]
        assert largest["estimate"] == pytest.approx(truth["139"], rel=0.25)
        assert sum(row["low"] <= truth[row["category"]] <= row["high"] for row in totals) >= 39
        assert sum(column(totals, "estimate").values()) == pytest.approx(truth.total(), abs=1)
        library.retrain()
    assert "500, of which 0 are rows" in caplog.text and "this kind of input" in caplog.text
    assert "does not look like" not in caplog.text


def test_rows_that_are_gold_count_under_their_true_labels(library, caplog):
    rows = survey(60)
    rows[0]["labels"] = []
    rows[1]["labels"] = ["110", "120"]
    rows[2]["labels"] = ["new"]
    library.ingest(rows, gold=True, add_categories=True)
    totals = library.totals(rows)
    for name in ("estimate", "low", "high"):
        assert nonzero(totals, name) == true_totals(rows)
    assert column(totals, "count")["new"] == 0
    assert "60, of which 60 are rows" in caplog.text


def test_a_gold_document_stands_for_one_row_with_its_id_and_text(library, caplog):
    gold = survey(60)
    library.ingest(gold, gold=True)
    same_ids = [row | {"text": f"{row['text']} again"} for row in gold[10:]]
    library.totals(gold[:10] * 2 + same_ids)
    assert "60, of which 10 are rows" in caplog.text


def test_the_rows_that_the_queue_drew_bring_their_weights(library, caplog):
    rows = survey(1200)
    unlabelled = [{key: row[key] for key in ("id", "text", "weight")} for row in rows]
    library.classify(unlabelled, queue=True)
    library.retrain()
    labels = {row["id"]: row["labels"] for row in rows}
    drawn = library.audit("random")
    checked = [shop.row(row["id"], row["text"], *labels[row["id"]]) for row in drawn]
    library.ingest(checked, gold=True)
    assert library.totals(unlabelled, weight_column="weight")[0]["category"] == "139"
    assert f"{len(drawn)}, of which {len(drawn)} are rows" in caplog.text
    assert library.totals(survey(1200, seed=2), weight_column="weight")[0]["estimate"]


def test_gold_that_fits_no_category_is_estimated_on_the_last_line(library):
    def with_strays(seed):
        rows = topics.documents(800, seed=seed)
        return [row | {"labels": []} if n % 4 == 0 else row for n, row in enumerate(rows)]

    library.ingest(with_strays(2), gold=True)
    last = library.totals(with_strays(3))[-1]
    assert (last["category"], last["count"]) == (None, 0)
    assert last["estimate"] == pytest.approx(200, rel=0.1)


def test_at_a_level_a_category_counts_under_its_first_parent_and_only_once(empty):
    edges = [("boats", "kayak"), ("boats", "canoe"), ("boats", "wetsuit"), ("wear", "wetsuit")]
    empty.ingest(hierarchy=[*edges, ("wear", "hat")])
    names = ["kayak", "canoe", "wetsuit", "hat"]
    empty.ingest([shop.row(f"{name} {n}", f"{name} x{n}", name) for name in names for n in (1, 2)])
    empty.retrain()
    labels = [["kayak", "canoe"], ["wetsuit"], ["hat"]] * 10
    rows = [shop.row(str(n), f"{ids[0]} y{n}", *ids) for n, ids in enumerate(labels)]
    empty.ingest(rows, gold=True)
    totals = empty.totals([row["text"] for row in rows], level=1)
    assert column(totals, "count") == {"boats": 20, "wear": 10, None: 0}
    assert column(totals, "estimate") == column(totals, "count")


def test_too_little_gold_corrects_nothing(library, caplog):
    library.ingest(survey(29, seed=2), gold=True)
    assert_counts_alone(library.totals(survey(50)), "the store has 29", caplog)


def test_a_model_only_store_counts(library, tmp_path, caplog):
    library.ingest(survey(50, seed=2), gold=True)
    library.retrain()
    library.export(tmp_path / "model", model_only=True)
    totals = cosimdb.open(tmp_path / "model").totals(survey(50))
    assert column(totals, "count") == column(library.totals(survey(50)), "count")
    assert_counts_alone(totals, "model-only", caplog)


def test_gold_that_the_model_has_learnt_waits_for_a_retrain(library, caplog):
    library.ingest(topics.documents(50), gold=True)
    assert_counts_alone(library.totals(survey(50)), "has learnt", caplog)
    library.retrain()
    assert library.totals(survey(50))[0]["estimate"]


@pytest.mark.parametrize("pairs", [[("110", "new")], [("110", "118"), ("118", "110")]])
def test_a_revised_taxonomy_waits_for_a_retrain(library, caplog, pairs):
    library.ingest(survey(50, seed=2), gold=True)
    library.revise(pairs)
    assert_counts_alone(library.totals(survey(50)), "revised", caplog)
    library.rollback()
    assert library.totals(survey(50))[0]["estimate"]
    library.revise(pairs)
    library.retrain()
    library.ingest(survey(5, seed=3), gold=True)
    assert library.totals(survey(50))[0]["estimate"]


def test_a_moved_category_waits_for_a_retrain(library, caplog):
    library.ingest(survey(50, seed=2), gold=True)
    library.ingest(hierarchy=[{"id": "100", "parents": ["5"]}], force=True)
    assert_counts_alone(library.totals(survey(50), level=1), "revised", caplog)


def test_gold_that_lost_its_label_is_warned_of(library, caplog):
    gold = survey(100, seed=2)
    library.ingest(gold, gold=True)
    library.revise([("139", "a"), ("139", "b")])
    library.retrain()
    library.totals(survey(50))
    assert f"filed again, and are left out: {true_totals(gold)['139']}." in caplog.text


def test_gold_from_other_input_is_warned_of(library, caplog):
    library.ingest(survey(300, seed=2), gold=True)
    library.totals(topics.documents(300, seed=3, ids=["120"]))
    assert "does not look like this input" in caplog.text and "answers '120'" in caplog.text


def test_rules_read_the_columns_of_gold_documents_too(library, caplog):
    def in_ports(rows):
        return [row | {"labels": ["120"], "sector": "port"} for row in rows]

    library.ingest(
        rules=[{"rule": "always", "category": "120", "field": "sector", "value": "port"}]
    )
    library.ingest(in_ports(survey(100, seed=2)), gold=True)
    library.retrain()
    assert nonzero(library.totals(in_ports(survey(300))), "estimate") == {"120": 300}
    assert "only one has" not in caplog.text
    library.totals(survey(300), field_columns=["weight"])
    assert "only one has 'sector', 'weight'" in caplog.text


def test_gold_without_weights_is_left_out_unless_its_rows_have_them(library, caplog):
    rows = survey(100)
    library.ingest([shop.row(row["id"], row["text"], *row["labels"]) for row in rows], gold=True)
    totals = library.totals(survey(50, seed=2), weight_column="weight")
    assert_counts_alone(totals, "with a weight above 0 in 'weight'", caplog)
    totals = library.totals(rows[:60], weight_column="weight")
    assert nonzero(totals, "estimate") == true_totals(rows[:60], weighted=True)
    assert "no weight in 'weight', and are left out: 40." in caplog.text


def test_gold_documents_count_by_their_weights(library):
    gold = survey(400, seed=2)
    light = [row | {"weight": 0.001} if row["labels"] == ["139"] else row for row in gold]
    library.ingest(light, gold=True)
    totals = library.totals(survey(1000), weight_column="weight")
    assert column(totals, "estimate")["139"] < 1.1 * column(totals, "count")["139"]


def write_weights(path, weights):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(number, "kayak", weight) for number, weight in enumerate(weights)]
        csv.writer(file).writerows([("id", "text", "Final_Weight"), *rows])
    return path


@pytest.mark.parametrize("field_columns", [[], ["Final_Weight"]])
def test_weights_are_read_as_people_type_them(shops, tmp_path, field_columns):
    file = write_weights(tmp_path / "in.csv", ["1,5", ".25", " 2 ", "0", "1e3", "1.000,1", "007"])
    totals = shops["cosim"].totals(file, weight_column="final weight", field_columns=field_columns)
    assert nonzero(totals, "count") == {"kayak": 2010.85}


@pytest.mark.parametrize(
    ("weight", "cause"),
    [
        ("", "has no weight"),
        ("nan", "has no weight"),
        ("-2", "negative"),
        ("heavy", "not a number"),
        ("1,234", "may mean 1234 or 1.234"),
        ("1e999", "too large"),
    ],
)
def test_a_bad_weight_is_an_error_with_its_line(shops, cli, tmp_path, weight, cause):
    file = write_weights(tmp_path / "in.csv", [1, weight])
    code, out, err = cli("totals", shops["cosim"].path, file, "--weight-column", "Final_Weight")
    assert (code, out) == (1, "")
    assert "in.csv, line 3: " in err and cause in err


def test_a_weight_that_is_absent_or_of_the_wrong_type_is_an_error(library):
    with pytest.raises(CosimError, match=r"no column 'wieght'.* it has 'weight'"):
        library.totals(survey(5), weight_column="wieght")
    for weight in (True, [1]):
        with pytest.raises(CosimError, match="not a number"):
            library.totals([{"text": "a", "weight": weight}], weight_column="weight")
    library.ingest([*survey(40), shop.row("odd", "a", "100") | {"weight": -1}], gold=True)
    with pytest.raises(CosimError, match="the gold document 'odd': the weight -1"):
        library.totals(survey(5), weight_column="weight")


def test_the_command_reads_files_or_stdin_and_writes_any_format(library, cli, tmp_path):
    library.ingest(survey(100, seed=2), gold=True)
    lines = "".join(json.dumps(row) + "\n" for row in survey(80))
    file = tmp_path / "in.jsonl"
    file.write_text(lines)
    printed = cli("totals", library.path, stdin=lines)
    assert list(map(json.loads, printed.out.splitlines())) == library.totals(file)
    assert "this kind of input" in printed.err
    options = ["--level", 1, "--weight-column", "weight"]
    assert cli("totals", library.path, file, file, *options, "-o", tmp_path / "t.parquet").out == ""
    table = pyarrow.parquet.read_table(tmp_path / "t.parquet")
    assert table.column_names == COLUMNS
    assert table.to_pylist() == library.totals(file, file, level=1, weight_column="weight")
    assert (len(table), sum(table["count"].to_pylist())) == (9, 480)


def test_no_rows_total_nothing_and_no_source_is_an_error(library):
    library.ingest(survey(40), gold=True)
    assert not nonzero(library.totals([]), "high")
    with pytest.raises(CosimError, match="nothing to total"):
        library.totals()


def test_memory_does_not_grow_with_the_input(library, monkeypatch):
    monkeypatch.setattr(classify, "FIRST_BATCH", 200)
    monkeypatch.setattr(classify, "LARGEST_BATCH", 200)
    library.ingest(survey(40, seed=2), gold=True)
    rows = survey(1000)

    def peak_bytes(repeats):
        tracemalloc.start()
        library.totals(row for _ in range(repeats) for row in rows)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    library.totals(rows)
    assert peak_bytes(10) < 1.3 * peak_bytes(2)
