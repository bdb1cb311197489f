"""Take out of a category's name or description the words that it excludes.

A *clause* runs from a word such as "except" to the end of its bracket or sentence. A *note* runs
from a heading such as "Excludes:" to the end of its paragraph, or to a heading such as "Includes:".
"""

import re

_ANYWHERE = (
    r"except|excluding|exclusive of|excl\.?|other than|not including"
    r"|(?:does|do) not include|excludes|with the exception of|but not(?! limited| restricted| only)"
    r"|ausgenommen|ausg\.|mit Ausnahme (?:von|de[rs])"
    r"|sauf|autres? que|à l['’](?:exception|exclusion)"
    r"|excepto|exceptuando|excluyendo|(?:a|con) excepción del?"
)
_AFTER_PUNCTUATION = r"außer|salvo|excluid[oa]s"
"""These have other senses within a phrase, as in "Verpflegung außer Haus"."""
_IN_BRACKETS = r"ohne|hors"
"""These exclude only in brackets. Elsewhere they describe, as in "Sessel ohne Armlehnen"."""
_EXCLUDING_HEADINGS = (
    r"excludes?|excluded|excluding|not included|does not include"
    r"|umfasst nicht|ne comprend pas|no comprende|excluye"
)
_INCLUDING_HEADINGS = r"includes?|included|inclusions?|examples?|umfasst|comprend|comprende|incluye"

_INNER_BRACKET = r"\([^()]*\)"
_REST_OF_BRACKET = rf"(?:{_INNER_BRACKET}|[^()\]])*+"
# A full stop ends a sentence only before a capital, since "n.e.c. in 0302.3" has several.
_REST_OF_SENTENCE = rf"(?:{_INNER_BRACKET}|[^().;>\n]|\.(?!\s+(?-i:[A-ZÀ-Ý])))*+"
_REST_OF_PARAGRAPH = rf".*?(?=\n\s*\n|\b(?:{_INCLUDING_HEADINGS})\s?:|\Z)"

# The noun heads a note only where it opens a sentence, and not in "Social exclusion: poverty".
_HEADING = rf"\b(?:{_EXCLUDING_HEADINGS})|(?<!\w )\bexclusions?"
_NOTE = rf"(?:{_HEADING})\d?\s?:{_REST_OF_PARAGRAPH}"
_BRACKETED_CLAUSE = (
    rf"[(\[]\s?(?:{_ANYWHERE}|{_AFTER_PUNCTUATION}|{_IN_BRACKETS})[\s:]{_REST_OF_BRACKET}[)\]]?"
)
# A clause needs something to exclude from, so the name "Except clauses" has none.
_OPENING = rf"(?<=[\s,;–—])(?:{_ANYWHERE})|(?<=[,;]\s)(?:{_AFTER_PUNCTUATION})|^exclud(?:es|ing)"
_CLAUSE = rf"(?:{_OPENING})[\s:]{_REST_OF_SENTENCE}"
_EXCLUSION = re.compile(f"{_NOTE}|{_BRACKETED_CLAUSE}|{_CLAUSE}", re.IGNORECASE | re.DOTALL)
_CUE = re.compile(r"exc|other than|not inc|but not|aus[gn]|außer|ohne|sauf| que|hors|salvo|:")
"""Every exclusion has one of these. Most texts have none, and are spared the slow search."""


def without_exclusions(text: str) -> str:
    """Return the text without its clauses and notes of exclusion.

    >>> without_exclusions("Oilseed (except Soybean) Farming").split()
    ['Oilseed', 'Farming']
    >>> without_exclusions("Exception handling")
    'Exception handling'
    """
    return _EXCLUSION.sub(" ", text) if _CUE.search(text.lower()) else text
