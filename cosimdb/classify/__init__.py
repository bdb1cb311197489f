"""From rankings to answers: known texts, a chosen precision, and explanations."""
