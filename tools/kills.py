"""Kill writers at random moments, and run them out of space. Nothing acknowledged may be lost.

Meanwhile a reader and an open SQL client keep asking, and must keep getting answers.
"""

import argparse
import json
import logging
import random
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import duckdb

import cosimdb
from tools.costs import size_on_disk
from tools.markdown import publish, table

CATEGORIES, FIRST_DOCUMENTS, BATCH = 30, 1500, 40
COMMANDS = ("ingest", "retrain")

Documents = dict[str, tuple[str, str]]
"""The text and the label of each id."""


class Trial:
    """A store, and what it has promised to hold."""

    def __init__(self, folder: Path, scratch: Path, seed: int) -> None:
        self.store, self.file = cosimdb.open(folder / "store", threads=1), scratch / "batch.jsonl"
        self.draw = random.Random(seed)
        self.outcomes: Counter[str] = Counter()
        self._seconds = 0.0  # that the latest command ran for
        self.promised = self._write_batch(range(FIRST_DOCUMENTS))
        self.store.ingest(self.file)
        self.store.retrain(settings={"cluster_documents": 200, "drift": 0})
        self.lifetimes = {command: self._time(command) for command in COMMANDS}

    def kill(self, command: str) -> bool:
        """Whether the command was still running when its moment came."""
        # The first part of its life is Python starting up, when there is nothing to break.
        moment = self.draw.uniform(0.3, 1) * self.lifetimes[command]
        outcome = self._attempt(command, partial(_run, seconds=moment))
        # The estimate follows the machine's load, so that the last moments get their share.
        self.lifetimes[command] = (
            moment if outcome == "finished" else 1.02 * self.lifetimes[command]
        )
        if command == "retrain":
            self.store.retrain()  # it must succeed, and keeps the next one as short as this one
        return outcome != "finished"

    def starve(self, command: str, disk: Path | None) -> None:
        """Give the command more and more room, until it has enough."""
        self.store.retrain()  # clears away what a killed writer left, which would give it room
        room = size_on_disk(self.store.path / "current") // 10
        while self._attempt(command, partial(_cramped, room=room, disk=disk)) != "finished":
            room = int(room * self.draw.uniform(1.5, 3))

    def finish(self) -> None:
        """After all that, a retrain must give the word scores of a fresh build."""
        self.store.retrain()
        fresh = cosimdb.open(self.file.with_name("fresh"))
        fresh.ingest({"id": id, "text": t, "label": c} for id, (t, c) in self.promised.items())
        fresh.retrain()
        query = "FROM word_scores ORDER BY ALL"
        _require(self.store.sql(query) == fresh.sql(query), "the word scores are off")

    def _time(self, command: str) -> float:
        self._attempt(command, _run)
        return self._seconds

    def _attempt(self, command: str, run: Callable[[list[str]], int]) -> str:
        batch = self._write_batch(self.draw.sample(range(2 * FIRST_DOCUMENTS), BATCH))
        arguments = [sys.executable, "-m", "cosimdb", command, str(self.store.path), "--threads=1"]
        if command == "retrain":
            self.store.ingest(self.file, force=True)
            self.promised |= batch
        before, started = self.store.status()["generation"], time.perf_counter()
        code = run(arguments + [str(self.file), "--force"] * (command == "ingest"))
        self._seconds = time.perf_counter() - started
        published = self.store.status()["generation"] > before
        _require(published or code != 0, f"{command} acknowledged what it did not store")
        _require(not published or code <= 0, f"{command} failed, yet changed the store")
        if published:
            self.promised |= batch
            if command == "retrain":
                text, label = next(iter(batch.values()))
                _require(self.store.classify_text(text)["labels"] == [label], "a text is unlearnt")
        rows = self.store.sql("SELECT id, text, labels[1] AS label FROM documents")
        stored = {row["id"]: (row["text"], row["label"]) for row in rows}
        _require(stored == self.promised, f"{command} lost documents, or stored half a batch")
        outcome = self._outcome(code, published)
        self.outcomes[f"{command} {outcome}"] += 1
        return outcome

    def _outcome(self, code: int, published: bool) -> str:
        if code >= 0:
            return "out of space" if code else "finished"
        if published:
            return "killed after publishing"
        draft = f"generations/{self.store.status()['generation'] + 1:06}-*"
        return "killed while writing" if any(self.store.path.glob(draft)) else "killed at its start"

    def _write_batch(self, numbers: range | list[int]) -> Documents:
        batch = {}
        for number in numbers:
            label = f"topic{self.draw.randrange(CATEGORIES)}"
            words = (f"word{self.draw.randrange(3000)}" for _ in range(12))
            batch[f"d{number}"] = " ".join([label, *words]), label
        rows = ({"id": id, "text": text, "label": label} for id, (text, label) in batch.items())
        self.file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return batch


def _run(arguments: list[str], seconds: float | None = None, largest: int | None = None) -> int:
    """The exit code. The process is killed after `seconds`; no file may grow past `largest`."""
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        if largest:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (largest, largest))
        try:
            message = process.communicate(timeout=seconds)[1]
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()
    plain = process.returncode == 1 and message.startswith("error: ") and message.count("\n") == 1
    _require(process.returncode == 0 or plain, f"exit code {process.returncode}: {message}")
    return process.returncode


def _cramped(arguments: list[str], room: int, disk: Path | None) -> int:
    if disk is None:
        return _run(arguments, largest=room)
    ballast = disk / "ballast"
    try:
        ballast.write_bytes(bytes(max(shutil.disk_usage(disk).free - room, 0)))
        return _run(arguments)
    finally:
        ballast.unlink()


@contextmanager
def _readers(trial: Trial) -> Iterator[None]:
    reader, done = cosimdb.open(trial.store.path, threads=1), Event()
    query = "SELECT count(*), sum(length(text)) FROM documents"

    def keep_asking() -> None:
        with duckdb.connect(reader.path / "current/cosimdb.duckdb", read_only=True) as client:
            first = client.sql(query).fetchall()
            while not done.wait(0.1):
                _require(client.sql(query).fetchall() == first, "the SQL client's view changed")
                _require(reader.classify_text("topic7")["labels"] == ["topic7"], "a wrong answer")
                trial.outcomes["answers meanwhile"] += 1

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            yield
        finally:
            done.set()
        asking.result()


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def run_trial(scratch: Path, kills: int, seed: int = 0, disk: Path | None = None) -> Counter[str]:
    """How often each thing happened. A broken promise raises an AssertionError."""
    trial = Trial(disk or scratch, scratch, seed)
    with _readers(trial):
        while kills:
            kills -= trial.kill(COMMANDS[kills % 2])
        for command in COMMANDS:
            trial.starve(command, disk)
    trial.finish()
    return trial.outcomes


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.kills", description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    about = "an empty file system of about 100 MB to fill; default: limit the size of files"
    parser.add_argument("--disk", type=Path, help=about)
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="put the table in it")
    options = parser.parse_args()
    if options.disk and shutil.disk_usage(options.disk).total > 1 << 30:
        parser.error("--disk gets filled up, so give a file system of its own, under 1 GB")
    logging.getLogger("cosimdb").setLevel(logging.ERROR)  # the model is often behind
    with TemporaryDirectory(prefix="kills-") as scratch:
        outcomes = run_trial(Path(scratch), options.kills, options.seed, options.disk)
    publish("kills", table(["outcome", "times"], sorted(outcomes.items())), options.page)
    print("Nothing acknowledged was lost.")


if __name__ == "__main__":
    main()
