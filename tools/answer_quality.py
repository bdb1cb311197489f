"""Measure how far answers can be acted on: probabilities, --precision, --explain and audit."""

import argparse
import random
import sys
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import cosimdb
from cosimdb.records import Answer
from cosimdb.text.words import split
from tools.benchmark.quality import coverage_at, first_answer
from tools.corpora import Corpus, Example, read_examples, text_corpora
from tools.markdown import percent, publish, table

PRECISIONS, EXPLAINED, REMOVED = (0.9, 0.95), 200, 3
AUDITED, SWAPPED, FIRST_FINDINGS = "naics-index", 0.05, 200
SHIFTED, GOLD = "melo-de", 500  # its test documents come from another source
HEADER = (
    *("corpus", "calibration error"),
    *(it for asked in PRECISIONS for it in (f"precision at {asked}", "coverage", "in hindsight")),
)
WORDS_HEADER = "corpus", "lost without top words", "without random words"


def trained(corpus: Corpus, folder: Path, *sources: Any) -> cosimdb.Store:
    store = cosimdb.open(folder)
    store.ingest(*sources, **corpus.keywords)
    store.retrain()
    return store


def measure(name: str, store: cosimdb.Store, tests: list[dict]) -> list[str]:
    answers, shares = list(zip(tests, store.classify(tests, top=1), strict=True)), []
    for precision in PRECISIONS:
        figures = store.evaluate(tests, precision=precision)
        shares += figures["precision"], figures["coverage"], best_coverage(answers, precision)
    line = [name, f"{figures['calibration_error']:.3f}", *map(percent, shares)]
    print(*line, file=sys.stderr)
    return line


def best_coverage(answers: list[tuple[dict, Answer]], precision: float) -> float:
    """That of the threshold which someone who knew the true labels would have chosen."""
    outcomes = [
        first_answer(Example(**row), answer["candidates"] if answer["labels"] else [])
        for row, answer in answers
    ]
    return coverage_at(outcomes, precision)


def with_gold(store: cosimdb.Store, tests: list[dict]) -> list[str]:
    tests = random.Random(0).sample(tests, len(tests))
    store.ingest(tests[:GOLD], gold=True)
    store.retrain()
    return measure(f"{SHIFTED}, {GOLD} gold", store, tests[GOLD:])


def removal_losses(corpus: Corpus, store: cosimdb.Store) -> tuple[float, float]:
    """The probability that a first answer loses without its top words, and as many random ones."""
    draw, texts = random.Random(0), [example.text for example in read_examples(corpus.test)]
    texts = draw.sample(texts, min(EXPLAINED, len(texts)))
    top_losses, random_losses = [], []
    for text, answer in zip(texts, store.classify(texts, top=1, explain=True), strict=True):
        if answer["labels"] and not answer.get("known"):
            words = _words(text)
            distinct = sorted(set(words))
            # At most a third of a short text, or any choice of words would leave nothing.
            count = min(REMOVED, max(len(distinct) // 3, 1))
            reasons = answer["candidates"][0]["explanation"]["words_for"]
            top = [reason["word"] for reason in reasons[:count]]
            top_losses.append(_loss(store, answer, words, top))
            random_losses.append(_loss(store, answer, words, draw.sample(distinct, len(top))))
    return fmean(top_losses), fmean(random_losses)


def _words(text: str) -> list[str]:
    words = split([text])
    return words.spell(np.arange(len(words.hashes)))


def _loss(store: cosimdb.Store, answer: Answer, words: list[str], removed: list[str]) -> float:
    best, rest = answer["candidates"][0], " ".join(it for it in words if it not in removed)
    after = {
        it["category"]: it["probability"] for it in store.classify_text(rest, top=99)["candidates"]
    }
    return best["probability"] - after.get(best["category"], 0)


def audit_check(corpus: Corpus, clean: cosimdb.Store, folder: Path) -> str:
    """Give some training documents the labels of others, and see whether `audit` finds them."""
    draw, examples = random.Random(0), list(read_examples(*corpus.train))
    wrong: dict[str, Example] = {}
    for example in draw.sample(examples, round(SWAPPED * len(examples))):
        others = [it.labels for it in draw.sample(examples, 50) if it.labels != example.labels]
        wrong[example.id] = example._replace(labels=others[0])
    store = trained(corpus, folder, (wrong.get(it.id, it)._asdict() for it in examples))
    found = [finding["id"] in wrong for finding in store.audit()]
    shares = {
        f"swapped, of the first {FIRST_FINDINGS} listed": fmean(found[:FIRST_FINDINGS]),
        "listed, of all swapped": sum(found) / len(wrong),
        "listed, with none swapped": len(clean.audit()) / len(examples),
    }
    return table(("corpus", *shares), [(corpus.name, *map(percent, shares.values()))])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.answer_quality", description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="corpora, or folders of them")
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="put the tables in it")
    options, rows, losses = parser.parse_args(arguments), [], []
    for corpus in text_corpora(options.corpora):
        tests = [example._asdict() for example in read_examples(corpus.test)]
        with TemporaryDirectory(prefix="answers-") as scratch:
            store = trained(corpus, Path(scratch, "clean"), *corpus.train)
            rows.append(measure(corpus.name, store, tests))
            losses.append([corpus.name, *map(percent, removal_losses(corpus, store))])
            if corpus.name == AUDITED:
                publish("audit", audit_check(corpus, store, Path(scratch, "swapped")), options.page)
            if corpus.name == SHIFTED:
                rows.append(with_gold(store, tests))
    publish("answers", table(HEADER, rows), options.page)
    publish("explanations", table(WORDS_HEADER, losses), options.page)


if __name__ == "__main__":
    main()
