"""File documents into a large taxonomy, and keep learning as labelled documents arrive."""
