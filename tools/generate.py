"""Write a synthetic corpus with a long tail. It is for time and memory, never for accuracy."""

import argparse
import gzip
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count, pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from numpy.random import Generator

from tools.corpora import HIERARCHY, NAMES, TEST, TRAIN

NIGHT, NIGHT_DOCUMENTS = "night.jsonl.gz", 200
MOST_TEST_DOCUMENTS = 100_000
BATCH = 50_000  # documents in memory at once
BRANCHING = 8  # a category's children, on average
TOPIC_WORDS = 32  # of each category, leaf or inner
SHORTEST, MEAN_LENGTH = 3, 12  # words
MULTI_LABEL_SHARE = 0.25
FUNCTION_SHARE, TOPICAL_SHARE = 0.25, 0.4  # of a text's words; the rest are general
INHERITANCE = 0.5  # the chance that a topical word comes from one level further up
SYLLABLES = ["".join(parts) for parts in product("bcdfghjklmprstvwyz", "aeiou", ("", "n"))]
FUNCTION_WORDS = len(SYLLABLES)


class Tree(NamedTuple):
    """Categories are numbered level by level from the leaves up, with siblings side by side."""

    ancestors: np.ndarray  # levels × leaves; the first row is the leaves themselves
    topics: np.ndarray  # categories × TOPIC_WORDS, the likeliest word first
    popularity: np.ndarray  # each leaf's share of the documents


def zipf(size: int, offset: float = 0) -> np.ndarray:
    """Probabilities that fall as 1 / (rank + offset)."""
    weights = 1 / (np.arange(1, size + 1) + offset)
    return weights / weights.sum()


def content_words(random: Generator, shape: int | tuple[int, int], core: int) -> np.ndarray:
    """Words from an endless Zipf tail behind `core` common ones.

    With the exponent 1.7, the vocabulary grows as length ** (1 / 1.7), which is Heaps' law.
    """
    ranks = np.minimum(core * random.pareto(0.7, shape), 2.0**40)
    return FUNCTION_WORDS + ranks.astype(np.int64)


@lru_cache(maxsize=500_000)
def spell(word: int) -> str:
    """A different pronounceable word for each number: one syllable, or three and more."""
    base = len(SYLLABLES)
    if word < FUNCTION_WORDS:
        return SYLLABLES[word]
    # Scrambled one to one, or else the common words would all end alike.
    rest, scrambled = word // base**3, word * 1_234_577 % base**3
    digits = [scrambled % base, scrambled // base % base, scrambled // base**2]
    while rest:
        rest, digit = divmod(rest, base)
        digits.append(digit)
    return "".join([SYLLABLES[digit] for digit in digits])


def grow_tree(random: Generator, leaves: int) -> Tree:
    levels, start, size = [np.arange(leaves)], 0, leaves
    while size > 2 * BRANCHING or len(levels) == 1:
        above = max(1, size // BRANCHING)
        # Every parent has a child; the other children are spread unevenly.
        extra = random.multinomial(size - above, random.dirichlet(np.full(above, 2.0)))
        parents = start + size + np.repeat(np.arange(above), 1 + extra)
        levels.append(parents[levels[-1] - start])
        start, size = start + size, above
    topics = content_words(random, (start + size, TOPIC_WORDS), core=2000)
    return Tree(np.stack(levels), topics, random.permutation(zipf(leaves, offset=10)))


def first_labels(random: Generator, sizes: np.ndarray) -> Iterator[np.ndarray]:
    """Batches of leaves in random order, with each leaf as often as `sizes` says."""
    left = sizes.copy()
    while left.any():
        taken = random.multivariate_hypergeometric(left, min(BATCH, left.sum()))
        left -= taken
        yield random.permutation(np.repeat(np.arange(len(sizes)), taken))


def second_labels(random: Generator, tree: Tree, first: np.ndarray) -> np.ndarray:
    """A sibling or another document's label for some documents, and `first` again for the rest."""
    parents = tree.ancestors[1]
    siblings = random.integers(
        *(parents.searchsorted(parents[first], s) for s in ("left", "right"))
    )
    other = np.where(random.random(len(first)) < 0.5, siblings, random.permutation(first))
    return np.where(random.random(len(first)) < MULTI_LABEL_SHARE, other, first)


def draw_words(random: Generator, tree: Tree, leaves: np.ndarray) -> np.ndarray:
    """One word for each entry of `leaves`."""
    size = len(leaves)
    levels = np.minimum(random.geometric(1 - INHERITANCE, size), len(tree.ancestors)) - 1
    places = random.choice(TOPIC_WORDS, size, p=zipf(TOPIC_WORDS))
    topical = tree.topics[tree.ancestors[levels, leaves], places]
    function = random.choice(FUNCTION_WORDS, size, p=zipf(FUNCTION_WORDS))
    kind = random.random(size)
    return np.select(
        [kind < FUNCTION_SHARE, kind < FUNCTION_SHARE + TOPICAL_SHARE],
        [function, topical],
        content_words(random, size, core=500),
    )


def draw_texts(random: Generator, tree: Tree, first: np.ndarray, second: np.ndarray) -> list[str]:
    extra = MEAN_LENGTH - SHORTEST
    lengths = SHORTEST + random.negative_binomial(4, 4 / (4 + extra), len(first))
    about_first = random.random(lengths.sum()) < 0.6
    leaves = np.where(about_first, first.repeat(lengths), second.repeat(lengths))
    distinct, places = np.unique(draw_words(random, tree, leaves), return_inverse=True)
    words = np.array(list(map(spell, distinct.tolist())), dtype=object)[places].tolist()
    return [" ".join(words[start:end]) for start, end in pairwise([0, *lengths.cumsum().tolist()])]


def draw_documents(
    random: Generator, tree: Tree, sizes: np.ndarray, prefix: str
) -> Iterator[bytes]:
    """Batches of JSON Lines."""
    numbers = count()
    for first in first_labels(random, sizes):
        second = second_labels(random, tree, first)
        texts = draw_texts(random, tree, first, second)
        rows = (
            {"id": f"{prefix}-{next(numbers)}", "text": text.capitalize(), "labels": ids(*labels)}
            for text, *labels in zip(texts, first.tolist(), second.tolist(), strict=True)
        )
        yield b"".join(orjson.dumps(row) + b"\n" for row in rows)


def ids(*categories: int) -> list[str]:
    return [f"c{category}" for category in dict.fromkeys(categories)]


def small_branch(tree: Tree) -> np.ndarray:
    """The leaves' shares within the lowest branch of median popularity."""
    _, branches = np.unique(tree.ancestors[1], return_inverse=True)
    by_popularity = np.argsort(np.bincount(branches, tree.popularity))
    shares = tree.popularity * (branches == by_popularity[len(by_popularity) // 2])
    return shares / shares.sum()


def write_table(rows: Iterable[list[str]], path: Path) -> None:
    path.write_text("".join("\t".join(row) + "\n" for row in rows))


def write_taxonomy(tree: Tree, folder: Path) -> None:
    parents, children = tree.ancestors[1:].ravel().tolist(), tree.ancestors[:-1].ravel().tolist()
    edges = sorted(set(zip(parents, children, strict=True)))
    write_table((ids(*edge) for edge in edges), folder / HIERARCHY)
    names = (" ".join(map(spell, words)).capitalize() for words in tree.topics[:, :2].tolist())
    write_table(([*ids(number), name] for number, name in enumerate(names)), folder / NAMES)


def generate(folder: Path, documents: int, categories: int, seed: int = 0) -> None:
    """The same seed and number of categories give the same taxonomy, whatever the documents."""
    random = np.random.default_rng(seed)
    tree = grow_tree(random, categories)
    folder.mkdir(parents=True, exist_ok=True)
    write_taxonomy(tree, folder)
    least = int(documents >= categories)  # so that every leaf is really trained
    tests = min(max(1, documents // 10), MOST_TEST_DOCUMENTS)
    for name, sizes in [
        (TRAIN, least + random.multinomial(documents - least * categories, tree.popularity)),
        (TEST, random.multinomial(tests, tree.popularity)),
        (NIGHT, random.multinomial(NIGHT_DOCUMENTS, small_branch(tree))),
    ]:
        with gzip.GzipFile(folder / name, "wb", compresslevel=1, mtime=0) as file:
            file.writelines(draw_documents(random, tree, sizes, name.partition(".")[0]))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.generate", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--documents", type=int, required=True, help="to train on")
    parser.add_argument("--categories", type=int, required=True, help="leaves of the taxonomy")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    if min(options.documents, options.categories) < 1:
        parser.error("--documents and --categories must be at least 1")
    generate(**vars(options))


if __name__ == "__main__":
    main()
