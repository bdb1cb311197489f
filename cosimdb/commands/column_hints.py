"""Point out the columns that say much about the label, or too much."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

import orjson

from cosimdb.readers.cells import as_field, shown
from cosimdb.store.database import Database

SAMPLE, FEWEST_ROWS, BINS, MOST_COLUMNS, MOST_HINTS = 5000, 100, 10, 50, 3
HELPS, GIVES_AWAY = 0.1, 0.98

Pairs = Sequence[tuple[Hashable, Hashable]]


def hints(database: Database) -> list[str]:
    """Sentences about the staged rows' columns, the most telling first."""
    rows = database.rows("ingest/sample_columns", most=SAMPLE)
    if len(rows) < FEWEST_ROWS:
        return []
    labels = [row[0] for row in rows]
    fields, metadata = ([orjson.loads(row[n] or "{}") for row in rows] for n in (1, 2))
    used = {name for record in fields for name in record}
    records = [other | own for other, own in zip(metadata, fields, strict=True)]
    found: list[tuple[float, str]] = []
    for name, _ in Counter(name for it in records for name in it).most_common(MOST_COLUMNS):
        values = [as_field(record.get(name)) for record in records]
        found += _hint(shown(name), values, labels, name in used)
    return [hint for _, hint in sorted(found, reverse=True)[:MOST_HINTS]]


def _hint(name: str, values: list, labels: list[str], used: bool) -> Iterator[tuple[float, str]]:
    chance = _share_guessed([(None, label) for label in labels])
    alone = max(
        _share_guessed(list(zip(it, labels, strict=True))) for it in (values, _binned(values))
    )
    if alone - chance < HELPS * (1 - chance):
        return
    pairs = list(zip(values, labels, strict=True))
    if _follows(pairs) or _follows([pair[::-1] for pair in pairs]):
        advice = "It is a field, which is safe" if used else "Make it a field or a text"
        yield (
            1 + alone,
            f"The column {name} gives the label away, or a part of it. {advice} only if new "
            "documents have it before anyone labels them.",
        )
    elif not used:
        yield (
            alone,
            f"The column {name} alone predicts {alone:.0%} of a sample's labels, where the "
            f"commonest label gets {chance:.0%}. To use it, give --field-column {name}.",
        )


def _share_guessed(pairs: Pairs) -> float:
    """How often the commonest answer among the other rows with the same clue is right.

    >>> _share_guessed([("a", 1), ("a", 1), ("a", 2), ("b", 3)])
    0.25
    """
    answers: dict[Hashable, list[int]] = defaultdict(list)
    for (clue, _), count in Counter(pairs).items():
        answers[clue].append(count)
    right = 0.0
    for counts in answers.values():
        # Only the commonest can win once a row is left out, and then it may tie.
        most, *others = sorted(counts, reverse=True)
        if most > 1 and most not in others:
            right += most / (1 + others.count(most - 1))
    return right / len(pairs)


def _follows(pairs: Pairs) -> bool:
    """Whether the first of each pair all but fixes the second, which is not nearly constant."""
    pairs = [pair for pair in pairs if None not in pair]
    seen = Counter(clue for clue, _ in pairs)
    repeated = [pair for pair in pairs if seen[pair[0]] > 1]
    if 2 * len(repeated) <= len(pairs):
        return False
    chance = _share_guessed([(None, answer) for _, answer in repeated])
    return _share_guessed(repeated) - chance >= GIVES_AWAY * (1 - chance) > 0


def _binned(values: list) -> list:
    """Numbers as their deciles, since a price seldom repeats."""
    numbers = sorted(it for it in values if isinstance(it, int | float))
    edges = numbers[:: max(len(numbers) // BINS, 1)]
    return [bisect(edges, it) if isinstance(it, int | float) else it for it in values]
