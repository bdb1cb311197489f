"""Tables of measurements, and putting them into the docs."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def publish(name: str, text: str, page: Path | None) -> None:
    """Print a table, and put it between a page's `<!-- name -->` and `<!-- end -->`, or last."""
    print(f"## {name}\n\n{text}\n")
    if page:
        start, end = f"<!-- {name} -->\n", "<!-- end -->"
        place = re.compile(f"{re.escape(start)}.*?{end}", re.DOTALL)
        filled, found = place.subn(lambda _: f"{start}{text}\n{end}", page.read_text("utf-8"))
        if not found:
            print(f"{page} had no {start.strip()}, so the table is at its end.", file=sys.stderr)
            filled += f"\n{start}{text}\n{end}\n"
        page.write_text(filled, "utf-8")
