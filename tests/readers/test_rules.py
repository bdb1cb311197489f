import json
from decimal import Decimal

import pandas as pd
import pytest

from cosimdb.errors import InputError
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.rules import read_rule_rows, rule_value
from cosimdb.records import Rule

HEADER = "rule,category,text,contains,field,value\n"
RECORDS = [
    {"Category": "0110", "RULE": "Always", "Text": "ship's cook", "Notes": "from the index"},
    {"Category": "51", "RULE": "never", "Contains": "army", "Field": "Sector", "Value": 5},
]
RULES = [
    Rule("always", "0110", text="ship's cook"),
    Rule("never", "51", contains="army", field="Sector", value="5"),
]


def rules_in(source, **options):
    return [row.rule for row in read_rule_rows(source, Layout(**options), Reading())]


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx", "parquet", "json", "jsonl"])
def test_every_format_gives_the_same_rules(tmp_path, format):
    frame = pd.DataFrame(RECORDS)
    path = tmp_path / f"rules.{format}"
    writers = {
        "csv": lambda: frame.astype({"Value": "Int64"}).to_csv(path, sep=";"),
        "tsv": lambda: frame.astype({"Value": "Int64"}).to_csv(path, sep="\t", index=False),
        "xlsx": lambda: frame.to_excel(path, startrow=2),
        "parquet": lambda: frame.to_parquet(path),
        "json": lambda: path.write_text(json.dumps(RECORDS, indent=2)),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
    }
    writers[format]()
    assert rules_in(path) == RULES


@pytest.mark.parametrize("source", [RECORDS, pd.DataFrame([*RECORDS, {}]), RULES], ids=type)
def test_python_values_give_them_too(source):
    assert rules_in(source) == RULES


def test_a_file_as_it_is_typed(saved):
    rows = "always,1,cook, ship,,,\n\nonly, 2 ,,chef\nnever,3,,,country,NA\n"
    assert rules_in(saved("r.csv", f"Our rules\n{HEADER}{rows}")) == [
        Rule("always", "1", text="cook, ship"),
        Rule("only", "2", contains="chef"),
        Rule("never", "3", field="country", value="NA"),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("sometimes,1,cook,,,", "'sometimes' is no kind of rule"),
        (",1,cook,,,", "'rule' is empty"),
        ("always,,cook,,,", "no category"),
        ("always,1, ,,,", "no condition"),
        ("always,1,cook,,sector,", "'sector' has no value"),
        ("always,1,cook,,,army", "'army' has no field"),
        ("always,1,cook,,,,more", "7 fields"),
    ],
)
def test_a_bad_row_is_named_by_its_line(saved, row, cause):
    path = saved("r.csv", f"{HEADER}never,1,,ship,,\n{row}\n")
    with pytest.raises(InputError, match=f"r.csv, line 3: .*{cause}"):
        rules_in(path)


@pytest.mark.parametrize(
    "name", ["contians", "contain", "Contains 2", "text_contains", "txt", "Keyword", "feild"]
)
def test_a_misspelt_condition_is_not_passed_over(saved, name):
    content = f"rule,category,field,value,{name}\nnever,1,sector,army,\nnever,1,sector,navy,cook\n"
    with pytest.raises(InputError, match=f"line 3: the column '{name}' looks like a condition"):
        rules_in(saved("r.csv", content))
    assert len(rules_in(saved("r.csv", content.replace(f",{name}\n", f",note {name}\n")))) == 2


@pytest.mark.parametrize("name", ["comment", "source", "category title", "valid from", "author"])
def test_another_column_is_passed_over_and_reported(name):
    reading = Reading()
    record = {"rule": "only", "category": 1, "text": "cook", name: "x"}
    assert len(read_rule_rows([record], Layout(), reading)) == 1
    assert reading.named("ignored") == (name,)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("r.csv", "", "no table"),
        ("r.jsonl", "\n", "no table"),
        ("r.csv", "always,1,cook\n", "no column 'rule'"),
        ("r.csv", "rule,text\n", "no column 'category'"),
        ("r.csv", "rule,category,text,Text\n", "two columns 'text'"),
        ("r.json", '[["always", "1", "cook"]]', "not an object"),
    ],
)
def test_a_file_that_is_no_table_of_rules_does_not_pass_for_an_empty_one(
    saved, name, content, cause
):
    with pytest.raises(InputError, match=cause):
        rules_in(saved(name, content))


def test_a_header_alone_or_an_empty_list_has_no_rules(saved):
    assert rules_in(saved("r.csv", HEADER)) == rules_in(saved("r.json", "[]")) == []


def test_values_are_equal_within_a_group_and_not_between():
    groups = [
        [5, 5.0, "5", " 5.0", Decimal("5.00")],
        ["05"],
        [47.1, "47.1"],
        ["47.10"],
        ["5.000"],
        ["05.0"],
        ["NA", "na"],
        ["NaN"],
        ["New York", " new\N{NO-BREAK SPACE} YORK"],
        [True, "TRUE"],
        [0, "0"],
        [None, "", " ", float("nan"), pd.NA, []],
    ]
    values = [{rule_value(cell) for cell in group} for group in groups]
    assert [len(found) for found in values] == [1] * len(groups)
    assert len(set().union(*values)) == len(groups)
    assert values[-1] == {None}
