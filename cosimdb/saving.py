"""Load a generation's model, and save the next as one more segment or as a new base."""

import os
from pathlib import Path

import numpy as np

from cosimdb.categories import Categories
from cosimdb.errors import CosimError
from cosimdb.kernels.ragged import Lists
from cosimdb.model.calibration import Calibration, Sample
from cosimdb.model.collection import Clusters, Collection
from cosimdb.model.documents import Documents
from cosimdb.model.model import Drift, Measures, Model
from cosimdb.registry import METHODS, SIGNALS
from cosimdb.settings import Settings
from cosimdb.signals.combined import Signals
from cosimdb.signals.signal import Signal
from cosimdb.signals.words import WordSignal
from cosimdb.store import hdf5
from cosimdb.store.generations import MODEL, Generation
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import Similarities, link_clusters

VERSION = 1
MOST_SEGMENTS, MOST_GROWTH = 12, 0.3
"""Segments are merged into one when there are so many, or when the later ones reach this share."""


class OutdatedError(CosimError):
    """The model was saved in a form that this code does not read. A retrain builds it again."""


def open_segments(generation: Generation, for_training: bool) -> Reader:
    if generation.manifest.model.get("version") != VERSION:
        raise OutdatedError("the model was saved by another version. Run `cosimdb retrain --full`.")
    checked = map(generation.file, generation.manifest.model_files)
    return Reader([hdf5.ArrayFile(path) for path in checked if path.name != MODEL], for_training)


def load_model(generation: Generation, reader: Reader | None = None) -> Model:
    """Without a reader, it is for answers alone."""
    reader, settings = (
        reader or open_segments(generation, False),
        Settings.from_saved(generation.manifest.settings),
    )
    clusters = reader.part("clusters")
    collection = Collection(
        settings,
        Categories.load(reader.part("categories")),
        Documents.load(reader.part("documents")),
        _load_signals(reader),
        Clusters(clusters.table("members", Lists.empty(0)), clusters.array("waiting", np.int32)),
    )
    method = METHODS[settings.method].load(
        reader.part(settings.method), Similarities.load(clusters)
    )
    drift = Drift(**reader.value("drift"))
    return Model(reader.value("number"), collection, method, _load_measures(reader), drift)


def save_model(model: Model, draft: Generation, since: Reader | None) -> None:
    """`since` gave the model that this one grew from. Without it, the segment is a base."""
    if since:
        base, *later = map(len, since.files)
        since = (
            since if len(since.files) < MOST_SEGMENTS and sum(later) < MOST_GROWTH * base else None
        )
    draft.manifest.model_files = _write(model, draft.path, since, True)
    draft.manifest.model = {"version": VERSION}


def strip(generation: Generation, folder: Path) -> list[str]:
    """Write only what answers need. Returns the names of the files."""
    return _write(load_model(generation), folder, None, False)


def _write(model: Model, folder: Path, since: Reader | None, for_training: bool) -> list[str]:
    collection, name = model.collection, f"segment-{model.number}-{os.urandom(3).hex()}.h5"
    segments = [*(file.name for file in (since.files if since else ())), name]
    with hdf5.created(folder / name) as root:
        writer = Writer(root, since, for_training)
        writer.value("number", model.number)
        writer.value("drift", model.drift._asdict())
        collection.categories.save(writer.part("categories"))
        collection.documents.save(writer.part("documents"))
        writer.value("signals", {signal.name: signal.version for signal in collection.signals})
        for signal in collection.signals:
            signal.save(writer.part(signal.name))
        clusters, spell = writer.part("clusters"), collection.signals.words.lexicon.spell
        clusters.table("members", collection.clusters.members)
        clusters.array("waiting", collection.clusters.waiting)
        homes = model.method.similarities.save(clusters, root, segments, spell)
        model.method.save(writer.part(model.method.name))
        _save_measures(model.measures, writer)
        writer.finish()
    link_clusters(folder / MODEL, homes)
    return [*segments, MODEL]


def _load_signals(reader: Reader) -> Signals:
    kinds: dict[str, type[Signal]] = {kind.name: kind for kind in SIGNALS}
    kinds[WordSignal.name], saved = WordSignal, reader.value("signals")
    for name, version in saved.items():
        if name not in kinds or kinds[name].version != version:
            raise OutdatedError(
                f"the model's signal {name!r} is of another version. Run `cosimdb retrain --full`."
            )
    others = (kinds[name].load(reader.part(name)) for name in list(saved)[1:])
    return Signals(WordSignal.load(reader.part(WordSignal.name)), tuple(others))


def _save_measures(measures: Measures, writer: Writer) -> None:
    measures.calibration.save(writer.part("calibration"))
    measures.held_out.save(writer.part("held_out"))
    measures.gold.save(writer.part("gold"))
    writer.value("doubt", measures.doubt)
    writer.value("accuracy", measures.accuracy)
    writer.value("gold_documents", measures.gold_documents)


def _load_measures(reader: Reader) -> Measures:
    held_out, gold = Sample.load(reader.part("held_out")), Sample.load(reader.part("gold"))
    gold_documents, doubt = reader.value("gold_documents"), reader.value("doubt")
    calibration = Calibration.load(reader.part("calibration"), gold if len(gold.keys) else held_out)
    return Measures(held_out, gold, gold_documents, calibration, doubt, reader.value("accuracy"))
