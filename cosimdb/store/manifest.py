"""A generation's manifest, and its form on disk: JSON with a checksum of its own."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cosimdb.errors import CosimError
from cosimdb.store.undo import Step

FORMAT = 2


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
    number: int = 0
    retrains: list[str] = field(default_factory=list)  # the latest retrains' generations
    settings: dict[str, Any] = field(default_factory=dict)  # of the model
    last_key: int = 0  # the highest document key given out
    learnt_key: int = 0  # the highest that the model has seen
    declared: bool = False  # the taxonomy came from a file of its own, not from labels
    documents_changed: bool = False  # since the last retrain
    taxonomy_changed: bool = False
    text_removed: bool = False  # the database file may hold remains of it
    clusters: int = 0
    longest_wait: float = 0  # the largest share of a cluster that it has yet to be fitted to
    remembered: dict[str, Any] = field(default_factory=dict)  # such as how files are read
    model: dict[str, Any] = field(default_factory=dict)  # the model's own notes
    model_files: list[str] = field(default_factory=list)  # immutable, in the generation's folder
    model_only: bool = False  # an export without documents
    schema: str = ""  # a checksum of the statements that made the database
    checksums: dict[str, str] = field(default_factory=dict)  # by file, once published
    undo: list[Step] = field(default_factory=list)  # the latest comes last

    @property
    def behind(self) -> bool:
        return self.documents_changed or self.taxonomy_changed

    def write(self, path: Path) -> None:
        fields = asdict(self) | {"undo": [step._asdict() for step in self.undo]}
        fields = json.loads(json.dumps(fields))  # as a reader will see them
        path.write_text(json.dumps(fields | {"checksum": _checksum(fields)}, indent=2) + "\n")

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        try:
            fields = json.loads(path.read_bytes())
            stated, version = fields.pop("checksum", None), fields["format"]
            if (stated is not None or version == FORMAT) and stated != _checksum(fields):
                raise DamagedError(path)
            if version <= FORMAT:
                return cls(**fields | {"undo": [Step(**step) for step in fields.get("undo", ())]})
        except (FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
            raise DamagedError(path) from None
        raise CosimError(
            f"{path} has format version {version}, and this cosimdb reads up to {FORMAT}. "
            "Upgrade cosimdb."
        )


def _checksum(fields: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"
