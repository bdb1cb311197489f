"""How much one request may ask. docs/server.md states these."""

from cosimdb.readers.limits import MEGABYTE

MAX_BODY = 16 * MEGABYTE
MAX_BATCH = 1000
MAX_EXPLAINED_BATCH = 50
MAX_FORM_FIELDS = 100
MAX_TOP = 100
MAX_LABELS = 1000
MAX_FINDINGS = 5000
