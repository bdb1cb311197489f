"""The Python API. `Store` is its face; each of its longer jobs has a module here."""
