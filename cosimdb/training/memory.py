"""Refuse at once a retrain that would pass its memory limit, not half an hour into it."""

from collections.abc import Sequence

from cosimdb.errors import CosimError
from cosimdb.model.collection import Collection
from cosimdb.text.terms import find_terms
from cosimdb.text.words import split

SAMPLE_TEXTS = 2000

# Fitted to the peaks of the builds in docs/benchmarks.md, and rounded up.
FIXED_BYTES = 450e6
BYTES_PER_LEARNT_DOCUMENT = 500
BYTES_PER_ARRIVAL = 1000
BYTES_PER_CHARACTER = 4
BYTES_PER_TERM = 18
WORKING_BYTES_PER_TERM = 64  # for the batches that are under way
MOST_WORKING_BYTES = 900e6


def check_memory(start: Collection, texts: Sequence[str], limit: int) -> None:
    """Raise if learning these texts would take more bytes than the limit, to judge by a sample."""
    analyser = start.lexicon.analyser
    sample = texts[:: len(texts) // SAMPLE_TEXTS + 1]
    scale = len(texts) / max(len(sample), 1)
    terms = scale * len(find_terms(split(sample), analyser).hashes)
    characters = scale * sum(map(len, sample))
    needed = (
        FIXED_BYTES
        + BYTES_PER_LEARNT_DOCUMENT * len(start.documents)
        + BYTES_PER_ARRIVAL * len(texts)
        + BYTES_PER_CHARACTER * characters
        + BYTES_PER_TERM * terms
        + min(WORKING_BYTES_PER_TERM * terms, MOST_WORKING_BYTES)
    )
    if needed > limit:
        leaner = ", or use fewer terms with --set terms=words" if analyser.pieces else ""
        raise CosimError(f"this retrain needs about {needed / 1e9:.1f} GB. Raise --memory{leaner}.")
