from tools.corpora import Example
from tools.encoder_gain import first_of_each


def test_few_labels_are_drawn_evenly_and_repeatably():
    examples = [Example(str(n), "text", ["rare" if n == 7 else "common"]) for n in range(20)]
    drawn = first_of_each(examples, 3)
    assert sorted(it.labels[0] for it in drawn) == ["common"] * 3 + ["rare"]
    assert drawn == first_of_each(examples, 3)
    assert first_of_each(examples, 0) == []
