import pytest

from cosimdb.report.lettering import wrap


@pytest.mark.parametrize(
    ("text", "lines", "wrapped"),
    [
        ("sea kayaks and canoes", 3, ["sea kayaks", "and canoes"]),
        ("sea kayaks and canoes", 1, ["sea kayak…"]),
        ("红色连衣裙和苹果手机", 2, ["红色连衣…"]),
        (" \n", 2, []),
    ],
)
def test_names_fit_their_tiles(text, lines, wrapped):
    assert wrap(text, 5.7, lines) == wrapped
