"""A retrain. Start at `pipeline.retrain`, which calls the other modules in order."""
