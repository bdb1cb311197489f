"""Sources of evidence. Each is a class that follows `signal.Signal`."""
