"""What each kind of evidence adds to the default method: python -m tools.ablation CORPORA"""

import argparse
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import cosimdb
from cosimdb.settings import Settings
from tools.corpora import find_corpora
from tools.markdown import percent, publish, table


def _hiding(*features: str) -> dict[str, str]:
    return {"without": ",".join(f"words.{feature}" for feature in features)}


VARIANTS = {
    "cluster weights": {"cost": 0},
    "the vectors": {"without": "vectors"},
    "their χ-Sim start": {"without": "vectors.chisim"},
    "pieces and later pairs": {"terms": "words"},
    "term shares": _hiding("precision", "recall", "cp", "seen", "best_precision"),
    "name cosine": _hiding("name_cosine"),
    "siblings": _hiding("siblings"),
    "sizes and lengths": _hiding("size", "length", "known_share"),
}


def accuracy(store: cosimdb.Store, test: Path, settings: dict) -> float:
    store.retrain(full=True, settings=vars(Settings()) | settings)
    return store.evaluate(test)["accuracy"]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args(arguments)
    corpora = [it for folder in options.corpora for it in find_corpora(folder) if it.for_peers]
    whole, changes = [], {name: [] for name in VARIANTS}
    for corpus in corpora:
        with TemporaryDirectory() as folder:
            store = cosimdb.open(folder)
            store.ingest(*corpus.train, **corpus.keywords)
            whole.append(accuracy(store, corpus.test, {}))
            for name, variant in VARIANTS.items():
                changes[name].append(accuracy(store, corpus.test, variant) - whole[-1])
    rows = [["everything", *map(percent, [*whole, mean(whole)])]] + [
        [f"without {name}", *(f"{100 * change:+.1f}" for change in [*found, mean(found)])]
        for name, found in changes.items()
    ]
    names = (corpus.name.replace("lshtc1-dryrun-", "").split("-")[0] for corpus in corpora)
    publish("ablation", table(["", *names, "mean"], rows), options.page)


if __name__ == "__main__":
    main()
