"""Refuse an ingest that looks like a mistake: a cut-off export, clashing ids, or rewritten ids.

docs/updates.md lists the checks. Stricter limits catch smaller mistakes, and stop more honest
nights.
"""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, NamedTuple

from cosimdb.errors import InputError
from cosimdb.readers.cells import shown

if TYPE_CHECKING:  # `status` shows MAX_CHANGE, and should not wait for Arrow
    from cosimdb.store.editing import ChangeCounts, Edit

MAX_CHANGE = 0.05
"""The share of the stored documents that may lose something on a normal night."""
FEW_DOCUMENTS = 10
"""So many documents are a normal night in a store of any size."""
PATTERN_ROWS = 3
"""So many rows with the marks of one mistake are no coincidence."""
HALF = 0.5
NEARLY_ALL = 0.9

SAMPLE_ROWS = 1000
"""So many replaced texts are compared with the stored ones. More is surer, and slower."""
CHARACTERS_FOR_WORDS = 2000
CHARACTERS_FOR_SPELLING = 100
"""Only the starts of two texts are compared. Matching characters takes quadratic time."""
CLOSE_SPELLING = 0.8
"""Two texts that share this much of their characters, in order, are one text corrected."""


def check(edit: Edit, changes: ChangeCounts, bad_rows_without_id: int, max_change: float) -> None:
    """Raise if the edit looks like a mistake. Call this between its `compare` and its `apply`.

    The checks that name the cause most exactly come first.
    """
    _check_blank_files(edit)
    if edit.repeated:
        _check_clashing_files(edit, max_change)
    if changes.replaced:
        _check_reused_ids(edit)
    if changes.added >= PATTERN_ROWS:
        _check_respelt_ids(edit)
        if not _replaces_inbox(edit):
            _check_renumbered_ids(edit, changes.added)
    if edit.spared > max(edit.rows, FEW_DOCUMENTS):
        raise _refusal(
            f"the rows of {edit.spared:,} stored documents are bad, and only {edit.rows:,} rows "
            "are good, so the input may have lost or shifted a column."
        )
    if changes.deleted and bad_rows_without_id:
        raise _refusal(
            f"--sync would delete {changes.deleted:,} documents, and some may be among the "
            f"{bad_rows_without_id:,} bad rows whose ids cannot be read. Correct those first."
        )
    if changes.total > changes.added:
        _check_losses(edit, max_change)


def is_many(count: int, total: int, share: float) -> bool:
    """Return whether a count is over that share of the total, and more than a few."""
    return count > max(share * total, FEW_DOCUMENTS)


def _refusal(cause: str) -> InputError:
    return InputError(f"{cause} If this is meant, give --force.")


def _replaces_inbox(edit: Edit) -> bool:
    """Return whether this is --unlabelled --sync, which replaces all the unlabelled documents."""
    return edit.sync and edit.kind == "unlabelled"


def _check_blank_files(edit: Edit) -> None:
    """Raise if nearly all of a file's rows have neither a text nor a field."""
    for source, rows, blank in edit.database.rows("ingest/count_blanks"):
        if blank > max(NEARLY_ALL * rows, 1):
            count = f"all {rows:,}" if blank == rows else f"{blank:,} of {rows:,}"
            cause = f"{count} texts are empty. Check the file, or give --text-column or --force."
            raise InputError(cause, edit.files[source])


def _check_clashing_files(edit: Edit, max_change: float) -> None:
    """Raise if the files of this ingest use the same ids for different documents."""
    replaced = _sample_replacements(edit, "ingest/sample_overridden")
    mostly_unrelated = replaced.unrelated >= max(PATTERN_ROWS, HALF * edit.repeated)
    if mostly_unrelated or is_many(replaced.total, edit.rows, max_change):
        raise _refusal(
            f"these files give {replaced.total:,} ids to two different texts, and only the last "
            f"would be kept. {replaced.example} Give each document an id of its own, or use "
            "--id-column none."
        )


def _check_reused_ids(edit: Edit) -> None:
    """Raise if unrelated documents would overwrite stored ones."""
    # An inbox may use its ids again, until someone labels one of them.
    is_inbox = _replaces_inbox(edit)
    kinds = ["labelled"] if is_inbox else ["labelled", "gold", "machine", "unlabelled"]
    for kind in kinds:
        replaced = _sample_replacements(edit, "ingest/sample_replaced", kind=kind)
        known_ids = edit.database.run("ingest/count_known_ids", kind=kind)
        limit = 1 if is_inbox else max(PATTERN_ROWS, HALF * known_ids)
        if replaced.unrelated >= limit:
            raise _refusal(
                f"{replaced.total:,} stored documents would be overwritten by what look like other "
                f"ones. {replaced.example} If the ids are row numbers, use --id-column none."
            )


def _check_respelt_ids(edit: Edit) -> None:
    """Raise if stored texts come under ids that a spreadsheet has rewritten, such as 101.0."""
    if not edit.database.run("ingest/count_stored"):
        return
    ((respelt, old_id, new_id),) = edit.database.rows("ingest/find_respelt")
    if respelt >= PATTERN_ROWS:
        raise _refusal_of_ids(respelt, old_id, new_id)


def _check_renumbered_ids(edit: Edit, added: int) -> None:
    """Raise if new ids repeat the stored texts one for one, as when the id column has changed.

    Survey answers repeat stored texts too, but each as often as chance has it. A text's count
    then equals the stored one at most 1/e of the time, which is the peak of a Poisson distribution.
    """
    if not edit.database.run("ingest/has_kind", kind=edit.kind):
        return
    (found,) = edit.database.rows("ingest/find_renumbered", kind=edit.kind)
    renumbered, stored, old_id, new_id = found
    most_of_both = is_many(renumbered, max(stored, added), HALF)
    if most_of_both or is_many(renumbered, stored, NEARLY_ALL):
        raise _refusal_of_ids(renumbered, old_id, new_id)


def _refusal_of_ids(count: int, old_id: str, new_id: str) -> InputError:
    return _refusal(
        f"{count:,} stored texts come again under other ids, such as {shown(new_id)} for "
        f"{shown(old_id)}. Write the ids as they are stored, or check --id-column."
    )


def _check_losses(edit: Edit, max_change: float) -> None:
    """Raise if more labelled or gold documents would lose something than on a normal night."""
    rows = edit.database.rows("ingest/count_losses")
    for kind, stored, deleted, replaced, relabelled, made_gold in rows:
        losses = {"delete": deleted, "replace the text of": replaced, "relabel": relabelled}
        deletes_most = deleted > max(max_change, HALF) * stored  # even in a store of just a few
        if deletes_most or is_many(sum(losses.values()), stored, max_change):
            actions = " and ".join(f"{verb} {count:,}" for verb, count in losses.items() if count)
            if deleted == max(losses.values()):
                cause = "may be cut short"
            else:
                cause = "may have lost or shifted a column"
            raise _refusal(
                f"this would {actions} of {stored:,} {kind} documents, so the input {cause}. "
                f"A normal night changes up to {max_change * 100:g}%, which --max-change sets."
            )
        if kind == "labelled" and is_many(made_gold, stored, HALF):
            raise _refusal(
                f"{made_gold:,} of {stored:,} documents would become gold, and not be learnt."
            )


class _Replacement(NamedTuple):
    """A row of a sample of the ids that get another text."""

    id: str
    old_text: str
    new_text: str
    same_labels: bool
    total: int  # how many such ids there are, in the sample or not


class _Replacements(NamedTuple):
    total: int  # the ids that get another text
    unrelated: float  # an estimate of those that get an unrelated text and other labels
    example: str  # a sentence


def _sample_replacements(edit: Edit, statement: str, **parameters: str) -> _Replacements:
    rows = edit.database.rows(statement, most=SAMPLE_ROWS, **parameters)
    sample = [_Replacement(*row) for row in rows]
    if not sample:
        return _Replacements(total=0, unrelated=0, example="")
    unrelated = [
        row for row in sample if not (row.same_labels or _is_reworded(row.old_text, row.new_text))
    ]
    row = unrelated[0] if unrelated else sample[0]
    return _Replacements(
        total=row.total,
        unrelated=row.total * len(unrelated) / len(sample),
        example=f"The id {shown(row.id)} goes from {shown(row.old_text)} to {shown(row.new_text)}.",
    )


def _is_reworded(old: str, new: str) -> bool:
    """Return whether the new text fills an empty one, keeps most words, or corrects a spelling."""
    old = old[:CHARACTERS_FOR_WORDS].casefold()
    new = new[:CHARACTERS_FOR_WORDS].casefold()
    old_words = set(re.findall(r"\w+", old))
    new_words = set(re.findall(r"\w+", new))
    if not old_words or len(old_words & new_words) > HALF * min(len(old_words), len(new_words)):
        return True
    matcher = SequenceMatcher(None, old[:CHARACTERS_FOR_SPELLING], new[:CHARACTERS_FOR_SPELLING])
    return matcher.ratio() > CLOSE_SPELLING
