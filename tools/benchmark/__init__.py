"""cosimdb beside its peers: accuracy, time, memory, size and latency, on any corpus."""
