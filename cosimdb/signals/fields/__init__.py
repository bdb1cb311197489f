"""Structured fields, such as a brand or a price, as evidence."""
