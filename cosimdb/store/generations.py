"""A store's folder: finding its current generation, and publishing the next.

Nothing published is ever written again. A writer takes the lock (`locked`), makes a folder for the
next generation (`draft`), syncs its files (`complete`) and swaps the link `current` (`publish`).
So readers never wait, and a crash leaves the last generation whole.

Where there is no link, the current generation is the highest that has a manifest, and `current` is
a *mirror*: a folder with the same files, for other programs to open.

The *named* generation is the one that those rules give. A copy of the store that was taken during
a write may lack some or all of it, or have a later one too, so a copy opens at its newest *whole*
generation. In the folder where the generation was published, the same lack is damage, and is an
error. The file `origin` tells the two apart, by inode numbers that a copy does not keep.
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

DATABASE = "cosimdb.duckdb"
MODEL = "clusters.h5"
MANIFEST = "manifest.json"
SPARE_MANIFEST = "manifest.spare"
MIRROR = "../current"
"""The mirror, as a generation's name. It is used when a copy of a store has nothing newer."""
RECHECK_SECONDS = 1.0
"""How often a reader checks whether an incomplete generation has now been copied in full. A longer
time reads fewer manifests, and answers from the older generation for longer."""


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
    """One state of the store: a folder of files, and its manifest."""

    path: Path
    manifest: Manifest

    @property
    def database(self) -> Path:
        return self.path / DATABASE

    @property
    def model(self) -> Path:
        return self.path / MODEL

    def file(self, name: str) -> Path:
        """Return the path of one of its files. Raise if that is missing or damaged."""
        if not self.intact(name):
            raise DamagedError(self.path / name)
        return self.path / name

    def intact(self, name: str) -> bool:
        """Return whether a file exists and matches its checksum, if the manifest has one."""
        path = self.path / name
        expected = self.manifest.checksums.get(name)
        return path.exists() and (not expected or files.checksum(path) == expected)


class _Choice(NamedTuple):
    """The last answer of `Folder.current_name`, and how long it holds."""

    named: str  # the generation that the store calls current
    chosen: str  # the one that is used for it
    expires: float  # on the clock of `time.monotonic`


class Folder:
    """The folder of a store, which need not exist yet."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._generations = self.path / "generations"
        self._current = self.path / "current"
        self._next = self.path / "next"  # the new `current`, until it takes that name
        self._old = self.path / "current.old"  # the old one, where the swap takes two steps
        self._lock = self.path / "lock"
        self._origin = self.path / "origin"
        self._choice = _Choice(named="", chosen="", expires=0)

    # Reading

    def exists(self) -> bool:
        """Return whether there is a store here."""
        return self._current.is_symlink() or self._newest_with_manifest() is not None

    def writable(self) -> bool:
        folders = (self.path, self._generations)
        return all(os.access(folder, os.W_OK) for folder in folders if folder.exists())

    def require_unused(self) -> None:
        """Raise if there is no store here, and something else is."""
        if not self.path.exists() or self.exists():
            return
        others = {entry.name for entry in self.path.iterdir()} - {"lock", "lost+found"}
        is_unfinished_store = self._lock.exists() and others <= {"generations", "next", "origin"}
        if others and not is_unfinished_store:
            raise CosimError(f"{self.path} holds other files. Give a new or empty folder.")

    def current_name(self) -> str:
        """Return the current generation's name. It is cheap enough to ask before every answer."""
        named = self._named()
        last = self._choice
        if last.named == named and time.monotonic() < last.expires:
            return last.chosen
        chosen = self._choose(named)
        expires = math.inf if chosen == named else time.monotonic() + RECHECK_SECONDS
        self._choice = _Choice(named, chosen, expires)
        has_warned = named == last.named and chosen == last.chosen
        if chosen != named and not has_warned:
            log.warning(
                f"{self.path} seems to have been copied during a write. Using its newest whole "
                f"generation, {self.place(chosen).name}, in place of {named}. "
                "`cosimdb status` shows the last change that it holds."
            )
        return chosen

    def current(self, spare: bool = False) -> Generation:
        return self.generation(self.current_name(), spare)

    def generation(self, name: str, spare: bool = False) -> Generation:
        """Return a generation. With `spare`, a damaged manifest gives way to its second copy."""
        path = self.place(name)
        try:
            return Generation(path, Manifest.read(path / MANIFEST))
        except DamagedError:
            if not path.exists():
                raise LostError(path) from None
            if not spare or not (path / SPARE_MANIFEST).exists():
                raise
        return Generation(path, Manifest.read(path / SPARE_MANIFEST))

    def is_whole(self, name: str, spare: bool = False, model: bool = True) -> bool:
        """Return whether a generation has its manifest, and its other files at full length.

        With `spare`, the manifest's second copy will do. Without `model`, only the database counts.
        """
        try:
            generation = self.generation(name, spare)
        except DamagedError:
            return False
        manifest = generation.manifest
        wanted = [DATABASE, *manifest.model_files] if model else [DATABASE]
        return all(
            files.has_size(generation.path / file, manifest.checksums.get(file)) for file in wanted
        )

    def place(self, name: str) -> Path:
        """Return the path of a generation's folder."""
        return Path(os.path.normpath(self._generations / name))

    def names(self) -> list[str]:
        """Return the names of the generations on disk, whole or not, oldest first."""
        try:
            entries = os.listdir(self._generations)  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return []
        numbered = [name for name in entries if name.partition("-")[0].isdecimal()]
        return sorted(numbered, key=_number_of)

    def disk_use(self) -> int:
        """Return the store's size in bytes, with each hard-linked file counted once."""
        sizes = {}
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(FileNotFoundError):  # a writer may be pruning
                    status = Path(folder, name).stat()
                    identity = status.st_ino or (folder, name)  # some file systems give only 0
                    sizes[identity] = status.st_size
        return sum(sizes.values())

    # Writing, in the order of its steps

    @contextmanager
    def locked(self, wait: float, create: bool = False) -> Iterator[None]:
        """Hold the writer's lock for a block. What was not published by its end is removed.

        It waits up to `wait` seconds for another writer. With `create`, the store need not exist.
        """
        from filelock import FileLock, Timeout

        if create:
            made_folder = self._make_folder()
        else:
            made_folder = False
            self.current_name()  # raises if there is no store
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
            self._repair_copy()
            self._clean_up()
            yield
        finally:
            try:
                self._clean_up()
                if not self.exists():
                    self._remove_unfinished_store(made_folder)
            finally:
                self._expire_choice()
                lock.release()

    def draft(self, base: Generation | None) -> Generation:
        """Make an empty folder for the next generation. Its manifest is a copy of the base's."""
        current_number = _number_of(self.current_name()) if self.exists() else 0
        manifest = deepcopy(base.manifest) if base else Manifest()
        number = max(current_number, manifest.number) + 1
        path = self._new_path(number)
        path.mkdir(parents=True)
        return Generation(path, replace(manifest, format=FORMAT, number=number, checksums={}))

    def complete(self, draft: Generation, base: Generation | None) -> None:
        """Link the files that a draft keeps from its base, write its manifests, and sync them all.

        This is the part of publishing that is likely to fail, and no reader sees any of it.
        """
        manifest = draft.manifest
        if not manifest.model_files and draft.model.exists():
            manifest.model_files = [MODEL]
        for name in (DATABASE, *manifest.model_files):
            path = draft.path / name
            if path.exists():
                files.sync(path)
                manifest.checksums[name] = files.checksum(path)
            elif base and (base.path / name).exists():
                files.share(base.path / name, path)
                manifest.checksums[name] = base.manifest.checksums[name]
            else:
                raise DamagedError((base or draft).path / name)
        for name in (MANIFEST, SPARE_MANIFEST):
            partial = draft.path / f"{name}.partial"
            manifest.write(partial)
            files.sync(partial)

    def publish(self, draft: Generation) -> None:
        """Make a completed draft the current generation. An error after that point is ignored."""
        self._mark_origin()
        try:
            # The manifest comes last, so a generation that has one is whole.
            for name in (MANIFEST, SPARE_MANIFEST):
                (draft.path / f"{name}.partial").replace(draft.path / name)
            files.sync_folder(draft.path)
            files.sync_folder(self._generations)
            self._point_current_at(draft.path)
        except OSError:
            if self.current_name() != draft.path.name:
                raise

    def _make_folder(self) -> bool:
        """Make the store's folder if need be, and return whether it is new."""
        is_new = not self.path.exists()
        self.require_unused()
        self.path.mkdir(parents=True, exist_ok=True)
        return is_new

    def _new_path(self, number: int) -> Path:
        # The random part tells a reader that a store was removed and made again.
        return self._generations / f"{number:06}-{os.urandom(3).hex()}"

    def _point_current_at(self, generation: Path) -> None:
        """Make `current` a link to the generation, or else a mirror of it."""
        try:
            self._next.symlink_to(generation.relative_to(self.path), target_is_directory=True)
        except (OSError, NotImplementedError):
            self._next.mkdir()
            for file in generation.iterdir():
                if file.is_file():
                    files.share(file, self._next / file.name)
        try:
            self._next.replace(self._current)
        except OSError:  # only a link on a POSIX system is replaced in one step
            self._current.rename(self._old)
            self._next.rename(self._current)
        files.sync_folder(self.path)
        files.remove(self._old)

    # Choosing the current generation

    def _named(self) -> str:
        """Return the generation that the store calls current, whole or not."""
        try:
            return os.path.basename(os.readlink(self._current))  # noqa: PTH115, PTH119
        except OSError:
            if name := self._newest_with_manifest():
                return name
            raise CosimError(
                f"there is no store at {self.path}. `cosimdb ingest` makes one."
            ) from None

    def _newest_with_manifest(self) -> str | None:
        for name in [*reversed(self.names()), MIRROR]:
            if self._has_manifest(name):
                return name
        return None

    def _has_manifest(self, name: str) -> bool:
        return any((self.place(name) / file).exists() for file in (MANIFEST, SPARE_MANIFEST))

    def _choose(self, named: str) -> str:
        """Return the named generation, or in a copy of a store the newest whole one."""
        # Whoever opens it reports a newer format, or a lack of permission.
        with suppress(OSError, CosimError):
            is_origin = self._is_origin()
            if is_origin and self._current.is_symlink():
                return named
            if self._has_only_a_damaged_manifest(named):
                return named
            whole = filter(self.is_whole, [*self.names(), MIRROR])
            newest = max(whole, key=self._number_in_manifest, default=named)
            # At the origin, the mirror is the newest only if its generation lost both manifests.
            if not is_origin or (newest == MIRROR and self.is_whole(named)):
                return newest
        return named

    def _number_in_manifest(self, name: str) -> int:
        """Return a generation's number, also for the mirror, whose name has none."""
        return self.generation(name).manifest.number

    def _has_only_a_damaged_manifest(self, name: str) -> bool:
        """Return whether a generation's manifest is damaged and has no spare, as in format 1.

        That is an error, since an earlier generation would lack its documents.
        """
        path = self.place(name)
        if (path / MANIFEST).exists() and not (path / SPARE_MANIFEST).exists():
            try:
                self.generation(name)
            except DamagedError:
                return True
        return False

    def _expire_choice(self) -> None:
        """Have `current_name` choose again, without repeating a warning that it has given."""
        self._choice = self._choice._replace(expires=0)

    # Copies of a store

    def _is_origin(self) -> bool:
        """Return whether the latest generation was published in this very folder."""
        try:
            return self._origin.read_bytes() == self._inodes()
        except FileNotFoundError:
            return False

    def _mark_origin(self) -> None:
        if not self._is_origin():
            files.remove(self._origin)  # it may be a hard link to the original's
            self._origin.touch()  # it must exist to have an inode number
            self._origin.write_bytes(self._inodes())
            files.sync(self._origin)

    def _inodes(self) -> bytes:
        """Return what the file `origin` holds if it was written in this folder."""
        return b"%d %d\n" % (self._generations.stat().st_ino, self._origin.stat().st_ino)

    def _repair_copy(self) -> None:
        """Point a copied store's `current` at the newest generation that has its documents.

        A reader passes over a generation whose model is incomplete. A writer must not, since it
        would give up documents that `retrain --full` can save.
        """
        if not self.exists():
            return
        self._expire_choice()
        name = self.current_name()
        if name == MIRROR:
            name = self._turn_mirror_into_generation()
        if not self._is_origin():
            later = [other for other in self.names() if _number_of(other) > _number_of(name)]
            usable = [other for other in later if self.is_whole(other, spare=True, model=False)]
            name = max(usable, key=_number_of, default=name)
            self._choice = _Choice(named=name, chosen=name, expires=math.inf)
        if name == self._named():
            return
        self._set_aside_later_generations(name)
        files.remove(self._next)
        files.remove(self._old)
        self._point_current_at(self.place(name))

    def _turn_mirror_into_generation(self) -> str:
        """Move the mirror among the generations, and return its name there."""
        name = self._new_path(self.current(spare=True).manifest.number).name
        self._generations.mkdir(exist_ok=True)
        self._current.rename(self.place(name))
        return name

    def _set_aside_later_generations(self, chosen: str) -> None:
        """Move the generations that were passed over into the chosen one's folder.

        They may hold the only copy of some documents. There they are out of the way, and leave the
        disk no later than a deleted text must.
        """
        for other in filter(self._has_manifest, self.names()):
            if other != chosen and _number_of(other) >= _number_of(chosen):
                kept = self.place(other).rename(self.place(chosen) / f"incomplete-{other}")
                log.warning(f"What there is of generation {other} is kept for now in {kept}.")

    # Cleaning up

    def _clean_up(self) -> None:
        """Remove what no reader or rollback needs. What fails here is left to the next writer."""
        with suppress(OSError):
            files.remove(self._next)
            files.remove(self._old)
            current = self.current_name() if self.exists() else None
            on_disk = set(self.names())
            needed = self._needed_generations(current) if current else set()
            for name in on_disk - needed:
                files.remove(self.place(name))
            if current:
                self._update_mirror(self.place(current))

    def _needed_generations(self, current: str) -> set[str]:
        """Return the generations to keep: usually the current one, and those for `rollback`."""
        if self.is_whole(current, spare=True):
            manifest = self.generation(current, spare=True).manifest
            if not manifest.needs_upgrade:
                return {current, *(step.generation for step in manifest.undo)}
            whole = []
        else:
            whole = [name for name in self.names() if self.is_whole(name)]
        # Until an upgrade or a repair, any earlier generation may be needed. A repair may also
        # need a later one that is whole.
        earlier = [name for name in self.names() if 0 < _number_of(name) <= _number_of(current)]
        return {*earlier, *whole}

    def _update_mirror(self, generation: Path) -> None:
        """Make `current` again, unless it is a link or already mirrors the generation."""
        if self._current.is_symlink():
            return
        mirrored = self._current / MANIFEST
        if mirrored.exists() and mirrored.read_bytes() == (generation / MANIFEST).read_bytes():
            return
        try:
            self._point_current_at(generation)
        except OSError as error:
            log.warning(
                f"{self._current} is out of date for other programs until the next command "
                f"that writes: {error.strerror}. Does one of them have it open?"
            )
            files.remove(self._next)

    def _remove_unfinished_store(self, made_folder: bool) -> None:
        """Remove what a first writer made that published nothing."""
        if made_folder:
            files.remove(self.path)
        else:
            for leftover in (self._generations, self._origin, self._lock):
                files.remove(leftover)


def _number_of(name: str) -> int:
    """Return the number in a generation's name.

    >>> _number_of("000012-4fa2c1")
    12
    """
    return int(name.partition("-")[0])
