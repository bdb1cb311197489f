"""People's decisions on documents: recorded at once in a journal, and folded in by writers."""
