"""The signal that docs/architecture.md shows is added with no change to any other file."""

import random
import re
from pathlib import Path

import pytest

import cosimdb
from cosimdb import CosimError, registry
from tests.shop import row

PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")


def notices(count, seed):
    """Only the capitals tell the two categories apart, and words know nothing of capitals."""
    draw = random.Random(seed)
    texts = [" ".join(f"w{draw.randrange(500)}" for _ in range(6)) for _ in range(count)]
    return [
        row(f"{seed}-{n}", text.upper() if n % 2 else text, str(7 + n % 2))
        for n, text in enumerate(texts)
    ]


def test_a_new_signal_is_learnt_updated_saved_and_left_out(empty):
    tests, kinds = notices(300, seed=9), list(registry.SIGNALS)
    empty.ingest(notices(400, seed=0))
    try:
        exec(re.findall("```python\n(.*?)```", PAGE, re.DOTALL)[0], {"__name__": __name__})
        assert empty.retrain()["held_out_accuracy"] > 0.95
        empty.ingest(notices(20, seed=1))
        empty.delete("0-0")
        assert not empty.retrain()["full"]
        assert cosimdb.open(empty.path).evaluate(tests)["accuracy"] > 0.95
        assert empty.retrain(settings={"without": "capitals.gap"})["held_out_accuracy"] < 0.65
    finally:
        registry.SIGNALS[:] = kinds
    with pytest.raises(CosimError, match=r"'capitals'.*retrain --full"):
        cosimdb.open(empty.path).classify_text("w1")
    assert empty.retrain(full=True)["full"]
