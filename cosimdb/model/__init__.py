"""What a retrain leaves behind, whichever the method: documents, clusters and calibration."""
