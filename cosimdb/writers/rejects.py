"""Bad rows go to a file that no earlier night's rows are in."""

from itertools import count
from pathlib import Path

from cosimdb.readers.bad_rows import BadRows
from cosimdb.writers.outputs import open_output


def write_rejects(bad: BadRows, path: Path) -> Path | None:
    """Returns the file that holds the rows: the given one if it is free, else FILE.2, and so on.

    A file that already holds just these rows serves again, so that retries do not pile up.
    """
    if not bad.count:
        if not path.exists():
            with open_output(path):
                pass
        return None
    for number in count(1):
        file = path if number == 1 else path.with_name(f"{path.name}.{number}")
        if not file.is_file() or not file.stat().st_size:
            break
        with file.open("rb") as earlier:
            if all(earlier.read(len(line)) == line for line in bad.lines()) and not earlier.read(1):
                return file
    with open_output(file) as stream:
        stream.writelines(bad.lines())
    return file
