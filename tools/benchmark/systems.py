"""Measure one system on one corpus, from the raw file to a saved model and on to answers."""

import shutil
import sys
from pathlib import Path

from tools.benchmark.process import DidNotFinish, Usage, run
from tools.corpora import Corpus, holds_features, read_examples
from tools.peers import TOP
from tools.peers.environments import PEERS, Peer, interpreter
from tools.peers.job import Job

SYSTEMS = ("cosimdb", *PEERS)


def measure(system: str, job: Job) -> dict:
    """One row of results. Times are in seconds, and shares run from 0 to 1."""
    row = {"corpus": job.corpus.name, "system": system, "threads": job.threads}
    job = job._replace(corpus=without_leak(job.corpus, job.folder))
    job.save()
    try:
        figures = _measure_peer(PEERS[system], job) if system in PEERS else _measure_cosimdb(job)
        # Apart, so that this process stays small: Linux counts it in each child's peak memory.
        run(job, sys.executable, "-m", "tools.benchmark.quality", job.folder)
    except DidNotFinish as reason:
        return row | {"did_not_finish": str(reason)}
    return row | figures | job.figures()


def _measure_peer(peer: Peer, job: Job) -> dict[str, float]:
    command = (interpreter(peer.environment), "-m", "tools.peers", peer.module)
    training = run(job, *command, "train", job.folder)
    classifying = run(job, *command, "classify", job.folder)
    run(job, *command, "latency", job.folder)
    return _seen_from_outside(job, [training], classifying)


def _measure_cosimdb(job: Job) -> dict[str, float]:
    # This goes first, because it leaves the kernels compiled for the commands below.
    run(job, sys.executable, "-m", "tools.benchmark.in_process", job.folder)
    shutil.rmtree(job.model)
    job.answers.unlink()
    cosimdb, corpus = Path(sys.executable).with_name("cosimdb"), job.corpus
    taxonomy = ("--hierarchy", corpus.hierarchy, *(("--names", corpus.names) * bool(corpus.names)))
    threads, output = ("--threads", job.threads), ("--top", TOP, "-o", job.answers)
    ingesting = run(job, cosimdb, "ingest", job.model, *corpus.train, *taxonomy)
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


def size_on_disk(folder: Path) -> int:
    """Bytes in the folder's files, counting a file with several links once."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum({file.st_ino: file.st_size for file in files}.values())


def without_leak(corpus: Corpus, folder: Path) -> Corpus:
    """LSHTC's documents copied without feature 0, so that no system's reader has to be trusted."""
    if not holds_features(corpus.test):
        return corpus

    def copy(path: Path) -> Path:
        rows = (f"{','.join(row.labels)} {row.text}\n" for row in read_examples(path))
        (folder / path.name).write_text("".join(rows))
        return folder / path.name

    return corpus._replace(train=list(map(copy, corpus.train)), test=copy(corpus.test))
