"""What each kind of evidence adds to the default method: python -m tools.ablation CORPORA"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cosimdb
from cosimdb.kernels.evidence import EVIDENCE
from cosimdb.cosim import ranking
from cosimdb.settings import Settings
from tools.corpora import find_corpora
from tools.markdown import percent, publish, table

# What to go without: settings to change, and evidence to hide from the ranker.
VARIANTS = {
    "cluster weights": ({"cost": 0}, ()),
    "χ-Sim bridges": ({"bridge_steps": 0}, ()),
    "pieces and later pairs": ({"terms": "words"}, ()),
    "term shares": ({}, ("precision", "recall", "cp", "seen", "best_precision")),
    "evidence by kind of term": ({}, ("word_cosine", "pair_precision")),
    "name cosine": ({}, ("name_cosine",)),
    "siblings": ({}, ("siblings",)),
    "sizes and lengths": ({}, ("size", "length", "known_share")),
}


@contextmanager
def hidden(names: tuple[str, ...]) -> Iterator[None]:
    columns = [place for place, name in enumerate(EVIDENCE) if name.removesuffix("_gap") in names]
    add_context = ranking.add_context

    def blanking(*arguments) -> None:
        add_context(*arguments)
        arguments[-1][:, :, columns] = 0

    with patch.object(ranking, "add_context", blanking):
        yield


def accuracy(store: cosimdb.Store, test: Path, settings: dict, names: tuple[str, ...]) -> float:
    with hidden(names):
        store.retrain(full=True, settings=vars(Settings()) | settings)
        return store.evaluate(test)["accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args()
    corpora = [it for folder in options.corpora for it in find_corpora(folder) if it.for_peers]
    whole, changes = [], {name: [] for name in VARIANTS}
    for corpus in corpora:
        with TemporaryDirectory() as folder:
            store = cosimdb.open(folder)
            store.ingest(*corpus.train, hierarchy=corpus.hierarchy, names=corpus.names)
            whole.append(accuracy(store, corpus.test, {}, ()))
            for name, variant in VARIANTS.items():
                changes[name].append(accuracy(store, corpus.test, *variant) - whole[-1])
    rows = [["everything", *map(percent, [*whole, mean(whole)])]] + [
        [f"without {name}", *(f"{100 * change:+.1f}" for change in [*found, mean(found)])]
        for name, found in changes.items()
    ]
    names = (corpus.name.replace("lshtc1-dryrun-", "").split("-")[0] for corpus in corpora)
    publish("ablation", table(["", *names, "mean"], rows), options.page)


if __name__ == "__main__":
    main()
