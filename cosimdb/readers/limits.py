"""How much memory one input may take. docs/files.md states these limits."""

MEGABYTE = 1 << 20

MAX_RECORD = 32 * MEGABYTE
"""The most characters in one line, one cell or one document."""
MAX_METADATA_NESTING = 100
MAX_WHOLE_FILE = 1024 * MEGABYTE
"""The most bytes in a workbook, or in Parquet from a pipe. Both are held in memory."""
MAX_EXPANSION = 500
"""How many times its own size a gzip file may unpack to.

Text shrinks up to about 20 times; only padding shrinks by hundreds.
"""
EXPANSION_CHECKED_FROM = 64 * MEGABYTE
"""A gzip file may always unpack to this many bytes."""

TOO_LONG = (
    f"this is longer than the limit of {MAX_RECORD // MEGABYTE} MB for a line or a document. "
    "Split or shorten it."
)
TOO_DEEP = "the JSON is nested too deeply. Flatten it."
TOO_LARGE = (
    f"it holds over {MAX_WHOLE_FILE // MEGABYTE} MB, the limit for a format that is read whole. "
    "Save it as CSV or JSON Lines."
)
