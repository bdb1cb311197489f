"""cosimdb's times through its Python API: `python -m tools.benchmark.in_process FOLDER`."""

import gzip
import sys
from itertools import islice
from pathlib import Path

import cosimdb
from cosimdb.records import LIBSVM_PREFIX
from tools.corpora import holds_features
from tools.peers import TOP
from tools.peers.job import Job
from tools.peers.timing import latency_ms, seconds, write_answers

WARM_UP_DOCUMENTS = 500


def train(job: Job) -> None:
    store = cosimdb.open(job.model, threads=job.threads)
    store.ingest(*job.corpus.train, **job.corpus.keywords)
    store.retrain()


def classify(job: Job) -> None:
    # Opened afresh, because the peers' times include loading their models too.
    store = cosimdb.open(job.model, threads=job.threads)
    write_answers(store.classify(job.corpus.test, top=TOP), job.answers)


def warm_up(job: Job) -> None:
    """Load cosimdb's lazy imports and kernels, as a peer's imports are loaded before its timing."""
    folder = job.folder / "warm-up"
    folder.mkdir()
    known, new = (first_documents(path, folder) for path in (job.corpus.train[0], job.corpus.test))
    tiny = job._replace(folder=folder, corpus=job.corpus._replace(train=[known], test=new))
    train(tiny)
    classify(tiny)


def first_documents(path: Path, folder: Path) -> Path:
    opener = open if holds_features(path) else gzip.open
    with opener(path, "rb") as lines, opener(folder / path.name, "wb") as sample:
        sample.writelines(islice(lines, WARM_UP_DOCUMENTS))
    return folder / path.name


def main(job: Job) -> None:
    warm_up(job)
    job.record(train_inside=seconds(train, job), classify_inside=seconds(classify, job))
    store = cosimdb.open(job.model, threads=job.threads)
    prefix = f"{LIBSVM_PREFIX} " if holds_features(job.corpus.test) else ""
    latency = latency_ms(lambda text: store.classify_text(prefix + text), job.corpus.test)
    job.record(latency_ms=latency)


if __name__ == "__main__":
    main(Job.load(sys.argv[1]))
