from hypothesis import given
from hypothesis import strategies as st

from cosimdb.store import undo


@given(st.lists(st.sampled_from(["change", "removal", "retrain", "idle", "rollback"]), max_size=40))
def test_steps_stay_few_lead_to_the_right_state_and_outlive_no_removed_text(commands):
    steps = []
    current = "0"
    states = {"0": []}  # the runs that stand in each generation
    removals = {}  # the count of retrains at each removal
    retrains = 0
    for number, command in enumerate(commands, 1):
        standing = states[current]
        if command == "rollback" and steps:
            *steps, step = steps
            assert standing == states[step.generation] + step.runs
            standing = states[step.generation]
        elif command in ("change", "removal"):
            steps = undo.after_change(steps, current, number)
            standing = [*standing, number]
            if command == "removal":
                steps = undo.after_removal(steps)
                removals[number] = retrains
        elif command == "retrain":
            steps = undo.after_retrain(steps, current, number)
            standing = [*standing, number]
        elif command == "idle":
            steps = undo.after_idle_retrain(steps)
        retrains += command in ("retrain", "idle")
        current = str(number)
        states[str(number)] = standing
        assert len(steps) <= 5
        due = {run for run, then in removals.items() if run in standing and retrains - then >= 3}
        assert all(due <= set(states[step.generation]) for step in steps)
