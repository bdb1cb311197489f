"""Measurements taken inside a process, the same way for cosimdb and for its peers."""

import statistics
import time
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

import orjson

from tools.corpora import read_examples

LATENCY_DOCUMENTS = 300


def seconds(function: Callable, *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def latency_ms(classify_text: Callable[[str], object], test: Path) -> float:
    """The median time for one new text, once as many others have warmed the system up."""
    examples = islice(read_examples(test), 2 * LATENCY_DOCUMENTS)
    times = [seconds(classify_text, example.text) for example in examples]
    return 1000 * statistics.median(times[len(times) // 2 :])


def write_answers(answers: Iterable[dict], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in answers)
