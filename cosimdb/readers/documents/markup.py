"""The text of a cell that holds HTML."""

import re
from html.parser import HTMLParser
from typing import Any

_INLINE = {"a", "b", "em", "font", "i", "small", "span", "strong", "sub", "sup", "u"}


def without_markup(html: str) -> str:
    """WooCommerce writes a line break as a backslash and an n.

    >>> without_markup("<p>A <b>sea</b> kayak</p><style>p {}</style><li>oars &amp; more")
    'A sea kayak\\noars & more'
    """
    parser = _Text()
    # The parser gives up at a marked section that it does not know.
    parser.feed(re.sub(r"\\+n", "\n", html).replace("<![", "<!"))
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).splitlines())
    return "\n".join(filter(None, lines))


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self.handle_endtag(tag)
        self._hidden = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        self.pieces.append("" if tag in _INLINE else "\n")

    def handle_data(self, data: str) -> None:
        self.pieces.append("" if self._hidden else data)
