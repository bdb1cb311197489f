"""How much one input may ask of memory. docs/files.md states these."""

MEGABYTE = 1 << 20

MAX_RECORD = 32 * MEGABYTE  # characters in one line, one cell or one document
MAX_METADATA_NESTING = 100
MAX_WHOLE_FILE = (
    1024 * MEGABYTE
)  # of a workbook, or of Parquet from a pipe: both are held in memory

# Text shrinks up to about 20 times; only padding shrinks by hundreds.
MAX_EXPANSION = 500
EXPANSION_CHECKED_FROM = 64 * MEGABYTE

TOO_LONG = (
    f"this is longer than the limit of {MAX_RECORD // MEGABYTE} MB for a line or a document. "
    "Split or shorten it."
)
TOO_DEEP = "the JSON is nested too deeply. Flatten it."
TOO_LARGE = (
    f"it holds over {MAX_WHOLE_FILE // MEGABYTE} MB, the limit for a format that is read whole. "
    "Save it as CSV or JSON Lines."
)
