"""The text of a cell that holds HTML."""

import re
from html.parser import HTMLParser
from typing import Any

_INLINE_TAGS = {"a", "b", "em", "font", "i", "small", "span", "strong", "sub", "sup", "u"}
_HIDDEN_TAGS = {"script", "style"}


def without_markup(html: str) -> str:
    """Return the visible text, with a line for each block.

    >>> without_markup("<p>A <b>sea</b> kayak</p><style>p {}</style><li>oars &amp; more")
    'A sea kayak\\noars & more'
    """
    html = re.sub(r"\\+n", "\n", html)  # WooCommerce writes a line break as a backslash and an n
    html = html.replace("<![", "<!")  # the parser gives up at a marked section it does not know
    parser = _TextParser()
    parser.feed(html)
    parser.close()
    text = "".join(parser.pieces)
    lines = [" ".join(line.split()) for line in text.splitlines()]
    return "\n".join(filter(None, lines))


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self._hidden = tag in _HIDDEN_TAGS
        if tag not in _INLINE_TAGS:
            self.pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        if tag not in _INLINE_TAGS:
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.pieces.append(data)
