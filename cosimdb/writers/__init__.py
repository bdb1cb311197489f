"""Writes answers, rows and exports, for terminals, programs and spreadsheets."""

from cosimdb.writers.answers import write_answers
from cosimdb.writers.export import write_export
from cosimdb.writers.outputs import FORMATS
from cosimdb.writers.rows import write_rows

__all__ = ["FORMATS", "write_answers", "write_export", "write_rows"]
