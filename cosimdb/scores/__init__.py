"""Counting terms and selecting words. DuckDB does the work, a batch on each thread."""

BATCH_ROWS = 400_000
