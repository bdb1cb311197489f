"""Time, memory and store size of `paper` on each corpus, through the command line."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from tools.benchmark.process import Usage, run
from tools.corpora import Corpus, find_corpora, read_examples
from tools.costs import size_on_disk
from tools.markdown import percent, table
from tools.peers.job import Job

THREADS, SECONDS, BYTES = 2, 900, 4e9


def costs(corpora: Path) -> str:
    header = ["corpus", "accuracy", "retrain, s", "classify, s", "peak MB", "store MB"]
    return table(header, [[corpus.name, *_measure(corpus)] for corpus in find_corpora(corpora)])


def _measure(corpus: Corpus) -> list[object]:
    with TemporaryDirectory(prefix="paper-") as folder:
        job = Job(corpus, Path(folder), THREADS, SECONDS, BYTES)
        _command(job, "ingest", *corpus.train, *corpus.options)
        train = _command(job, "retrain", "--method", "paper")
        test = _command(job, "classify", corpus.test, "--top", 1, "-o", job.answers)
        size = size_on_disk(job.model / "current")
        seconds = (f"{usage.seconds:.1f}" for usage in (train, test))
        peak = max(train.peak_mb, test.peak_mb)
        return [percent(_accuracy(job)), *seconds, round(peak), round(size / 1e6)]


def _command(job: Job, name: str, *arguments: object) -> Usage:
    return run(job, sys.executable, "-m", "cosimdb", name, job.model, *arguments)


def _accuracy(job: Job) -> float:
    answers = map(orjson.loads, job.answers.read_bytes().splitlines())
    right = [
        any(first["category"] in example.labels for first in answer["candidates"])
        for answer, example in zip(answers, read_examples(job.corpus.test), strict=True)
    ]
    return sum(right) / len(right)
