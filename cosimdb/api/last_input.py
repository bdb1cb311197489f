"""Know a large input again, so that an unchanged export costs one checksum and no parsing."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cosimdb.store.editing import LAST_INPUT

LARGE = 5_000_000
"""Bytes. A smaller input is read in about the time that it takes to start."""


class Input:
    """The files of one ingest. Frames, folders and pipes are never known again."""

    def __init__(self, sources: Sequence[Any], options: object) -> None:
        given = [source for source in sources if source is not None]
        self._files = [Path(it) for it in given if isinstance(it, str | os.PathLike) and it != "-"]
        self._digest = None
        if len(self._files) == len(given) and all(map(os.path.isfile, self._files)):
            self._states = self._look()
            if sum(size for size, _ in self._states) >= LARGE:
                self._digest = self._checksum(repr((sources, options)))

    def last_report(self, remembered: Mapping[str, Any]) -> dict[str, Any] | None:
        """The report on this very input, if it was the last to change the store."""
        noted = remembered.get(LAST_INPUT)
        return noted["report"] if noted and noted["key"] == self._key(remembered) else None

    def note(self, remembered: dict[str, Any], report: Mapping[str, Any]) -> None:
        if self._digest and self._look() == self._states:  # no file changed while it was read
            remembered[LAST_INPUT] = {"key": self._key(remembered), "report": dict(report)}

    def _key(self, remembered: Mapping[str, Any]) -> list[Any]:
        return [self._digest, {name: it for name, it in remembered.items() if name != LAST_INPUT}]

    def _look(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self._files)]

    def _checksum(self, options: str) -> str:
        from importlib.metadata import version

        parts = [version("cosimdb"), options]  # another version may read the files otherwise
        for path in self._files:
            with path.open("rb") as file:
                parts.append(hashlib.file_digest(file, "sha256").hexdigest())
        return hashlib.sha256(ascii(parts).encode()).hexdigest()
