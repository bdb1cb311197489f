"""Choose a peer's terms and C on a fifth of the training file. The test file has no say."""

import random
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from types import ModuleType

from tools.peers import Task
from tools.peers.terms import Terms

MOST_DOCUMENTS = 25_000
KINDS = (Terms(), Terms(pairs=True), Terms(pairs=True, pieces=True))
STEP, MOST_STEPS = 3, 3


def accuracy(peer: ModuleType, task: Task, texts: list[str], labels: list[list[int]]) -> float:
    with TemporaryDirectory(prefix="tuning-") as folder:
        peer.train(task, Path(folder))
        rankings = peer.load(Path(folder), task.threads)(texts)
        firsts = [next(iter(ranking), [None])[0] for ranking in rankings]
    return fmean(first in own for first, own in zip(firsts, labels, strict=True))


def tuned(peer: ModuleType, task: Task) -> Task:
    rows = random.Random(0).sample(range(len(task.texts)), min(len(task.texts), MOST_DOCUMENTS))
    asked, known = rows[: len(rows) // 5], rows[len(rows) // 5 :]
    # A category with no document stops some peers, so those that are left get new numbers.
    numbers = {old: n for n, old in enumerate({it for row in known for it in task.labels[row]})}

    def part(rows: list[int]) -> tuple[list[str], list[list[int]]]:
        labels = [[numbers.get(label, -1) for label in task.labels[row]] for row in rows]
        return [task.texts[row] for row in rows], labels

    @cache
    def score(terms: Terms, cost: float) -> float:
        trial = Task(*part(known), len(numbers), terms, task.threads, task.limit, cost)
        return accuracy(peer, trial, *part(asked))

    terms = task.terms if task.terms.given else max(KINDS, key=lambda it: score(it, 1))
    return task._replace(terms=terms, cost=climb(lambda cost: score(terms, cost)))


def climb(score: Callable[[float], float]) -> float:
    """From C = 1, up or else down, for as long as the score rises."""
    for direction in (1, -1):
        power = 0
        while abs(power) < MOST_STEPS and score(STEP ** (power + direction)) > score(STEP**power):
            power += direction
        if power:
            return STEP**power
    return 1
