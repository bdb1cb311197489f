"""Refuse at once a retrain that would pass its memory limit, not half an hour into it."""

from collections.abc import Sequence

from cosimdb.errors import CosimError
from cosimdb.model.collection import Collection
from cosimdb.text.terms import find_terms
from cosimdb.text.words import split

# Fitted to the peaks of the builds in docs/benchmarks.md, and rounded up.
FIXED_BYTES, BYTES_PER_DOCUMENT, BYTES_PER_TERM, BYTES_PER_CHARACTER = 450e6, 1000, 18, 4
WORKING_BYTES_PER_TERM, MOST_WORKING_BYTES = 40, 900e6
BYTES_PER_LEARNT_DOCUMENT = 500


def check_memory(old: Collection, texts: Sequence[str], limit: int) -> None:
    """The estimate comes from a sample of the texts that arrive."""
    sample, analyser = texts[:: len(texts) // 2000 + 1], old.signals.words.lexicon.analyser
    scale = len(texts) / max(len(sample), 1)
    terms = scale * len(find_terms(split(sample), analyser).hashes)
    needed = (
        FIXED_BYTES + BYTES_PER_TERM * terms + BYTES_PER_CHARACTER * scale * sum(map(len, sample))
    )
    needed += BYTES_PER_DOCUMENT * len(texts) + BYTES_PER_LEARNT_DOCUMENT * len(old.documents)
    needed += min(WORKING_BYTES_PER_TERM * terms, MOST_WORKING_BYTES)
    if needed > limit:
        leaner = ", or use fewer terms with --set terms=words" * analyser.pieces
        raise CosimError(f"this retrain needs about {needed / 1e9:.1f} GB. Raise --memory{leaner}.")
