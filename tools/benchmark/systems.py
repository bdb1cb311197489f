"""Measure one system on one corpus, from the raw file to a saved model and on to answers."""

import shutil
import sys
from pathlib import Path

from tools.benchmark.process import DidNotFinish, Usage, run
from tools.corpora import Corpus, holds_features, read_examples
from tools.costs import size_on_disk
from tools.peers import TOP
from tools.peers.environments import PEERS, Peer, interpreter
from tools.peers.job import Job

SYSTEMS = ("cosimdb", *PEERS)
MOST_TRIALS = 8  # the fits that tuning takes


def measure(system: str, job: Job) -> dict:
    """One row of results. Times are in seconds, and shares run from 0 to 1."""
    row = {"corpus": job.corpus.name, "system": system, "threads": job.threads}
    job = _prepared(job)
    try:
        figures = _measure_peer(PEERS[system], job) if system in PEERS else _measure_cosimdb(job)
        # Apart, so that this process stays small: Linux counts it in each child's peak memory.
        run(job, sys.executable, "-m", "tools.benchmark.quality", job.folder)
    except DidNotFinish as reason:
        return row | {"did_not_finish": str(reason)}
    return row | figures | job.figures()


def tune(system: str, job: Job) -> dict:
    """A row with a peer's best settings and its accuracy."""
    row, job = {"corpus": job.corpus.name, "system": system}, _prepared(job)
    try:
        _step(PEERS[system], "tune", job._replace(limit=MOST_TRIALS * job.limit))
    except DidNotFinish as reason:
        return row | {"did_not_finish": str(reason)}
    return row | job.figures()


def _prepared(job: Job) -> Job:
    job = job._replace(corpus=without_leak(job.corpus, job.folder))
    job.save()
    return job


def _step(peer: Peer, step: str, job: Job) -> Usage:
    command = interpreter(peer.environment), "-m", "tools.peers", peer.module
    return run(job, *command, step, job.folder)


def _measure_peer(peer: Peer, job: Job) -> dict[str, float]:
    training, classifying, _ = (_step(peer, it, job) for it in ("train", "classify", "latency"))
    return _seen_from_outside(job, [training], classifying)


def _measure_cosimdb(job: Job) -> dict[str, float]:
    # This goes first, because it leaves the kernels compiled for the commands below.
    run(job, sys.executable, "-m", "tools.benchmark.in_process", job.folder)
    shutil.rmtree(job.model)
    job.answers.unlink()
    cosimdb, corpus = Path(sys.executable).with_name("cosimdb"), job.corpus
    threads, output = ("--threads", job.threads), ("--top", TOP, "-o", job.answers)
    ingesting = run(job, cosimdb, "ingest", job.model, *corpus.train, *corpus.options)
    retraining = run(job, cosimdb, "retrain", job.model, *threads)
    classifying = run(job, cosimdb, "classify", job.model, corpus.test, *threads, *output)
    return _seen_from_outside(job, [ingesting, retraining], classifying)


def _seen_from_outside(job: Job, training: list[Usage], classifying: Usage) -> dict[str, float]:
    return {
        "train_wall": sum(usage.seconds for usage in training),
        "classify_wall": classifying.seconds,
        "peak_mb": max(usage.peak_mb for usage in [*training, classifying]),
        "classify_peak_mb": classifying.peak_mb,
        "size_mb": size_on_disk(job.model) / 1e6,
    }


def without_leak(corpus: Corpus, folder: Path) -> Corpus:
    """LSHTC's documents copied without feature 0, so that no system's reader has to be trusted."""
    if not holds_features(corpus.test):
        return corpus

    def copy(path: Path) -> Path:
        rows = (f"{','.join(row.labels)} {row.text}\n" for row in read_examples(path))
        (folder / path.name).write_text("".join(rows))
        return folder / path.name

    return corpus._replace(train=list(map(copy, corpus.train)), test=copy(corpus.test))
