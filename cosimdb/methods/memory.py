"""Refuse at once a retrain that would pass its memory limit, not half an hour into it."""

from cosimdb.errors import CosimError
from cosimdb.methods.model import Basis
from cosimdb.store.versions import Versions
from cosimdb.text.terms import find_terms
from cosimdb.text.words import split

# Fitted to the peaks of the builds in docs/benchmarks.md, and rounded up.
FIXED_BYTES, BYTES_PER_DOCUMENT, BYTES_PER_TERM, BYTES_PER_CHARACTER = 450e6, 1000, 18, 4
WORKING_BYTES_PER_TERM, MOST_WORKING_BYTES = 40, 900e6


def check_memory(old: Basis, arrived: Versions, limit: int) -> None:
    """The estimate comes from the terms already learnt and a sample of the new texts."""
    sample = arrived.texts[:: len(arrived.texts) // 2000 + 1]
    scale = len(arrived.texts) / max(len(sample), 1)
    new_terms = scale * len(find_terms(split(sample), old.lexicon.analyser).hashes)
    terms = float(old.tally.support.sum()) + new_terms
    needed = (
        FIXED_BYTES + BYTES_PER_TERM * terms + BYTES_PER_CHARACTER * scale * sum(map(len, sample))
    )
    needed += BYTES_PER_DOCUMENT * (old.census.documents + len(arrived.texts))
    needed += min(WORKING_BYTES_PER_TERM * terms, MOST_WORKING_BYTES)
    if needed > limit:
        leaner = ", or use fewer terms with --set terms=words" * old.lexicon.analyser.pieces
        raise CosimError(f"this retrain needs about {needed / 1e9:.1f} GB. Raise --memory{leaner}.")
