"""How much one input may ask of memory. docs/files.md states these."""

MEGABYTE = 1 << 20

MAX_RECORD = 32 * MEGABYTE  # characters in one line, one cell or one document
MAX_NESTING = 250  # of JSON: room for the deepest hierarchy, at two levels a category
MAX_METADATA_NESTING = 100
MAX_WHOLE_FILE = 1024 * MEGABYTE  # of a workbook or JSON taxonomy, which is held in memory

# Text shrinks up to about 20 times; only padding shrinks by hundreds.
MAX_EXPANSION = 500
EXPANSION_CHECKED_FROM = 64 * MEGABYTE

TOO_LONG = (
    f"this is longer than the limit of {MAX_RECORD // MEGABYTE} MB for a line or a document. "
    "Split or shorten it."
)
TOO_DEEP = f"the JSON is nested more than {MAX_NESTING} levels deep. Flatten it."
TOO_LARGE = (
    f"it holds over {MAX_WHOLE_FILE // MEGABYTE} MB, the limit for a format that is read whole. "
    "Save it as CSV or JSON Lines."
)
