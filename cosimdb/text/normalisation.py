"""One spelling for texts that differ only in case or in how Unicode encodes them."""

import re
import unicodedata

_INVISIBLE = re.compile("[\u00ad\u200c-\u200f\u2060\ufe0f\ufeff]")
"""The soft hyphen, joiners, direction marks, the emoji selector and the byte order mark."""


def normalise(text: str) -> str:
    """Return the text in NFKC, with its case folded and without invisible characters.

    >>> normalise("Ｓtraße, soft\\u00adware")
    'strasse, software'
    """
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
