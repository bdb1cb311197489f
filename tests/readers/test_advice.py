"""A refusal names an option, and with that option the file is read rightly."""

import re
import shlex
from collections import defaultdict

import pytest

from cosimdb.errors import InputError
from cosimdb.readers.layout import Layout
from cosimdb.readers.taxonomies.crosswalks import read_crosswalk


def following_advice(read, path, choice=0):
    """The result with the options that the message spells out. Some messages offer a choice."""
    with pytest.raises(InputError) as refusal:
        read(path)
    option = r"--[a-z-]+ (?!NAME|WORDS|for )(?:'[^']*'|[^\s;]*[^\s;.])"
    words = shlex.split(re.findall(rf"{option}(?: {option})*", refusal.value.cause)[choice])
    options = defaultdict(tuple)
    for flag, value in zip(words[::2], words[1::2], strict=True):
        name = flag[2:].replace("-", "_")
        if name.endswith("_column"):
            options[f"{name}s"] += (value,)
        else:
            options[name] = value
    return read(path, **options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(
            ("a.csv", f'text,label\na,x\nb,y\nc,"x{sign}y"\n')
            for sign in (";", "#", "|", ", ", "\n")
        ),
        ("a.csv", "text,price,x,y\na,3,1,0\nb,4,0,1\nc,5,1,1\n"),
        ("a.jsonl", "".join(f'{{"text": "a", "label": "{x}"}}\n' for x in ("x", "y", "x;y"))),
        ("a.txt", "__label__x a\n__label__y b\n__label__x,y c\n"),
    ],
)
def test_for_several_labels(read, saved, name, text):
    found = following_advice(read, saved(name, text))
    assert [labels for _, _, labels in found] == [("x",), ("y",), ("x", "y")]


def test_for_paths_joined_by_commas(read, saved):
    path = saved("a.csv", 'name,categories\na,"Men > Hats, Men"\nb,"Men > Ties\\, bows, Sale"\n')
    found = [labels for _, _, labels in following_advice(read, path)]
    assert found == [("Men > Hats", "Men"), ("Men > Ties, bows", "Sale")]


@pytest.mark.parametrize(
    "labels",
    [
        ("0", "1"),
        ("x", "Topic:"),
        ("x", "[y, z]"),
        ("x", "{y: 1}"),
        ("x", "#N/A"),
        ("x", "***"),
        ("x", "Label"),
        ("x", "y\tz"),
        ("x", "y", "x;y"),
    ],
)
def test_for_labels_that_are_meant_as_they_are(read, saved, labels):
    path = saved("a.csv", "text,label\n" + "".join(f'a,"{label}"\n' for label in labels))
    assert [row[2] for row in following_advice(read, path, -1)] == [(x,) for x in labels]


NAMED = {"1": ("Men", ()), "7": ("Shoes", ("1",)), "9": ("Hats", ("1",))}
FLAT = {"51": ("Men", ()), "72": ("Shoes", ()), "98": ("Hats", ())}
PATHS = {"Men": ("Men", ()), "Men > Shoes": ("Shoes", ("Men",)), "Men > Hats": ("Hats", ("Men",))}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.csv", "Nr,Oben,Text\n1,,Men\n7,1,Shoes\n9,1,Hats\n", NAMED),
        ("a.csv", "Nr,parent,name\n1,,Men\n7,1,Shoes\n9,1,Hats\n", NAMED),
        ("a.csv", "id,name,under\n1,Men,\n7,Shoes,1\n9,Hats,1\n", NAMED),
        ("a.csv", "id,parent,Bezeichnung\n1,,Men\n7,1,Shoes\n9,1,Hats\n", NAMED),
        ("a.csv", "name,Nr\nMen,51\nShoes,72\nHats,98\n", FLAT),
        (
            "a.csv",
            "name,slug,parent\nMen,m,\nHats,h,m\n",
            {"m": ("Men", ()), "h": ("Hats", ("m",))},
        ),
        ("a.txt", "Men: Shoes\nMen: Hats\n", PATHS),
        ("a.csv", "1,,Men\n7,1,Shoes\n9,1,Hats\n", NAMED),
        ("a.csv", "mcc,short name,long name\n51,Men,M n\n72,Shoes,S s\n98,Hats,H s\n", FLAT),
        ("a.csv", "Nummer,Bezeichnung\n51,Men\n72,Shoes\n98,Hats\n", FLAT),
        (
            "a.json",
            '{"id": 1, "wort": "Men", "kids": [{"id": 7, "wort": "Shoes"}, '
            '{"id": 9, "wort": "Hats"}]}',
            NAMED,
        ),
        (
            "a.csv",
            "major,major label,minor,minor label,unit,description\n"
            "1,Men,1,Men,7,Shoes\n1,Men,1,Men,9,Hats\n",
            NAMED,
        ),
        ("a.txt", "Men/Shoes\nMen/Hats\n", PATHS),
        ("a.txt", "Men>Shoes\nMen>Hats\n", PATHS),
        ("a.csv", "Bereich,Gruppe,Art\nMen,Shoes,\nMen,Hats,\n", PATHS),
        ("a.csv", "Bereich,Name\nMen,Shoes\nMen,Hats\n", PATHS),
        (
            "a.tsv",
            "".join(f"c{n}\tp1\n" for n in range(5)),
            {f"c{n}": (None, ("p1",)) for n in range(5)},
        ),
    ],
)
def test_for_taxonomies(tree, saved, name, text, expected):
    assert following_advice(tree, saved(name, text)) == expected


def test_for_a_crosswalk_that_runs_backwards(saved):
    def read(path, **options):
        return read_crosswalk(path, Layout(**options))

    path = saved("a.csv", "2022 Code,2022 Title,2017 Code,2017 Title\n11,a,01,b\n")
    assert following_advice(read, path) == {"01": ("11",)}
