"""The parts of co-similarity that both methods stand on: word scores, clusters and χ-Sim."""
