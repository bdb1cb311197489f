"""Programs for developing cosimdb: benchmarks and corpora. Not part of the package."""
