"""Every guess about a file, and the checks that a guess must pass."""
