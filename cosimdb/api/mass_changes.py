"""Refuse an ingest that looks like a slip: a cut-off export, clashing ids, or ids written anew."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cosimdb.errors import InputError
from cosimdb.readers.cells import shown

if TYPE_CHECKING:
    from cosimdb.store.editing import Changes, Edit

MAX_CHANGE = 0.05
"""The share of the stored documents that may lose something on a normal night."""
FEW = 10
"""So many documents are a normal night in a store of any size."""
PATTERN = 3
"""So many rows with the marks of one slip are no accident."""
NEARLY_ALL, SAMPLE = 0.9, 1000


def check(edit: Edit, changes: Changes, rejected: int, max_change: float) -> None:
    """Call this between `compare` and `apply`."""
    for blank in _blank_files(edit):
        raise blank
    for doubt in _doubts(edit, changes, rejected, max_change):
        raise InputError(f"{doubt} If this is meant, give --force.")


def is_many(count: int, stored: int, max_change: float) -> bool:
    return count > max(max_change * stored, FEW)


def _blank_files(edit: Edit) -> Iterator[InputError]:
    for source, rows, blank in edit.database.rows("ingest/count_blanks"):
        if blank > max(NEARLY_ALL * rows, 1):
            count = f"all {rows:,}" if blank == rows else f"{blank:,} of {rows:,}"
            cause = f"{count} texts are empty. Check the file, or give --text-column or --force."
            yield InputError(cause, edit.files[source])


def _doubts(edit: Edit, changes: Changes, rejected: int, max_change: float) -> Iterator[str]:
    """The most telling comes first."""
    if edit.repeated:
        yield from _clashing_files(edit, max_change)
    if changes.replaced >= PATTERN:
        yield from _reused_ids(edit)
    if changes.added >= PATTERN:
        yield from _new_ids(edit)
    if changes.deleted and rejected:
        yield (
            f"--sync would delete {changes.deleted:,} documents, and some may be among the "
            f"{rejected:,} bad rows. Correct those first."
        )
    if changes.total > changes.added:
        yield from _losses(edit, max_change)


def _clashing_files(edit: Edit, max_change: float) -> Iterator[str]:
    total, unrelated, example = _replacements(edit, "ingest/sample_overridden")
    if unrelated >= max(PATTERN, edit.repeated / 2) or is_many(total, edit.rows, max_change):
        yield (
            f"these files give {total:,} ids to two different texts, and only the last would be "
            f"kept. {example} Give each document an id of its own, or use --id-column none."
        )


def _reused_ids(edit: Edit) -> Iterator[str]:
    total, unrelated, example = _replacements(edit, "ingest/sample_replaced")
    ((known, _),) = edit.database.rows("ingest/count_known_ids")
    if unrelated >= max(PATTERN, known / 2):
        yield (
            f"{total:,} stored documents would be overwritten by what look like other ones. "
            f"{example} If the ids are row numbers, use --id-column none."
        )


def _replacements(edit: Edit, statement: str) -> tuple[int, float, str]:
    """How many texts are replaced, about how many by an unrelated document, and an example."""
    sample = edit.database.rows(statement, most=SAMPLE)
    if not sample:
        return 0, 0, ""
    unrelated = [row for row in sample if not row[3] and not _is_reworded(row[1], row[2])]
    id, old, new, _, total = (unrelated or sample)[0]
    example = f"The id {shown(id)} goes from {shown(old)} to {shown(new)}."
    return total, total * len(unrelated) / len(sample), example


def _is_reworded(old: str, new: str) -> bool:
    first, second = (set(re.findall(r"\w+", text[:2000].casefold())) for text in (old, new))
    return 2 * len(first & second) > min(len(first), len(second))


def _new_ids(edit: Edit) -> Iterator[str]:
    """New rows often repeat stored texts, but not most of them, nor under lookalike ids."""
    stored = edit.database.run("ingest/count_stored")
    found = edit.database.rows("ingest/find_renumbered") if stored else []
    for respelt, texts, old, new in found:
        if texts >= PATTERN if respelt else is_many(texts, stored, 0.5):
            yield (
                f"{texts:,} stored texts come again under other ids, such as {shown(new)} for "
                f"{shown(old)}. Write the ids as they are stored, or check --id-column."
            )


def _losses(edit: Edit, max_change: float) -> Iterator[str]:
    for kind, stored, *lost, made_gold in edit.database.rows("ingest/count_losses"):
        counts = dict(zip(("delete", "replace the text of", "relabel"), lost, strict=True))
        if is_many(sum(lost), stored, max_change) or lost[0] > max(max_change, 0.5) * stored:
            deeds = " and ".join(f"{deed} {count:,}" for deed, count in counts.items() if count)
            cause = (
                "may be cut short" if lost[0] == max(lost) else "may have lost or shifted a column"
            )
            yield (
                f"this would {deeds} of {stored:,} {kind} documents, so the input {cause}. "
                f"A normal night changes up to {max_change * 100:g}%, which --max-change sets."
            )
        if kind == "labelled" and is_many(made_gold, stored, 0.5):
            yield f"{made_gold:,} of {stored:,} documents would become gold, and not be learnt."
