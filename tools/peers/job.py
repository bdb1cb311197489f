"""What the benchmark tells a measured process to do, and how the figures come back."""

import pickle
from pathlib import Path
from typing import NamedTuple

import orjson

from tools.corpora import Corpus


class Job(NamedTuple):
    """One system's run on one corpus."""

    corpus: Corpus
    folder: Path  # scratch space, of this job alone
    threads: int
    limit: float  # seconds for each process
    memory: float  # bytes for each process
    choice: dict | None = None  # a peer's tuned `pairs`, `pieces` and `cost`

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def answers(self) -> Path:
        return self.folder / "answers.jsonl"

    def save(self) -> None:
        (self.folder / "job.pickle").write_bytes(pickle.dumps(self))

    @staticmethod
    def load(folder: str) -> "Job":
        return pickle.loads(Path(folder, "job.pickle").read_bytes())

    def figures(self) -> dict[str, float]:
        """What the job's processes have recorded so far."""
        path = self.folder / "figures.json"
        return orjson.loads(path.read_bytes()) if path.exists() else {}

    def record(self, **figures: float) -> None:
        (self.folder / "figures.json").write_bytes(orjson.dumps(self.figures() | figures))
