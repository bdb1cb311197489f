"""Group the categories into clusters: the units of χ-Sim and of retraining."""
