"""Load a generation's model, and save the next as one more segment or as a new base.

Each part of the model saves its own arrays. `store/segments.py` works out which have changed.
"""

import os

import numpy as np

from cosimdb.categories import Categories
from cosimdb.errors import CosimError
from cosimdb.kernels.ragged import Lists
from cosimdb.model import version_1
from cosimdb.model.collection import Clusters, Collection
from cosimdb.model.documents import Documents
from cosimdb.model.model import Drift, Model, Validation
from cosimdb.model.rejector import Rejector
from cosimdb.model.rules import Rules
from cosimdb.registry import METHODS, SIGNALS
from cosimdb.settings import Settings
from cosimdb.signals.combined import Signals
from cosimdb.signals.signal import Signal
from cosimdb.signals.words import WordSignal
from cosimdb.store import hdf5
from cosimdb.store.generations import MODEL, Generation
from cosimdb.store.manifest import DamagedError, Manifest
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import Similarities, link_clusters

VERSION = 2
"""Of the saved model. Version 1 is read too, by way of `model/version_1.py`."""

# Segments are merged into a new base when there are so many, or when the later ones reach this
# share of the base. Higher values make fewer nights write the whole model, and loading slower.
MOST_SEGMENTS = 12
MOST_GROWTH = 0.3


class OutdatedError(CosimError):
    """The model was saved in a form that this code does not read. A retrain builds it again."""


def load_model(generation: Generation) -> Model:
    """Load what answers need. The large arrays are mapped from their files, and not read."""
    return _read(generation, _open_segments(generation, for_training=False))


def load_for_training(
    generation: Generation, may_be_damaged: bool = False
) -> tuple[Model, Reader] | tuple[None, None]:
    """Load the whole model, with the reader that `save_model` needs to write only what changes.

    There is none if it was never built, is outdated, or `may_be_damaged` and is.
    """
    if not generation.manifest.retrains or not generation.manifest.model_files:
        return None, None
    try:
        reader = _open_segments(generation, for_training=True)
        return _read(generation, reader), reader
    except OutdatedError:
        return None, None
    except DamagedError:
        if may_be_damaged:
            return None, None
        raise


def save_model(model: Model, draft: Generation, since: Reader | None) -> None:
    """Write what differs from the model that `since` gave, or without it, a new base."""
    if since:
        base_size, *later_sizes = map(len, since.files)
        if len(since.files) >= MOST_SEGMENTS or sum(later_sizes) >= MOST_GROWTH * base_size:
            since = None
    _write(model, draft, since, for_training=True)


def save_for_answers(source: Generation, draft: Generation) -> None:
    """Write a generation's model into a draft, without what only training needs."""
    _write(load_model(source), draft, None, for_training=False)


def is_older(manifest: Manifest) -> bool:
    """Return whether the model is of an earlier version. It answers, but no night builds on it."""
    return manifest.model.get("version") != VERSION


def _open_segments(generation: Generation, for_training: bool) -> Reader:
    if generation.manifest.model.get("version") not in (1, VERSION):
        raise OutdatedError("the model was saved by another version. Run `cosimdb retrain --full`.")
    checked = [generation.file(name) for name in generation.manifest.model_files]
    return Reader([hdf5.ArrayFile(path) for path in checked if path.name != MODEL], for_training)


def _read(generation: Generation, reader: Reader) -> Model:
    settings = Settings.from_saved(generation.manifest.settings)
    clusters = reader.part("clusters")
    collection = Collection(
        settings,
        Categories.load(reader.part("categories")),
        Documents.load(reader.part("documents")),
        _read_signals(reader),
        Clusters(clusters.table("members", Lists.empty(0)), clusters.array("waiting", np.int32)),
    )
    similarities = Similarities.load(clusters)
    method = METHODS[settings.method].load(reader.part(settings.method), similarities)
    validation = Validation.load(reader)
    rejector = Rejector.load(reader.part("rejector"))
    number = reader.value("number")
    rules = Rules.load(reader.part("rules"))
    model = Model(number, collection, method, rejector, validation, Drift.load(reader), rules)
    return version_1.converted(model) if is_older(generation.manifest) else model


def _read_signals(reader: Reader) -> Signals:
    kinds: dict[str, type[Signal]] = {kind.name: kind for kind in SIGNALS}
    kinds[WordSignal.name] = WordSignal
    versions = reader.value("signals")
    for name, version in versions.items():
        if name not in kinds or kinds[name].version != version:
            raise OutdatedError(
                f"the model's signal {name!r} is of another version. Run `cosimdb retrain --full`."
            )
    words = WordSignal.load(reader.part(WordSignal.name))
    others = [kinds[name].load(reader.part(name)) for name in versions if name != words.name]
    return Signals.of(words, others)


def _write(model: Model, draft: Generation, since: Reader | None, for_training: bool) -> None:
    """Write one segment and `clusters.h5`, and list all the model's files in the manifest."""
    collection = model.collection
    earlier = [file.name for file in since.files] if since else []
    segments = [*earlier, f"segment-{model.number}-{os.urandom(3).hex()}.h5"]
    with hdf5.created(draft.path / segments[-1]) as root:
        writer = Writer(root, since, for_training)
        writer.value("number", model.number)
        model.drift.save(writer)
        collection.categories.save(writer.part("categories"))
        collection.documents.save(writer.part("documents"))
        writer.value("signals", {signal.name: signal.version for signal in collection.signals})
        for signal in collection.signals:
            signal.save(writer.part(signal.name))
        clusters = writer.part("clusters")
        clusters.table("members", collection.clusters.members)
        clusters.array("waiting", collection.clusters.waiting)
        homes = model.method.similarities.save(clusters, root, segments, collection.lexicon.spell)
        model.method.save(writer.part(model.method.name))
        model.rejector.save(writer.part("rejector"))
        model.rules.save(writer.part("rules"))
        model.validation.save(writer)
        writer.finish()
    link_clusters(draft.path / MODEL, homes)
    draft.manifest.model_files = [*segments, MODEL]
    draft.manifest.model = {"version": VERSION}
