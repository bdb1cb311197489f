"""Training: what both methods share, and a subpackage for each."""
