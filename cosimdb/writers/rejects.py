"""Write the rows that an ingest rejected, without overwriting those of an earlier one."""

from pathlib import Path

from cosimdb.readers.bad_rows import BadRows
from cosimdb.writers.outputs import open_output


def write_rejects(bad: BadRows, path: Path) -> Path | None:
    """Write the rows to the given file if it is free, else to FILE.2, and so on. Return which.

    A file that already holds just these rows serves again, so that retries do not pile up.
    With no bad rows, make sure that the given file exists, and return None.
    """
    if not bad.count:
        if not path.exists():
            with open_output(path):
                pass
        return None
    target = path
    number = 1
    while target.is_file() and target.stat().st_size > 0:
        if _has_same_rows(target, bad):
            return target
        number += 1
        target = path.with_name(f"{path.name}.{number}")
    with open_output(target) as file:
        file.writelines(bad.lines())
    return target


def _has_same_rows(path: Path, bad: BadRows) -> bool:
    with path.open("rb") as file:
        starts_with_rows = all(file.read(len(line)) == line for line in bad.lines())
        return starts_with_rows and not file.read(1)
