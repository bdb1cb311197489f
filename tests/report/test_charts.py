from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from cosimdb.report.charts import CANVAS, Box, build_tree, lay_out, squarify, wrap
from tests.evaluate.outcomes import outcome, taxonomy

SHOP = taxonomy(kayak="boat", canoe="boat", boat="sport", wetsuit="sport wear", hat="wear")


def overlap(a, b):
    width = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    height = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    return max(0, width) * max(0, height)


@given(st.lists(st.integers(1, 10_000), max_size=12))
def test_boxes_share_the_canvas_in_proportion(weights):
    boxes = list(squarify(weights, CANVAS))
    area = CANVAS.width * CANVAS.height
    assert [overlap(b, CANVAS) for b in boxes] == approx([area * w / sum(weights) for w in weights])
    assert all(overlap(a, b) < 1e-6 for a, b in combinations(boxes, 2))


def test_equal_weights_make_squares():
    assert [box[2:] for box in squarify([1] * 4, Box(0, 0, 2, 2))] == [(1, 1)] * 4


@given(st.lists(st.sampled_from([*SHOP.top_down, "sled"]), min_size=1), st.integers(1, 50))
def test_every_label_is_in_exactly_one_tile(labels, kayaks):
    outcomes = [outcome(label, "kayak") for label in labels + ["kayak"] * kayaks]
    tiles = [tile for tile in lay_out(build_tree(outcomes, SHOP, {})) if not tile.is_frame]
    assert sum(tile.branch.tested for tile in tiles) == len(outcomes)
    assert sum(tile.branch.found for tile in tiles) == labels.count("kayak") + kayaks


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
