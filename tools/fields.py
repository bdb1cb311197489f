"""What each field adds: python -m tools.fields CORPUS FIELD..."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import cosimdb
from tools.corpora import find_corpora, read_examples
from tools.markdown import percent, publish, table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("fields", nargs="+")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args()
    (corpus,), rows = find_corpora(options.corpus), []
    bare = [it._asdict() for it in read_examples(corpus.test)]
    for fields in ([], *([it] for it in options.fields), options.fields):
        with TemporaryDirectory() as folder:
            store = cosimdb.open(folder)
            store.ingest(*corpus.train, field_columns=fields, **corpus.keywords)
            store.retrain()
            found = (store.evaluate(test)["accuracy"] for test in (corpus.test, bare))
            rows.append([", ".join(fields) or "none", *map(percent, found)])
    header = ["fields", "accuracy", "if the file to classify lacks them"]
    publish("fields", table(header, rows), options.page)


if __name__ == "__main__":
    main()
