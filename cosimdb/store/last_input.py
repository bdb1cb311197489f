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
    """The files of one ingest, by their roles. Frames, folders and pipes are never known again."""

    def __init__(self, sources: Mapping[str, Sequence[Any]], options: object) -> None:
        given = [source for some in sources.values() for source in some]
        self._files = [Path(it) for it in given if isinstance(it, str | os.PathLike) and it != "-"]
        self._digests: dict[str, Any] = {}
        if len(self._files) == len(given) and all(map(os.path.isfile, self._files)):
            self._states = self._look()
            if sum(size for size, _ in self._states) >= LARGE:
                from importlib.metadata import version  # another may read the files otherwise

                self._digests = {role: list(map(_digest, it)) for role, it in sources.items() if it}
                self._digests["options"] = f"{version('cosimdb')} {options}"

    def last_report(self, remembered: Mapping[str, Any], sync: bool) -> dict[str, Any] | None:
        """The report of the latest change, if that came from these files, and perhaps others."""
        noted = remembered.get(LAST_INPUT)
        if not noted or not self._digests or noted["remembered"] != _others(remembered):
            return None
        same = all(noted["digests"].get(role) == it for role, it in self._digests.items())
        return noted["report"] if same and (noted["whole"] or not sync) else None

    def note(self, remembered: dict[str, Any], report: Mapping[str, Any], whole: bool) -> None:
        """If the input is `whole`, the store holds no other documents of its kind."""
        if self._digests and self._look() == self._states:  # no file changed while it was read
            remembered[LAST_INPUT] = {
                "digests": self._digests,
                "remembered": _others(remembered),
                "whole": whole,
                "report": {**report, "understood": []},
            }

    def _look(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self._files)]


def _others(remembered: Mapping[str, Any]) -> dict[str, Any]:
    return {name: it for name, it in remembered.items() if name != LAST_INPUT}


def _digest(source: str | os.PathLike[str]) -> str:
    path = Path(source)
    with path.open("rb") as file:  # the suffix has a say in how it is read
        return hashlib.file_digest(file, "sha256").hexdigest() + "".join(path.suffixes[-2:])
