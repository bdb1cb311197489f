"""Detect what a file does not declare, such as its format and its columns' roles, and check it."""
