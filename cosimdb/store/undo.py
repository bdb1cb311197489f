"""The steps that `rollback` can take back. They decide which old generations stay on disk.

A manifest lists its steps oldest first: those of retrains, and then those of pending changes.
Each `after_` function returns that list as it is after one kind of event.
"""

from typing import NamedTuple

# Raising either lets `rollback` go further back, and keeps one more database on disk. More
# retrains also keep a deleted text on disk for longer.
RETRAINS_KEPT = 3  # the current one, and two to go back to
PENDING_KEPT = 3


class Step(NamedTuple):
    """A generation that `rollback` can return to, and the runs that this undoes."""

    generation: str
    runs: list[int]
    retrained: bool = False  # the last of the runs is a retrain, which took in the others
    age: int = 0  # the retrains since the generation was replaced
    holds_removed: bool = False  # it may have a text that was deleted or replaced since


def after_change(steps: list[Step], base: str, run: int) -> list[Step]:
    """Add a step that undoes a pending change, by going back to the generation `base`.

    Each step keeps a database on disk, so the oldest pending changes are merged into one step.
    """
    pending = [*_pending(steps), Step(base, [run])]
    if len(pending) > PENDING_KEPT:
        pending = [_merged(pending[:2]), *pending[2:]]
    return _retrains(steps) + pending


def after_retrain(steps: list[Step], base: str, run: int) -> list[Step]:
    """Merge the pending changes and their retrain into one step, and drop what is too old."""
    taken_in = [*_pending(steps), Step(base, [run])]
    retrain = _merged(taken_in)._replace(retrained=True)
    return _unexpired([_aged(step) for step in [*_retrains(steps), retrain]])


def after_idle_retrain(steps: list[Step]) -> list[Step]:
    """Age only the steps that may hold a removed text, and drop those that are too old.

    A retrain with nothing to learn gives up a step only to get such a text off the disk.
    """
    return _unexpired([_aged(step) if step.holds_removed else step for step in steps])


def after_removal(steps: list[Step]) -> list[Step]:
    """Mark every step as one that may hold a removed text."""
    return [step._replace(holds_removed=True) for step in steps]


def _retrains(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.retrained]


def _pending(steps: list[Step]) -> list[Step]:
    return [step for step in steps if not step.retrained]


def _merged(steps: list[Step]) -> Step:
    """Return one step that undoes all of these."""
    return steps[0]._replace(runs=[run for step in steps for run in step.runs])


def _aged(step: Step) -> Step:
    return step._replace(age=step.age + 1)


def _unexpired(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.age < RETRAINS_KEPT]
