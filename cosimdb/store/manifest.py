"""A generation's manifest, and its form on disk: JSON with a checksum of its own."""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cosimdb.errors import CosimError
from cosimdb.store.undo import Step

FORMAT = 3
"""What this code writes. A release that adds a setting or a key must raise it, so that older
releases refuse the store and do not answer without them."""
LAST_INPUT = "last_input"
"""A key in `Manifest.remembered`: the input that made the latest change. Any change removes it."""


class DamagedError(CosimError):
    """A file of the store is not as it was written."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return (
            f"{self.path} is damaged or missing. `cosimdb retrain --full` repairs the store "
            "from its documents."
        )


@dataclass
class Manifest:
    """What can be known of a generation without opening its database."""

    format: int = FORMAT
    number: int = 0  # of the generation, and of the run that made it
    retrains: list[str] = field(default_factory=list)  # the latest retrains' generations
    settings: dict[str, Any] = field(default_factory=dict)  # of the model
    last_key: int = 0  # the highest document key given out
    learnt_key: int = 0  # the highest key that the model has seen
    declared: bool = False  # the taxonomy came from a file of its own, not from labels
    documents_changed: bool = False  # since the last retrain
    taxonomy_changed: bool = False  # since the last retrain
    rules_changed: bool = False  # since the last retrain
    text_removed: bool = False  # since the last retrain; the database may hold remains of it
    clusters: int = 0  # how many the model has
    longest_wait: float = 0  # the largest share of a cluster that it has yet to be fitted to
    remembered: dict[str, Any] = field(default_factory=dict)  # such as how files are read
    model: dict[str, Any] = field(default_factory=dict)  # the version of the model's saved form
    model_files: list[str] = field(default_factory=list)  # immutable, in the generation's folder
    model_only: bool = False  # an export without documents
    schema: str = ""  # a checksum of the statements that made the database
    checksums: dict[str, str] = field(default_factory=dict)  # by file, once published
    undo: list[Step] = field(default_factory=list)  # the latest comes last

    @property
    def behind(self) -> bool:
        """Whether there are changes that the model has not learnt."""
        return self.documents_changed or self.taxonomy_changed or self.rules_changed

    @property
    def needs_upgrade(self) -> bool:
        """Whether the store must be built again before use. Format 2 is read as it stands."""
        return self.format == 1

    def clear_pending(self) -> None:
        """Note that the model has taken in every change."""
        self.documents_changed = False
        self.taxonomy_changed = False
        self.rules_changed = False
        self.text_removed = False

    def write(self, path: Path) -> None:
        # The checksum must be of what a reader will parse, in which every key is a string.
        saved = json.loads(json.dumps(_to_json(self)))
        saved["checksum"] = _checksum(saved)
        path.write_text(json.dumps(saved, indent=2) + "\n")

    @staticmethod
    def read(path: Path) -> "Manifest":
        """Return the manifest in a file. Raise if it is missing, damaged or of a later format."""
        try:
            saved = json.loads(path.read_bytes())
            checksum = saved.pop("checksum", None)
            version = saved["format"]
            # Format 1 has no checksum, and a later format need not have one.
            must_match = checksum is not None or 1 < version <= FORMAT
            if must_match and checksum != _checksum(saved):
                raise DamagedError(path)
            if version <= FORMAT:
                return _from_json(saved)
        except (FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
            raise DamagedError(path) from None
        raise CosimError(
            f"{path} has format version {version}, and this cosimdb reads up to {FORMAT}. "
            "Upgrade cosimdb."
        )


def _to_json(manifest: Manifest) -> dict[str, Any]:
    """Return the manifest's form on disk. These keys, not the class's names, are the format."""
    steps = [
        {
            "generation": step.generation,
            "runs": step.runs,
            "retrained": step.retrained,
            "age": step.age,
            "holds_removed": step.holds_removed,
        }
        for step in manifest.undo
    ]
    return {
        "format": manifest.format,
        "number": manifest.number,
        "retrains": manifest.retrains,
        "settings": manifest.settings,
        "last_key": manifest.last_key,
        "learnt_key": manifest.learnt_key,
        "declared": manifest.declared,
        "documents_changed": manifest.documents_changed,
        "taxonomy_changed": manifest.taxonomy_changed,
        "rules_changed": manifest.rules_changed,
        "text_removed": manifest.text_removed,
        "clusters": manifest.clusters,
        "longest_wait": manifest.longest_wait,
        "remembered": manifest.remembered,
        "model": manifest.model,
        "model_files": manifest.model_files,
        "model_only": manifest.model_only,
        "schema": manifest.schema,
        "checksums": manifest.checksums,
        "undo": steps,
    }


def _from_json(saved: dict[str, Any]) -> Manifest:
    """Read a manifest of any format up to this one. A key that is not named here is passed over."""
    steps = [
        Step(
            generation=step["generation"],
            runs=step["runs"],
            retrained=step["retrained"],
            age=step["age"],
            holds_removed=step["holds_removed"],
        )
        for step in saved.get("undo", [])
    ]
    return Manifest(
        format=saved["format"],
        number=saved["number"],
        retrains=saved["retrains"],
        settings=saved["settings"],
        last_key=saved["last_key"],
        learnt_key=saved["learnt_key"],
        declared=saved["declared"],
        documents_changed=saved["documents_changed"],
        taxonomy_changed=saved["taxonomy_changed"],
        text_removed=saved["text_removed"],
        clusters=saved["clusters"],
        longest_wait=saved["longest_wait"],
        # Format 1 lacks the rest.
        remembered=saved.get("remembered", {}),
        model=saved.get("model", {}),
        model_files=saved.get("model_files", []),
        model_only=saved.get("model_only", False),
        schema=saved.get("schema", ""),
        checksums=saved.get("checksums", {}),
        undo=steps,
        # Format 2 lacks this too.
        rules_changed=saved.get("rules_changed", False),
    )


def _checksum(saved: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(saved, sort_keys=True).encode()):08x}"
