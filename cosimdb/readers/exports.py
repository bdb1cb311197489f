"""What a folder that `export` wrote has, beside its documents.jsonl and its taxonomy."""

import logging
import os
from pathlib import Path
from typing import Any

import orjson

from cosimdb.errors import InputError
from cosimdb.records import EXPORT_PARTS, HISTORY_COLUMN

log = logging.getLogger("cosimdb")


def export_parts(source: Any) -> list[Any]:
    """Return the source, and if it is an export's folder, its other files of documents.

    An export of format 2 has no histories to say what those are, so they are left out.
    """
    if not is_export(source):
        return [source]
    parts = [source]
    for name in EXPORT_PARTS[1:]:
        path = Path(source, f"{name}.jsonl")
        first_line = _first_line(path)
        if HISTORY_COLUMN.encode() in first_line:
            parts.append(path)
        elif first_line:
            log.warning("%s has no histories, and so is not read. Ingest it by itself.", path)
    return parts


def exported_options(source: Any) -> dict[str, Any]:
    """Return the options of `ingest` that an export's store remembered, if the source is one."""
    if not is_export(source):
        return {}
    path = Path(source, "options.jsonl")
    try:
        return dict(orjson.loads(_first_line(path) or b"{}"))
    except (ValueError, TypeError):
        raise InputError("it is not as `export` wrote it. Delete it.", str(path)) from None


def exported_rules(source: Any) -> Path | None:
    """Return the file of an export's rules, if the source is an export that has any."""
    if not is_export(source):
        return None
    path = Path(source, "rules.jsonl")
    return path if _first_line(path) else None


def is_export(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    return os.path.isfile(Path(source, "documents.jsonl"))  # noqa: PTH113 - it never raises


def _first_line(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.readline()
    except FileNotFoundError:
        return b""
