"""The steps that `rollback` can take back. They decide which old generations stay on disk."""

from typing import NamedTuple

RETRAINS_KEPT = 3  # the current one, and two to go back to
PENDING_KEPT = 3


class Step(NamedTuple):
    """Going back to a generation undoes some runs."""

    generation: str
    runs: list[int]
    retrained: bool = False  # the last of the runs is a retrain, which took in the others
    age: int = 0  # the retrains since the generation was replaced
    holds_removed: bool = False  # it may have a text that was deleted or replaced since


def after_change(steps: list[Step], base: str, run: int) -> list[Step]:
    """Each step keeps a database on disk, so the oldest pending changes share one."""
    settled, pending = _split([*steps, Step(base, [run])])
    if len(pending) > PENDING_KEPT:
        pending = [_joined(pending[:2]), *pending[2:]]
    return settled + pending


def after_retrain(steps: list[Step], base: str, run: int) -> list[Step]:
    settled, pending = _split([*steps, Step(base, [run])])
    return _unexpired([_older(it) for it in (*settled, _joined(pending)._replace(retrained=True))])


def after_idle_retrain(steps: list[Step]) -> list[Step]:
    """With nothing to learn, a step is given up only to get a removed text off the disk."""
    return _unexpired([_older(step) if step.holds_removed else step for step in steps])


def after_removal(steps: list[Step]) -> list[Step]:
    return [step._replace(holds_removed=True) for step in steps]


def _split(steps: list[Step]) -> tuple[list[Step], list[Step]]:
    return [it for it in steps if it.retrained], [it for it in steps if not it.retrained]


def _joined(steps: list[Step]) -> Step:
    return steps[0]._replace(runs=[run for step in steps for run in step.runs])


def _older(step: Step) -> Step:
    return step._replace(age=step.age + 1)


def _unexpired(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.age < RETRAINS_KEPT]
