"""How good a job's first answers are: `python -m tools.benchmark.quality FOLDER`."""

import sys
from pathlib import Path

import orjson

from cosimdb.evaluate import Outcome, confidence, measures
from cosimdb.records import Answer, Document
from tools.corpora import Example, read_examples
from tools.peers.job import Job


def judge(answers: Path, test: Path) -> dict[str, float]:
    with answers.open("rb") as lines:
        rows = zip(read_examples(test), map(orjson.loads, lines), strict=True)
        outcomes = [first_answer(example, row["candidates"]) for example, row in rows]
    return {
        "accuracy": measures.accuracy(outcomes),
        "macro_f1": measures.macro(outcomes).f1,
        "coverage_at_90": coverage_at(outcomes, 0.9),
    }


def coverage_at(outcomes: list[Outcome], precision: float) -> float:
    cuts = confidence.precision_curve(outcomes)
    return max((cut.coverage for cut in cuts if cut.precision >= precision), default=0.0)


def first_answer(example: Example, candidates: list) -> Outcome:
    """The peers do not decide how many labels to give, so every system is held to one."""
    labels = [candidate["category"] for candidate in candidates[:1]]
    answer = Answer(id=example.id, labels=labels, candidates=candidates[:1], decision="answered")
    return Outcome(Document(example.id, example.text), tuple(example.labels), answer, reached=True)


if __name__ == "__main__":
    job = Job.load(sys.argv[1])
    job.record(**judge(job.answers, job.corpus.test))
