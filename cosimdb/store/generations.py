"""A store is a folder of generations. Nothing published is ever written again.

A writer takes a lock, builds the next generation, syncs it and swaps the `current` link. So
readers never wait, and a crash leaves the last generation whole. Where there is no link, the
current generation is the highest that has a manifest, and `current` is a folder that mirrors it.

A copy that was taken during a write may lack some or all of that generation, or have a later one
too. It opens at its newest whole one. In the folder where the generation was published, the same
lack is damage, and is an error.
The file `origin` tells the two apart, by inode numbers that a copy does not keep.
"""

import logging
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cosimdb.errors import CosimError, StoreBusyError
from cosimdb.store import files
from cosimdb.store.manifest import FORMAT, DamagedError, Manifest

log = logging.getLogger("cosimdb")
DATABASE, MODEL = "cosimdb.duckdb", "clusters.h5"
MANIFEST, SPARE = "manifest.json", "manifest.spare"
MIRROR = "../current"  # as a generation's name, when a copy of a store has nothing newer
RECHECK_SECONDS = 1.0
"""How often a reader looks whether an incomplete generation has been copied in full."""


class LostError(DamagedError):
    """A whole generation is gone, so there are no documents to repair it from."""

    def __str__(self) -> str:
        origin = self.path.parent.parent / "origin"
        return (
            f"{self.path} is missing. Restore the store from a backup. Or delete {origin}, to go "
            "on from the newest whole generation, if there is one."
        )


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
        if not self.intact(name):
            raise DamagedError(self.path / name)
        return self.path / name

    def intact(self, name: str) -> bool:
        path, expected = self.path / name, self.manifest.checksums.get(name)
        return path.exists() and (not expected or files.checksum(path) == expected)


class _Choice(NamedTuple):
    """Remembers the generation that `current` names, and the one that is used for it."""

    named: str
    chosen: str
    expires: float


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._link, self._generations = self.path / "current", self.path / "generations"
        self._next, self._old = self.path / "next", self.path / "current.old"
        self._lock = self.path / "lock"
        self._origin = self.path / "origin"
        self._choice = _Choice("", "", 0)

    def exists(self) -> bool:
        return self._link.is_symlink() or self._without_link() is not None

    def writable(self) -> bool:
        return all(os.access(it, os.W_OK) for it in (self.path, self._generations) if it.exists())

    def current_name(self) -> str:
        """Return the current generation's name. It is cheap enough to ask before every answer."""
        named = self._named()
        last = self._choice
        if last.named == named and time.monotonic() < last.expires:
            return last.chosen
        chosen = self._choose(named)
        expires = math.inf if chosen == named else time.monotonic() + RECHECK_SECONDS
        self._choice = _Choice(named, chosen, expires)
        if chosen != named and (named, chosen) != (last.named, last.chosen):
            log.warning(
                f"{self.path} seems to have been copied during a write. Using its newest whole "
                f"generation, {self.place(chosen).name}, in place of {named}. "
                "`cosimdb status` shows the last change that it holds."
            )
        return chosen

    def is_whole(self, name: str, spare: bool = False, model: bool = True) -> bool:
        """Whether a generation has its manifest, and its database and `model` at full length."""
        try:
            generation = self.generation(name, spare)
        except DamagedError:
            return False
        manifest = generation.manifest
        wanted = [DATABASE, *manifest.model_files] if model else [DATABASE]
        return all(
            files.has_size(generation.path / file, manifest.checksums.get(file)) for file in wanted
        )

    def require_unused(self) -> None:
        """Raise if there is no store here, and something else is."""
        if not self.path.exists() or self.exists():
            return
        others = {entry.name for entry in self.path.iterdir()} - {"lock", "lost+found"}
        begun = self._lock.exists() and others <= {"generations", "next", "origin"}
        if others and not begun:
            raise CosimError(f"{self.path} holds other files. Give a new or empty folder.")

    def current(self, spare: bool = False) -> Generation:
        return self.generation(self.current_name(), spare)

    def generation(self, name: str, spare: bool = False) -> Generation:
        """With `spare`, the manifest's second copy stands in for a damaged first."""
        path = self.place(name)
        try:
            return Generation(path, Manifest.read(path / MANIFEST))
        except DamagedError:
            if not path.exists():
                raise LostError(path) from None
            if not spare or not (path / SPARE).exists():
                raise
        return Generation(path, Manifest.read(path / SPARE))

    def place(self, name: str) -> Path:
        return Path(os.path.normpath(self._generations / name))

    def names(self) -> list[str]:
        """The generations on disk, whole or not, oldest first."""
        try:
            names = os.listdir(self._generations)  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted((name for name in names if name.partition("-")[0].isdecimal()), key=number_of)

    def disk_use(self) -> int:
        """Bytes, with each hard-linked file counted once."""
        sizes = {}
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(FileNotFoundError):  # a writer may be pruning
                    status = Path(folder, name).stat()
                    sizes[status.st_ino or (folder, name)] = status.st_size
        return sum(sizes.values())

    @contextmanager
    def locked(self, wait: float, create: bool = False) -> Iterator[None]:
        """Be the only writer. What was not published by the end is removed."""
        from filelock import FileLock, Timeout

        made = create and self._make()
        if not create:
            self.current_name()
        lock = FileLock(self._lock, timeout=wait)
        try:
            lock.acquire()
        except Timeout:
            raise StoreBusyError(
                f"another process is writing to {self.path}. Try later, or give --wait SECONDS."
            ) from None
        except OSError as error:
            raise CosimError(f"{self.path} cannot be written to: {error.strerror}.") from error
        try:
            self._adopt_copy()
            self._tidy()
            yield
        finally:
            try:
                self._tidy()
                if not self.exists():
                    begun = [self._generations, self._origin, self._lock]
                    for leftover in [self.path] if made else begun:
                        files.remove(leftover)
            finally:
                self._choice = self._choice._replace(expires=0)
                lock.release()

    def draft(self, base: Generation | None) -> Generation:
        """An empty folder for the next generation, with a copy of the base's manifest."""
        number = number_of(self.current_name()) + 1 if self.exists() else 1
        manifest = deepcopy(base.manifest) if base else Manifest()
        number = max(number, manifest.number + 1)
        path = self._new_path(number)
        path.mkdir(parents=True)
        return Generation(path, replace(manifest, format=FORMAT, number=number, checksums={}))

    def complete(self, draft: Generation, base: Generation | None) -> None:
        """All that can fail in publishing: add the base's model files, and get it all on disk."""
        manifest = draft.manifest
        if not manifest.model_files and draft.model.exists():
            manifest.model_files = [MODEL]
        for name in (DATABASE, *manifest.model_files):
            if (draft.path / name).exists():
                files.sync(draft.path / name)
                manifest.checksums[name] = files.checksum(draft.path / name)
            elif base and (base.path / name).exists():
                files.share(base.path / name, draft.path / name)
                manifest.checksums[name] = base.manifest.checksums[name]
            else:
                raise DamagedError((base or draft).path / name)
        for name in (MANIFEST, SPARE):
            manifest.write(draft.path / f"{name}.partial")
            files.sync(draft.path / f"{name}.partial")

    def publish(self, draft: Generation) -> None:
        """Make a completed draft the current generation. If that took effect, it is no failure."""
        self._mark_origin()
        try:
            # The manifest comes last, so a generation that has one is whole.
            for name in (MANIFEST, SPARE):
                (draft.path / f"{name}.partial").replace(draft.path / name)
            files.sync_folder(draft.path)
            files.sync_folder(self._generations)
            self._show(draft.path)
        except OSError:
            if self.current_name() != draft.path.name:
                raise

    def _show(self, generation: Path) -> None:
        """Make `current` a link to the generation, or else a folder with the same files."""
        try:
            self._next.symlink_to(generation.relative_to(self.path), target_is_directory=True)
        except (OSError, NotImplementedError):
            self._next.mkdir()
            for file in generation.iterdir():
                if file.is_file():
                    files.share(file, self._next / file.name)
        try:
            self._next.replace(self._link)
        except OSError:  # only a link on a POSIX system is replaced in one step
            self._link.rename(self._old)
            self._next.rename(self._link)
        files.sync_folder(self.path)
        files.remove(self._old)

    def _shown(self, generation: Path) -> bool:
        mirrored = self._link / MANIFEST
        return self._link.is_symlink() or (
            mirrored.exists() and mirrored.read_bytes() == (generation / MANIFEST).read_bytes()
        )

    def _named(self) -> str:
        """Return the generation that the store calls current, whole or not."""
        try:
            return os.path.basename(os.readlink(self._link))  # noqa: PTH115, PTH119
        except OSError:
            if name := self._without_link():
                return name
            raise CosimError(
                f"there is no store at {self.path}. `cosimdb ingest` makes one."
            ) from None

    def _without_link(self) -> str | None:
        return next(filter(self._has_manifest, [*reversed(self.names()), MIRROR]), None)

    def _has_manifest(self, name: str) -> bool:
        return any((self.place(name) / file).exists() for file in (MANIFEST, SPARE))

    def _choose(self, named: str) -> str:
        """Return the named generation, or in a copy of a store the newest whole one."""
        # Whoever opens it reports a newer format, or a lack of permission.
        with suppress(OSError, CosimError):
            is_origin = self._is_origin()
            if is_origin and self._link.is_symlink():
                return named
            if self._has_only_a_damaged_manifest(named):
                return named
            whole = filter(self.is_whole, [*self.names(), MIRROR])
            newest = max(whole, key=self._number, default=named)
            # At the origin, the mirror is the newest only if its generation lost both manifests.
            if not is_origin or (newest == MIRROR and self.is_whole(named)):
                return newest
        return named

    def _number(self, name: str) -> int:
        return self.generation(name).manifest.number

    def _has_only_a_damaged_manifest(self, name: str) -> bool:
        """Whether a generation's manifest is damaged and never had a spare, as in format 1.

        That is an error, since an earlier generation would lack its documents.
        """
        path = self.place(name)
        if (path / MANIFEST).exists() and not (path / SPARE).exists():
            try:
                self.generation(name)
            except DamagedError:
                return True
        return False

    def _is_origin(self) -> bool:
        """Whether the latest generation was published in this very folder."""
        try:
            return self._origin.read_bytes() == self._inodes()
        except FileNotFoundError:
            return False

    def _mark_origin(self) -> None:
        if not self._is_origin():
            files.remove(self._origin)  # it may be a hard link to the original's
            self._origin.touch()
            self._origin.write_bytes(self._inodes())
            files.sync(self._origin)

    def _inodes(self) -> bytes:
        return b"%d %d\n" % (self._generations.stat().st_ino, self._origin.stat().st_ino)

    def _make(self) -> bool:
        new = not self.path.exists()
        self.require_unused()
        self.path.mkdir(parents=True, exist_ok=True)
        return new

    def _adopt_copy(self) -> None:
        """Make a copied store name its newest generation that has its documents.

        If that one's model is incomplete, a reader does without it. A writer must not, since it
        would give up documents that `retrain --full` can save.
        """
        if not self.exists():
            return
        self._choice = self._choice._replace(expires=0)
        name = self.current_name()
        if name == MIRROR:
            name = self._new_path(self.current(spare=True).manifest.number).name
            self._generations.mkdir(exist_ok=True)
            self._link.rename(self.place(name))
        if not self._is_origin():
            later = [other for other in self.names() if number_of(other) > number_of(name)]
            usable = [other for other in later if self.is_whole(other, spare=True, model=False)]
            name = max(usable, key=number_of, default=name)
            self._choice = _Choice(name, name, math.inf)
        if name == self._named():
            return
        # What was passed over may hold the only copy of some documents. Within the chosen
        # generation it is out of the way, and leaves the disk no later than a deleted text must.
        for other in filter(self._has_manifest, self.names()):
            if other != name and number_of(other) >= number_of(name):
                kept = self.place(other).rename(self.place(name) / f"incomplete-{other}")
                log.warning(f"What there is of generation {other} is kept for now in {kept}.")
        files.remove(self._next)
        files.remove(self._old)
        self._show(self.place(name))

    def _new_path(self, number: int) -> Path:
        # The random part tells a reader that a store was removed and made again.
        return self._generations / f"{number:06}-{os.urandom(3).hex()}"

    def _tidy(self) -> None:
        """Remove what no reader or rollback needs. What fails here is left to the next writer."""
        with suppress(OSError):
            files.remove(self._next)
            files.remove(self._old)
            current = self.current_name() if self.exists() else None
            for name in set(self.names()) - (self._needed(current) if current else set()):
                files.remove(self.place(name))
            if current and not self._shown(self.place(current)):
                try:
                    self._show(self.place(current))
                except OSError as error:
                    log.warning(
                        f"{self._link} is out of date for other programs until the next command "
                        f"that writes: {error.strerror}. Does one of them have it open?"
                    )
                    files.remove(self._next)

    def _needed(self, current: str) -> set[str]:
        if self.is_whole(current, spare=True):
            manifest = self.generation(current, spare=True).manifest
            if not manifest.needs_upgrade:
                return {current, *(step.generation for step in manifest.undo)}
            later = []
        else:
            later = list(filter(self.is_whole, self.names()))
        # Until an upgrade or a repair, any earlier generation may be needed.
        earlier = [name for name in self.names() if 0 < number_of(name) <= number_of(current)]
        return {*earlier, *later}


def number_of(name: str) -> int:
    """
    >>> number_of("000012-4fa2c1")
    12
    """
    return int(name.partition("-")[0])
