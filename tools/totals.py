"""Measure the error of `totals`, and how often its intervals hold, over many gold samples.

The test file is classified once, and each gold sample is drawn from those answers. A few samples
also go through `ingest --gold`, `retrain` and `totals`, which must give the same estimates.
"""

import argparse
import gzip
import random
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from math import ceil, floor, isclose
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import orjson

import cosimdb
from cosimdb.evaluate.measures import at_level
from cosimdb.evaluate.totals import GoldRow, Line, Tally, Total, estimate_totals
from cosimdb.records import Category
from cosimdb.taxonomy import Taxonomy
from tools.corpora import Corpus, read_examples, text_corpora
from tools.markdown import percent, publish, table

LARGEST = 20
"""The errors are averaged over so many categories, those with the largest true totals."""
LEVEL = 2
HEADER = (
    *("corpus", "totals", "gold is", "count", "estimate", "unshrunk", "gold alone", "margin"),
    *("held, largest", "held, others", "held, worst"),
)


class Scenario(NamedTuple):
    level: int | None = None
    weight_column: str | None = None
    gold_in_file: bool = True

    @property
    def cells(self) -> list[str]:
        totals = f"level {self.level}" if self.level else "documents"
        return [self.weight_column or totals, "in the file" if self.gold_in_file else "apart"]


class Trial(NamedTuple):
    """The totals of one file, by line."""

    truth: Counter[Line]
    count: Counter[Line]
    unshrunk: dict[Line, float]  # the count, plus the sample's mean of (true − answered)
    gold_alone: dict[Line, float]  # the sample's shares of the file's total
    estimates: dict[Line, Total]


def split(size: int, gold_size: int, seed: int) -> tuple[list[int], list[int]]:
    """Return the positions of a random gold sample, and those of the other rows."""
    shuffled = random.Random(seed).sample(range(size), size)
    return shuffled[:gold_size], shuffled[gold_size:]


def weight_by_line(rows: list[GoldRow], side: str) -> Counter[Line]:
    """Return the rows' weights, summed by their labels on one side: "answered" or "truth"."""
    sums: Counter[Line] = Counter()
    for row in rows:
        for line in getattr(row, side) or [None]:
            sums[line] += row.weight
    return sums


def run_trial(rows: list[GoldRow], scenario: Scenario, gold_size: int, seed: int) -> Trial:
    drawn, others = split(len(rows), gold_size, seed)
    gold = [rows[position] for position in drawn]
    file = rows if scenario.gold_in_file else [rows[position] for position in others]
    unchecked = Tally()
    for position in others:
        unchecked.add(rows[position].answered, rows[position].weight)
    checked = Tally()
    for row in gold if scenario.gold_in_file else ():
        checked.add(row.truth, row.weight)
    truth = weight_by_line(file, "truth")
    estimates = estimate_totals(filter(None, truth), unchecked, checked, gold)
    if not scenario.weight_column:
        for line, (estimate, low, high) in estimates.items():
            estimates[line] = Total(estimate, floor(low), ceil(high))

    count = weight_by_line(file, "answered")
    gold_truth = weight_by_line(gold, "truth")
    gold_count = weight_by_line(gold, "answered")
    scale = sum(row.weight for row in file) / sum(row.weight for row in gold)
    unshrunk = {
        line: max(count[line] + scale * (gold_truth[line] - gold_count[line]), 0) for line in truth
    }
    gold_alone = {line: scale * gold_truth[line] for line in truth}
    return Trial(truth, count, unshrunk, gold_alone, estimates)


def summarise(trials: list[Trial]) -> list[str]:
    """Return the mean errors and margin in the largest categories, and how often intervals held."""
    figures = []
    held_largest = []
    held_others = []
    misses: Counter[Line] = Counter()
    for trial in trials:
        largest = dict(trial.truth.most_common(LARGEST))
        for line, true in largest.items():
            total = trial.estimates[line]
            guesses = (
                trial.count[line],
                total.estimate,
                trial.unshrunk[line],
                trial.gold_alone[line],
            )
            margin = (total.high - total.low) / 2
            figures.append([*(abs(guess - true) for guess in guesses), margin])
        for line, total in trial.estimates.items():
            held = total.low - 1e-6 <= trial.truth[line] <= total.high + 1e-6
            (held_largest if line in largest else held_others).append(held)
            misses[line] += not held
    means = [f"{fmean(column):.1f}" for column in zip(*figures, strict=True)]
    worst = 1 - max(misses.values()) / len(trials)
    shares = fmean(held_largest), fmean(held_others) if held_others else None, worst
    return [*means, *map(percent, shares)]


def confirm(
    base: cosimdb.Store, tests: list[dict[str, Any]], scenario: Scenario, trial: Trial, drawn: list
) -> None:
    """Exit unless the store itself, given this gold sample, gives the trial's estimates."""
    is_drawn = set(drawn)
    file = [row for i, row in enumerate(tests) if scenario.gold_in_file or i not in is_drawn]
    with TemporaryDirectory(prefix="totals-") as scratch:
        store = cosimdb.open(shutil.copytree(base.path, Path(scratch, "store"), symlinks=True))
        store.ingest([tests[position] for position in drawn], gold=True)
        rows = store.totals(file, level=scenario.level, weight_column=scenario.weight_column)
        retrained = rows
        if all(len(row["labels"]) == 1 for row in tests):  # else gold moves the labels' threshold
            store.retrain()
            retrained = store.totals(
                file, level=scenario.level, weight_column=scenario.weight_column
            )
    for row in rows:
        expected = trial.estimates.get(row["category"], Total(0, 0, 0)).estimate
        if not isclose(row["estimate"], expected, abs_tol=0.051):
            sys.exit(f"The store gives {row}, and the trial {expected}.")
    errors = []
    for result in (rows, retrained):
        estimates = {row["category"]: row["estimate"] for row in result}
        largest = trial.truth.most_common(LARGEST)
        errors.append(fmean(abs(estimates[line] - true) for line, true in largest))
    print(
        "Confirmed. Error before and after a retrain: {:.1f}, {:.1f}".format(*errors),
        file=sys.stderr,
    )


def answered_rows(
    store: cosimdb.Store, taxonomy: Taxonomy, tests: list[dict[str, Any]], scenario: Scenario
) -> list[GoldRow]:
    answers = store.classify([row["text"] for row in tests], top=1, level=scenario.level)
    return [
        GoldRow(
            answer["labels"],
            at_level(row["labels"], taxonomy, scenario.level),
            row[scenario.weight_column] if scenario.weight_column else 1,
        )
        for row, answer in zip(tests, answers, strict=True)
    ]


def scenarios(taxonomy: Taxonomy, weight_column: str | None) -> Iterator[Scenario]:
    yield Scenario()
    yield Scenario(gold_in_file=False)
    if any(len(taxonomy.path(category.id)) > LEVEL for category in taxonomy):
        yield Scenario(level=LEVEL)
    if weight_column:
        yield Scenario(weight_column=weight_column)


def read_tests(corpus: Corpus) -> list[dict[str, Any]]:
    """Return the test file's rows with all their columns, and with ids that the store lacks."""
    with gzip.open(corpus.test) as lines:
        return [row | {"id": f"test {row['id']}"} for row in map(orjson.loads, lines)]


def measure(corpus: Corpus, options: argparse.Namespace, scratch: Path) -> Iterator[list[str]]:
    """Yield a line of the table for each scenario."""
    store = cosimdb.open(scratch / "store")
    store.ingest((example._asdict() for example in read_examples(*corpus.train)), **corpus.keywords)
    store.retrain()
    query = """
        SELECT id, (SELECT list(parent) FROM edges WHERE child = id) AS parents FROM categories
    """
    taxonomy = Taxonomy(
        Category(row["id"], None, tuple(row["parents"] or ())) for row in store.sql(query)
    )
    tests = [row for row in read_tests(corpus) if all(id in taxonomy for id in row["labels"])]
    weight_column = options.weight_column if options.weight_column in tests[0] else None
    for scenario in scenarios(taxonomy, weight_column):
        rows = answered_rows(store, taxonomy, tests, scenario)
        trials = [run_trial(rows, scenario, options.gold, seed) for seed in range(options.samples)]
        for seed, trial in enumerate(trials[: options.confirmed]):
            drawn, _ = split(len(rows), options.gold, seed)
            confirm(store, tests, scenario, trial, drawn)
        line = [corpus.name, *scenario.cells, *summarise(trials)]
        print(*line, file=sys.stderr)
        yield line


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.totals", description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="corpora, or folders of them")
    parser.add_argument("--gold", type=int, default=600, help="the size of a gold sample")
    parser.add_argument("--samples", type=int, default=400, help="how many are drawn in turn")
    parser.add_argument("--confirmed", type=int, default=1, help="how many go through a store")
    parser.add_argument("--weight-column", help="also total this column, where a corpus has it")
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="put the table in it")
    options = parser.parse_args(arguments)
    lines = []
    for corpus in text_corpora(options.corpora):
        with TemporaryDirectory(prefix="totals-") as scratch:
            lines += measure(corpus, options, Path(scratch))
    publish("totals", table(HEADER, lines), options.page)


if __name__ == "__main__":
    main()
