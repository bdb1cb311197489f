import re
from collections import Counter, defaultdict
from statistics import fmean, median

import pytest

from tools import generate
from tools.corpora import read_examples


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(generate, "BATCH", 3000)
        generate.main([str(folder), "--documents", "8000", "--categories", "1000"])
    return folder


@pytest.fixture(scope="module")
def train(folder):
    return list(read_examples(folder / "train.jsonl.gz"))


def rows(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def parents(folder):
    return {child: parent for parent, child in rows(folder / "hierarchy.tsv")}


def vocabulary(examples):
    return {word for example in examples for word in example.text.lower().split()}


def test_the_taxonomy_is_a_named_tree_with_every_leaf_trained(folder, train):
    parent = parents(folder)
    assert len(parent) == len(rows(folder / "hierarchy.tsv"))
    leaves = parent.keys() - parent.values()
    assert len(leaves) == 1000
    assert {label for example in train for label in example.labels} == leaves
    assert dict(rows(folder / "names.tsv")).keys() == {*parent, *parent.values()}


def test_ids_are_unique_across_batches_and_files(folder):
    assert len({example.id for example in read_examples(*folder.glob("*.gz"))}) == 8000 + 800 + 200


def test_documents_are_short_and_some_have_two_labels(train):
    assert all(re.fullmatch("[A-Z][a-z ]+", example.text) for example in train)
    assert 11.5 < fmean(len(example.text.split()) for example in train) < 12.5
    assert 1.1 < fmean(len(set(example.labels)) for example in train) < 1.3


def test_categories_and_words_have_long_tails(train):
    sizes = Counter(label for example in train for label in example.labels).values()
    assert max(sizes) > 20 * median(sizes)
    assert 10**0.45 < len(vocabulary(train)) / len(vocabulary(train[:800])) < 10**0.75


def test_siblings_share_more_words_than_strangers(folder, train):
    parent, examples = parents(folder), defaultdict(list)
    for example in train:
        if len(example.labels) == 1:
            examples[example.labels[0]].append(example)
    leaves = sorted(examples, key=parent.get)
    words = [{word for word in vocabulary(examples[leaf][:3]) if len(word) > 3} for leaf in leaves]

    def shared(distance):
        return sum(len(a & b) for a, b in zip(words, words[distance:] + words, strict=False))

    assert shared(1) > 2 * shared(len(words) // 2)


def test_the_night_falls_in_one_branch(folder):
    parent, night = parents(folder), read_examples(folder / "night.jsonl.gz")
    assert len({parent[label] for example in night for label in example.labels}) == 1


@pytest.mark.parametrize(("documents", "categories"), [(1, 1), (10, 50)])
def test_the_seed_decides_every_byte(tmp_path, documents, categories):
    def files(name, seed):
        generate.generate(tmp_path / name, documents, categories, seed)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    assert files("a", 1) == files("b", 1) != files("c", 2)


def test_different_words_are_spelt_differently():
    numbers = [*range(20_000), *range(0, 100 * 180**3, 180**3), 2**40]
    assert len(set(map(generate.spell, numbers))) == len(set(numbers))
