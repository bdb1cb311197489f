"""A store is a folder of generations. Nothing published is ever written again.

A writer takes a lock, builds the next generation, syncs it and swaps the `current` link. So
readers never wait, and a crash leaves the last generation whole.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from cosimdb.errors import CosimError, StoreBusyError
from cosimdb.store.checksums import checksum

FORMAT = 1
RETRAINS_KEPT = 3
DATABASE, MODEL, MANIFEST = "cosimdb.duckdb", "clusters.h5", "manifest.json"
FOLLOWED_LINK = "../current"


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
    checksums: dict[str, str] = field(default_factory=dict)  # by file, once published

    @property
    def behind(self) -> bool:
        return self.documents_changed or self.taxonomy_changed


@dataclass(frozen=True)
class Generation:
    path: Path
    manifest: Manifest

    @property
    def database(self) -> Path:
        return self.path / DATABASE

    @property
    def model(self) -> Path:
        return self.path / MODEL

    def file(self, name: str) -> Path:
        """The path of a file whose checksum has been checked."""
        path, expected = self.path / name, self.manifest.checksums.get(name)
        if not path.exists() or (expected and checksum(path) != expected):
            raise DamagedError(path)
        return path


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._link, self._generations = self.path / "current", self.path / "generations"

    def exists(self) -> bool:
        return self._link.is_symlink() or self._without_link() is not None

    def current_name(self) -> str:
        """Cheap enough to ask before every answer."""
        try:
            return os.readlink(self._link).rpartition("/")[2]  # noqa: PTH115
        except OSError:
            if name := self._without_link():
                return name
            raise CosimError(
                f"there is no store at {self.path}. `cosimdb ingest` makes one."
            ) from None

    def current(self) -> Generation:
        return self.generation(self.current_name())

    def generation(self, name: str) -> Generation:
        path = Path(os.path.normpath(self._generations / name))
        try:
            fields = json.loads((path / MANIFEST).read_bytes())
            if fields["format"] <= FORMAT:
                return Generation(path, Manifest(**fields))
        except (ValueError, TypeError, KeyError):
            raise CosimError(f"{path / MANIFEST} is damaged. Restore it from a backup.") from None
        raise CosimError(
            f"{self.path} has format version {fields['format']}, and this cosimdb reads "
            f"up to {FORMAT}. Upgrade cosimdb."
        )

    def disk_use(self) -> int:
        """Bytes, with each hard-linked file counted once."""
        sizes = {}
        for file in self._generations.glob("*/*"):
            with suppress(FileNotFoundError):  # a writer may be pruning
                status = file.stat()
                sizes[status.st_ino] = status.st_size
        return sum(sizes.values())

    @contextmanager
    def locked(self, wait: float, create: bool = False) -> Iterator[None]:
        """Be the only writer. What was not published by the end is removed."""
        from filelock import FileLock, Timeout

        made = create and self._make()
        if not create:
            self.current_name()
        lock = FileLock(self.path / "lock", timeout=wait)
        try:
            lock.acquire()
        except Timeout:
            raise StoreBusyError(
                f"another process is writing to {self.path}. Try later, or give --wait SECONDS."
            ) from None
        try:
            self._restore_link()
            self._prune()
            yield
        finally:
            try:
                self._prune()
                if made and not self.exists():
                    shutil.rmtree(self.path)
            finally:
                lock.release()

    def draft(self, base: Generation | None) -> Generation:
        """A new generation with a copy of the base's database, and no model yet."""
        number = self.current().manifest.number + 1 if self.exists() else 1
        path = self._new_path(number)
        path.mkdir(parents=True)
        if base:
            shutil.copy(base.database, path / DATABASE)
        manifest = deepcopy(base.manifest) if base else Manifest()
        return Generation(path, replace(manifest, number=number, checksums={}))

    def publish(self, draft: Generation, base: Generation | None) -> None:
        manifest = draft.manifest
        if not manifest.model_files and (draft.model.exists() or (base and base.model.exists())):
            manifest.model_files = [MODEL]
        for name in manifest.model_files:
            known = None
            if base and not (draft.path / name).exists():
                _share(base.path / name, draft.path / name)
                known = base.manifest.checksums.get(name)
            manifest.checksums[name] = known or checksum(draft.path / name)
        # The manifest comes last, so a generation that has one is whole.
        unfinished = draft.path / "manifest.partial"
        unfinished.write_text(json.dumps(asdict(draft.manifest), indent=2) + "\n")
        _sync(*draft.path.iterdir())
        unfinished.replace(draft.path / MANIFEST)
        _sync(draft.path, self._generations)
        self._point_at(draft.path)

    def _point_at(self, generation: Path) -> None:
        link = self.path / "next"
        link.unlink(missing_ok=True)
        link.symlink_to(generation.relative_to(self.path))
        link.replace(self._link)
        _sync(self.path)

    def _without_link(self) -> str | None:
        """The current generation of a copy. Some tools follow the link, and others drop it."""
        if (self._link / MANIFEST).exists():
            return FOLLOWED_LINK
        whole = (path.parent.name for path in self._generations.glob(f"[0-9]*-*/{MANIFEST}"))
        return max(whole, default=None)

    def _make(self) -> bool:
        new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        others = {entry.name for entry in self.path.iterdir()} - {"lock", "lost+found"}
        begun = (self.path / "lock").exists() and others <= {"generations", "next"}
        if others and not begun and not self.exists():
            raise CosimError(f"{self.path} holds other files. Give a new or empty folder.")
        return new

    def _restore_link(self) -> None:
        if self._link.is_symlink() or not self.exists():
            return
        current = self.current()
        path = current.path
        if path == self._link:
            self._generations.mkdir(exist_ok=True)
            path = path.rename(self._new_path(current.manifest.number))
        self._point_at(path)

    def _new_path(self, number: int) -> Path:
        # The random part tells a reader that a store was removed and made again.
        return self._generations / f"{number:06}-{os.urandom(3).hex()}"

    def _prune(self) -> None:
        """Keep the current generation, the one before it and those of the latest retrains."""
        kept, previous = [], ""
        if self.exists():
            current = self.current()
            kept = [current.path.name, *current.manifest.retrains]
            previous = f"{current.manifest.number - 1:06}-"
        for path in self._generations.glob("[0-9]*-*"):
            if path.name not in kept and not (previous and path.name.startswith(previous)):
                shutil.rmtree(path, ignore_errors=True)


def _share(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # not every file system has hard links
        shutil.copy(source, target)


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
