"""Recognise the input of the latest change, so that an unchanged export is not parsed again."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cosimdb.store.manifest import LAST_INPUT

FEWEST_BYTES = 5_000_000
"""A smaller input gets no checksum, since it is read in about the time that it takes to start."""


class InputFiles:
    """The checksums of one ingest's files, by their roles, and the options for reading them.

    There are none if the files are small, or if any source is a frame, a folder or a pipe.
    """

    def __init__(self, sources_by_role: Mapping[str, Sequence[Any]], options: object) -> None:
        self._files: list[Path] = []
        self._states: list[tuple[int, int]] = []
        self._digests: dict[str, Any] = {}
        sources = [source for group in sources_by_role.values() for source in group]
        if not all(map(_is_file, sources)):
            return
        self._files = [Path(source) for source in sources]
        self._states = self._sizes_and_times()
        if sum(size for size, _ in self._states) < FEWEST_BYTES:
            return
        from importlib.metadata import version  # slow to import

        for role, group in sources_by_role.items():
            if group:
                self._digests[role] = [_digest(Path(source)) for source in group]
        # Another release may read the same files differently.
        self._digests["options"] = f"{version('cosimdb')} {options}"

    def last_report(self, remembered: Mapping[str, Any], sync: bool) -> dict[str, Any] | None:
        """Return the latest change's report, if ingesting these files again would change nothing.

        That change may have had files in further roles.
        """
        noted = remembered.get(LAST_INPUT)
        if not noted or not self._digests:
            return None
        if noted["remembered"] != _without_last_input(remembered):
            return None
        if any(noted["digests"].get(role) != digest for role, digest in self._digests.items()):
            return None
        if sync and not noted["whole"]:
            return None
        return noted["report"]

    def note(self, remembered: dict[str, Any], report: Mapping[str, Any], whole: bool) -> None:
        """Record these files as the latest input, unless one changed while it was read.

        `whole` says that the store holds no other documents of their kind.
        """
        if self._digests and self._sizes_and_times() == self._states:
            remembered[LAST_INPUT] = {
                "digests": self._digests,
                "remembered": _without_last_input(remembered),
                "whole": whole,
                "report": {**report, "understood": []},
            }

    def _sizes_and_times(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self._files)]


def _is_file(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike) or source == "-":
        return False
    return os.path.isfile(source)  # noqa: PTH113 - Path.is_file raises for a name that is too long


def _without_last_input(remembered: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in remembered.items() if name != LAST_INPUT}


def _digest(path: Path) -> str:
    """Return a file's checksum and its suffixes, such as .csv.gz, which say how it is read."""
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return checksum + "".join(path.suffixes[-2:])
