"""One retrain: read what changed, update the signals, fit the affected clusters, and measure."""
