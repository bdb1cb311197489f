"""A pretrained sentence encoder as a source of evidence."""
