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
from tools.corpora import Corpus, Example, find_corpora, holds_features, read_examples
from tools.markdown import percent, publish, table

PRECISION, EXPLAINED, REMOVED = 0.9, 200, 3
AUDITED, SWAPPED, FIRST_FINDINGS = "naics-index", 0.05, 200
DELIVERED = "precision", "coverage", "precision_with_backoff", "coverage_with_backoff"
HEADER = (
    *("corpus", "calibration error", "precision", "coverage", "precision with back-off"),
    *("coverage with back-off", "lost without top words", "without random words"),
)


def trained(corpus: Corpus, folder: Path, *sources: Any) -> cosimdb.Store:
    store = cosimdb.open(folder)
    store.ingest(*sources, hierarchy=corpus.hierarchy, names=corpus.names)
    store.retrain()
    return store


def measure(corpus: Corpus, store: cosimdb.Store) -> list[str]:
    figures = store.evaluate(corpus.test, precision=PRECISION)
    shares = [*(figures[name] for name in DELIVERED), *removal_losses(corpus, store)]
    shown = ("-" if share is None else percent(share) for share in shares)
    return [corpus.name, f"{figures['calibration_error']:.3f}", *shown]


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
    parser.add_argument("corpora", type=Path, help="a corpus, or a folder of them")
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="put the tables in it")
    options = parser.parse_args(arguments)
    corpora = [it for it in find_corpora(options.corpora) if not holds_features(it.test)]
    if not corpora:
        sys.exit(f"{options.corpora} has no corpus of texts.")
    rows = []
    for corpus in corpora:
        with TemporaryDirectory(prefix="answers-") as scratch:
            store = trained(corpus, Path(scratch, "clean"), *corpus.train)
            rows.append(measure(corpus, store))
            if corpus.name == AUDITED:
                publish("audit", audit_check(corpus, store, Path(scratch, "swapped")), options.page)
    publish("answers", table(HEADER, rows), options.page)


if __name__ == "__main__":
    main()
