"""Point out the columns that would help as fields, and those that give the label away.

A column is judged by the leave-one-out accuracy of a rule that predicts the label from it alone.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from cosimdb.readers.cells import as_field, shown
from cosimdb.records import parse_fields
from cosimdb.store.database import Database

SAMPLE_ROWS = 5000
"""More rows judge a column with many values better, and slow the first ingest."""
FEWEST_ROWS = 100
"""A smaller sample gets no hints, since chance would decide them."""
MOST_COLUMNS = 50
"""Only so many columns are tried: those that the most rows have."""
MOST_HINTS = 3
NUMBER_BINS = 10
"""More bins follow a column of numbers more closely, and leave fewer rows in each."""
HELPFUL_GAIN = 0.1
"""A column is mentioned if it removes this share of the baseline's errors. Higher is quieter."""
LEAK_GAIN = 0.98
"""It gives the label away from this share. Lower finds noisier leaks, and blames good fields."""


class Hint(NamedTuple):
    is_leak: bool
    accuracy: float
    sentence: str


def column_hints(database: Database) -> list[str]:
    """Return sentences about the staged rows' columns: leaks first, then the most accurate."""
    rows = database.rows("ingest/sample_columns", most=SAMPLE_ROWS)
    if len(rows) < FEWEST_ROWS:
        return []
    labels = []
    records = []
    field_names: set[str] = set()
    for label, stored_fields, stored_metadata in rows:
        fields = parse_fields(stored_fields)
        field_names.update(fields)
        labels.append(label)
        records.append(parse_fields(stored_metadata) | fields)

    rows_by_column = Counter(name for record in records for name in record)
    hints = []
    for name, _ in rows_by_column.most_common(MOST_COLUMNS):
        values = [as_field(record.get(name)) for record in records]
        hint = _judge_column(shown(name), values, labels, is_field=name in field_names)
        if hint:
            hints.append(hint)
    hints.sort(reverse=True)
    return [hint.sentence for hint in hints[:MOST_HINTS]]


def _judge_column(name: str, values: list, labels: list[str], is_field: bool) -> Hint | None:
    """Return the hint that a column deserves, if any."""
    baseline = _baseline(labels)
    accuracy = max(_accuracy(values, labels), _accuracy(_binned(values), labels))
    if accuracy - baseline < HELPFUL_GAIN * (1 - baseline):
        return None
    # If the label determines the column, as it does a department, the column is a part of it.
    if _determines(values, labels) or _determines(labels, values):
        advice = "It is a field, which is safe" if is_field else "Make it a field or a text"
        sentence = (
            f"The column {name} gives the label away, or a part of it. {advice} only if new "
            "documents have it before anyone labels them."
        )
        return Hint(is_leak=True, accuracy=accuracy, sentence=sentence)
    if is_field:
        return None
    sentence = (
        f"The column {name} alone predicts {accuracy:.0%} of a sample's labels, where the "
        f"commonest label gets {baseline:.0%}. To use it, give --field-column {name}."
    )
    return Hint(is_leak=False, accuracy=accuracy, sentence=sentence)


def _accuracy(inputs: Sequence[Hashable], targets: Sequence[Hashable]) -> float:
    """Return how often a row has the commonest target of the other rows with the same input.

    >>> _accuracy("aaab", [1, 1, 2, 3])
    0.25
    """
    counts_by_input: dict[Hashable, list[int]] = defaultdict(list)
    for (value, _), count in Counter(zip(inputs, targets, strict=True)).items():
        counts_by_input[value].append(count)
    right = 0.0
    for counts in counts_by_input.values():
        # Only a row of the sole commonest target can be right. With that row left out, its target
        # ties with each of the k that have one row fewer, and so wins 1 / (1 + k) of the time.
        most, *others = sorted(counts, reverse=True)
        if most > 1 and most not in others:
            right += most / (1 + others.count(most - 1))
    return right / len(targets)


def _baseline(targets: Sequence[Hashable]) -> float:
    """Return the accuracy of always predicting the commonest target of the other rows."""
    return _accuracy([None] * len(targets), targets)


def _determines(inputs: Sequence[Hashable], targets: Sequence[Hashable]) -> bool:
    """Return whether the input all but fixes the target, which is not constant.

    Only inputs that repeat can show this, so they must be in over half of the filled rows.
    """
    filled = [pair for pair in zip(inputs, targets, strict=True) if None not in pair]
    rows_by_input = Counter(value for value, _ in filled)
    repeated = [(value, target) for value, target in filled if rows_by_input[value] > 1]
    if 2 * len(repeated) <= len(filled):
        return False
    repeated_inputs, repeated_targets = zip(*repeated, strict=True)
    baseline = _baseline(repeated_targets)
    gain = _accuracy(repeated_inputs, repeated_targets) - baseline
    return baseline < 1 and gain >= LEAK_GAIN * (1 - baseline)


def _binned(values: list) -> list:
    """Return the values with each number replaced by its quantile, since a price seldom repeats."""
    numbers = sorted(value for value in values if isinstance(value, int | float))
    edges = numbers[:: max(len(numbers) // NUMBER_BINS, 1)]
    return [bisect(edges, value) if isinstance(value, int | float) else value for value in values]
