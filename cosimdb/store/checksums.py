"""Checksums of a store's files, to find damage before it changes an answer."""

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
