"""The experiments of the co-similarity paper, and what its method costs."""
