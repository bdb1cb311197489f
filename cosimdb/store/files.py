"""Check, copy, sync and remove files, with a fallback for what a file system may lack."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

_CHUNK_BYTES = 1 << 18  # small enough to be summed while it is still in the processor's cache
_checksums: dict[tuple[int, ...], str] = {}  # by the identity of the file


def checksum(path: Path) -> str:
    """Return a file's size and its CRC-32, as in "4096-0a1b2c3d".

    A process reads each file only once, unless it changes. Hard links count as one file.
    """
    status = path.stat()
    # Some file systems number no inodes, so the name is part of the identity too.
    identity = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, hash(path.name))
    if identity not in _checksums:
        _checksums[identity] = f"{status.st_size}-{_crc32(path):08x}"
    return _checksums[identity]


def _crc32(path: Path) -> int:
    from isal.isal_zlib import crc32

    crc = 0
    buffer = memoryview(bytearray(_CHUNK_BYTES))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            crc = crc32(buffer[:size], crc)
    return crc


def has_size(path: Path, expected_checksum: str | None) -> bool:
    """Return whether a file exists, and is as long as its checksum says. It is not read."""
    try:
        size = path.stat().st_size
    except FileNotFoundError:
        return False
    return not expected_checksum or expected_checksum.startswith(f"{size}-")


def copy(source: Path, target: Path) -> None:
    """Copy a file. Where the file system can share blocks, this takes no time or room."""
    # Only some systems have `copy_file_range`, and not every file system allows it.
    with suppress(OSError, AttributeError), source.open("rb") as old, target.open("wb") as new:
        remaining = source.stat().st_size
        while copied := os.copy_file_range(old.fileno(), new.fileno(), remaining):
            remaining -= copied
        if not remaining:
            return
    shutil.copyfile(source, target)


def share(source: Path, target: Path) -> None:
    """Hard-link a synced file that never changes. Without hard links, make a synced copy."""
    try:
        target.hardlink_to(source)
    except (OSError, NotImplementedError):
        copy(source, target)
        sync(target)


def sync(file: Path) -> None:
    """Wait until a file's contents are on the disk."""
    with file.open("r+b", buffering=0) as opened:  # Windows syncs only what is open for writing
        if sys.platform == "darwin":  # where fsync stops at the drive's cache
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(opened, fcntl.F_FULLFSYNC)
        os.fsync(opened.fileno())


def sync_folder(folder: Path) -> None:
    """Wait until a folder's entries are on the disk, where that is possible.

    Windows cannot open a folder, and some network file systems cannot sync one.
    """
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
