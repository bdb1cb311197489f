import random

import pytest

from cosimdb.errors import CosimError
from cosimdb.readers.detection.codes import implied_parents
from cosimdb.readers.layout import Layout
from cosimdb.readers.taxonomies.reader import read_hierarchy


def edges(codes, scheme=None):
    parents, _ = implied_parents(codes.split() if isinstance(codes, str) else codes, scheme)
    return " ".join(sorted(f"{parent}>{code}" for code, parent in parents.items()))


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ("01 0101 010121", "0101>010121 01>0101"),
        ("10 10.1 10.11 10.9", "10.1>10.11 10>10.1 10>10.9"),
        ("1 1.1 1.2 1.10", "1>1.1 1>1.10 1>1.2"),
        ("1 11 111 2 21 22", "11>111 1>11 2>21 2>22"),
        ("A 01 011 B 05", "01>011 A>01 B>05"),
        ("T1 T1-1 T1-12 T2 T12 T12-1", "T12>T12-1 T1>T1-1 T1>T1-12"),
        ("cs cs.AI q-bio q-bio.GN", "cs>cs.AI q-bio>q-bio.GN"),
        (
            "30000000-9 31000000-6 31100000-7 31110000-0",
            "31000000-6>31100000-7 31100000-7>31110000-0",
        ),
        ("05-XX 05-01 05Cxx 05C10", "05-XX>05-01 05-XX>05Cxx 05Cxx>05C10"),
        ("100000 101000 101100 101101 110000", "100000>101000 100000>101100 101100>101101"),
        ("s:01000 s:01100 s:01110 s:10000", "s:01000>s:01100 s:01100>s:01110"),
    ],
)
def test_a_scheme_that_explains_the_list(codes, expected):
    assert edges(codes) == expected


@pytest.mark.parametrize(
    "codes",
    [
        "car cart",
        "1 2 3 4 5 6 7 8 9 12 14 17 21 25 29 30 39 42 44 45",
        "1 2 3 7 3237 7385 1604 2271 7396 3530",
        "7 71 3237 499954 8123",
        "0742 1520 3000 3001 3010 3011 5411 5812",
        "card card_lost pin top_up age_limit",
        [str(n) for n in range(1, 300)],
        [f"{n:03}" for n in range(400)],
        [f"C{n}" for n in range(1, 40)],
        [str(n) for n in range(100, 900, 10)],
        ["m:01000000", "m:02000000", *(f"m:{20000002 + n}" for n in range(500))],
    ],
)
def test_other_lists_stay_flat(codes):
    assert edges(codes) == ""


@pytest.mark.parametrize("kept", [0.02, 0.2, 0.5, 0.7, 0.95])
@pytest.mark.parametrize("shape", ["{}", "{:04}", "p{}"])
def test_database_keys_with_gaps_stay_flat(kept, shape):
    for seed in range(5):
        rng = random.Random(seed)
        assert edges([shape.format(n) for n in range(1, 1200) if rng.random() < kept]) == ""


def test_the_option_chooses_a_scheme_or_none(saved):
    def parents(scheme):
        path = saved("a.csv", "code,name\n1,A\n1.1,B\n1.12,C\n7.7,D\n")
        return [c.parents for c in read_hierarchy(path, Layout(code_scheme=scheme))]

    assert parents(None) == [None] * 4
    assert parents("prefix") == [(), ("1",), ("1.1",), ()]
    assert parents("parts") == [(), ("1",), ("1",), ()]
    assert parents("none") == [()] * 4
    assert edges("100 110 120 111", "padded") == "100>110 100>120 110>111"
    with pytest.raises(CosimError, match="Choose from: prefix"):
        parents("dewey")
