"""From texts to weighted terms. Training and classifying take the same path."""
