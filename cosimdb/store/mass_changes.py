"""Refuse an ingest that looks like a slip: a cut-off export, clashing ids, or ids written anew."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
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
NEARLY_ALL = 0.9
SAMPLE = 1000
CLOSE_SPELLING = 0.8
"""Two texts that share this much of their characters, in order, are one text corrected."""


def check(edit: Edit, changes: Changes, unreadable: int, max_change: float) -> None:
    """Raise if the edit looks like a slip. Call this between `compare` and `apply`.

    `unreadable` counts the bad rows whose ids cannot be told.
    """
    for blank in _blank_files(edit):
        raise blank
    for doubt in _doubts(edit, changes, unreadable, max_change):
        raise InputError(f"{doubt} If this is meant, give --force.")


def is_many(count: int, stored: int, max_change: float) -> bool:
    return count > max(max_change * stored, FEW)


def _blank_files(edit: Edit) -> Iterator[InputError]:
    for source, rows, blank in edit.database.rows("ingest/count_blanks"):
        if blank > max(NEARLY_ALL * rows, 1):
            count = f"all {rows:,}" if blank == rows else f"{blank:,} of {rows:,}"
            cause = f"{count} texts are empty. Check the file, or give --text-column or --force."
            yield InputError(cause, edit.files[source])


def _doubts(edit: Edit, changes: Changes, unreadable: int, max_change: float) -> Iterator[str]:
    """The most telling comes first."""
    if edit.repeated:
        yield from _clashing_files(edit, max_change)
    if changes.replaced:
        yield from _reused_ids(edit)
    if changes.added >= PATTERN:
        yield from _respelt_ids(edit)
        if not _replaces_inbox(edit):
            yield from _new_ids(edit, changes.added)
    if edit.spared > max(edit.rows, FEW):
        yield (
            f"the rows of {edit.spared:,} stored documents are bad, and only {edit.rows:,} rows "
            "are good, so the input may have lost or shifted a column."
        )
    if changes.deleted and unreadable:
        yield (
            f"--sync would delete {changes.deleted:,} documents, and some may be among the "
            f"{unreadable:,} bad rows whose ids cannot be read. Correct those first."
        )
    if changes.total > changes.added:
        yield from _losses(edit, max_change)


def _replaces_inbox(edit: Edit) -> bool:
    """Whether this is --unlabelled --sync, which replaces all the unlabelled documents."""
    return edit.sync and edit.kind == "unlabelled"


def _clashing_files(edit: Edit, max_change: float) -> Iterator[str]:
    total, unrelated, example = _replacements(edit, "ingest/sample_overridden")
    if unrelated >= max(PATTERN, edit.repeated / 2) or is_many(total, edit.rows, max_change):
        yield (
            f"these files give {total:,} ids to two different texts, and only the last would be "
            f"kept. {example} Give each document an id of its own, or use --id-column none."
        )


def _reused_ids(edit: Edit) -> Iterator[str]:
    """Find stored documents that unrelated ones would overwrite."""
    # An inbox may use its ids again, until someone labels one of them.
    is_inbox = _replaces_inbox(edit)
    for kind in ["labelled"] if is_inbox else ["labelled", "gold", "unlabelled"]:
        total, unrelated, example = _replacements(edit, "ingest/sample_replaced", kind=kind)
        known = edit.database.run("ingest/count_known_ids", kind=kind)
        if unrelated >= (1 if is_inbox else max(PATTERN, known / 2)):
            yield (
                f"{total:,} stored documents would be overwritten by what look like other ones. "
                f"{example} If the ids are row numbers, use --id-column none."
            )


def _replacements(edit: Edit, statement: str, **parameters: str) -> tuple[int, float, str]:
    """How many texts are replaced, about how many by an unrelated document, and an example."""
    sample = edit.database.rows(statement, most=SAMPLE, **parameters)
    if not sample:
        return 0, 0, ""
    unrelated = [row for row in sample if not row[3] and not _is_reworded(row[1], row[2])]
    id, old, new, _, total = (unrelated or sample)[0]
    example = f"The id {shown(id)} goes from {shown(old)} to {shown(new)}."
    return total, total * len(unrelated) / len(sample), example


def _is_reworded(old: str, new: str) -> bool:
    """Whether the new text fills an empty one, keeps most of its words, or corrects a spelling."""
    old = old[:2000].casefold()
    new = new[:2000].casefold()
    old_words = set(re.findall(r"\w+", old))
    new_words = set(re.findall(r"\w+", new))
    if not old_words or 2 * len(old_words & new_words) > min(len(old_words), len(new_words)):
        return True
    return SequenceMatcher(None, old[:100], new[:100]).ratio() > CLOSE_SPELLING


def _respelt_ids(edit: Edit) -> Iterator[str]:
    """Find stored texts under ids that a spreadsheet has rewritten."""
    if edit.database.run("ingest/count_stored"):
        ((respelt, old, new),) = edit.database.rows("ingest/find_respelt")
        if respelt >= PATTERN:
            yield _under_other_ids(respelt, old, new)


def _new_ids(edit: Edit, added: int) -> Iterator[str]:
    """Find an export whose id column has changed, which repeats the stored texts one for one.

    Survey answers repeat stored texts too, but each as often as chance has it. A text's count
    then equals the stored one at most 1/e of the time, which is the peak of a Poisson distribution.
    """
    if not edit.database.run("ingest/has_kind", kind=edit.kind):
        return
    ((renumbered, stored, old, new),) = edit.database.rows("ingest/find_renumbered", kind=edit.kind)
    most_of_both = is_many(renumbered, max(stored, added), 0.5)
    if most_of_both or is_many(renumbered, stored, NEARLY_ALL):
        yield _under_other_ids(renumbered, old, new)


def _under_other_ids(count: int, old: str, new: str) -> str:
    return (
        f"{count:,} stored texts come again under other ids, such as {shown(new)} for "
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
