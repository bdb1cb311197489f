"""Checking, copying and syncing files, on whatever the file system offers."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

_CHUNK = 1 << 18  # small enough to be summed while it is still in the processor's cache
_known: dict[tuple[int, ...], str] = {}


def checksum(path: Path) -> str:
    """A file is read once in a process, unless it changes. Hard links are one file."""
    from isal.isal_zlib import crc32

    status = path.stat()
    # Some file systems number no inodes, so the name is part of the identity too.
    identity = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, hash(path.name)
    if identity not in _known:
        crc, buffer = 0, memoryview(bytearray(_CHUNK))
        with path.open("rb", buffering=0) as file:
            while size := file.readinto(buffer):
                crc = crc32(buffer[:size], crc)
        _known[identity] = f"{status.st_size}-{crc:08x}"
    return _known[identity]


def has_size(path: Path, checksum: str | None) -> bool:
    """Whether a file exists, and is as long as its checksum says. It is not read."""
    try:
        size = path.stat().st_size
    except FileNotFoundError:
        return False
    return not checksum or checksum.startswith(f"{size}-")


def copy(source: Path, target: Path) -> None:
    """Where the file system can share blocks between files, this takes no time or room."""
    with suppress(OSError, AttributeError), source.open("rb") as old, target.open("wb") as new:
        left = source.stat().st_size
        while done := os.copy_file_range(old.fileno(), new.fileno(), left):
            left -= done
        if not left:
            return
    shutil.copyfile(source, target)


def share(source: Path, target: Path) -> None:
    """Give a second name to a file that is on disk and never changes."""
    try:
        target.hardlink_to(source)
    except (OSError, NotImplementedError):
        copy(source, target)
        sync(target)


def sync(file: Path) -> None:
    with file.open("r+b", buffering=0) as opened:  # Windows syncs only what is open for writing
        if sys.platform == "darwin":  # where fsync stops at the drive's cache
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(opened, fcntl.F_FULLFSYNC)
        os.fsync(opened.fileno())


def sync_folder(folder: Path) -> None:
    """Windows cannot open a folder, and some network file systems cannot sync one."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(path: Path) -> None:
    """Remove a file, link or folder as far as possible. Windows keeps what is open."""
    try:
        path.unlink(missing_ok=True)
    except OSError:
        shutil.rmtree(path, ignore_errors=True)
