"""Decide whether a retrain is a full build, or a night that builds on the last model."""

from typing import NamedTuple

import numpy as np

from cosimdb.model.model import Drift, Model
from cosimdb.records import Contents
from cosimdb.registry import signals_for
from cosimdb.saving import is_older
from cosimdb.settings import Settings
from cosimdb.signals.names import NameSignal
from cosimdb.store.database import Database
from cosimdb.store.manifest import Manifest

# A night is a *refresh*, and selects every category's words again, once
#     changes since the last refresh ≥ REFRESH_SHARE × (labelled documents − SMALL_STORE_DOCUMENTS)
# So a small store's always is. Sooner keeps the parents' words more current, and more nights slow.
REFRESH_SHARE = 0.03
SMALL_STORE_DOCUMENTS = 20_000


class Plan(NamedTuple):
    settings: Settings
    contents: Contents
    old: Model | None  # the published model, if there is one that can be read
    why_full: str | None  # the reason for a full build; None on a night
    learnt_key: int  # documents with a higher key have come since the last retrain
    taxonomy_edited: bool  # since the last retrain
    without_changed: bool  # the setting `without` has a new value, which must be checked
    refresh: bool  # select every category's words again, and renew the queue of unlabelled texts
    drift: Drift  # for the new model

    @property
    def previous(self) -> Model | None:
        """The model that this retrain builds on. A full build has none."""
        return None if self.why_full else self.old

    @property
    def taxonomy_changed(self) -> bool:
        """Whether the taxonomy must be read. To a full build, all of it is new."""
        return bool(self.why_full) or self.taxonomy_edited


def make_plan(
    database: Database, manifest: Manifest, old: Model | None, settings: Settings, full: bool
) -> Plan:
    (counts,) = database.rows("learn/count_contents", key=manifest.learnt_key)
    contents = Contents(*counts)
    if not manifest.learnt_key:  # the query counts no changes before a first document is learnt
        documents = contents.labelled + contents.unlabelled
        contents = contents._replace(labelled_changes=contents.labelled, changes=documents)
    why_full: str | None
    if old and is_older(manifest):
        why_full = "the last model is from an earlier release"
    elif old and _has_learnt_gold(database, old):
        why_full = "documents that the model has learnt are now gold"
    elif old:
        why_full = _reason_for_full_build(old, settings, contents, full)
    else:
        why_full = "the last model cannot be read" if manifest.retrains else "there is no model yet"
    if old and not why_full:
        drift = old.drift.after(contents)
        is_due = drift.changes_since_refresh >= REFRESH_SHARE * (
            contents.labelled - SMALL_STORE_DOCUMENTS
        )
        refresh = (
            is_due
            or manifest.taxonomy_changed
            or not settings.gives_same_answers(old.collection.settings)
        )
    else:
        drift = Drift.at_full_build(contents)
        refresh = True
    return Plan(
        settings=settings,
        contents=contents,
        old=old,
        why_full=why_full,
        learnt_key=manifest.learnt_key,
        taxonomy_edited=manifest.taxonomy_changed,
        without_changed=settings.without != Settings.from_saved(manifest.settings).without,
        refresh=refresh,
        drift=drift._replace(changes_since_refresh=0) if refresh else drift,
    )


def _has_learnt_gold(database: Database, old: Model) -> bool:
    """Return whether a gold document was learnt with a label, also if it has departed since.

    A night cannot take it out of the terms' vectors, so it would flatter the model.
    """
    documents = old.collection.documents
    (gold,) = database.columns("learn/read_gold_draws")
    return bool(np.isin(gold, documents.id_hashes[documents.labels.lengths > 0]).any())


def _reason_for_full_build(
    old: Model, settings: Settings, contents: Contents, asked: bool
) -> str | None:
    if changed := settings.needs_rebuild(old.collection.settings):
        return f"the settings changed: {', '.join(changed)}"
    old_signals = {signal.name for signal in old.collection.signals.others}
    new_signals = {kind.name for kind in signals_for(settings, contents)}
    # A store that has outgrown the names' signal loses only time by it, so that can wait.
    lost_signals = old_signals - new_signals - {NameSignal.name}
    if changed := sorted(lost_signals | (new_signals - old_signals)):
        return f"the signals changed: {', '.join(changed)}"
    share = _share_changed(old.drift.after(contents), contents)
    if settings.drift and share > settings.drift:
        part = f"{share:.0%}" if share < 1 else "most"
        return f"{part} of the store has changed since the last full build"
    return "it was asked for" if asked else None


def _share_changed(drift: Drift, contents: Contents) -> float:
    """Return the greatest change since the full build: in labels, documents or categories."""
    new_categories = contents.categories - drift.categories
    return max(
        drift.labelled_changes / max(drift.labelled, 1),
        drift.changes / max(drift.documents, 1),
        new_categories / max(drift.categories, drift.labelled, 1),
    )
