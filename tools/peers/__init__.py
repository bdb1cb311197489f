"""The systems that cosimdb is compared with, each behind the same two calls.

A peer's module has `train(task, folder)`, which saves a model there, and `load(folder, threads)`,
which returns a `Ranker`. Each is imported only inside that peer's own environment.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from tools.peers.terms import Terms

TOP = 5

Ranking = Iterable[tuple[int, float]]
"""(category number, score), best first."""

Ranker = Callable[[list[str]], Iterable[Ranking]]
"""From texts of words between spaces to the `TOP` categories of each."""


class Task(NamedTuple):
    """What a peer learns from."""

    texts: list[str]  # words between spaces
    labels: list[list[int]]  # category numbers, from 0
    categories: int
    terms: Terms
    threads: int
    limit: float  # seconds
    cost: float = 1  # C; for fastText, the learning rate
