"""Measure --precision on all input: known texts, new ones, and those that fit no category."""

import argparse
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cosimdb
from cosimdb.records import Answer
from tools.corpora import Corpus, Example, read_examples, text_corpora
from tools.markdown import percent, publish, table

PRECISIONS = (0.9, 0.95)
OUT_OF_SCOPE_FILE = "oos-test.jsonl.gz"
OUT_OF_SCOPE_SHARE = 0.4
MISSING_SHARE = 0.2
HEADER = (
    *("corpus", "input", "gold", "claim", "accuracy", "asked", "precision", "coverage"),
    *("precision on known texts", "their coverage"),
)


class Scenario(NamedTuple):
    name: str
    stored: list[Example]
    input: list[Example]  # one with no labels fits no category


class Result(NamedTuple):
    """A document of the input that was not in the gold sample."""

    answered: bool
    right: bool
    known: bool


def scenarios(corpus: Corpus) -> Iterator[Scenario]:
    """Yield the corpus as it is, and then with input that fits no category."""
    draw = random.Random(0)
    stored = list(read_examples(*corpus.train))
    tests = list(read_examples(corpus.test))
    yield Scenario("the test file", stored, tests)

    out_of_scope_file = corpus.test.with_name(OUT_OF_SCOPE_FILE)
    if out_of_scope_file.exists():
        outside = list(read_examples(out_of_scope_file))
        inside = round(len(outside) * (1 - OUT_OF_SCOPE_SHARE) / OUT_OF_SCOPE_SHARE)
        mixed = outside + draw.sample(tests, min(inside, len(tests)))
        yield Scenario(f"{len(outside) / len(mixed):.0%} out of scope", stored, mixed)
        return
    categories = sorted({label for example in stored for label in example.labels})
    missing = set(draw.sample(categories, round(MISSING_SHARE * len(categories))))
    kept = [example for example in without(stored, missing) if example.labels]
    yield Scenario(f"{MISSING_SHARE:.0%} of categories missing", kept, without(tests, missing))


def without(examples: list[Example], missing: set[str]) -> list[Example]:
    return [
        example._replace(labels=[label for label in example.labels if label not in missing])
        for example in examples
    ]


def add_gold(store: cosimdb.Store, gold: list[Example]) -> None:
    store.ingest(
        [example._replace(id=f"gold {example.id}")._asdict() for example in gold], gold=True
    )


def judge(example: Example, answer: Answer) -> Result:
    """Judge the first label. Giving none is right if no category fits."""
    labels = answer["labels"]
    right = labels[0] in example.labels if labels else not example.labels
    return Result(answer["decision"] == "answered", right, bool(answer.get("known")))


def measure(
    corpus: Corpus, scenario: Scenario, gold_size: int, samples: int, scratch: Path
) -> list[list[str]]:
    """Return a line for each precision, with the answers after all the gold samples pooled."""
    base = cosimdb.open(scratch / "base")
    used = {label for example in scenario.stored + scenario.input for label in example.labels}
    base.ingest((example._asdict() for example in scenario.stored), **corpus.keywords)
    present = {row["id"] for row in base.sql("SELECT id FROM categories")}
    base.retrain()
    claims = []
    results: dict[float | None, list[Result]] = {asked: [] for asked in (None, *PRECISIONS)}
    for seed in range(samples):
        shuffled = random.Random(seed).sample(scenario.input, len(scenario.input))
        rest = shuffled[gold_size:]
        store = cosimdb.open(shutil.copytree(base.path, scratch / str(seed), symlinks=True))
        add_gold(store, without(shuffled[:gold_size], used - present))
        claims.append(store.retrain()["held_out_accuracy"])
        for asked, pooled in results.items():
            answers = store.classify([example.text for example in rest], top=1, precision=asked)
            pooled += map(judge, rest, answers)
    accuracy = fmean(result.right for result in results[None])
    start = [corpus.name, scenario.name, str(gold_size), percent(fmean(claims)), percent(accuracy)]
    lines = []
    for asked in PRECISIONS:
        known = [result for result in results[asked] if result.known]
        shares = [asked, *precision_and_coverage(results[asked]), *precision_and_coverage(known)]
        lines.append([*start, *map(percent, shares)])
        print(*lines[-1], file=sys.stderr)
    return lines


def precision_and_coverage(results: list[Result]) -> tuple[float | None, float | None]:
    right = [result.right for result in results if result.answered]
    return fmean(right) if right else None, len(right) / len(results) if results else None


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.promise", description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="corpora, or folders of them")
    parser.add_argument("--gold", type=int, default=600, help="the size of a gold sample")
    parser.add_argument("--samples", type=int, default=20, help="how many are drawn in turn")
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="put the table in it")
    options = parser.parse_args(arguments)
    lines = []
    for corpus in text_corpora(options.corpora):
        for scenario in scenarios(corpus):
            with TemporaryDirectory(prefix="promise-") as scratch:
                lines += measure(corpus, scenario, options.gold, options.samples, Path(scratch))
    publish("promise", table(HEADER, lines), options.page)


if __name__ == "__main__":
    main()
