"""A trained model, the default method that fits it, and the answers that it gives."""
