"""Find labelled corpora on disk, and read them without cosimdb.

The benchmark's peers import this from their own environments, so it needs only orjson.
"""

import gzip
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import orjson

TRAIN, TEST = "train.jsonl.gz", "test.jsonl.gz"
HIERARCHY, NAMES = "hierarchy.tsv", "names.tsv"
LSHTC_HIERARCHY = "cat_hier.txt"
LSHTC_TASKS_WITH_DESCRIPTIONS = ("task3", "task4")


class Corpus(NamedTuple):
    name: str
    train: list[Path]
    test: Path
    hierarchy: Path
    names: Path | None = None
    for_peers: bool = True  # false when the task is to use evidence that no peer can take

    @property
    def keywords(self) -> dict:
        """For `ingest`. Some corpora use labels that their hierarchy lacks."""
        return {"hierarchy": self.hierarchy, "names": self.names, "add_categories": True}

    @property
    def options(self) -> list:
        """The same for the command line."""
        names = ["--names", self.names] if self.names else []
        return ["--hierarchy", self.hierarchy, *names, "--add-categories"]


class Example(NamedTuple):
    id: str
    text: str  # `feature:count` pairs, where the file `holds_features`
    labels: list[str]


def find_corpora(folder: str | Path) -> list[Corpus]:
    """The corpus in `folder`, or else those in its subfolders, by name."""
    folder = Path(folder).resolve()
    inside = (corpus for child in sorted(folder.glob("*/")) for corpus in _corpora_in(child))
    return _corpora_in(folder) or list(inside)


def text_corpora(folders: list[Path]) -> list[Corpus]:
    found = [it for folder in folders for it in find_corpora(folder) if not holds_features(it.test)]
    return found or sys.exit(f"{', '.join(map(str, folders))} has no corpus of texts.")


def _corpora_in(folder: Path) -> list[Corpus]:
    if (folder / TRAIN).exists() and (folder / TEST).exists():
        names = folder / NAMES if (folder / NAMES).exists() else None
        return [Corpus(folder.name, [folder / TRAIN], folder / TEST, folder / HIERARCHY, names)]
    if (folder / LSHTC_HIERARCHY).exists():
        return [_lshtc_task(test.parent) for test in sorted(folder.glob("task*/test.txt"))]
    if (folder.parent / LSHTC_HIERARCHY).exists() and (folder / "test.txt").exists():
        return [_lshtc_task(folder)]
    return []


def _lshtc_task(task: Path) -> Corpus:
    # Most tasks' train.txt is no longer to be had; their validation set stands in for it.
    train = task / "train.txt" if (task / "train.txt").exists() else task / "validation.txt"
    described = task.name in LSHTC_TASKS_WITH_DESCRIPTIONS
    return Corpus(
        name=f"{task.parent.name}-{task.name}",
        train=[train],
        test=task / "test.txt",
        hierarchy=task.parent / LSHTC_HIERARCHY,
        names=task / "classDescr.txt" if described else None,
        for_peers=not described,
    )


def holds_features(path: Path) -> bool:
    """Whether the file has LSHTC's rows of ready-made features, rather than texts."""
    return path.suffix == ".txt"


def read_examples(*paths: Path) -> Iterator[Example]:
    """The documents of a corpus's train or test files, in order."""
    for path in paths:
        yield from _feature_rows(path) if holds_features(path) else _text_rows(path)


def _text_rows(path: Path) -> Iterator[Example]:
    with gzip.open(path) as lines:
        for row in map(orjson.loads, lines):
            yield Example(row["id"], row["text"], row["labels"])


def _feature_rows(path: Path) -> Iterator[Example]:
    with path.open(encoding="ascii") as lines:
        for number, line in enumerate(lines, start=1):
            labels, *pairs = line.split()
            # Feature 0 is a running index that gives the label away.
            text = " ".join(pair for pair in pairs if not pair.startswith("0:"))
            yield Example(str(number), text, labels.split(","))
