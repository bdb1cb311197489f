"""Accuracy from the taxonomy alone: python -m tools.no_labels CORPORA"""

import argparse
from pathlib import Path

from tools.corpora import Corpus
from tools.markdown import percent, publish, table
from tools.unlabelled import MOST_TESTED, named_corpora, new_store, shuffled

VARIANTS = {
    "default": {"answers": "auto", "without": ""},
    "`without=names`": {"answers": "auto", "without": "names"},
    "`answers=leaves`": {"answers": "leaves", "without": ""},
    "`answers=any`": {"answers": "any", "without": ""},
}


def accuracies(corpus: Corpus) -> list[float]:
    """Return the accuracy of each variant, in a store that has no documents."""
    test = shuffled(corpus.test)[:MOST_TESTED]
    found = []
    with new_store(corpus, []) as store:
        for settings in VARIANTS.values():
            store.retrain(settings=settings)
            found.append(store.evaluate(test)["accuracy"])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args()
    corpora = named_corpora(options.corpora)
    rows = [[corpus.name, *map(percent, accuracies(corpus))] for corpus in corpora]
    publish("no labels", table(["corpus", *VARIANTS], rows), options.page)


if __name__ == "__main__":
    main()
